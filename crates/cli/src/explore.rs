//! What the exploring subcommands share: flags, paging to the end, and passing on what the status says.

use std::io::IsTerminal;

use anyhow::Result;
use clap::value_parser;
use serde_json::Value;
use spill_client::blocking::Client;
use spill_proto::{Id, Lines, Operation, Page, Question};

use crate::output;

pub const TAKEN_LITERALLY: &str = "the pattern is not a valid regex, so it was searched for as literal text";

/// Status fields that describe a whole answer, or that another field's remark covers.
const UNREMARKABLE: &[&str] = &[
    "total",
    "shown",
    "groups",
    "added",
    "removed",
    "equal",
    "truncated",
    "cursor",
    "next_line_offset",
    "eof",
    "kind",
    "format",
    "input",
    "lines",
    "status",
    "reason",
    "regex_error",
    "skipped",
];

#[derive(clap::Args)]
pub struct Paging {
    /// Print one page of at most this size, status line included, as a model would get it
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u64).range(Question::MIN_BYTES..))]
    max_bytes: Option<u64>,
    /// Go on from the end of an earlier page
    #[arg(long)]
    cursor: Option<String>,
}

/// Chooses the text that an operation works on.
#[derive(clap::Args)]
pub struct Through {
    /// Work on the text that this jq program yields
    #[arg(long, alias = "jq-expr", value_name = "EXPR")]
    jq: Option<String>,
    /// Give that program all values, or all lines, as one array
    #[arg(long, requires = "jq")]
    slurp: bool,
}

impl Through {
    pub fn question(self, operation: Operation) -> Question {
        Question { jq: self.jq, slurp: self.slurp, ..Question::new(operation) }
    }
}

/// Chooses that text, and some of its lines.
#[derive(clap::Args)]
pub struct Scope {
    /// Only these lines, counted from 1: `120-180` or `120-`
    #[arg(long, value_name = "RANGE")]
    lines: Option<Lines>,
    #[command(flatten)]
    through: Through,
}

impl Scope {
    pub fn question(self, operation: Operation) -> Question {
        Question { lines: self.lines, ..self.through.question(operation) }
    }
}

#[derive(clap::Args)]
pub struct Places {
    /// Say where each match is, as `@ outer > inner`. On a terminal this is always done
    #[arg(long)]
    place: bool,
}

impl Places {
    /// A program that reads our output expects matching lines only.
    pub fn wanted(&self) -> bool {
        self.place || std::io::stdout().is_terminal()
    }
}

/// Gives `print` the body of each page of `question`, whose `limit` counts over all pages.
pub fn each_page(
    client: &Client,
    id: Id,
    mut question: Question,
    paging: Paging,
    mut print: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    question.max_bytes = paging.max_bytes.unwrap_or(u64::MAX).min(Question::MAX_BYTES);
    question.cursor = paging.cursor;
    let mut remarked = Vec::new();
    let status = loop {
        let page = client.explore(id, question.clone())?;
        let status: Value = serde_json::from_str(&page.status)?;
        // Before the body, since a reader such as `head` may end us while we print it.
        for remark in remarks_in(&status, id) {
            if !remarked.contains(&remark) {
                output::note(&remark);
                remarked.push(remark);
            }
        }
        print(&page.body)?;
        let used = counted(&question.operation, &page, &status);
        question.limit = question.limit.map(|limit| limit.saturating_sub(used));
        question.cursor = page.cursor;
        if question.cursor.is_none() || question.limit == Some(0) || paging.max_bytes.is_some() {
            break status;
        }
    };
    match question.cursor {
        Some(cursor) if status["truncated"] == true || question.limit != Some(0) => {
            output::note(format_args!("there is more; go on with --cursor {cursor}"));
        }
        None if status["truncated"] == true => output::note("this is cut to fit the page"),
        _ => {}
    }
    Ok(())
}

/// Prints the whole answer, and tells whether there was any.
pub fn print(client: &Client, id: Id, question: Question, paging: Paging) -> Result<bool> {
    let mut printed = false;
    each_page(client, id, question, paging, |body| {
        printed |= !body.is_empty();
        output::write(body.as_bytes())
    })?;
    Ok(printed)
}

/// How much of the limit a page has used.
fn counted(operation: &Operation, page: &Page, status: &Value) -> u64 {
    let lines = || memchr::memchr_iter(b'\n', page.body.as_bytes()).count() as u64;
    match operation {
        Operation::Read { .. } => lines(),
        _ => status["shown"].as_u64().unwrap_or_else(lines),
    }
}

/// The ways in which an answer differs from what was asked. A field that is not known here is given as it stands.
fn remarks_in(status: &Value, id: Id) -> impl Iterator<Item = String> {
    let remark = move |(key, value): (&String, &Value)| {
        Some(match (key.as_str(), value.as_str()) {
            ("status", Some("running")) => output::still_running(id),
            ("status", Some("failed")) => output::incomplete(status["reason"].as_str().unwrap_or("its writer failed")),
            (key, _) if UNREMARKABLE.contains(&key) => return None,
            ("invalid_utf8", _) => {
                "the text is not all UTF-8, so words may be garbled or missed; `spill cat` gives the exact bytes".into()
            }
            ("literal", _) => TAKEN_LITERALLY.into(),
            // With `--group` it is a plain count.
            ("matches", _) if status["groups"].is_number() => return None,
            ("matches", _) => "a line of more than 64 KiB is shown as a window around each match".into(),
            ("skipped_bytes", _) => format!("skipped {value} bytes of text around the data: {}", status["skipped"]),
            ("ignored_lines", _) => format!("left out {value} lines that differ only in times; --exact shows them"),
            ("withheld_bytes", _) => "an unfinished last record is left out".into(),
            ("hint" | "repeated", Some(sentence)) => sentence.into(),
            (key, Some(text)) => format!("{}: {text}", key.replace('_', " ")),
            (key, None) => format!("{}: {value}", key.replace('_', " ")),
        })
    };
    status.as_object().into_iter().flatten().filter_map(remark)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_of_any_name_is_passed_on() {
        let status = serde_json::json!({ "total": 3, "truncated": false, "rows_left_out": 2 });
        let remarks: Vec<_> = remarks_in(&status, Id::new(0, "").unwrap()).collect();
        assert_eq!(remarks, ["rows left out: 2"]);
    }
}
