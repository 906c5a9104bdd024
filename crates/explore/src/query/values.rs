//! What a jq program yields: a page of values, or one text for the other operations.

mod outputs;

use std::cell::OnceCell;
use std::ops::ControlFlow;

use spill_jq::{Output, Query, Source, Tree};
use spill_proto::{Code, Page, Refusal};

use super::cursor;
use super::page::PageBuilder;
use crate::views::{Data, Misfit, Note, Text, Views};
use outputs::{Outputs, Position};

const MAX_TEXT: usize = 256 << 20;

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
pub struct Kept(Option<(Asked, Outputs)>);

/// The question, and the size of `$other`, which may still be growing.
type Asked = (u64, Option<usize>);

impl Kept {
    pub fn memory(&self) -> usize {
        self.0.as_ref().map_or(0, |(_, outputs)| outputs.memory())
    }
}

pub fn page(mut page: PageBuilder, run: &Run, kept: &mut Kept) -> Result<Page, Refusal> {
    page.report(&run.notes()?);
    let position = Position::of(&page)?;
    let asked = (cursor::fingerprint(page.question), run.other.map(|other| other.json.len()));
    let goes_on = |(answered, outputs): &(Asked, Outputs)| {
        *answered == asked && Some(outputs.position) == position && outputs.fill(&page)
    };
    let mut outputs = match kept.0.take().filter(goes_on) {
        Some((_, outputs)) => outputs,
        None => Outputs::run(run, &page, position),
    };
    let page = outputs.page(page)?;
    kept.0 = page.cursor.is_some().then_some((asked, outputs));
    Ok(page)
}

/// Strings as their text and other values as JSON, each on lines of its own, with jq's hint if there is one.
///
/// A lone string is exactly its text.
pub fn text(run: &Run) -> Result<(Vec<u8>, Option<String>), Refusal> {
    let mut text = Vec::new();
    let mut values = 0;
    let mut lacks_break = false;
    let hint = run.each(|value| {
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
    })?;
    if text.len() > MAX_TEXT {
        return Err(Code::Limit
            .because(format!("jq_expr yields more than {} MiB of text; select less", MAX_TEXT >> 20)));
    }
    text.extend((lacks_break && values > 1).then_some(b'\n'));
    Ok((text, hint))
}

impl Run<'_> {
    /// How the program's inputs differ from their texts, beyond the notes of the input itself.
    pub fn notes(&self) -> Result<Vec<Note>, Refusal> {
        let mut notes = repeated_keys(self.input)?;
        if let Some(other) = self.other {
            let fields = as_text(&[other.notes.clone(), repeated_keys(other)?].concat());
            notes.extend(fields.map(|fields| Note::Text("other", fields)));
        }
        Ok(notes)
    }

    /// Gives `sink` the outputs until it breaks. The result is jq's hint.
    fn each(&self, mut sink: impl FnMut(Output) -> ControlFlow<()>) -> Result<Option<String>, Refusal> {
        let is_lines = |data: &Data| data.notes.contains(&Note::Text("input", "lines".into()));
        let other =
            self.other.map(|other| other.tree().map(|tree| Source { tree, is_lines: is_lines(other) }));
        let input = Source { tree: self.input.tree()?, is_lines: self.is_lines };
        let first_caveat = OnceCell::new();
        let read_data = &|text: &[u8]| {
            let (tree, notes) = data_in(text)?;
            if let Some(notes) = as_text(&notes) {
                first_caveat.get_or_init(|| format!("fromdata reports {notes}"));
            }
            Ok(tree)
        };
        let query =
            Query { program: self.program, input, slurp: self.slurp, other: other.transpose()?, read_data };
        let mut values = 0;
        let outcome = query.run(|value| {
            values += 1;
            sink(value)
        });
        let with_caveat = |hint| {
            [hint, first_caveat.into_inner()].into_iter().flatten().reduce(|one, next| one + ". " + &next)
        };
        outcome.map(with_caveat).map_err(|Refusal { code, mut message }| {
            if values > 0 {
                message += &format!(" (the program failed after yielding {values} of its values)");
            }
            if let Some(misfit) = &self.misfit {
                message += &format!(". jq gets lines, because the text is {misfit}");
            }
            code.because(message)
        })
    }
}

/// The data in a string, as if that were a result of its own.
fn data_in(text: &[u8]) -> Result<(Tree, Vec<Note>), String> {
    let views = Views::new(Text::new(text.to_vec(), false));
    let kind = views.kind().name;
    let data = views.own_data().and_then(Result::ok).ok_or_else(|| match views.misfit() {
        Some((kind, Misfit::Syntax(cause) | Misfit::Limit(cause))) => {
            format!("the string is not {kind}: {cause}")
        }
        None => format!("the string is text ({kind}), not data"),
    })?;
    let read = || Ok((data.tree()?.clone(), [data.notes.clone(), repeated_keys(data)?].concat()));
    read().map_err(|refusal: Refusal| refusal.message)
}

/// The notes as one, if there are any.
fn as_text(notes: &[Note]) -> Option<String> {
    let field = |note: &Note| match note {
        Note::Flag(name) => (*name).to_owned(),
        Note::Count(name, count) => format!("{name}: {count}"),
        Note::Text(name, text) => format!("{name}: {text}"),
    };
    notes.iter().map(field).reduce(|all, next| all + "; " + &next)
}

fn repeated_keys(data: &Data) -> Result<Vec<Note>, Refusal> {
    let Some((count, first)) = data.tree()?.repeated_keys() else { return Ok(Vec::new()) };
    let effect = format!("jq sees only the last value of a repeated key, as at {first}; grep sees all");
    Ok(vec![Note::Count("repeated_keys", count), Note::Text("repeated", effect)])
}
