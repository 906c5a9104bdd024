//! Builtins for strings.

use memchr::memmem::Finder;

use super::{Builtin, plain, with_args};
use crate::stop::{Result, Stop};
use crate::value::index::count_characters;
use crate::value::{Value, View, arithmetic};

const STARTS: &str = "startswith() requires string inputs";
const ENDS: &str = "endswith() requires string inputs";
const EXPLODE: &str = "explode input must be a string";

pub const ALL: &[Builtin] = &[
    with_args("startswith", 1, |input, args| {
        both(input, args, STARTS).map(|(text, start)| text.starts_with(start).into())
    }),
    with_args("endswith", 1, |input, args| {
        both(input, args, ENDS).map(|(text, end)| text.ends_with(end).into())
    }),
    with_args("ltrimstr", 1, |input, args| {
        let (text, start) = both(input, args, STARTS)?;
        Ok(input.substring(if text.starts_with(start) { start.len() } else { 0 }..text.len()))
    }),
    with_args("rtrimstr", 1, |input, args| {
        let (text, end) = both(input, args, ENDS)?;
        Ok(input.substring(0..text.strip_suffix(end).unwrap_or(text).len()))
    }),
    plain("trim", |input| trim(input, str::trim)),
    plain("ltrim", |input| trim(input, str::trim_start)),
    plain("rtrim", |input| trim(input, str::trim_end)),
    with_args("split", 1, |input, args| {
        both(input, args, "split input and separator must be strings")
            .map(|_| arithmetic::split(input, &args[0]))
    }),
    with_args("join", 1, |input, args| join(input, &args[0])),
    plain("ascii_downcase", |input| Ok(text(input, EXPLODE)?.to_ascii_lowercase().into())),
    plain("ascii_upcase", |input| Ok(text(input, EXPLODE)?.to_ascii_uppercase().into())),
    plain("explode", |input| {
        Ok(text(input, EXPLODE)?.chars().map(|character| Value::from(character as usize)).collect())
    }),
    plain("implode", implode),
    plain("utf8bytelength", |input| {
        input
            .as_text()
            .map(|text| text.len().into())
            .ok_or_else(|| Stop::about(input, "only strings have UTF-8 byte length"))
    }),
];

fn text<'a>(input: &'a Value, complaint: &str) -> Result<&'a str> {
    input.as_str().ok_or_else(|| Stop::error(complaint))
}

fn both<'a>(input: &'a Value, args: &'a [Value], complaint: &str) -> Result<(&'a [u8], &'a [u8])> {
    input.as_text().zip(args[0].as_text()).ok_or_else(|| Stop::error(complaint))
}

fn trim(input: &Value, trim: fn(&str) -> &str) -> Result {
    Ok(trim(text(input, "trim input must be a string")?).into())
}

fn implode(input: &Value) -> Result {
    let codes = input.as_array().ok_or_else(|| Stop::error("implode input must be an array"))?;
    let characters = codes.iter().map(|code| match code.as_f64().filter(|code| !code.is_nan()) {
        Some(code) => Ok(char::from_u32(code as i32 as u32).unwrap_or(char::REPLACEMENT_CHARACTER)),
        None => Err(Stop::about(&code, "can't be imploded, unicode codepoint needs to be numeric")),
    });
    characters.collect::<Result<String>>().map(Value::from)
}

fn join(input: &Value, separator: &Value) -> Result {
    let mut joined = Vec::new();
    for (position, item) in input.children().ok_or_else(|| input.not_iterable())?.enumerate() {
        let cannot_add =
            |joined: &[u8], what| Err(Stop::about_both(&Value::text(joined), what, "cannot be added"));
        match separator.view() {
            _ if position == 0 => {}
            View::Null => {}
            View::Text(separator) => joined.extend_from_slice(separator),
            _ => return cannot_add(&joined, separator),
        }
        match item.view() {
            View::Null => {}
            View::Array(_) | View::Object(_) => return cannot_add(&joined, &item),
            _ => item.write_as_text(&mut joined),
        }
    }
    Ok(Value::from_utf8(joined))
}

/// Where `part` starts, in characters. Occurrences may overlap.
pub fn indices(text: &[u8], part: &[u8]) -> Value {
    let finder = Finder::new(part);
    let (mut found, mut last, mut characters) = (Vec::new(), 0, 0);
    let mut from = 0;
    while let Some(skip) = text.get(from..).filter(|_| !part.is_empty()).and_then(|rest| finder.find(rest)) {
        characters += count_characters(&text[last..from + skip]);
        found.push(characters.into());
        (last, from) = (from + skip, from + skip + 1);
    }
    Value::from(found)
}
