//! What changed between two results, as a unified diff.
//!
//! Each result becomes a [`side`]: its stored text, or its data made [`pretty`]. Every line is reduced to a hash,
//! for a log without its [`times`]. The hashes are [`align`]ed, and the changes are written as [`hunks`],
//! for a log without its [`moves`].

mod align;
mod hunks;
mod moves;
mod pretty;
mod side;
mod times;

use side::{Mode, Side};
use spill_json::parallel;
use spill_proto::Refusal;

use crate::kinds;
use crate::query::Listing;
use crate::views::{Note, Views};

pub fn listing(earlier: &Views, later: &Views, exact: bool) -> Result<Listing, Refusal> {
    let mut listing = Listing::default();
    let is_encoded_alike = side::encoding(&earlier.text) == side::encoding(&later.text);
    if is_encoded_alike && *earlier.text == *later.text {
        listing.notes.push(Note::Flag("equal"));
        return Ok(listing);
    }
    let mode = mode(earlier, later, exact);
    let sides = [Side::of(earlier, mode)?, Side::of(later, mode)?];
    let [before, after] = &sides;
    let hashes = parallel::map(2, before.bytes() + after.bytes(), |(), side| sides[side].hashes(mode));
    let alignment = align::align(&hashes[0], &hashes[1]);
    let changes = &alignment.changes;
    let needed = match mode {
        Mode::Log => moves::needed(changes, &hashes[0], &hashes[1]),
        _ => vec![true; changes.len()],
    };
    listing.rows = hunks::write(&sides, changes, &needed, mode, |line| after.path(later, line));

    let those =
        |wanted: bool| changes.iter().zip(&needed).filter(move |(_, is_needed)| **is_needed == wanted);
    let ignored = hunks::count_ignored(&sides, changes, mode);
    let moved = those(false).map(|(change, _)| change.after.len()).sum();
    let notes = &mut listing.notes;
    notes.push(Note::Count("removed", those(true).map(|(change, _)| change.before.len()).sum()));
    notes.push(Note::Count("added", those(true).map(|(change, _)| change.after.len()).sum()));
    notes.extend((ignored > 0).then_some(Note::Count("ignored_lines", ignored)));
    notes.extend(needed.contains(&false).then_some(Note::Count("moved_lines", moved)));
    let hint = match (mode, changes.is_empty()) {
        _ if alignment.gave_up => Some("too little is shared to align it all, so some equal lines are shown"),
        (Mode::Log, _) if ignored > 0 || needed.contains(&false) => Some(
            "lines that differ only in times, process ids, colours or order are left out; exact shows them",
        ),
        (Mode::Data, true) => Some("the data is equal, and only written differently; exact shows how"),
        (Mode::Data, false) => {
            Some("line numbers count the data pretty-printed; exact takes the stored text")
        }
        (Mode::Exact, true) => Some("the texts are equal, and only their encodings differ"),
        (_, true) => Some("only line breaks or a byte order mark differ; exact shows those"),
        (_, false) => None,
    };
    notes.extend(hint.map(|hint| Note::Text("hint", hint.into())));
    notes.extend(earlier.text.garbled());
    if mode == Mode::Data {
        notes.extend([later, earlier].into_iter().flat_map(|views| views.input().notes.clone()));
    }
    Ok(listing)
}

fn mode(earlier: &Views, later: &Views, exact: bool) -> Mode {
    if exact {
        return Mode::Exact;
    }
    let kinds = [earlier.kind(), later.kind()];
    if kinds.iter().all(|kind| kind.data.is_some()) {
        Mode::Data
    } else if kinds.iter().any(|kind| kind.name == kinds::log::KIND.name) {
        Mode::Log
    } else {
        Mode::Text
    }
}
