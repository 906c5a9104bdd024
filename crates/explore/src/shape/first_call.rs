//! The call that a stub offers for data.

use spill_json as json;

use super::describe::{is_named_in_full, step};
use super::outline::Outline;
use super::records::{self, Unusual};
use super::tree::{Kind, NOWHERE};
use crate::budget::cost;
use crate::views::Call;

/// Enough to show every path that people write.
const SCHEMA_DEPTH: u32 = 6;
/// The records that a call asks for take about this many bytes together.
const ANSWER_BYTES: usize = 3000;
const MAX_RECORDS: usize = 5;
const LAST_RECORDS: usize = 3;
const MAX_KEYS: usize = 100;
/// What a call takes beside its program.
const CALL_BYTES: usize = 50;

/// The unusual records, or else the keys of a map, the last records, or the schema.
///
/// Unless the shape is of the `whole` of the data, nothing is assumed of its types.
pub fn choose(outline: &Outline, unusual: &[Unusual], whole: bool) -> Call {
    if outline.shape.depth_past_limit >= spill_jq::MAX_DEPTH / 2 {
        return Call::new("read");
    }
    let programs = Programs { outline, whole };
    let selections = unusual.iter().filter(|unusual| unusual.tally.count > 1).take(MAX_RECORDS);
    let program = selections
        .filter_map(|unusual| programs.select(unusual))
        .chain(records::bulk(outline).and_then(|path| programs.survey(path)))
        .find(|program| cost(&serde_json::json!(program).to_string()) + CALL_BYTES <= Call::MAX_BYTES);
    match program {
        Some(program) if programs.slurps() => Call::new("jq").with("jq_expr", program).with("slurp", true),
        Some(program) => Call::new("jq").with("jq_expr", program),
        None => Call::new("schema").with("depth", SCHEMA_DEPTH),
    }
}

struct Programs<'a> {
    outline: &'a Outline<'a>,
    whole: bool,
}

impl Programs<'_> {
    fn slurps(&self) -> bool {
        self.outline.shape.values() > 1
    }

    /// The first few records that have this value.
    fn select(&self, unusual: &Unusual) -> Option<String> {
        let paths = &self.outline.paths;
        let record = self.outline.ancestry(unusual.path).find(|&path| !paths[path].is_field)?;
        let field = self.steps(record, unusual.path).filter(|_| record != unusual.path)?;
        let test = match (unusual.kind, unusual.value) {
            // A key that is missing gives null too.
            (Kind::Null, _) if self.outline.count(unusual.path) < self.outline.count(record) => return None,
            (Kind::Number, Some(word)) if !word.last().is_some_and(u8::is_ascii_digit) => return None,
            (_, Some(value)) => format!("{field} == {}", json::lossy(value)),
            (Kind::Object, _) => format!("{field} | objects"),
            (Kind::Array, _) => format!("{field} | arrays"),
            (Kind::String, _) => format!("{field} | strings"),
            _ => format!("{field} | numbers"),
        };
        Some(format!("limit({}; {} | select({test}))", self.how_many(record)?, self.all(record)?))
    }

    /// What the preview's first record does not show: the keys of a map, or how an array ends.
    fn survey(&self, records: usize) -> Option<String> {
        let parent = self.outline.paths[records].parent;
        if let Some(map) =
            parent.filter(|&map| self.outline.node(map).entries == self.outline.paths[records].node)
        {
            let maps = self.all(map)?;
            let is_sure = self.whole && self.outline.ancestry(map).all(|path| self.outline.count(path) == 1);
            let map = if is_sure { maps } else { format!("first({maps} | objects)") };
            return Some(format!("{map} | {{count: length, keys: keys_unsorted[:{MAX_KEYS}]}}"));
        }
        let all = self.all(records)?;
        let array = all.strip_suffix("[]").map_or_else(|| format!("[{all}]"), str::to_owned);
        Some(format!("{array}[-{}:][]", self.how_many(records)?.min(LAST_RECORDS)))
    }

    /// How many of the values at `path` make a short answer. None if even one is too long.
    fn how_many(&self, path: usize) -> Option<usize> {
        let share = self.outline.paths[path].weight as f64 / self.outline.paths[0].weight as f64;
        let bytes = self.outline.shape.json.len() as f64 * share / self.outline.count(path) as f64;
        Some(((ANSWER_BYTES as f64 / bytes) as usize).min(MAX_RECORDS)).filter(|&count| count > 0)
    }

    /// Yields every value at `path`.
    fn all(&self, path: usize) -> Option<String> {
        let steps = self.steps(0, path)?;
        Some(match &*steps {
            _ if !self.slurps() => steps,
            "." => ".[]".into(),
            _ if steps.starts_with(".[") => format!(".[]{}", &steps[1..]),
            _ => format!(".[]{steps}"),
        })
    }

    /// From the values at `outer` to those at `inner`, with a `?` on each step that could fail.
    fn steps(&self, outer: usize, inner: usize) -> Option<String> {
        let outline = self.outline;
        let mut steps = Vec::new();
        for path in outline.ancestry(inner).take_while(|&path| path != outer) {
            let mut above = outline.ancestry(path).skip(1);
            let (step, is_sure) = if outline.paths[path].is_field {
                let name = Some(&outline.node(path).name).filter(|name| is_named_in_full(name))?;
                (step(name), above.all(|path| self.holds_one_shape(path)))
            } else {
                ("[]".into(), above.all(|path| outline.count(path) == 1))
            };
            steps.push(if is_sure && self.whole { step } else { step + "?" });
        }
        let steps: String = steps.into_iter().rev().collect();
        Some(if steps.starts_with('.') { steps } else { format!(".{steps}") })
    }

    /// Whether `[]` or a key on the values at `path` can reach only one kind of thing.
    fn holds_one_shape(&self, path: usize) -> bool {
        let node = self.outline.node(path);
        let containers = node.of(Kind::Object).max(node.of(Kind::Array));
        containers + node.of(Kind::Null) == node.count && (node.entries == NOWHERE || node.fields.is_empty())
    }
}
