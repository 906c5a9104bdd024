//! Messages that let a model mend its program: where it failed, and what is really there.

use std::rc::Rc;

use spill_proto::{Code, Refusal};

use super::Query;
use super::program::Program;
use super::stop::{Cause, Fault};
use super::tree::Node;
use super::value::{Object, Value, View};

const MESSAGE_BYTES: usize = 160;
const KEYS_BYTES: usize = 140;
const NEEDLESS_SLURP: &str = "the input is one value, which slurp puts in an array of 1; leave out slurp";
const LONG_STRING: usize = 2000;
const PATH_BYTES: usize = 80;

pub struct Explainer<'a> {
    pub query: Query<'a>,
    pub program: &'a Program,
}

impl Explainer<'_> {
    pub fn refusal(&self, fault: &Fault) -> Refusal {
        let mut message = match fault.value.as_str() {
            // What jq's `input` throws.
            Some("break") => "there are no more inputs".into(),
            Some(text) => clip(text, MESSAGE_BYTES),
            None => format!("error: {}", fault.value.abridged(MESSAGE_BYTES)),
        };
        if let Some(at) = fault.at {
            message += &format!(", {}", position(self.program.source(), at));
        }
        let subject = fault.subject.as_ref();
        let subject_place = subject.and_then(|subject| self.place(subject));
        if subject_place.is_none()
            && let Some(place) = fault.within.as_ref().and_then(|within| self.place(within))
        {
            message += &format!(", within {place}");
        }
        let missing_key = self.missing_key().filter(|_| subject.is_none_or(Value::is_null));
        if let Some(hint) = missing_key {
            message += &format!("; {hint}");
        } else if let Some(subject) =
            subject.filter(|subject| subject_place.is_some() || subject.children().is_some())
        {
            message += &format!(
                "; {} is {}",
                subject_place.as_deref().unwrap_or("the value there"),
                outline(subject)
            );
        }
        if let Some(advice) = self.advice(subject, subject_place.as_deref()) {
            message += &format!("; {advice}");
        }
        let code = if let Cause::Refused(code) = fault.cause { code } else { Code::BadArgument };
        code.because(message)
    }

    /// For a program that failed on `subject`, and was most likely written for another form of input.
    fn advice(&self, subject: Option<&Value>, place: Option<&str>) -> Option<&'static str> {
        let Query { input, slurp, .. } = self.query;
        let text = subject.and_then(Value::as_text);
        let holds_json = matches!(text.map(<[u8]>::trim_ascii), Some([b'{', .., b'}'] | [b'[', .., b']']));
        Some(match (input.is_lines, slurp) {
            (false, true) if input.is_one_value() && !self.program.starts_by_unwrapping() => NEEDLESS_SLURP,
            (false, true) if self.slurps_one_array() && place == Some(".[0]") => NEEDLESS_SLURP,
            (false, _) if holds_json => "fromjson reads the JSON in a string",
            (false, _) if text.is_some_and(|text| text.len() >= LONG_STRING) => {
                "fromdata reads a table or other data in a string"
            }
            (false, false)
                if input.tree.values() > 1 && place.is_some_and(|place| place.starts_with("record")) =>
            {
                "the program runs on each record unless slurp is set"
            }
            (true, false) if text.is_some() => {
                "the program runs on each line as a string, or with slurp on an array of them; \
                 take a line apart with test, capture, split or `fromjson?`"
            }
            (true, true) if text.is_some() => {
                "the input is an array of lines; take one apart with test, capture, split or `fromjson?`"
            }
            _ => return None,
        })
    }

    pub fn hint(&self) -> Option<String> {
        let unit = self.unit();
        if self.program.reads_only_later_inputs() {
            return Some(format!(
                "`inputs` leaves out the first {unit}, which is `.`; set slurp and use .[] instead"
            ));
        }
        if self.query.input.tree.values() > 1
            && !self.query.slurp
            && self.program.seems_meant_for_all(self.query.input.is_lines)
        {
            return Some(format!(
                "the program ran on each {unit}; set slurp to run it once, on an array of them all"
            ));
        }
        if self.slurps_one_array() && !self.program.starts_by_unwrapping() {
            return Some(NEEDLESS_SLURP.into());
        }
        self.missing_key()
    }

    fn slurps_one_array(&self) -> bool {
        let Query { input, slurp, .. } = self.query;
        slurp && input.is_one_value() && input.as_variable().as_array().is_some()
    }

    fn unit(&self) -> &'static str {
        if self.query.input.is_lines { "line" } else { "record" }
    }

    fn missing_key(&self) -> Option<String> {
        let (key, holder) = self.program.missing_key()?;
        let place = self.place(holder).unwrap_or_else(|| "the first".into());
        let keys = keys(holder.as_object()?, key.as_str());
        Some(format!("no object had the key {}; {place} has {keys}", key.abridged(40)))
    }

    /// Where in the result a value is, if it is part of it.
    fn place(&self, value: &Value) -> Option<String> {
        let (tape, offset) = match *value {
            Value::StoredText(_, start, ref tape) => (tape, start),
            Value::StoredArray(level @ 1.., index, ref tape)
            | Value::StoredObject(level, index, ref tape) => (tape, Node { tape, level, index }.entry().at),
            _ => return None,
        };
        let Query { input, slurp, other, .. } = self.query;
        let keys = Node::root(tape).keys_to(offset as usize);
        let (record, inside) = keys.split_first()?;
        if !Rc::ptr_eq(tape, &input.tree.0) {
            let other = other.filter(|other| Rc::ptr_eq(tape, &other.tree.0))?;
            let path = path(if other.is_one_value() { inside } else { &keys });
            let steps = if path == "." || path.starts_with(".[") { &path[1..] } else { &path };
            return Some(clip(&format!("$other{steps}"), PATH_BYTES));
        }
        let shown = clip(&path(if slurp { &keys } else { inside }), PATH_BYTES);
        let record = format!("{} {}", self.unit(), record.as_f64()? + 1.0);
        Some(match (slurp, input.is_one_value(), inside) {
            (false, true, []) => "the input".into(),
            (true, ..) | (_, true, _) => shown,
            (_, _, []) => record,
            _ => format!("{shown} of {record}"),
        })
    }
}

/// Keys and indices as a jq path.
pub fn path(keys: &[Value]) -> String {
    let mut path = String::new();
    for key in keys {
        match key.as_str().filter(|key| is_identifier(key)) {
            Some(name) => path.extend([".", name]),
            None => path += &format!("{}[{key}]", if path.is_empty() { "." } else { "" }),
        }
    }
    if path.is_empty() { ".".into() } else { path }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|first: char| !first.is_ascii_digit())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A byte offset in a program, in words.
pub fn position(source: &str, at: usize) -> String {
    let (before, after) = source.split_at(source.floor_char_boundary(at));
    match after.lines().next() {
        None => "at the end of the program".into(),
        Some(line) => format!("at character {} (`{}`)", before.chars().count() + 1, clip(line, 24)),
    }
}

/// The candidate that `wanted` is most likely a slip for.
pub fn nearest<T: AsRef<str>>(wanted: &str, candidates: impl Iterator<Item = T>) -> Option<T> {
    let plain = |name: &str| clip(name, 64).to_lowercase().replace(['_', '-', ' '], "");
    let wanted = plain(wanted);
    let scored = candidates.map(|name| (strsim::jaro_winkler(&wanted, &plain(name.as_ref())), name));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| name)
}

pub fn clip(text: &str, max_len: usize) -> String {
    if text.len() <= max_len {
        text.into()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(max_len - 3)])
    }
}

fn outline(value: &Value) -> String {
    match value.view() {
        View::Object(object) => format!("an object with {}", keys(object, None)),
        View::Array(array) => match array.get(0) {
            None => "an empty array".into(),
            Some(first) if first.as_array().is_some() => {
                format!("an array of {}, the first an array", array.len())
            }
            Some(first) => format!("an array of {}, the first {}", array.len(), outline(&first)),
        },
        View::Null => "null".into(),
        _ => format!("the {} {}", value.type_name(), value.abridged(40)),
    }
}

/// As many keys as fit, starting with the one most like `wanted`.
fn keys(object: Object, wanted: Option<&str>) -> String {
    let names = || object.iter().take(1000).map(|(key, _)| key.as_str().unwrap_or_default().to_owned());
    let likely = wanted.and_then(|wanted| nearest(wanted, names()));
    let mut shown = Vec::new();
    let mut room = KEYS_BYTES;
    for name in likely.clone().into_iter().chain(names().filter(|name| Some(name) != likely.as_ref())) {
        let name = if is_identifier(&name) { clip(&name, 40) } else { Value::from(name).abridged(40) };
        let Some(left) = room.checked_sub(name.len() + 2) else { break };
        room = left;
        shown.push(name);
    }
    match object.len() - shown.len() {
        0 if shown.is_empty() => "no keys".into(),
        0 => format!("keys {}", shown.join(", ")),
        more => format!("keys {} and {more} more", shown.join(", ")),
    }
}
