//! Types, and conversions between them.

use spill_proto::Code;

use super::{Builtin, plain, with_args};
use crate::stop::{Cause, Result, Stop};
use crate::tree::{ParseError, Tree};
use crate::value::{Value, View, number};

pub const ALL: &[Builtin] = &[
    plain("type", |input| Ok(input.type_name().into())),
    with_args("_is", 1, |input, args| Ok((args[0].as_text() == Some(input.type_name().as_bytes())).into())),
    plain("tostring", |input| Ok(input.to_text())),
    plain("tojson", |input| Ok(input.to_json())),
    plain("fromjson", from_json),
    plain("tonumber", |input| {
        let number = if input.as_number().is_some() {
            Some(input.clone())
        } else {
            input.as_text().and_then(number::parse)
        };
        number.ok_or_else(|| Stop::about(input, "cannot be parsed as a number"))
    }),
    plain("toboolean", |input| match input.view() {
        View::Bool(true) | View::Text(b"true") => Ok(true.into()),
        View::Bool(false) | View::Text(b"false") => Ok(false.into()),
        _ => Err(Stop::about(input, "cannot be parsed as a boolean")),
    }),
];

fn from_json(input: &Value) -> Result {
    let text = input.as_text().ok_or_else(|| Stop::about(input, "only strings can be parsed"))?;
    if let Some(number) = number::parse(text.trim_ascii()) {
        return Ok(number);
    }
    let json = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let problem = match Tree::parse(json.to_vec().into(), 0..json.len()) {
        Ok(tree) if tree.values() == 1 => return tree.all().index(&Value::Int(0)),
        Ok(tree) if tree.values() == 0 => "Expected JSON value".into(),
        Ok(_) => "Unexpected extra JSON values".into(),
        Err(error @ ParseError::TooLarge) => {
            return Err(Stop::new(Cause::Refused(Code::Limit), error.to_string()));
        }
        Err(error) => error.to_string(),
    };
    Err(Stop::error(format!("{problem} (while parsing '{}')", input.as_str().unwrap_or_default())))
}
