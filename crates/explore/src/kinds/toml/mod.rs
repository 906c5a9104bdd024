//! TOML.

mod statements;

use ::toml::de::{DeTable, DeValue};
use statements::{Statement, statements};

use super::convert::{self, Converted, Converter, Source};
use super::{Kind, Outliner};
use crate::views::{Misfit, Text};

pub const KIND: Kind = Kind {
    name: "toml",
    tell,
    preview: |views, budget| TOML.preview(views, String::new(), budget),
    data: Some(|text| TOML.data(text)),
    outline: Outliner::Sections(|views| statements::outline(&spill_json::lossy(&views.text))),
};

/// The parser's tree takes about twenty times the size of the text.
const TOML: Converter = Converter { opening, convert, max_bytes: 16 << 20, previewed_bytes: 1_000_000 };
/// The parser's own limit.
const MAX_DEPTH: usize = 80;
/// If this many statements are valid, or there is a table, a fault is worth reporting as one of TOML.
const CONVINCING_STATEMENTS: usize = 5;

fn opening(line: &[u8]) -> Option<usize> {
    let key = line.trim_ascii_start().split(|&byte| byte == b'=').next()?;
    let is_key = key.len() < line.trim_ascii_start().len()
        && (key.starts_with(b"\"") || !key.trim_ascii().contains(&b' '));
    (is_key || matches!(key, [b'#' | b'[', ..])).then_some(0)
}

fn tell(text: &Text) -> bool {
    TOML.sample(text).is_some_and(|source| {
        let first: Vec<_> = statements(&source.text).take(4 * CONVINCING_STATEMENTS).collect();
        let convincing = &first[..first.len().min(CONVINCING_STATEMENTS)];
        let finished = convincing.iter().rfind(|statement| statement.is_finished || !source.is_cut);
        let end = finished.map_or(0, |statement| statement.span.end);
        let is_container = |statement: &Statement| {
            source.text[statement.name.end..].trim_start_matches([' ', '=']).starts_with(['[', '{'])
        };
        let is_table =
            |statement: &Statement| statement.is_header && source.text[statement.span.clone()].ends_with(']');
        first.iter().any(|statement| statement.is_assignment)
            && (end > 0 || first.iter().all(is_container))
            && 5 * first.iter().filter(|statement| statement.is_assignment || statement.is_header).count()
                > 4 * first.len()
            && (first.iter().any(is_table) || !matches!(parse(&source, end), Err(Misfit::Syntax(_))))
    })
}

fn convert(source: &Source) -> Result<Converted, Misfit> {
    let finished = || statements(&source.text).filter(|statement| statement.is_finished).last();
    let end =
        if source.is_cut { finished().map_or(0, |statement| statement.span.end) } else { source.text.len() };
    let mut json = Vec::with_capacity(end);
    write_table(&parse(source, end)?, 0, &mut json)?;
    Ok(Converted { json, notes: Vec::new() })
}

fn parse<'a>(source: &'a Source, end: usize) -> Result<DeTable<'a>, Misfit> {
    DeTable::parse(&source.text[..end]).map(|table| table.into_inner()).map_err(|error| {
        match error.message() {
            message if message.contains("recurs") => convert::too_deep(MAX_DEPTH),
            message => source.fault(error.span().map_or(0, |span| span.start), message),
        }
    })
}

/// With the keys in the order of the text.
fn write_table(table: &DeTable, depth: usize, json: &mut Vec<u8>) -> Result<(), Misfit> {
    let mut members: Vec<_> = table.iter().collect();
    members.sort_by_key(|(key, _)| key.span().start);
    json.push(b'{');
    for (key, value) in members {
        convert::string(key.get_ref().as_bytes(), json);
        json.push(b':');
        write_item(value.get_ref(), depth + 1, json)?;
    }
    convert::close(b'}', json);
    Ok(())
}

fn write_item(value: &DeValue, depth: usize, json: &mut Vec<u8>) -> Result<(), Misfit> {
    // Dotted keys in inline tables nest deeper than the parser's limit.
    if depth > convert::MAX_DEPTH {
        return Err(convert::too_deep(convert::MAX_DEPTH));
    }
    match value {
        DeValue::String(text) => convert::string(text.as_bytes(), json),
        DeValue::Integer(integer) => write_number(&integer.to_string(), json),
        DeValue::Float(float) => write_number(float.as_str(), json),
        DeValue::Boolean(truth) => json.extend_from_slice(if *truth { b"true" } else { b"false" }),
        DeValue::Datetime(time) => convert::string(time.to_string().as_bytes(), json),
        DeValue::Table(table) => write_table(table, depth, json)?,
        DeValue::Array(items) => {
            json.push(b'[');
            items.iter().try_for_each(|item| write_item(item.get_ref(), depth + 1, json))?;
            convert::close(b']', json);
        }
    }
    json.push(b',');
    Ok(())
}

fn write_number(text: &str, json: &mut Vec<u8>) {
    match text {
        "inf" | "+inf" => json.extend_from_slice(b"Infinity"),
        "-inf" => json.extend_from_slice(b"-Infinity"),
        "nan" | "+nan" | "-nan" => json.extend_from_slice(b"NaN"),
        _ if convert::decimal(text, json) || convert::integer(text, json) => {}
        _ => convert::string(text.as_bytes(), json),
    }
}
