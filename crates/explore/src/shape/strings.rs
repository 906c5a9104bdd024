//! Strings that are much of a result by themselves, such as a command's output, previewed as what they hold.

use std::cmp::Reverse;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde_json::Value;
use spill_jq::Tree;
use spill_json as json;

use super::outline::Outline;
use super::preview::section;
use super::tree::Shape;
use crate::budget::cost;
use crate::kinds::{KINDS, Kind};
use crate::views::{Call, Text, Views, is_garbled};

const MAX_SHOWN: usize = 2;
const MIN_LONG: usize = 2000;

/// A jq program that yields one value.
struct Reach {
    program: String,
    slurp: bool,
}

/// The paths of the strings to preview, the longest last.
pub fn long(outline: &Outline) -> Vec<usize> {
    let length = |path: usize| outline.node(path).longest.len();
    let is_long = |path: usize| length(path) >= MIN_LONG.max(outline.shape.json.len() / 5);
    // Beside one large string, a smaller one with a path to itself is often the error output.
    let mut paths: Vec<_> = (0..outline.paths.len())
        .filter(|&path| is_long(path) || outline.count(path) == 1 && length(path) > MIN_LONG / 10)
        .collect();
    paths.sort_by_key(|&path| Reverse(length(path)));
    paths.truncate(if paths.first().is_some_and(|&path| is_long(path)) { MAX_SHOWN } else { 0 });
    paths.reverse();
    paths
}

/// Whether the longest string at `path` is most of the data.
pub fn is_dominant(outline: &Outline, path: usize) -> bool {
    outline.node(path).longest.len() * 2 > outline.shape.json.len()
}

/// The section for the longest string at `path`, and the first call for what it holds.
pub fn preview(outline: &Outline, path: usize, budget: usize) -> (String, Option<Call>) {
    let token = outline.node(path).longest;
    let mut text = Vec::new();
    json::unescape(&token[1..token.len() - 1], &mut text);
    let mut reach = Reach::of(outline.shape, token);
    let name = reach.as_ref().map_or_else(|| format!("the longest {}", outline.name(path)), Reach::to_string);

    if let Some((decoded, decoder)) = decode_base64(&text) {
        if !is_garbled(&decoded) {
            text = decoded;
            reach = reach.map(|reach| reach.then(&decoder));
        } else if let Some(known) = infer::get(&decoded) {
            let line = format!("{name} is base64 of {}, {} bytes\n", known.mime_type(), decoded.len());
            return (if cost(&line) <= budget { line } else { String::new() }, None);
        }
    }

    let views = Views::new(Text::new(text, false));
    let parser = if json::scan(&views.text, &mut ()) == Ok(1) { "fromjson" } else { "fromdata" };
    let as_data = reach.as_ref().map(|reach| reach.then(parser));
    let title = |kind: &Kind| {
        let way = match (&reach, &as_data) {
            (_, Some(as_data)) if kind.data.is_some() => format!(" (jq gets its data with {as_data})"),
            (Some(reach), _) => format!(" (read, grep and search take jq_expr {reach})"),
            _ => String::new(),
        };
        format!("Text of {name}, kind {}{way}:\n", kind.name)
    };
    // The kind is sure only once it has made its preview.
    let for_title = KINDS.iter().map(|kind| cost(&title(kind))).max().unwrap_or(0) + cost("\n");
    let inner = views.preview(budget.saturating_sub(for_title));
    let kind = views.likely_kind();
    let shown = section(&title(kind), budget, |_| inner.text.trim_end().to_owned() + "\n");
    (shown, reach.map(|reach| reach.call(as_data.filter(|_| kind.data.is_some()), inner.first_call)))
}

/// The bytes, and the program that decodes them as well.
fn decode_base64(text: &[u8]) -> Option<(Vec<u8>, String)> {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_=\r\n".contains(byte);
    if !text.iter().all(is_digit) {
        return None;
    }
    let digits: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let unpadded = digits.strip_suffix(b"==").or(digits.strip_suffix(b"=")).unwrap_or(&digits);
    let unwrap = if digits.len() < text.len() { r#"gsub("\\s";"") | "# } else { "" };
    if let Ok(decoded) = STANDARD_NO_PAD.decode(unpadded) {
        return Some((decoded, format!("{unwrap}@base64d")));
    }
    let decoded = URL_SAFE_NO_PAD.decode(unpadded).ok()?;
    Some((decoded, format!(r#"{unwrap}gsub("-";"+") | gsub("_";"/") | @base64d"#)))
}

impl Reach {
    /// For the string that is written as `token`, a part of the shape's JSON.
    fn of(shape: &Shape, token: &[u8]) -> Option<Self> {
        let start = token.as_ptr().addr() - shape.json.as_ptr().addr();
        let before = &shape.json[..start];
        // The string itself has no bearing on its path, and is much of the work.
        let rest = [before, b"\"\"", &shape.json[start + token.len()..]].concat();
        let all = 0..rest.len();
        let tree = Tree::parse(rest.into(), all).ok()?;
        let path = tree.path_at(start);
        let reach = match json::scan(before, &mut ()).unwrap_or_else(|open| open.values) {
            _ if tree.values() == 1 => Self { program: path, slurp: false },
            record => Self { program: format!(".[{record}]"), slurp: true }.then(&path),
        };
        // A key that comes again hides the earlier value.
        let mut is_reached = false;
        let check = |value: spill_jq::Output| {
            is_reached = value.text() == Some(b"");
            std::ops::ControlFlow::Break(())
        };
        spill_jq::run(&tree, &reach.program, reach.slurp, check).ok()?;
        is_reached.then_some(reach)
    }

    fn then(&self, next: &str) -> Self {
        let program = match (&*self.program, next) {
            (".", only) | (only, ".") => only.to_owned(),
            (first, next) => format!("{first} | {next}"),
        };
        Self { program, slurp: self.slurp }
    }

    /// `inner` is the call for the text as a result of its own. `as_data` reaches its data, if it has any.
    fn call(self, as_data: Option<Self>, mut inner: Call) -> Call {
        let mut take = |wanted: &str| {
            let place = inner.arguments.iter().position(|(name, _)| *name == wanted)?;
            Some(inner.arguments.remove(place).1)
        };
        let program = take("jq_expr");
        take("slurp");
        let (call, reach) = match (program.as_ref().and_then(Value::as_str), as_data) {
            (Some(program), Some(as_data)) => (inner, as_data.then(program)),
            (None, Some(as_data)) if inner.op == "schema" => (Call::new("jq"), as_data.then("keys? // type")),
            (None, _) => (inner, self),
            (Some(_), None) => (Call::new("read"), self),
        };
        let call = call.with("jq_expr", reach.program);
        if reach.slurp { call.with("slurp", true) } else { call }
    }
}

impl std::fmt::Display for Reach {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "`{}`{}", self.program, if self.slurp { " with slurp" } else { "" })
    }
}
