//! Works out the call that a model probably meant, so that a mistake costs it one turn.

use serde_json::Value;

use super::arguments::{Arguments, given};
use super::fields::{FIELDS, Field, OPS, Op};

/// What models write for one of ours, in lower case and without `_` or `-`.
const SYNONYMS: [(&str, &[&str]); 12] = [
    ("id", &["resultid", "spillid", "handle"]),
    ("op", &["operation", "action", "mode", "command"]),
    ("pattern", &["regex", "regexp", "grep", "match"]),
    ("query", &["q", "search", "question", "keywords", "text"]),
    ("jq_expr", &["jq", "expr", "expression", "filter", "program", "path"]),
    ("other", &["otherid", "against", "base", "previous", "compare"]),
    ("lines", &["range", "linerange", "line"]),
    ("line_offset", &["offset", "skip"]),
    ("context", &["contextlines", "before", "after", "a", "b", "c"]),
    ("invert", &["invertmatch", "v", "not"]),
    ("group", &["groupby", "countby", "uniq"]),
    ("limit", &["count", "head", "n", "maxlines", "maxresults", "maxmatches", "maxcount", "topk"]),
];
const IGNORING_CASE: [&str; 3] = ["ignorecase", "caseinsensitive", "i"];
const FIRST_LINE: [&str; 4] = ["start", "startline", "from", "fromline"];
const LAST_LINE: [&str; 4] = ["end", "endline", "to", "toline"];
/// The arguments that say what to look for. Models give one under another's name.
const SUBJECTS: [&str; 3] = ["pattern", "query", "jq_expr"];

/// Arguments that are as near to `call` as they can be, and fit one op.
pub fn meant(call: &Value) -> Arguments {
    let mut arguments = translated(call);
    let named = arguments.text("op").and_then(Op::named);
    if let Some(needed) = named.and_then(|op| arguments.missing(op)).filter(|name| SUBJECTS.contains(name))
        && let Some(subject) = SUBJECTS.iter().find_map(|name| arguments.0.remove(name))
    {
        arguments.0.insert(needed, subject);
    }
    let op = likeliest_op(&arguments, named);
    if let Some(skipped @ 1..) = arguments.integer("line_offset").filter(|_| !op.takes("line_offset")) {
        arguments.0.entry("lines").or_insert(format!("{}-", skipped.saturating_add(1)).into());
    }
    while let Some((name, _)) = arguments.misfit(op) {
        arguments.0.remove(name);
    }
    arguments.0.insert("op", op.name.into());
    arguments
}

/// As a call is written.
pub fn written(arguments: &Arguments) -> String {
    let member = |field: &Field| Some(format!("\"{}\":{}", field.name, arguments.0.get(field.name)?));
    format!("{{{}}}", FIELDS.iter().filter_map(member).collect::<Vec<_>>().join(","))
}

/// An argument that only one op needs outweighs the op that was named, unless that one has what it needs.
fn likeliest_op(arguments: &Arguments, named: Option<&'static Op>) -> &'static Op {
    let has_subject = |op: &&Op| op.needs.is_some_and(|needed| needed != "jq_expr" && arguments.has(needed));
    let applied = |op: &&Op| {
        (arguments.missing(op).is_none(), arguments.0.keys().filter(|name| op.takes(name)).count())
    };
    let takes_most = OPS.iter().rev().max_by_key(applied).unwrap_or(&OPS[0]);
    let uses_other = arguments.text("jq_expr").is_some_and(|program| program.contains("$other"));
    let by_subject = OPS.iter().filter(has_subject).find(|op| op.name != "diff" || !uses_other);
    named.filter(has_subject).or(by_subject).or(named.filter(|op| op.name != "stat")).unwrap_or(takes_most)
}

/// Every argument that can be understood, under our name for it.
fn translated(call: &Value) -> Arguments {
    let spelled: Vec<_> = given(call).map(|(name, value)| (bare(name), value)).collect();
    let find = |names: &[&str]| {
        spelled.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| *value)
    };
    let number = |names: &[&str]| numbers_in(find(names)?).first().copied();
    let mut arguments = Arguments::default();
    for (name, value) in &spelled {
        let Some(field) = nearest_field(name) else { continue };
        let value = match (field.read(value), field.name, &numbers_in(value)[..]) {
            (Ok(Some(value)), ..) => value,
            (Err(_), "lines", [first, rest @ ..]) => range(*first, rest.first().copied()),
            _ => continue,
        };
        if *name == bare(field.name) || !arguments.has(field.name) {
            arguments.0.insert(field.name, value);
        }
    }
    if find(&FIRST_LINE).or(find(&LAST_LINE)).is_some() {
        arguments.0.insert("lines", range(number(&FIRST_LINE).unwrap_or(1), number(&LAST_LINE)));
    }
    if let Some(lines) = number(&["tail"]) {
        arguments.0.insert("line_offset", (-i64::from(lines)).into());
    }
    if let Some(pattern) = arguments.text("pattern").filter(|_| find(&IGNORING_CASE).is_some()) {
        arguments.0.insert("pattern", format!("(?i){pattern}").into());
    }
    arguments
}

fn nearest_field(name: &str) -> Option<&'static Field> {
    let synonym =
        || SYNONYMS.iter().find(|(_, names)| names.contains(&name)).and_then(|(ours, _)| Field::named(ours));
    let within = |edits| FIELDS.iter().find(|field| strsim::osa_distance(&bare(field.name), name) <= edits);
    within(0).or_else(synonym).or_else(|| within(1).filter(|_| name.len() > 3))
}

fn bare(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(40).collect::<String>().to_ascii_lowercase()
}

fn numbers_in(value: &Value) -> Vec<u32> {
    let text = value.to_string();
    text.split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .take(2)
        .collect()
}

fn range(first: u32, last: Option<u32>) -> Value {
    let last = last.filter(|&last| last >= first.max(1)).map(|last| last.to_string());
    format!("{}-{}", first.max(1), last.unwrap_or_default()).into()
}
