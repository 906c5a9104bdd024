//! The headings of a document: those that it marks up or, failing that, the lines that look the part.

use crate::outline::{Block, lines};

const MAX_TITLE: usize = 90;
/// A document with more lines than this for each marked heading is searched for unmarked ones.
const LINES_PER_MARKED: usize = 1500;
/// Titles that come more often than once in this many lines are the items of some list.
const MIN_LINES_PER_TITLE: usize = 4;
/// Below all levels of Markdown.
const UNMARKED: usize = 10;

struct Heading {
    line: usize,
    head: usize,
    /// The lower, the more it covers.
    rank: usize,
}

pub fn find(text: &[u8]) -> Vec<Block> {
    let (mut headings, line_count) = marked(text);
    // In a manual's plain text, `# ls` is a root shell's prompt.
    let opens = |heading: &Heading, start: &[u8]| text[heading.head..].starts_with(start);
    let is_command = |heading: &&Heading| matches!(text[heading.head..], [b'#', b' ', b'a'..=b'z', ..]);
    let commands = headings.iter().filter(is_command).count();
    if commands > 1 && commands * 2 > headings.len() && !headings.iter().any(|heading| opens(heading, b"## "))
    {
        headings.retain(|heading| !opens(heading, b"#"));
    }
    if headings.len() < 2 || (headings.len() < 5 && headings.len() * LINES_PER_MARKED < line_count) {
        headings.extend(unmarked(text, line_count));
        headings.sort_by_key(|heading| heading.line);
        headings.dedup_by_key(|heading| heading.line);
    }
    let mut blocks: Vec<Block> = Vec::with_capacity(headings.len());
    let mut open: Vec<(usize, usize)> = Vec::new();
    for Heading { line, head, rank } in headings {
        while let Some((place, _)) = open.pop_if(|open| open.1 >= rank) {
            blocks[place].last = line - 1;
        }
        blocks.push(Block { first: line, last: line_count, depth: open.len(), head });
        open.push((blocks.len() - 1, rank));
    }
    blocks
}

/// Follows the fenced code of Markdown.
#[derive(Default)]
pub struct Fence(Option<(u8, usize)>);

impl Fence {
    /// Whether this next line is code, or a fence around some.
    pub fn covers(&mut self, line: &[u8]) -> bool {
        let line = line.trim_ascii_start();
        let Some(&sign @ (b'`' | b'~')) = line.first() else { return self.0.is_some() };
        let length = run_of(sign, line);
        let rest = line[length..].trim_ascii();
        match self.0 {
            Some((open, least)) if open == sign && length >= least && rest.is_empty() => self.0 = None,
            Some(_) => {}
            // A longer row of tildes underlines a title.
            None if length == 3 || (length > 3 && sign == b'`') => {
                self.0 = (!rest.contains(&sign)).then_some((sign, length));
            }
            None => return false,
        }
        true
    }
}

fn run_of(sign: u8, line: &[u8]) -> usize {
    line.iter().take_while(|&&byte| byte == sign).count()
}

/// The level of `## Title`.
pub fn hashes(line: &[u8]) -> Option<usize> {
    let level = run_of(b'#', line);
    ((1..=6).contains(&level) && matches!(line[level..], [b' ' | b'\t', _, ..])).then_some(level)
}

/// The sign of a line such as `=====`.
pub fn rule(line: &[u8]) -> Option<u8> {
    let sign = *line.first().filter(|sign| b"=-~^*+\"#".contains(sign))?;
    (line.len() >= 3 && run_of(sign, line) == line.trim_ascii_end().len()).then_some(sign)
}

/// The number of lines of the `---` block of settings that may open a Markdown file.
pub fn front_matter(text: &[u8]) -> usize {
    let mut lines = lines(text).map(|(_, line)| line).take(100);
    let opens = lines.next() == Some(b"---");
    lines.position(|line| opens && line == b"---").map_or(0, |inner| inner + 2)
}

/// Headings with `#` or an underline, and the number of lines.
fn marked(text: &[u8]) -> (Vec<Heading>, usize) {
    let mut headings = Vec::new();
    let mut fence = Fence::default();
    // reStructuredText ranks its underlines in the order in which they first appear.
    let mut underlines = Vec::new();
    // The line before, if it stands at the start of a paragraph.
    let mut title: Option<(usize, &[u8])> = None;
    let mut at_break = true;
    let mut number = front_matter(text);
    for (start, line) in lines(text).skip(number) {
        number += 1;
        let before = title.take();
        let was_at_break = std::mem::replace(&mut at_break, true);
        if let Some(sign) = rule(line).filter(|_| fence.0.is_none() && (before.is_some() || line[0] != b'~'))
        {
            if let Some((head, _)) = before.filter(|(_, title)| title.len() <= 2 * MAX_TITLE) {
                // In Markdown, hyphens are the second level even if nothing has the first.
                if sign == b'-' && underlines.is_empty() {
                    underlines.push(b'=');
                }
                if !underlines.contains(&sign) {
                    underlines.push(sign);
                }
                let rank = 1 + underlines.iter().take_while(|&&known| known != sign).count();
                headings.push(Heading { line: number - 1, head, rank });
            }
        } else if fence.covers(line) || line.is_empty() {
        } else if let Some(rank) = hashes(line) {
            headings.push(Heading { line: number, head: start, rank });
        } else {
            title = was_at_break.then_some((start, line));
            at_break = false;
        }
    }
    (headings, number)
}

/// Short lines that stand apart and lead into prose. A numbered one ranks by its number: `2.1` lies in `2`.
fn unmarked(text: &[u8], line_count: usize) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut fence = Fence::default();
    let mut waiting: Vec<Heading> = Vec::new();
    let mut at_break = true;
    for ((start, whole), number) in lines(text).zip(1..) {
        let line = whole.trim_ascii();
        if fence.covers(line) || line.is_empty() {
            at_break = true;
            continue;
        }
        match title_rank(line).filter(|_| at_break || !waiting.is_empty()) {
            Some(rank) => {
                // Of several in a row, only those that lead down to this one are headings.
                waiting.retain(|outer| outer.rank < rank);
                let head = start + whole.len() - whole.trim_ascii_start().len();
                waiting.push(Heading { line: number, head, rank });
            }
            None if line.len() > MAX_TITLE / 2 && !line[0].is_ascii_lowercase() => {
                headings.append(&mut waiting)
            }
            None => waiting.clear(),
        }
        at_break = line.ends_with(b".") || line.ends_with("。".as_bytes());
    }
    let is_sure = |heading: &Heading| heading.rank < 2 * UNMARKED;
    let sure = headings.iter().filter(|heading| is_sure(heading)).count();
    if sure >= 4 || headings.len() * MIN_LINES_PER_TITLE > line_count {
        headings.retain(is_sure);
    }
    headings
}

fn title_rank(line: &[u8]) -> Option<usize> {
    if line.len() > MAX_TITLE || matches!(line.last()?, b'.' | b',' | b';' | b'-' | b'|' | b'{' | b'}') {
        return None;
    }
    let line = str::from_utf8(line).ok()?;
    let bold = line.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    let line = bold.unwrap_or(line);
    let words = line.trim_start_matches(|sign: char| sign.is_ascii_digit() || sign == '.');
    let numbers = line[..line.len() - words.len()].split('.').filter(|number| !number.is_empty());
    let (count, longest) =
        numbers.fold((0, 0), |(count, longest), number| (count + 1, number.len().max(longest)));
    let is_set_off = count == 0 || words.starts_with(char::is_whitespace);
    let words = words.trim_start();
    let letters = words.chars().filter(|sign| sign.is_alphabetic()).count();
    let opens_well = words.starts_with(|first: char| first.is_alphabetic() && !first.is_lowercase());
    let is_sentence = words.contains(". ") || words.contains(['。', '，', '=']);
    if !opens_well
        || !is_set_off
        || is_sentence
        || longest > 2
        || letters < 2
        || 3 * letters < 2 * words.chars().count()
    {
        return None;
    }
    let is_capitals = letters > 3 && words.chars().all(|sign| sign.is_uppercase() || !sign.is_alphabetic());
    match count {
        0 if is_capitals || bold.is_some() => Some(UNMARKED + 1),
        0 => (words.split(' ').count() <= 8 && !words.ends_with([':', '：'])).then_some(2 * UNMARKED),
        _ => Some(UNMARKED + count.min(UNMARKED - 1)),
    }
}
