//! The outline of YAML and of indented JSON: the keys and items that span several lines.

use super::indentation::{self, Role, Syntax};
use super::{Block, Outline, Section, label, lines};

/// An item's name is looked for in this many of its lines.
const NAMING_LINES: usize = 8;
const NAMING_KEYS: [&[u8]; 5] = [b"name", b"title", b"id", b"key", b"path"];

#[derive(Default)]
struct Keys;

impl Syntax for Keys {
    fn role(&mut self, line: &[u8], indent: usize) -> Role {
        match line {
            [b'#', ..] | b"..." => Role::Aside,
            [b'-', b'-', b'-', ..] if indent == 0 => Role::Aside,
            [b'}' | b']', ..] => Role::Continues,
            b"-" | [b'-', b' ', ..] => Role::Item,
            [b'{' | b'[', ..] => Role::Names,
            // In an array a value of one line is no section, but it counts towards the next one's index.
            [b'"', .., b'"', b','] | [b'"', .., b'"'] if key(line).is_none() => Role::Names,
            [b'0'..=b'9' | b'-', .., b','] | b"null," | b"true," | b"false," => Role::Names,
            _ if indent == 0 && key(line).is_some() => Role::Names,
            _ => Role::Opens,
        }
    }
}

/// Several YAML documents are a section each.
pub fn keys(text: &[u8]) -> Outline {
    let mut documents = documents(text);
    documents.retain(|(_, document)| lines(document).any(|(_, line)| is_content(line)));
    let several = documents.len() > 1;
    let mut sections = Vec::new();
    for (index, &(lines_before, document)) in documents.iter().enumerate() {
        let whole = several.then(|| {
            let label = format!("document {} {}", index + 1, name(document));
            Section { first: 1, last: lines(document).count(), depth: 0, label }
        });
        let inner = members(document).into_iter();
        let inner = inner.map(|section| Section { depth: section.depth + usize::from(several), ..section });
        sections.extend(whole.into_iter().chain(inner).map(|section| Section {
            first: lines_before + section.first,
            last: lines_before + section.last,
            ..section
        }));
    }
    sections.into()
}

/// Each with the number of lines before it.
fn documents(text: &[u8]) -> Vec<(usize, &[u8])> {
    let starts = memchr::memmem::find_iter(text, b"\n---").map(|at| at + 1);
    let starts = starts.filter(|&start| text.get(start + 3).is_none_or(u8::is_ascii_whitespace));
    let mut documents = Vec::new();
    let mut start = 0;
    let mut lines_before = 0;
    for end in starts.chain([text.len()]) {
        documents.push((lines_before, &text[start..end]));
        lines_before += memchr::memchr_iter(b'\n', &text[start..end]).count();
        start = end;
    }
    documents
}

/// A block whose children are being read.
#[derive(Default)]
struct Parent {
    items: usize,
    /// Its lines are a string, whatever they look like.
    is_text: bool,
}

fn members(text: &[u8]) -> Vec<Section> {
    let blocks = indentation::blocks::<Keys>(text);
    let is_bracket = |block: &&Block| block.depth == 0 && matches!(block.head_in(text), [.., b'{' | b'[']);
    let mut roots = blocks.iter().filter(is_bracket);
    let lone_root = roots.next().filter(|root| roots.next().is_none() && key(root.head_in(text)).is_none());
    let mut parents = vec![Parent::default()];
    let mut sections = Vec::new();
    for block in &blocks {
        parents.truncate(block.depth + 1);
        let parent = &mut parents[block.depth];
        let head = block.head_in(text);
        let is_item = head.starts_with(b"- ") || key(head).is_none();
        let index = parent.items;
        parent.items += usize::from(is_item);
        let in_text = parent.is_text;
        parents.push(Parent { items: 0, is_text: in_text || opens_text(head) });
        let root = lone_root.filter(|root| (root.first..=root.last).contains(&block.first));
        if in_text || (is_item && block.lines() == 1) || (root.is_some() && block.depth == 0) {
            continue;
        }
        let label = match key(head) {
            Some(key) if !is_item => label(key),
            _ => format!("[{index}] {}", name(own_lines(text, block))).trim_end().to_owned(),
        };
        sections.push(Section { depth: block.depth - usize::from(root.is_some()), ..block.named(label) });
    }
    sections
}

fn own_lines<'a>(text: &'a [u8], block: &Block) -> &'a [u8] {
    let rest = &text[block.head..];
    let end = memchr::memchr_iter(b'\n', rest).nth(block.lines().min(NAMING_LINES) - 1);
    &rest[..end.unwrap_or(rest.len())]
}

/// The member that says best which item or document this is: a name if it has one, else the first.
fn name(item: &[u8]) -> String {
    let members = lines(item).map(|(_, line)| line.trim_ascii()).filter(|line| is_content(line));
    let members = members.take(NAMING_LINES).map(|line| line.strip_prefix(b"- ").unwrap_or(line));
    let mut members = members.filter(|line| !matches!(*line, b"-" | b"{" | b"[" | [b'}' | b']', ..]));
    let is_name = |line: &&[u8]| key(line).is_some_and(|key| NAMING_KEYS.contains(&key));
    let best = members.clone().find(is_name).or_else(|| members.next()).unwrap_or_default();
    label(best.strip_suffix(b",").unwrap_or(best))
}

fn is_content(line: &[u8]) -> bool {
    !matches!(line.trim_ascii(), [] | [b'#' | b'%', ..] | [b'-', b'-', b'-', ..] | b"...")
}

/// The key of `key: value` or `"key": value`, without quotes.
fn key(line: &[u8]) -> Option<&[u8]> {
    match line {
        [b'{' | b'[', ..] => None,
        [quote @ (b'"' | b'\''), rest @ ..] => {
            let end = memchr::memchr_iter(*quote, rest).find(|&at| !rest[..at].ends_with(b"\\"))?;
            rest[end + 1..].trim_ascii_start().starts_with(b":").then_some(&rest[..end])
        }
        _ => {
            let ends_key = |&at: &usize| line.get(at + 1).is_none_or(u8::is_ascii_whitespace);
            memchr::memchr_iter(b':', line).find(ends_key).map(|end| &line[..end])
        }
    }
}

/// Whether a head is `key: |`, `- >-` or the like.
fn opens_text(head: &[u8]) -> bool {
    let last_word = head.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
    matches!(last_word, [b'|' | b'>', rest @ ..] if rest.iter().all(|byte| b"+-123456789".contains(byte)))
}
