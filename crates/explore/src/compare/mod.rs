//! What changed between two results, as a unified diff.
//!
//! Each result becomes a [`side`]: its stored text, or its data made [`pretty`]. Every line is reduced to a hash,
//! for a log without its [`times`]. The hashes are [`align`]ed, and the changes are written as [`hunks`].

mod align;
mod hunks;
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
    listing.rows = hunks::write(before, after, changes, mode, |line| after.path(later, line));

    let notes = &mut listing.notes;
    notes.push(Note::Count("removed", changes.iter().map(|change| change.before.len()).sum()));
    notes.push(Note::Count("added", changes.iter().map(|change| change.after.len()).sum()));
    let ignored = hunks::count_ignored(before, after, changes, mode);
    notes.extend((ignored > 0).then_some(Note::Count("ignored_lines", ignored)));
    let hint = match mode {
        _ if alignment.gave_up => {
            Some("the results have too little in common to align, so some equal lines are shown")
        }
        Mode::Log if ignored > 0 => Some(
            "lines that differ only in times, durations, colours or process ids are left out; exact shows them",
        ),
        Mode::Data if changes.is_empty() => {
            Some("the data is equal, and only written differently; exact shows how")
        }
        Mode::Data => Some("line numbers count the data pretty-printed; exact compares the stored text"),
        Mode::Exact if changes.is_empty() => Some("the texts are equal, and only their encodings differ"),
        _ if changes.is_empty() => {
            Some("the texts are equal but for line breaks or a byte order mark; exact shows those")
        }
        _ => None,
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
