//! What a jq program yields: a page of values, or one text for `read` and `grep`.

use std::ops::ControlFlow;

use spill_proto::{Code, Page, Refusal};

use super::page::{PageBuilder, Status, Stop};
use crate::views::Data;
use spill_jq as jq;

const MAX_TEXT: usize = 256 << 20;
const MAX_HINT: usize = 400;

/// A program and its inputs.
pub struct Run<'a> {
    pub program: &'a str,
    pub slurp: bool,
    pub input: &'a Data,
    /// `$other`.
    pub other: Option<&'a Data>,
    /// The input is the lines of a text.
    pub is_lines: bool,
    /// Why it is, if the text nearly was data.
    pub misfit: Option<String>,
}

/// What the next page of the same program reuses.
#[derive(Default)]
pub struct Kept {}

impl Kept {
    pub fn memory(&self) -> usize {
        0
    }
}

/// The program runs only as far as this page needs, and one value more.
pub fn page(mut page: PageBuilder, run: &Run, _kept: &mut Kept) -> Result<Page, Refusal> {
    let [first, mut sent] = page.cursor()?.unwrap_or_default();
    let (mut index, mut stop, mut row) = (0, None, Vec::new());
    let outcome = jq::run(run.input.tree()?, run.program, run.slurp, |value| {
        if index >= first {
            if index - first == page.limit() {
                stop = Some(Stop::Limit);
                return ControlFlow::Break(());
            }
            row.clear();
            // What is written of a longer value is still more than fits.
            if value.write_json_within(&mut row, sent + page.capacity() + 4) {
                row.push(b'\n');
            }
            if !page.push(&row, &mut sent) {
                stop = Some(Stop::Budget);
                return ControlFlow::Break(());
            }
        }
        index += 1;
        ControlFlow::Continue(())
    });
    let hint = outcome.map_err(|refusal| after_values(run.explain(refusal), index))?;
    if let Some(hint) = hint {
        page.note_text("hint", hint.as_bytes(), MAX_HINT);
    }
    let position = [index, sent];
    Ok(page.finish(
        Status::default().with("shown", index.saturating_sub(first)),
        stop.map(|stop| (stop, &position[..])),
    ))
}

impl Run<'_> {
    fn explain(&self, refusal: Refusal) -> Refusal {
        if !self.is_lines || self.other.is_some() {
            return refusal;
        }
        let cause = self.misfit.as_deref().unwrap_or("not data");
        refusal
            .code
            .because(format!("{}. The input is a string for each line, as this is {cause}", refusal.message))
    }
}

fn after_values(refusal: Refusal, values: usize) -> Refusal {
    match values {
        0 => refusal,
        _ => refusal.code.because(format!(
            "{} (the program failed after yielding {values} of its values)",
            refusal.message
        )),
    }
}

/// Strings as their text and other values as JSON, each on lines of its own, with jq's hint if there is one.
///
/// A lone string is exactly its text.
pub fn text(run: &Run) -> Result<(Vec<u8>, Option<String>), Refusal> {
    let (mut text, mut values, mut lacks_break) = (Vec::new(), 0, false);
    let outcome = jq::run(run.input.tree()?, run.program, run.slurp, |value| {
        text.extend(lacks_break.then_some(b'\n'));
        values += 1;
        lacks_break = if let Some(string) = value.text() {
            text.extend_from_slice(string);
            !string.ends_with(b"\n")
        } else {
            value.write_json_within(&mut text, MAX_TEXT);
            text.push(b'\n');
            false
        };
        if text.len() > MAX_TEXT { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let hint = outcome.map_err(|refusal| after_values(run.explain(refusal), values))?;
    if text.len() > MAX_TEXT {
        return Err(Code::Limit
            .because(format!("jq_expr yields more than {} MiB of text; select less", MAX_TEXT >> 20)));
    }
    text.extend((lacks_break && values > 1).then_some(b'\n'));
    Ok((text, hint))
}
