//! The preview of data: its keys and paths, what its long strings hold, and sample records.

use super::describe::step;
use super::outline::Outline;
use super::sample::sample;
use super::tree::{ROOT, Shape};
use super::{first_call, records, rows, strings};
use crate::budget::cost;
use crate::views::Preview;

/// A section with less room than this would say nothing.
const MIN_SECTION: usize = 60;
/// With more room than this, a record leaves a third of it to the next.
const SHARED_FROM: usize = 600;

impl Shape<'_> {
    /// The text takes at most `budget` bytes in a JSON string. `part` is what the shape covers, if not all.
    pub fn preview(&self, part: Option<&str>, budget: usize) -> Preview {
        let outline = Outline::new(self);
        let long_strings = strings::long(&outline);
        let unusual = records::unusual(&outline);
        let rows = rows::find(&outline);
        let records = if rows.is_some() { Vec::new() } else { records::to_show(&outline, &unusual) };

        let mut heading = heading(self.values(), part);
        let share =
            |room: usize| if long_strings.is_empty() && rows.is_none() { room / 5 * 3 } else { room / 3 };
        if !outline.has_room_for_top_level(share(budget)) {
            heading = top_level_keys(&outline, budget / 5 * 2) + &heading;
        }
        let room = budget.saturating_sub(cost(&heading));
        let for_details = room - cost(&outline.within(share(room)));

        let mut details = String::new();
        let mut inner_call = None;
        for (nth, &path) in long_strings.iter().enumerate() {
            let takers = long_strings.len() - nth + usize::from(!records.is_empty() || rows.is_some());
            let left = for_details - cost(&details);
            let is_dominant = strings::is_dominant(&outline, path);
            let room = if is_dominant && takers > 1 { left / 5 * 4 } else { left / takers };
            let (text, call) = strings::preview(&outline, path, room);
            details += &text;
            inner_call = call.filter(|_| is_dominant);
        }
        if let Some(rows) = rows {
            details += &rows::preview(&outline, rows, for_details - cost(&details));
        }
        for (nth, (title, start)) in records.iter().enumerate() {
            let left = for_details - cost(&details);
            let room = if nth + 1 < records.len() && left > SHARED_FROM { left / 3 * 2 } else { left };
            details += &section(title, room, |room| sample(&self.json[*start..], room - 2) + "\n");
        }

        let text = heading + &outline.within(room - cost(&details)) + &details;
        let call = inner_call.unwrap_or_else(|| first_call::choose(&outline, &unusual, part.is_none()));
        Preview::new(text, call).cut_to(budget)
    }
}

/// `title`, and what `body` makes of the room that is left. Nothing if that is too little.
pub fn section(title: &str, budget: usize, body: impl FnOnce(usize) -> String) -> String {
    budget
        .checked_sub(cost(title))
        .filter(|&room| room >= MIN_SECTION)
        .map_or_else(String::new, |room| title.to_owned() + &body(room))
}

fn heading(values: usize, part: Option<&str>) -> String {
    let how = if values > 1 { " (jq runs on each, or on all with slurp)" } else { "" };
    match (part, values) {
        (None, 0 | 1) => "Shape, as jq paths:\n".into(),
        (None, _) => format!("Shape of all {values} records, as jq paths{how}:\n"),
        (Some(part), _) => format!("Shape and counts of only {part}, as jq paths{how}:\n"),
    }
}

/// One line with the keys, for when the outline has no room for a line each.
fn top_level_keys(outline: &Outline, budget: usize) -> String {
    let shape = outline.shape;
    let (names, count): (Vec<&[u8]>, _) = if outline.is_one_object() {
        let count = shape[ROOT].children().map(|child| shape[child].count).sum();
        (shape.first_keys.iter().map(|name| &**name).collect(), count)
    } else {
        let names: Vec<_> = outline.top_level().map(|path| &*outline.node(path).name).collect();
        let count = names.len();
        (names, count)
    };
    let line = |shown: usize| {
        let listed: Vec<_> = names[..shown].iter().map(|name| step(name).split_off(1)).collect();
        let more = if shown < count { format!(" and {} more", count - shown) } else { String::new() };
        format!("Top-level keys: {}{more}\n", listed.join(", "))
    };
    // Of a map with far more keys than fit, a few say as much as many.
    let budget = if count > names.len() { budget / 3 } else { budget };
    let counts: Vec<_> = (1..=names.len()).collect();
    match counts.partition_point(|&shown| cost(&line(shown)) <= budget) {
        0 => String::new(),
        shown => line(shown),
    }
}
