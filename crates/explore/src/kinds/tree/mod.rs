//! An indented tree: a browser's snapshot of a [`page`], or any other with plain or drawn [`branches`].

mod branches;
mod page;

use super::{Kind, Outliner, sample};
use crate::budget::cost;
use crate::outline::digest::{Digest, by_size, closing, first_call, fitting, preamble, quoted};
use crate::outline::{Block, Outline, indentation, label, lines};
use crate::views::{Misfit, Preview, Text, Views};

pub const KIND: Kind = Kind { name: "tree", tell, preview, data: None, outline: Outliner::Sections(outline) };

/// What precedes a tree, and what follows it, is looked for in this much.
const EDGE: usize = 16 << 10;

fn tell(text: &Text) -> bool {
    let lines = sample::spread(text);
    if page::is_snapshot(&lines) {
        // An error before a snapshot is in its preview.
        return !sample::reports_failure(&text[text.len().saturating_sub(EDGE / 4)..]);
    }
    branches::is_tree(text, &lines) && !sample::reports_failure(text)
}

fn outline(views: &Views) -> Outline {
    let text = &views.text;
    if page::is_snapshot(&sample::spread(text)) {
        let mut blocks = page::blocks(text);
        blocks.retain(|block| !page::is_link(block.head_in(text)));
        Outline::of(&text.bytes, blocks, page::label)
    } else {
        Outline::of(&text.bytes, indentation::blocks::<branches::Branches>(text), label)
    }
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let text = &views.text;
    Ok(if page::is_snapshot(&sample::spread(text)) {
        of_page(text, budget)
    } else {
        of_branches(text, budget)
    })
}

fn of_page(text: &Text, budget: usize) -> Preview {
    let head = sample::head(text, EDGE);
    let before = lines(head).find(|(_, line)| page::is_node(line)).map_or(head, |(start, _)| &head[..start]);
    let telling = quoted(before, 1).filter(|row| !row.contains(":```"));
    let opening = fitting(telling, budget / 3).concat();
    let closing = following(text, |line| page::is_node(line) || line.starts_with(b"  "), budget / 5);
    let blocks = page::blocks(text);
    let room = budget.saturating_sub(cost(&opening) + cost(&closing));
    let weight = |block: &Block| page::weight(block.head_in(text), block);
    let digest = Digest::of(&blocks, weight, |block| page::label(block.head_in(text)), room);
    let main = blocks.iter().find(|block| page::is_main(block.head_in(text)));
    let left_out = digest.left_out(&blocks).filter(|block| !page::is_link(block.head_in(text)));
    let first_call = first_call(left_out, main.map_or(1, |main| main.first));
    Preview::new(opening + &digest.rows + &closing, first_call)
}

fn of_branches(text: &Text, budget: usize) -> Preview {
    let blocks = indentation::blocks::<branches::Branches>(text);
    let opening = fitting(quoted(preamble(text, &blocks), 1), budget / 4).concat();
    let closing = following(text, branches::is_indented, budget / 8);
    let room = budget.saturating_sub(cost(&opening) + cost(&closing));
    let digest = Digest::of(&blocks, by_size, |block| label(block.head_in(text)), room);
    Preview::new(opening + &digest.rows + &closing, first_call(digest.left_out(&blocks), 1))
}

/// The last of the lines that follow the tree, such as a count or a page's console.
fn following(text: &Text, is_in_tree: impl Fn(&[u8]) -> bool, budget: usize) -> String {
    let tail = &text[text.len().saturating_sub(EDGE)..];
    let last_node = lines(tail).filter(|(_, line)| is_in_tree(line)).last();
    let after =
        last_node.and_then(|(start, _)| lines(&tail[start..]).nth(1).map(|(at, _)| &tail[start + at..]));
    let after = after.filter(|after| after.trim_ascii() != b"```");
    after.map(|after| closing(after, text.count_lines(), budget)).unwrap_or_default()
}
