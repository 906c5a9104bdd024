//! Where in a text a match is: `@ outer > inner`, or in JSON `@ .path`.

use spill_jq::Tree;

use crate::budget::clip;
use crate::kinds::{self, Outliner};
use crate::outline::Section;
use crate::views::Views;

const MAX_PATH: usize = 300;
const MAX_LABEL: usize = 60;
/// Of a deeper place, the innermost sections are named.
const MAX_LABELS: usize = 4;

pub struct Places<'a> {
    map: Map<'a>,
    /// The place of the match before.
    last: String,
}

enum Map<'a> {
    None,
    /// With the place of each one's parent among them.
    Sections(&'a [Section], Vec<Option<usize>>),
    /// With where the JSON starts and ends in the text.
    Paths(&'a Tree, std::ops::Range<usize>),
}

impl<'a> Places<'a> {
    /// Unless they are `wanted`, nothing is parsed and no match has a place.
    pub fn of(views: &'a Views, wanted: bool) -> Self {
        let map = wanted.then(|| Map::of(views)).flatten();
        Self { map: map.unwrap_or(Map::None), last: String::new() }
    }

    /// The row that comes before a match, unless the match before had the same place.
    ///
    /// `line` counts from 0. `offset` gives the match's position in the text.
    pub fn heading(&mut self, line: usize, offset: impl FnOnce() -> usize) -> Option<String> {
        let place = match &self.map {
            Map::None => return None,
            Map::Sections(sections, parents) => enclosing(sections, parents, line + 1),
            Map::Paths(..) => self.path(offset()).unwrap_or_default(),
        };
        if place == self.last {
            return None;
        }
        self.last = place;
        Some(format!("@ {}\n", if self.last.is_empty() { "(top level)" } else { &self.last }))
    }

    /// The jq path of a position in JSON.
    pub fn path(&self, offset: usize) -> Option<String> {
        let Map::Paths(tree, json) = &self.map else { return None };
        json.contains(&offset).then(|| clip(tree.path_at(offset - json.start).as_bytes(), MAX_PATH))
    }
}

impl<'a> Map<'a> {
    fn of(views: &'a Views) -> Option<Self> {
        let likely = views.likely_kind();
        if !matches!(likely.outline, Outliner::Sections(_)) && likely.name != kinds::json::KIND.name {
            return None;
        }
        views.kind();
        if let Some(Ok(data)) = views.own_data()
            && let Some(start) = data.start_in_text
        {
            return Some(Self::Paths(data.tree().ok()?, start..start + data.json.len()));
        }
        let sections = &views.outline()?.sections;
        let mut open: Vec<usize> = Vec::new();
        let parent_of = |(place, section): (usize, &Section)| {
            open.truncate(open.partition_point(|&outer| sections[outer].depth < section.depth));
            let parent = open.last().copied();
            open.push(place);
            parent
        };
        Some(Self::Sections(sections, sections.iter().enumerate().map(parent_of).collect()))
    }
}

fn enclosing(sections: &[Section], parents: &[Option<usize>], number: usize) -> String {
    let latest = sections.partition_point(|section| section.first <= number).checked_sub(1);
    let outwards = std::iter::successors(latest, |&place| parents[place]).map(|place| &sections[place]);
    let around = outwards.filter(|section| section.last >= number).take(MAX_LABELS);
    let mut labels: Vec<_> = around.map(|section| clip(section.label.as_bytes(), MAX_LABEL)).collect();
    labels.reverse();
    labels.join(" > ")
}
