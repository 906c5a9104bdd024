//! `@csv`, `@base64` and the like.

use std::sync::LazyLock;

use data_encoding::{
    BASE32, BASE32_NOPAD, BASE64, BASE64_NOPAD, DecodeKind, Encoding, HEXUPPER, HEXUPPER_PERMISSIVE,
};

use super::{Builtin, with_args};
use crate::stop::{Result, Stop};
use crate::value::{Value, View};

pub const ALL: &[Builtin] = &[with_args("format", 1, |input, args| format(input, &args[0]))];

type Replacements = &'static [(u8, &'static str)];

const CSV: Replacements = &[(b'"', "\"\"")];
const TSV: Replacements = &[(b'\t', "\\t"), (b'\r', "\\r"), (b'\n', "\\n"), (b'\\', "\\\\")];
const HTML: Replacements =
    &[(b'&', "&amp;"), (b'<', "&lt;"), (b'>', "&gt;"), (b'\'', "&apos;"), (b'"', "&quot;")];
const SHELL: Replacements = &[(b'\'', "'\\''")];

static LENIENT_BASE64: LazyLock<Encoding> = LazyLock::new(|| lenient(&BASE64_NOPAD));
static LENIENT_BASE32: LazyLock<Encoding> = LazyLock::new(|| lenient(&BASE32_NOPAD));

fn format(input: &Value, name: &Value) -> Result {
    let mut out = Vec::new();
    match name.as_str().ok_or_else(|| Stop::about(name, "is not a valid format"))? {
        "json" => input.write(&mut out),
        "csv" => row(input, "csv", b',', &mut out, |text, out| quoted(text, b'"', CSV, out))?,
        "tsv" => row(input, "tsv", b'\t', &mut out, |text, out| replace(text, TSV, out))?,
        "sh" => shell_words(input, &mut out)?,
        name => return format_text(&input.to_text(), name),
    }
    Ok(Value::from_utf8(out))
}

fn format_text(input: &Value, name: &str) -> Result {
    let (text, mut out) = (input.as_text().unwrap_or_default(), Vec::new());
    match name {
        "text" => return Ok(input.clone()),
        "html" => replace(text, HTML, &mut out),
        "uri" => percent_encode(text, &mut out),
        "urid" => {
            return percent_decode(text)
                .map(Value::from)
                .ok_or_else(|| Stop::about(input, "is not a valid uri encoding"));
        }
        "base64" => return Ok(BASE64.encode(text).into()),
        "base32" => return Ok(BASE32.encode(text).into()),
        "base64d" => return decode(input, &LENIENT_BASE64, "base64"),
        "base32d" => return decode(input, &LENIENT_BASE32, "base32"),
        _ => return Err(Stop::error(format!("{name} is not a valid format"))),
    }
    Ok(Value::from_utf8(out))
}

fn replace(text: &[u8], replacements: Replacements, out: &mut Vec<u8>) {
    for &byte in text {
        match replacements.iter().chain(&[(0, "\\0")]).find(|replacement| replacement.0 == byte) {
            Some((_, replacement)) => out.extend_from_slice(replacement.as_bytes()),
            None => out.push(byte),
        }
    }
}

fn quoted(text: &[u8], quote: u8, replacements: Replacements, out: &mut Vec<u8>) {
    out.push(quote);
    replace(text, replacements, out);
    out.push(quote);
}

fn row(
    input: &Value,
    name: &str,
    separator: u8,
    out: &mut Vec<u8>,
    write: fn(&[u8], &mut Vec<u8>),
) -> Result<()> {
    let cells = input
        .as_array()
        .ok_or_else(|| Stop::about(input, &format!("cannot be {name}-formatted, only array")))?;
    for (position, cell) in cells.iter().enumerate() {
        out.extend((position > 0).then_some(separator));
        match cell.view() {
            View::Null => {}
            View::Number(number) if number.to_f64().is_nan() => {}
            View::Text(text) => write(text, out),
            View::Array(_) | View::Object(_) => return Err(Stop::about(&cell, "is not valid in a csv row")),
            _ => cell.write(out),
        }
    }
    Ok(())
}

fn shell_words(input: &Value, out: &mut Vec<u8>) -> Result<()> {
    let words = input.as_array().map_or(std::slice::from_ref(input).into(), |words| words.items());
    for (position, word) in words.iter().enumerate() {
        out.extend((position > 0).then_some(b' '));
        match word.view() {
            View::Text(text) => quoted(text, b'\'', SHELL, out),
            View::Array(_) | View::Object(_) => {
                return Err(Stop::about(word, "can not be escaped for shell"));
            }
            _ => word.write(out),
        }
    }
    Ok(())
}

fn percent_encode(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            out.push(byte);
        } else {
            let mut escape = [b'%'; 3];
            HEXUPPER.encode_mut(&[byte], &mut escape[1..]);
            out.extend(escape);
        }
    }
}

fn percent_decode(text: &[u8]) -> Option<String> {
    let mut pieces = text.split(|&byte| byte == b'%');
    let mut decoded = pieces.next()?.to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        decoded.extend(HEXUPPER_PERMISSIVE.decode(digits).ok()?);
        decoded.extend_from_slice(rest);
    }
    String::from_utf8(decoded).ok()
}

fn lenient(encoding: &Encoding) -> Encoding {
    let mut specification = encoding.specification();
    specification.check_trailing_bits = false;
    specification.encoding().unwrap_or_else(|_| encoding.clone())
}

/// As in jq, the data ends at the first `=`.
fn decode(input: &Value, encoding: &Encoding, name: &str) -> Result {
    let data = input.as_text().and_then(|text| text.split(|&byte| byte == b'=').next()).unwrap_or_default();
    match encoding.decode(data) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned().into()),
        Err(error)
            if error.kind == DecodeKind::Length
                && data.iter().all(|&byte| encoding.interpret_byte(byte).is_symbol().is_some()) =>
        {
            Err(Stop::about(input, &format!("trailing {name} byte found")))
        }
        Err(_) => Err(Stop::about(input, &format!("is not valid {name} data"))),
    }
}
