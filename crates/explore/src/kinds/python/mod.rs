//! Printed Python values, as database servers and scripts send them.
//!
//! The parser is our own, since those for Python's source build a tree of many times its size, and reject what
//! `repr` prints for objects, such as `<Color.RED: 1>`.

mod calls;
mod parser;
mod strings;

use parser::Parser;

use super::convert::{Converted, Converter, Source};
use super::{Kind, Outliner};
use crate::views::{Misfit, Text};

pub const KIND: Kind = Kind {
    name: "python",
    tell,
    preview: |views, budget| PYTHON.preview(views, String::new(), budget),
    data: Some(|text| PYTHON.data(text)),
    outline: Outliner::None,
};

const PYTHON: Converter = Converter { opening, convert, max_bytes: 128 << 20, previewed_bytes: 1_500_000 };
/// A text that is Python for this long is meant to be, so a later fault is worth reporting.
const CONVINCING_BYTES: usize = 256;

/// At a bracket, which may follow a label such as `Results: `.
fn opening(line: &[u8]) -> Option<usize> {
    let at = line.iter().position(|byte| b"[{(".contains(byte))?;
    (line[..at].trim_ascii().is_empty() || line[..at].ends_with(b": ")).then_some(at)
}

fn tell(text: &Text) -> bool {
    PYTHON.sample(text).is_some_and(|source| {
        let mut parser = Parser::new(&source);
        let has_fault = matches!(parser.values(), Err(Misfit::Syntax(_)));
        parser.is_beyond_json && (!has_fault || parser.at > CONVINCING_BYTES)
    })
}

fn convert(source: &Source) -> Result<Converted, Misfit> {
    Parser::new(source).values()
}
