//! A page's accessibility tree, as browsers' tools write it: `- button "Go" [ref=e5]`, or `uid=1_5 button "Go"`.

use crate::kinds::sample;
use crate::outline::indentation::{self, Role, Syntax};
use crate::outline::{Block, one_line};

const MAX_NAME: usize = 70;
const MAX_STATE: usize = 70;

/// What a node is to someone who wants to use the page.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// It has to be dealt with first.
    Dialog,
    Landmark,
    Input,
    Heading,
    Button,
    /// It matters if it has a name.
    Group,
    Link,
    Content,
}

#[rustfmt::skip]
fn part(role: &[u8]) -> Option<Part> {
    Some(match role {
        b"dialog" | b"alertdialog" | b"alert" => Part::Dialog,
        b"main" | b"navigation" | b"banner" | b"contentinfo" | b"complementary" | b"search" | b"form" | b"iframe"
        | b"Iframe" | b"RootWebArea" => Part::Landmark,
        b"textbox" | b"searchbox" | b"combobox" | b"listbox" | b"spinbutton" | b"slider" => Part::Input,
        b"heading" => Part::Heading,
        b"button" | b"checkbox" | b"radio" | b"switch" | b"tab" | b"menuitem" | b"menuitemcheckbox"
        | b"menuitemradio" => Part::Button,
        b"region" | b"article" | b"table" | b"grid" | b"list" | b"group" | b"radiogroup" | b"tablist" | b"tabpanel"
        | b"menu" | b"menubar" | b"toolbar" | b"tree" | b"treeitem" | b"figure" | b"application" => Part::Group,
        b"link" => Part::Link,
        b"generic" | b"text" | b"StaticText" | b"InlineTextBox" | b"LineBreak" | b"ListMarker" | b"paragraph"
        | b"listitem" | b"row" | b"rowgroup" | b"cell" | b"gridcell" | b"columnheader" | b"rowheader" | b"caption"
        | b"option" | b"img" | b"image" | b"code" | b"strong" | b"emphasis" | b"term" | b"definition" | b"separator"
        | b"blockquote" | b"superscript" | b"subscript" | b"time" | b"note" | b"status" | b"document" | b"none"
        | b"ignored" | b"/url" | b"/placeholder" => Part::Content,
        _ => return None,
    })
}

/// The line from its role on. The role may follow a dash, a quote or an id.
fn from_role(line: &[u8]) -> &[u8] {
    match line {
        [b'-', b' ', b'\'' | b'"', rest @ ..] | [b'-', b' ', rest @ ..] => rest,
        [b'u', b'i', b'd', b'=', ..] | [b'[', b'0'..=b'9', ..] => {
            memchr::memchr(b' ', line).map_or(&[], |space| &line[space + 1..])
        }
        _ => line,
    }
}

/// The part that a node plays, and what follows its role.
fn node(line: &[u8]) -> Option<(Part, &[u8])> {
    let line = from_role(line);
    let (role, rest) =
        line.split_at(line.iter().position(|byte| matches!(byte, b' ' | b':')).unwrap_or(line.len()));
    Some((part(role)?, rest))
}

fn part_of(head: &[u8]) -> Part {
    node(head).map_or(Part::Content, |(part, _)| part)
}

pub fn is_node(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let is_bare = from_role(line).len() == line.len();
    node(line).is_some_and(|(_, rest)| match rest {
        [] | [b':', ..] => !is_bare,
        _ => line.starts_with(b"uid=") || matches!(rest, [b' ', b'"' | b'\'' | b'[', ..]),
    })
}

pub fn is_snapshot(lines: &[&[u8]]) -> bool {
    sample::percent(lines, is_node) >= 60
}

pub fn is_link(head: &[u8]) -> bool {
    part_of(head) == Part::Link
}

pub fn is_main(head: &[u8]) -> bool {
    from_role(head).starts_with(b"main")
}

#[derive(Default)]
struct Snapshot;

impl Syntax for Snapshot {
    fn role(&mut self, line: &[u8], _: usize) -> Role {
        match node(line) {
            None | Some((Part::Content, _)) => Role::Plain,
            Some((Part::Group | Part::Link, rest)) if !matches!(rest, [b' ', b'"' | b'\'', ..]) => {
                Role::Plain
            }
            Some(_) => Role::Names,
        }
    }
}

/// The named nodes. A heading reaches as far as in a document: to the next of its level, or the end of its parent.
pub fn blocks(text: &[u8]) -> Vec<Block> {
    struct Open {
        place: usize,
        /// Its depth by indentation and, for a heading, its level.
        rank: (usize, Option<u8>),
    }
    let mut blocks = indentation::blocks::<Snapshot>(text);
    let mut open: Vec<Open> = Vec::new();
    let mut end_of_page = None;
    for place in 0..blocks.len() {
        let block = blocks[place];
        let head = block.head_in(text);
        let part = part_of(head);
        let level = (part == Part::Heading).then(|| level(head));
        let ends = |outer: &mut Open| match outer.rank {
            (depth, Some(outer_level)) if depth == block.depth => {
                level.map_or(part == Part::Dialog || is_part_of_frame(head), |level| level <= outer_level)
            }
            (depth, _) => depth >= block.depth,
        };
        while let Some(ended) = open.pop_if(ends) {
            blocks[ended.place].last = blocks[ended.place].last.min(block.first - 1);
        }
        if level.is_some() {
            let line_count = || *end_of_page.get_or_insert_with(|| crate::outline::lines(text).count());
            blocks[place].last = open.last().map_or_else(line_count, |outer| blocks[outer.place].last);
        }
        blocks[place].depth = open.len();
        // What is indented under a link stays at the link's depth, since the outline leaves links out.
        if part != Part::Link {
            open.push(Open { place, rank: (block.depth, level) });
        }
    }
    blocks
}

fn is_part_of_frame(head: &[u8]) -> bool {
    sample::starts_with_any(from_role(head), &["main", "contentinfo", "banner", "complementary"])
}

fn level(heading: &[u8]) -> u8 {
    let after = memchr::memmem::rfind(heading, b"level=").map_or(&[][..], |at| &heading[at..]);
    after.iter().find(|byte| byte.is_ascii_digit()).map_or(2, |digit| digit - b'0')
}

/// Dialogs, inputs and the large landmarks come first, and links last. Headings go by level, around the buttons.
pub fn weight(head: &[u8], block: &Block) -> usize {
    match part_of(head) {
        Part::Dialog => 100,
        Part::Landmark if block.depth < 2 || is_main(head) => 90,
        Part::Input => 80,
        Part::Heading => 100usize.saturating_sub(15 * usize::from(level(head))),
        Part::Button => 60,
        Part::Landmark => 50,
        Part::Group => 5,
        Part::Link | Part::Content => 0,
    }
}

/// A long name is cut so that the reference after it stays.
pub fn label(head: &[u8]) -> String {
    let line = if head.starts_with(b"- ") { from_role(head) } else { head };
    let line = spill_json::lossy(&line[..line.len().min(1 << 12)]).replace(" [cursor=pointer]", "");
    let line = line.trim_end_matches([':', '\'']);
    let state = line.find("\" [").map_or(line.len(), |quote| quote + 1);
    let (name, state) = line.split_at(state);
    let (name, state) = (one_line(name.as_bytes(), MAX_NAME), one_line(state.as_bytes(), MAX_STATE));
    format!("{name} {state}").trim_end().to_owned()
}
