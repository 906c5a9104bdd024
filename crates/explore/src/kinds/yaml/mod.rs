//! YAML 1.2, with merge keys.

mod scalar;
mod tell;
mod writer;

use saphyr_parser::{Event, Parser, ScanError, Span};

use super::convert::{self, Converted, Converter, MAX_DEPTH, Source, fit, shown};
use super::log::is_alarming;
use super::{Kind, Outliner};
use crate::outline::{self, lines};
use crate::views::{Misfit, Preview, Views};

pub const KIND: Kind = Kind {
    name: "yaml",
    tell: |text| YAML.sample(text).is_some_and(|source| tell::is_yaml(&source)),
    preview,
    data: Some(|text| YAML.data(text)),
    outline: Outliner::Sections(|views| outline::keys(&views.text)),
};

const YAML: Converter = Converter { opening, convert, max_bytes: 64 << 20, previewed_bytes: 2_000_000 };
const BAD_INDENTATION: &str = "invalid indentation";
const MAX_REREADS: usize = 100;
const MAX_REREAD_BYTES: usize = 16 << 20;
const LINE_BYTES: usize = 160;
/// A longer value is prose, and no state.
const STATE_BYTES: usize = 24;

fn opening(line: &[u8]) -> Option<usize> {
    let is_sentence =
        !line.windows(2).any(|pair| pair == b": ") && line.split(|&byte| byte == b' ').count() > 2;
    (!line[0].is_ascii_alphabetic() && line[0] != b'`' || line.contains(&b':') && !is_sentence).then_some(0)
}

fn preview(views: &Views, budget: usize) -> Result<Preview, Misfit> {
    let failures = fit("Lines that speak of a failure:", failures(&views.text), budget / 4);
    YAML.preview(views, failures, budget)
}

/// Values at the top level, and short states anywhere. The shape has no room for all of the first, and may
/// not cover the second. Each is shown once.
fn failures(text: &[u8]) -> impl Iterator<Item = String> {
    let mut seen = Vec::new();
    lines(text).enumerate().filter_map(move |(index, (_, line))| {
        let (key, value) = line.split_at(memchr::memchr(b':', line)?);
        let value = value[1..].trim_ascii();
        let is_top_level = key.first().is_some_and(u8::is_ascii_alphanumeric);
        let is_state = || {
            let names = ["status", "state", "phase", "reason", "result", "outcome", "conclusion"];
            value.len() <= STATE_BYTES && names.iter().any(|name| key.ends_with(name.as_bytes()))
        };
        let is_new =
            (is_top_level && is_alarming(line) || is_state() && is_alarming(value)) && !seen.contains(&value);
        (is_new && !value.is_empty()).then(|| {
            seen.push(value);
            format!("{}:{}", index + 1, shown(line, LINE_BYTES))
        })
    })
}

fn convert(source: &Source) -> Result<Converted, Misfit> {
    let write = |source: &Source| {
        let mut writer = writer::Writer::new(source);
        each_event(source, |event, _| writer.write(event))?;
        writer.finish()
    };
    match write(source) {
        Err(Misfit::Syntax(cause)) if cause.ends_with(BAD_INDENTATION) => {
            write(&with_brackets_indented(source))
        }
        outcome => outcome,
    }
}

/// People put a closing bracket under its key. YAML forbids that, but the common readers take it.
fn with_brackets_indented<'a>(source: &Source<'a>) -> Source<'a> {
    let mut mended = source.clone();
    for _ in 0..(MAX_REREAD_BYTES / source.text.len()).min(MAX_REREADS) {
        let error = Parser::new_from_str(&mended.text).find_map(Result::err);
        match error
            .filter(|error| error.info() == BAD_INDENTATION)
            .map(|error| position(&error, &mended.text))
        {
            Some(at) if mended.text[at..].starts_with([']', '}']) => {
                mended.text.to_mut().insert_str(at, "    ")
            }
            _ => break,
        }
    }
    mended
}

/// If the source is cut, the events may stop anywhere.
fn each_event<'a>(
    source: &'a Source,
    mut receive: impl FnMut(Event<'a>, Span) -> Result<(), Misfit>,
) -> Result<(), Misfit> {
    let finished = source.text.rfind('\n').filter(|_| source.is_cut).map(|end| &source.text[..=end]);
    let text = finished.unwrap_or(&source.text);
    // The parser would take it for the end, and drop the rest.
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        return Err(source.fault(at, "YAML has no NUL"));
    }
    for event in Parser::new_from_str(text) {
        match event {
            Ok((event, span)) => receive(event, span)?,
            Err(error) if error.info().contains("recursion limit") => {
                return Err(convert::too_deep(MAX_DEPTH - 1));
            }
            Err(error) if source.is_cut && is_at_end(&error, text) => break,
            Err(error) => return Err(source.fault(position(&error, text), error.info())),
        }
    }
    Ok(())
}

fn is_at_end(error: &ScanError, text: &str) -> bool {
    error.info().contains("end of stream") || error.marker().line() >= lines(text.as_bytes()).count()
}

/// In bytes. The parser counts characters.
fn position(error: &ScanError, text: &str) -> usize {
    let Some((start, line)) = lines(text.as_bytes()).nth(error.marker().line().saturating_sub(1)) else {
        return text.len();
    };
    let column = text[start..start + line.len()].char_indices().nth(error.marker().col());
    start + column.map_or(line.len(), |(at, _)| at)
}
