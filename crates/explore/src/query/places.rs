//! Where in a text a match is: `@ outer > inner (120-180)`, or in JSON `@ .path`.

use std::cell::OnceCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use spill_jq::Tree;
use spill_proto::Format;

use crate::budget::clip;
use crate::kinds::{self, Outliner};
use crate::outline::{Block, Section};
use crate::views::Views;

const MAX_PATH: usize = 300;
const MAX_LABEL: usize = 60;
/// Of a deeper place, the innermost sections are named.
const MAX_LABELS: usize = 4;

/// Nothing is parsed until a match needs its place.
pub struct Places<'a> {
    views: &'a Views,
    wanted: bool,
    /// The JSON's index, and where it stands in the text.
    json: OnceCell<Option<(&'a Tree, Range<usize>)>>,
    sections: OnceCell<Nesting<'a>>,
    /// Stands for the place of the match before, and is 0 at the top level. A cursor can carry it.
    pub mark: usize,
}

struct Nesting<'a> {
    views: &'a Views,
    /// The position of each block's parent among the blocks.
    parents: Vec<Option<usize>>,
}

impl<'a> Places<'a> {
    /// Unless they are `wanted`, no match has a heading.
    pub fn of(views: &'a Views, wanted: bool) -> Self {
        Self { views, wanted, json: OnceCell::new(), sections: OnceCell::new(), mark: 0 }
    }

    /// The row that comes before a match, unless the match before had the same place.
    ///
    /// `line` counts from 0. `offset` gives the match's position in the text.
    pub fn heading(&mut self, line: usize, offset: impl FnOnce() -> usize) -> Option<String> {
        // A line of JSON Lines shows all of its record.
        if !self.wanted
            || self.is_json() && self.views.likely_format() == Format::Jsonl && !self.is_indented()
        {
            return None;
        }
        if self.json().is_none() {
            return self.section_heading(line);
        }
        self.announce(&self.path(offset()).unwrap_or_default())
    }

    /// The same for a match that shows its own path, if it has one.
    pub fn section_heading(&mut self, line: usize) -> Option<String> {
        if !self.wanted || self.json().is_some() {
            return None;
        }
        let place = self.sections.get_or_init(|| Nesting::of(self.views)).around(line + 1);
        self.announce(&place)
    }

    /// The jq path of a position in JSON.
    pub fn path(&self, offset: usize) -> Option<String> {
        let (tree, json) = self.json()?;
        json.contains(&offset).then(|| clip(tree.path_at(offset - json.start).as_bytes(), MAX_PATH))
    }

    fn announce(&mut self, place: &str) -> Option<String> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(place);
        let mark = if place.is_empty() { 0 } else { (hash >> 36) as usize | 1 };
        let changed = std::mem::replace(&mut self.mark, mark) != mark;
        changed.then(|| format!("@ {}\n", if place.is_empty() { "(top level)" } else { place }))
    }

    fn is_json(&self) -> bool {
        self.views.likely_kind().name == kinds::json::KIND.name
    }

    fn is_indented(&self) -> bool {
        matches!(self.views.text.lines().nth(1), Some([b' ' | b'\t', ..]))
    }

    fn json(&self) -> Option<&(&'a Tree, Range<usize>)> {
        let find = || {
            let data = self.is_json().then(|| self.views.own_data())??.ok()?;
            let start = data.start_in_text?;
            Some((data.tree().ok()?, start..start + data.json.len()))
        };
        self.json.get_or_init(find).as_ref()
    }
}

impl<'a> Nesting<'a> {
    fn of(views: &'a Views) -> Self {
        if matches!(views.likely_kind().outline, Outliner::Sections(_)) {
            views.kind();
        }
        let blocks = views.blocks();
        let mut open: Vec<usize> = Vec::new();
        let parent_of = |(position, block): (usize, &Block)| {
            open.truncate(open.partition_point(|&outer| blocks[outer].depth < block.depth));
            let parent = open.last().copied();
            open.push(position);
            parent
        };
        Self { views, parents: blocks.iter().enumerate().map(parent_of).collect() }
    }

    fn around(&self, number: usize) -> String {
        let Some(outline) = self.views.outline() else { return String::new() };
        let latest = outline.blocks.partition_point(|block| block.first <= number).checked_sub(1);
        let outwards = std::iter::successors(latest, |&at| self.parents[at]);
        let around = outwards.filter(|&at| outline.blocks[at].last >= number).take(MAX_LABELS);
        let around: Vec<_> = around.map(|at| outline.section(at)).collect();
        let Some(Section { first, last, .. }) = around.first() else { return String::new() };
        let labels: Vec<_> =
            around.iter().rev().map(|section| clip(section.label.as_bytes(), MAX_LABEL)).collect();
        // With the range, one more call reads exactly that section.
        format!("{} ({first}-{last})", labels.join(" > "))
    }
}
