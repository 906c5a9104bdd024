use serde_json::Value;
use spill_explore::views::{Misfit, Note, Text, Views};

pub fn views(text: &str) -> Views {
    Views::new(Text::new(text.to_owned(), false))
}

/// Of a result that is still being written.
pub fn running(text: &str) -> Views {
    Views::new(Text::new(text.to_owned(), true))
}

pub fn assuming(kind: &str, text: &str) -> Views {
    Views::assuming(kind, Text::new(text.to_owned(), false))
}

/// What jq gets of a text that has to be of this kind.
#[track_caller]
pub fn json(kind: &str, views: &Views) -> String {
    assert_eq!(views.kind().name, kind, "{:?}", views.misfit());
    String::from_utf8(views.input().spelled_out().unwrap().json.to_vec()).unwrap().trim_end().into()
}

#[track_caller]
pub fn value(kind: &str, text: &str) -> Value {
    serde_json::from_str(&json(kind, &views(text))).unwrap()
}

/// Each as `field=value`, on a line.
pub fn notes(views: &Views) -> String {
    let line = |note: &Note| match note {
        Note::Flag(field) => format!("{field}\n"),
        Note::Count(field, count) => format!("{field}={count}\n"),
        Note::Text(field, text) => format!("{field}={text}\n"),
    };
    views.input().notes.iter().map(line).collect()
}

/// Why a text that is told as this kind is not read as it.
#[track_caller]
pub fn misfit(kind: &str, text: &str) -> String {
    let views = views(text);
    assert_ne!(views.kind().name, kind);
    match views.misfit() {
        Some((name, Misfit::Syntax(cause))) if name == kind => cause.clone(),
        Some((name, Misfit::Limit(cause))) if name == kind => format!("limit: {cause}"),
        other => panic!("{other:?}"),
    }
}

pub fn preview(text: &str) -> String {
    views(text).preview(2048).text
}

pub fn outline(text: &str) -> Vec<String> {
    let views = views(text);
    let sections = views.outline().unwrap().sections();
    sections
        .map(|part| format!("{}-{} {}{}", part.first, part.last, ">".repeat(part.depth), part.label))
        .collect()
}

pub fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
