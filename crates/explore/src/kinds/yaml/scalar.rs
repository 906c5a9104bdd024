//! What a scalar means in YAML 1.2's core schema, where `no` and `12:30` are strings.

use saphyr_parser::{ScalarStyle, Tag};

use crate::kinds::convert;

pub fn write(text: &str, style: ScalarStyle, tag: Option<&Tag>, json: &mut Vec<u8>) {
    let may_be_typed = match tag {
        Some(tag) if tag.is_yaml_core_schema() => matches!(&*tag.suffix, "null" | "bool" | "int" | "float"),
        Some(_) => false,
        None => style == ScalarStyle::Plain,
    };
    if !(may_be_typed && write_typed(text, json)) {
        convert::string(text.as_bytes(), json);
    }
}

fn write_typed(text: &str, json: &mut Vec<u8>) -> bool {
    let literal = match text {
        "" | "~" | "null" | "Null" | "NULL" => "null",
        "true" | "True" | "TRUE" => "true",
        "false" | "False" | "FALSE" => "false",
        ".nan" | ".NaN" | ".NAN" => "NaN",
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => "Infinity",
        "-.inf" | "-.Inf" | "-.INF" => "-Infinity",
        _ => return convert::decimal(text, json) || !text.starts_with("0b") && convert::integer(text, json),
    };
    json.extend_from_slice(literal.as_bytes());
    true
}
