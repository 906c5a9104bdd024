//! What is known about a result, on one line.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use spill_proto::{Format, Info, Label, Page, Question, State};

use super::page::{Status, room};
use crate::budget::quote;
use crate::views::Preview;

/// The end of the year 9999, past which RFC 3339 has no dates.
const LAST_TIME: Duration = Duration::from_secs(253_402_300_799);
/// The URL is left out before the other texts get shorter than this. Part of a URL would be of no use.
const MIN_TEXT: usize = 20;

/// The kind of a text, and its number of lines.
pub type TextFacts = (&'static str, usize);

pub fn preview(preview: Preview, facts: Option<TextFacts>) -> Page {
    let status = Status::default()
        .with_some("kind", facts.map(|(kind, _)| format!("\"{kind}\"")))
        .with_some("lines", facts.map(|(_, lines)| lines))
        .with("call", preview.first_call.json());
    Page { status: status.line(), body: preview.text, image: None, cursor: None, format: preview.format }
}

pub fn stat(info: &Info, question: &Question, format: Format, facts: Option<TextFacts>) -> Page {
    let line = |most: usize, url: Option<&String>| {
        let text = |text: &String| quote(text.as_bytes(), most);
        let mime = if let Format::Binary { mime } = &format { Some(text(mime)) } else { None };
        let reason = if let State::Failed { reason } = &info.state { Some(text(reason)) } else { None };
        Status::default()
            .with("id", format_args!("\"{}\"", info.id))
            .with("name", text(&info.label.name))
            .with("format", format_args!("\"{format}\""))
            .with_some("kind", facts.map(|(kind, _)| format!("\"{kind}\"")))
            .with_some("mime", mime)
            .with("size", info.size)
            .with_some("lines", facts.map(|(_, lines)| lines))
            .with("modified", time(info.modified))
            .with("expires", time(info.expires))
            .with("status", format_args!("\"{}\"", info.state))
            .with_some("reason", reason)
            .with_some("download", url.map(|url| quote(url.as_bytes(), usize::MAX)))
            .line()
    };
    let shorter = |&most: &usize| most.checked_sub(most / 4 + 1);
    let lengths = || std::iter::successors(Some(2 * Label::MAX_TEXT), shorter);
    let with_url = lengths().take_while(|&most| most >= MIN_TEXT).map(|most| line(most, info.url.as_ref()));
    let mut candidates = with_url.chain(lengths().map(|most| line(most, None)));
    let status = candidates.find(|status| room(question).take(&format!("{status}\n"))).unwrap_or_default();
    Page { status, body: String::new(), image: None, cursor: None, format }
}

fn time(time: SystemTime) -> String {
    format!("\"{}\"", humantime::format_rfc3339_seconds(time.clamp(UNIX_EPOCH, UNIX_EPOCH + LAST_TIME)))
}
