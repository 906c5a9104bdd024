//! Words the stub and writes the result around it. Every size here is a size in serialized JSON.

use std::cmp::Reverse;
use std::fmt::Write;

use spill_explore::{Overview, overview};
use spill_json as json;
use spill_proto::{Format, Id, Info, State};

use super::layout::Layout;
use super::payloads::{Payload, Payloads};
use super::{Outcome, Stored};
use crate::raw::{self, Node, quote};
use crate::{Error, Limits};

pub const ID_KEY: &str = "spill.id";
/// The name of a payload made of text blocks.
pub const TEXT: &str = "text";
/// The name of the payload that is for the client, and so is not previewed.
pub const META: &str = "_meta";

/// The stub without its preview.
const HEADER_BYTES: usize = 512;
/// The header, and the JSON around the stub.
pub const FRAME_BYTES: usize = HEADER_BYTES + 160;
/// The block that names a stored list of ids.
pub const INDEX_BYTES: usize = 200;
const LIST_LINE_BYTES: usize = 180;
const MAX_LISTED: usize = 12;
/// Payloads after the first get a quarter of the preview each, if that is at least this much.
const MIN_SIDE_PREVIEW_BYTES: usize = 384;
const MAX_SIDE_PREVIEWS: usize = 2;
const HEADING_BYTES: usize = 112;

/// The most that a list of `count` ids takes, as itself or as the block that names it.
pub fn list_bytes(count: usize) -> usize {
    match count {
        0 => 0,
        1..=MAX_LISTED => 64 + count * LIST_LINE_BYTES,
        _ => INDEX_BYTES,
    }
}

pub fn list_too_long(layout: &Layout, payloads: &Payloads) -> bool {
    let count = payloads.others().len();
    count > MAX_LISTED || list_bytes(count) > layout.room
}

/// A line for each payload after the first, with names cut to `name_bytes`.
pub fn list(payloads: &Payloads, ids: &[Id], name_bytes: usize) -> String {
    let line = |(payload, id): (&Payload, &Id)| {
        let (name, size) = (clip(&payload.label.name, name_bytes), size(payload.bytes.len() as u64));
        let note = match &payload.label.format {
            _ if payload.label.user_only => ", for the user only".into(),
            Some(Format::Binary { mime }) => format!(", {}", clip(mime, 40)),
            _ => String::new(),
        };
        format!("{id} {name}, {size}{note}\n")
    };
    payloads.others().iter().zip(ids).map(line).collect()
}

pub fn structured_block(structured: &Node) -> Vec<u8> {
    text_block(&json::lossy(structured.raw))
}

pub struct Stub<'s> {
    tool_name: &'s str,
    layout: &'s Layout<'s, 's>,
    payloads: &'s Payloads<'s>,
    main: Overview,
    /// Previews of other payloads, by their place among those.
    sides: Vec<(usize, Overview)>,
}

impl<'s> Stub<'s> {
    /// Makes the previews, which is the slow part and needs no ids.
    pub fn new(tool_name: &'s str, layout: &'s Layout, payloads: &'s Payloads, url_bytes: usize) -> Self {
        let list_bytes =
            if list_too_long(layout, payloads) { INDEX_BYTES } else { list_bytes(payloads.others().len()) };
        let budget =
            layout.preview_bytes.min(layout.room.saturating_sub(list_bytes)).saturating_sub(url_bytes);
        let shown = |payload: &Payload| !payload.label.user_only && payload.label.name != META;
        let textual = |payload: &Payload| shown(payload) && payload.label.format.is_none();
        let mut sides: Vec<_> =
            payloads.others().iter().enumerate().filter(|(_, payload)| textual(payload)).collect();
        sides.sort_by_key(|(_, payload)| Reverse(payload.bytes.len()));
        sides.truncate(MAX_SIDE_PREVIEWS);
        // The one line about a binary payload leaves nearly all of the budget to the others.
        let main = payloads.main();
        let share = if textual(main) {
            budget / 4
        } else {
            budget.saturating_sub(HEADING_BYTES) / sides.len().max(1)
        };
        sides.retain(|_| share >= MIN_SIDE_PREVIEW_BYTES);
        let main_budget = if shown(main) { budget - share * sides.len() } else { 0 };
        let survey =
            |payload: &Payload, budget| overview(payload.bytes, payload.label.format.as_ref(), budget);
        let sides = sides
            .into_iter()
            .map(|(index, payload)| (index, survey(payload, share - HEADING_BYTES)))
            .collect();
        Self { tool_name, layout, payloads, main: survey(main, main_budget), sides }
    }

    pub fn stored(&self, stored: &Stored) -> String {
        let main = self.payloads.main();
        let mut text = header(self.tool_name, &stored.main, &self.main, self.layout.failed);
        let limit = HEADER_BYTES
            + self.layout.preview_bytes.min(self.layout.room.saturating_sub(self.list_room(stored)));
        let previews = self.previews(Some(&stored.others));
        if let Some(url) = stored.main.url.as_deref().filter(|_| !main.label.user_only) {
            let line = format!("Download: {url}\n");
            if [&text, &line, &previews].iter().map(|part| json::escaped_len(part.as_bytes())).sum::<usize>()
                <= limit
            {
                text += &line;
            }
        }
        text += &previews;
        let list = match (stored.index, stored.others.len()) {
            (_, 0) => None,
            (Some(index), count) => Some(format!(
                "Also stored: other parts ({count}). Read id {index} for the list of their ids."
            )),
            (None, _) => Some(format!("Also stored:\n{}", list(self.payloads, &stored.others, 64))),
        };
        self.write(text, list, Some(stored.main.id))
    }

    pub fn denied(&self, error: &Error) -> String {
        let (size, cause) = (size(self.layout.original_bytes as u64), clip(&error.to_string(), 250));
        let outcome = if self.layout.failed { " and FAILED" } else { "" };
        let text = format!(
            "[Partial view] The result ({size}) is too large to show and could not be stored: {cause}\n\
             The tool has already run{outcome}, so do not simply retry it: any effects have happened. \
             If you need more than this preview, ask for less.\n{}",
            self.previews(None)
        );
        self.write(text, None, None)
    }

    fn list_room(&self, stored: &Stored) -> usize {
        if stored.index.is_some() { INDEX_BYTES } else { list_bytes(stored.others.len()) }
    }

    fn previews(&self, ids: Option<&[Id]>) -> String {
        let mut text = self.main.preview.clone();
        for (index, side) in &self.sides {
            let name = clip(&self.payloads.others()[*index].label.name, 40);
            let id = ids.map(|ids| format!(", id {}", ids[*index])).unwrap_or_default();
            let _ = write!(text, "\n\n{name} ({}{id}):\n{}", side.format, side.preview);
        }
        text
    }

    /// `id` is `None` when storing failed.
    fn write(&self, text: String, list: Option<String>, id: Option<Id>) -> String {
        let id_member = id.map(|id| format!("\"{ID_KEY}\":\"{id}\"").into_bytes());
        let members = match self.layout.outcome {
            Outcome::Result => self.result_members(&text, list, id_member),
            Outcome::Error => self.error_members(text, list, id_member),
        };
        as_unicode(raw::join(b'{', members, b'}'))
    }

    fn result_members(&self, text: &str, list: Option<String>, id_member: Option<Vec<u8>>) -> Vec<Vec<u8>> {
        let layout = self.layout;
        let blocks = [text_block(text)]
            .into_iter()
            .chain(layout.inline_blocks.iter().map(|block| block.to_vec()))
            .chain(layout.inline_structured.map(structured_block))
            .chain(list.as_deref().map(text_block));
        let mut members = vec![[b"\"content\":", &raw::join(b'[', blocks, b']')[..]].concat()];
        let denied = id_member.is_none();
        members.extend(
            layout
                .fields
                .iter()
                .filter(|field| !(denied && field.has_key("isError")))
                .map(|field| field.member()),
        );
        members.extend(denied.then(|| b"\"isError\":true".to_vec()));
        let meta: Vec<_> = layout.meta.iter().map(|field| field.member()).chain(id_member).collect();
        members
            .extend((!meta.is_empty()).then(|| [b"\"_meta\":", &raw::join(b'{', meta, b'}')[..]].concat()));
        members
    }

    fn error_members(
        &self,
        mut text: String,
        list: Option<String>,
        id_member: Option<Vec<u8>>,
    ) -> Vec<Vec<u8>> {
        let (messages, fields): (Vec<&Node>, Vec<&Node>) =
            self.layout.fields.iter().partition(|field| field.has_key("message"));
        text.extend(list.map(|list| format!("\n{list}")));
        // A short message stays in front, still escaped as it came.
        let own =
            messages.last().and_then(|message| message.string_body()).map(|body| [body, b"\\n"].concat());
        let mut members: Vec<_> = fields.iter().map(|field| field.member()).collect();
        members
            .push([b"\"message\":\"", &own.unwrap_or_default()[..], &quote(&text).as_bytes()[1..]].concat());
        let has = |key| fields.iter().any(|field| field.has_key(key));
        members.extend((!has("code")).then(|| b"\"code\":-32603".to_vec()));
        members.extend(id_member.filter(|_| !has("data")).map(|id| [b"\"data\":{", &id[..], b"}"].concat()));
        members
    }
}

pub fn for_command(tool_name: &str, limits: Limits, info: &Info, bytes: &[u8], failed: bool) -> String {
    let id = info.id;
    let mut extra = format!("In a shell: spill grep {id} PATTERN, or spill read, jq or cat.\n");
    extra.extend(info.url.as_ref().map(|url| format!("Download: {url}\n")));
    let budget = limits.preview_bytes.min(limits.threshold_bytes - HEADER_BYTES).saturating_sub(extra.len());
    let overview = overview(bytes, info.label.format.as_ref(), budget);
    header(tool_name, info, &overview, failed) + &extra + &overview.preview
}

fn header(tool_name: &str, info: &Info, overview: &Overview, failed: bool) -> String {
    let (id, size, format) = (info.id, size(info.size), &overview.format);
    let lines = match overview.lines {
        0 => String::new(),
        1 => " in one line".into(),
        lines => format!(" in {lines} lines"),
    };
    let failure = if failed { "The call FAILED. " } else { "" };
    let how = match info.state {
        State::Complete => "stored whole",
        State::Running => "still being written",
        State::Failed { .. } => "stored only in part",
    };
    let part = if info.label.name == META { " (its _meta)" } else { "" };
    let opening =
        format!("[Partial view] {failure}The result{part} is {size} of {format}{lines}, {how} as id {id}.");
    let (arguments, other_ops) = match format {
        _ if info.label.user_only => {
            return format!("{opening} It is for the user only, who can run: spill cat {id}\n");
        }
        Format::Text => (r#""op":"grep","pattern":"(?i)error|fail""#, "read"),
        Format::Json => (r#""op":"jq","jq_expr":"length""#, "schema, grep, read"),
        Format::Jsonl => (r#""op":"jq","jq_expr":"length","slurp":true"#, "schema, grep, read"),
        Format::Binary { mime } if mime.starts_with("image/") => (r#""op":"read""#, "stat"),
        Format::Binary { .. } => (r#""op":"stat""#, "none; `spill cat` in a shell gives the bytes"),
    };
    format!(
        "{opening}\nFor more, call {tool_name} {{\"id\":\"{id}\",{arguments}}} (other ops: {other_ops}).\n"
    )
}

fn text_block(text: &str) -> Vec<u8> {
    format!(r#"{{"type":"text","text":{}}}"#, quote(text)).into_bytes()
}

fn size(bytes: u64) -> String {
    match bytes {
        ..10_000 => format!("{bytes} bytes"),
        10_000..1_000_000 => format!("{} KB", bytes / 1000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `text` on one line, in at most `bytes` once escaped.
pub fn clip(text: &str, bytes: usize) -> String {
    let mut left = bytes;
    let fits = |character: &char| {
        let cost = character.len_utf8() + usize::from(matches!(character, '"' | '\\'));
        left.checked_sub(cost).map(|rest| left = rest).is_some()
    };
    text.chars()
        .map(|character| if character.is_control() { ' ' } else { character })
        .take_while(fits)
        .collect()
}

/// Python's clients fail on a lone surrogate, and the parts that stay inline may hold one. The length stays.
fn as_unicode(mut json: Vec<u8>) -> String {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => json[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    // A stray byte would grow into three as U+FFFD.
    let mut checked = 0;
    while let Err(error) = std::str::from_utf8(&json[checked..]) {
        checked += error.valid_up_to();
        json[checked] = b'?';
    }
    String::from_utf8_lossy(&json).into_owned()
}
