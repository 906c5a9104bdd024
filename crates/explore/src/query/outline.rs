//! The rows of `outline` and `schema`.

use std::io::Write;

use spill_proto::{Code, Operation, Refusal};

use super::lines::Window;
use super::listing::Listing;
use crate::kinds::{Kind, Outliner, Pattern, document};
use crate::outline::{Outline, Section};
use crate::shape;
use crate::views::{Misfit, Note, Views};

pub fn outline(views: &Views, window: &Window, depth: u32) -> Result<Listing, Refusal> {
    let kind = views.kind();
    let mut listing = match (&kind.outline, views.outline()) {
        (Outliner::Patterns(find), _) => patterns(&find(&views.text[window.bytes.clone()]), window),
        (_, Some(outline)) if !outline.is_empty() => sections(outline, window, levels(depth)),
        // Lines of its markup would be mistaken for headings.
        _ if kind.name == "html" => return Err(no_outline(kind)),
        _ => headings(views, window, levels(depth)).ok_or_else(|| no_outline(kind))?,
    };
    listing.notes.push(Note::Text("kind", kind.name.into()));
    Ok(listing)
}

/// A text without sections of its own may still have headings, as the sheets of a workbook do.
fn headings(views: &Views, window: &Window, levels: usize) -> Option<Listing> {
    let as_document = Views::assuming(document::KIND.name, views.text.clone());
    let found = as_document.outline()?;
    (!found.is_empty()).then(|| sections(found, window, levels))
}

fn no_outline(kind: &Kind) -> Refusal {
    let advice = match kind.name {
        "html" => "for its headings, add \"jq_expr\":\".text\"",
        _ if kind.data.is_some() => "\"op\":\"schema\" lists its fields",
        _ => "use read, grep or search",
    };
    Code::BadArgument.because(format!("this {} has no outline; {advice}", kind.name))
}

fn levels(depth: u32) -> usize {
    (if depth == 0 { Operation::DEFAULT_DEPTH } else { depth }) as usize
}

fn patterns(patterns: &[Pattern], window: &Window) -> Listing {
    let mut rows = Vec::new();
    for Pattern { count, line, shown } in patterns {
        let _ = writeln!(rows, "{count}\t{}:{shown}", window.lines.start + line);
    }
    Listing { rows, notes: vec![Note::Count("total", patterns.len())] }
}

/// Sections that hold all of the lines asked for do not count as levels, so that `lines` zooms in.
fn sections(outline: &Outline, window: &Window, levels: usize) -> Listing {
    let lines = &window.lines;
    let blocks = || outline.blocks.iter().enumerate();
    let overlapping = || blocks().filter(|(_, block)| block.first <= lines.end && block.last > lines.start);
    let enclosing =
        overlapping().filter(|(_, block)| block.first <= lines.start + 1 && block.last >= lines.end);
    let depth_limit = levels + enclosing.map(|(_, block)| block.depth + 1).max().unwrap_or(0);
    let mut rows = Vec::new();
    let mut shown = 0;
    for (place, _) in overlapping().filter(|(_, block)| block.depth < depth_limit) {
        let Section { first, last, depth, label } = outline.section(place);
        let _ = writeln!(rows, "{first}-{last}\t{:indent$}{label}", "", indent = 2 * depth);
        shown += 1;
    }
    let mut notes = vec![Note::Count("total", shown)];
    let deeper = overlapping().count() - shown;
    if deeper > 0 {
        notes.push(Note::Text("hint", format!("{deeper} more lie deeper; give lines or a larger depth")));
    } else if shown == 0 {
        notes.push(Note::Text("hint", "no section covers these lines; read them".into()));
    }
    Listing { rows, notes }
}

pub fn schema(views: &Views, depth: u32) -> Result<Listing, Refusal> {
    let kind = views.kind();
    let Some(Ok(data)) = views.own_data() else {
        let cause = match views.misfit() {
            Some((name, Misfit::Syntax(cause) | Misfit::Limit(cause))) => {
                format!("cannot be read as {name}: {cause}")
            }
            None => format!("is text ({}), not data", kind.name),
        };
        return Err(Code::BadArgument.because(format!("this result {cause}; use outline, read or grep")));
    };
    let rows =
        shape::Shape::of(&data.spelled_out()?.json).map(|shape| shape::to_depth(&shape, levels(depth)));
    Ok(Listing { rows: rows.unwrap_or_default().into(), notes: data.notes.clone() })
}
