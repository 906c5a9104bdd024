//! Tables: CSV, cells between bars, and aligned columns.
//!
//! The first lines give the [`syntax`] and the [`header`] ([`detect`]), and with them the [`layout`] tells rows
//! from other lines. A [`census`] then sums up each [`column`](mod@column). The preview [`describe`]s that, and the
//! data needs it to know which columns are numbers.

mod aligned;
mod census;
mod column;
mod data;
mod describe;
mod detect;
mod header;
mod key;
mod layout;
mod number;
mod preview;
mod summary;
mod syntax;

use census::Census;
use column::Reading;
use layout::Layout;
pub(crate) use summary::Summary;
use syntax::line_at;

use super::convert::{line_number, shown};
use super::{Kind, Outliner};
use crate::views::{Misfit, Text};

pub const KIND: Kind =
    Kind { name: "table", tell, preview: preview::preview, data: Some(data::data), outline: Outliner::None };

const NOTE_BYTES: usize = 160;
/// With more lines than this that are no rows, and more than one for ten rows, the text is no table.
const MAX_SKIPPED: usize = 30;

struct Table<'a> {
    layout: Layout<'a>,
    census: Census<'a>,
    readings: Vec<Reading<'a>>,
}

/// Rows without a header are told too, so that their misfit says what they lack.
fn tell(text: &Text) -> bool {
    let text = text.finished_lines();
    detect::detect(&text).is_some() || detect::has_rows(&text)
}

impl<'a> Table<'a> {
    fn read(text: &'a Text) -> Result<Self, Misfit> {
        let no_header =
            || Misfit::Syntax("its first lines have no header with a name for each column".into());
        let layout = Layout::of(text, text.partial).ok_or_else(no_header)?;
        let mut census = Census::of(&layout);
        if let Some(start) = census.new_header {
            return Err(Misfit::Syntax(format!("line {} is of a second table", line_number(text, start))));
        }
        let skipped = &census.skipped;
        let skipped_bytes: usize = skipped.iter().map(|&start| line_at(text, start).len()).sum();
        let is_mostly_other = skipped.len() > census.summary.rows() / 10 || skipped_bytes > text.len() / 2;
        let is_comment = |start: &&usize| **start < layout.header.start && text[**start] == b'#';
        if is_mostly_other
            && let Some(&start) = skipped.iter().filter(|start| !is_comment(start)).nth(MAX_SKIPPED)
        {
            let example = numbered(text, start, NOTE_BYTES / 2);
            return Err(Misfit::Syntax(format!(
                "{} lines are no rows, such as line {example}",
                skipped.len()
            )));
        }
        census.summary.unescape = layout.syntax.unescaper();
        let readings = census.summary.finish();
        Ok(Self { layout, census, readings })
    }
}

/// `N:line`, as grep shows it.
fn numbered(text: &[u8], start: usize, most: usize) -> String {
    format!("{}:{}", line_number(text, start), shown(line_at(text, start).trim_ascii_end(), most))
}
