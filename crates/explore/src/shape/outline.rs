//! Lists the paths of a shape, one a line: all of them to some depth, or the best that fit a budget.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::fmt::Write;

use super::describe::{describe, is_telling, step};
use super::tree::{Kind, NOWHERE, Node, NodeId, ROOT, Shape};
use crate::budget::{cost, quote};

/// A field is rare if at most one object in this many has it.
const RARITY: usize = 10;
/// So many of the rarest fields are shown however deep they are.
const FAVOURED_RARE_FIELDS: usize = 8;
/// One level down counts for as much as this many fields further along.
const LEVEL: usize = 12;
/// So many top-level fields count for as much as one further in.
const TOP_LEVEL_FAVOUR: usize = 4;
const MIN_LINE: usize = 8;

/// A path, in a list where parents come before their children.
pub struct Path {
    pub node: NodeId,
    pub parent: Option<usize>,
    pub is_field: bool,
    children: Vec<usize>,
    /// The number of keys on the way here. Arrays and maps don't count.
    depth: usize,
    /// The number of values here and below.
    pub weight: usize,
    /// Kept, because an outline is rendered many times to find how much of it fits.
    name: OnceCell<String>,
    row: OnceCell<String>,
}

pub struct Outline<'a> {
    pub shape: &'a Shape<'a>,
    pub paths: Vec<Path>,
    /// Whether values come with an example.
    examples: bool,
    places: OnceCell<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Paths,
    /// Fields without children are indented below their parent.
    Short,
}

/// Every path with at most `depth` keys.
pub fn to_depth(shape: &Shape, depth: usize) -> String {
    let outline = Outline { examples: true, ..Outline::new(shape) };
    outline.render(&|path| outline.paths[path].depth <= depth, Style::Paths)
}

impl<'a> Outline<'a> {
    pub fn new(shape: &'a Shape<'a>) -> Self {
        let path = |node: NodeId, parent, is_field, depth| Path {
            node,
            parent,
            is_field,
            children: Vec::new(),
            depth,
            weight: shape[node].count,
            name: OnceCell::new(),
            row: OnceCell::new(),
        };
        let mut paths = vec![path(ROOT, None, false, 0)];
        let mut index = 0;
        while let Some(&Path { node, depth, .. }) = paths.get(index) {
            for (nth, child) in
                shape[node].children().enumerate().filter(|&(_, child)| shape[child].count > 0)
            {
                let (is_field, next) = (nth < shape[node].fields.len(), paths.len());
                paths[index].children.push(next);
                paths.push(path(child, Some(index), is_field, depth + usize::from(is_field)));
            }
            index += 1;
        }
        for index in (0..paths.len()).rev() {
            if let Path { parent: Some(parent), weight, .. } = paths[index] {
                paths[parent].weight += weight;
            }
        }
        Self { shape, paths, examples: false, places: OnceCell::new() }
    }

    /// For a field, how many objects could have had it.
    pub fn chances(&self, path: usize) -> Option<usize> {
        let Path { parent, is_field, .. } = self.paths[path];
        parent.filter(|_| is_field).map(|parent| self.shape[self.paths[parent].node].of(Kind::Object))
    }

    pub fn node(&self, path: usize) -> &'a Node<'a> {
        &self.shape[self.paths[path].node]
    }

    pub fn count(&self, path: usize) -> usize {
        self.node(path).count
    }

    /// A path, then each that it is inside.
    pub fn ancestry(&self, path: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(path), |&path| self.paths[path].parent)
    }

    pub fn is_one_object(&self) -> bool {
        self.count(0) == 1 && self.node(0).of(Kind::Object) == 1
    }

    /// The fields of the outermost objects.
    pub fn top_level(&self) -> impl Iterator<Item = usize> {
        (0..self.paths.len()).filter(|&path| self.paths[path].is_field && self.paths[path].depth == 1)
    }

    /// Whether [`Self::within`] this budget has a line for each top-level key.
    pub fn has_room_for_top_level(&self, budget: usize) -> bool {
        if self.is_one_object() && self.node(0).entries != NOWHERE {
            return false;
        }
        let shown = self.fitting(budget);
        self.top_level().all(|path| self.places()[path] < shown)
    }

    /// The path as jq takes it.
    pub fn name(&self, path: usize) -> &str {
        let Path { node, parent, is_field, ref name, .. } = self.paths[path];
        name.get_or_init(|| match parent {
            None => ".".into(),
            Some(0) if is_field => step(&self.shape[node].name),
            Some(parent) if is_field => self.name(parent).to_owned() + &step(&self.shape[node].name),
            Some(parent) => self.name(parent).to_owned() + "[]",
        })
    }

    /// As many paths as fit, the most telling first.
    pub fn within(&self, budget: usize) -> String {
        if self.paths.len() <= budget / MIN_LINE {
            let all = self.render(&|_| true, Style::Paths);
            if cost(&all) <= budget {
                return all;
            }
        }
        match self.fitting(budget) {
            0 => String::new(),
            shown => self.render_first(shown),
        }
    }

    /// How many paths fit.
    fn fitting(&self, budget: usize) -> usize {
        let counts: Vec<_> = (1..=self.paths.len().min(budget / MIN_LINE)).collect();
        counts.partition_point(|&shown| cost(&self.render_first(shown)) <= budget)
    }

    fn render_first(&self, shown: usize) -> String {
        let places = self.places();
        self.render(&|path| places[path] < shown, Style::Short)
    }

    /// Each path's place in the queue for room. A parent is ahead of its children.
    fn places(&self) -> &[usize] {
        self.places.get_or_init(|| self.queue())
    }

    fn queue(&self) -> Vec<usize> {
        let mut distances = vec![0; self.paths.len()];
        for (index, path) in self.paths.iter().enumerate() {
            let holds_the_bulk = |child: usize| self.paths[child].weight * 3 > path.weight;
            let mut children = path.children.clone();
            children.sort_by_key(|&child| Reverse((holds_the_bulk(child), is_telling(self.node(child)))));
            for (nth, child) in children.into_iter().enumerate() {
                let is_free = !self.paths[child].is_field || holds_the_bulk(child);
                let along = if self.paths[child].depth == 1 { nth / TOP_LEVEL_FAVOUR } else { nth };
                distances[child] = distances[index] + if is_free { 0 } else { LEVEL + along };
            }
        }
        let is_rare =
            |&path: &usize| self.chances(path).is_some_and(|chances| self.count(path) * RARITY <= chances);
        let mut rare: Vec<_> = (0..self.paths.len()).filter(is_rare).collect();
        rare.sort_by_key(|&path| Reverse(self.chances(path).unwrap_or(0) / self.count(path)));
        for (nth, &path) in rare.iter().take(FAVOURED_RARE_FIELDS).enumerate() {
            for path in self.ancestry(path) {
                distances[path] = distances[path].min(LEVEL + 2 * nth);
            }
        }
        let mut queue: Vec<_> = (0..self.paths.len()).collect();
        queue.sort_by_key(|&path| distances[path]);
        let mut places = distances;
        queue.into_iter().enumerate().for_each(|(place, path)| places[path] = place);
        places
    }

    fn render(&self, is_shown: &dyn Fn(usize) -> bool, style: Style) -> String {
        let mut out = String::new();
        let mut pending = vec![(0, false)];
        while let Some((path, indented)) = pending.pop().filter(|_| self.count(0) > 0) {
            let (mut shown, hidden): (Vec<usize>, Vec<usize>) =
                self.paths[path].children.iter().partition(|&&child| is_shown(child));
            let name = self.name(path);
            let outer = self.paths[path].parent.filter(|&parent| indented && parent > 0);
            out += if indented { "  " } else { "" };
            out += &name[outer.map_or(0, |parent| self.name(parent).len())..];
            out += ": ";
            out += self.paths[path].row.get_or_init(|| self.line(path));
            let _ = match hidden.iter().filter(|&&child| self.paths[child].is_field).count() {
                0 => writeln!(out),
                1 => writeln!(out, " (+1 field)"),
                fields => writeln!(out, " (+{fields} fields)"),
            };
            let is_indented = |child: usize| {
                let Path { is_field, children, .. } = &self.paths[child];
                style == Style::Short && *is_field && !children.iter().any(|&child| is_shown(child))
            };
            shown.sort_by_key(|&child| !is_indented(child));
            pending.extend(shown.into_iter().rev().map(|child| (child, is_indented(child))));
        }
        if self.shape.is_partial() {
            out += "(Some paths are too deep or too varied to list, or to count in full.)\n";
        }
        out
    }

    fn line(&self, path: usize) -> String {
        let Path { node: id, parent, is_field, .. } = self.paths[path];
        let node = &self.shape[id];
        let held = describe(node, !is_field, self.examples);
        match self.chances(path) {
            Some(chances) if node.count < chances => format!("{held} (in {} of {chances})", node.count),
            Some(chances) if node.count > chances => format!("{held} (a repeated key; jq keeps the last)"),
            None if parent.is_some_and(|parent| self.shape[self.paths[parent].node].entries == id) => {
                format!("{held}, under keys like {}", quote(&node.name, 60))
            }
            _ => held,
        }
    }
}
