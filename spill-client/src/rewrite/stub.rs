//! Writes the result around a stub, and lists what else was stored. Every size here is a size in serialized JSON.

use std::cmp::Reverse;
use std::fmt::Write;

use spill_json as json;
use spill_proto::{Format, Id, Info};

use super::layout::Layout;
use super::notice::{HEADER_BYTES, Notice, Subject};
use super::payloads::{Payload, Payloads};
use super::preview::Preview;
use super::{Outcome, Store, Stored};
use crate::Error;
use crate::raw::{self, Node, quote};
use crate::text::{clip, size};
use crate::tool::Explorer;

pub const ID_KEY: &str = "spill.id";
/// The name of a payload made of text blocks.
pub const TEXT: &str = "text";
/// The name of the payload that is for the client, and so is not previewed.
pub const META: &str = "_meta";

/// The header, and the JSON around the stub.
pub const FRAME_BYTES: usize = HEADER_BYTES + 160;
/// The block that names a stored list of ids.
pub const INDEX_BYTES: usize = 200;
const LIST_LINE_BYTES: usize = 180;
const MAX_LISTED: usize = 12;
/// Payloads after the first get a quarter of the preview each, if that is at least this much.
const MIN_SIDE_PREVIEW_BYTES: usize = 384;
const MAX_SIDE_PREVIEWS: usize = 2;
const HEADING_BYTES: usize = 128;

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

pub struct Stub<'s, S> {
    pub store: &'s S,
    pub explorer: &'s Explorer,
    pub layout: &'s Layout<'s, 's>,
    pub payloads: &'s Payloads<'s>,
}

impl<S: Store> Stub<'_, S> {
    pub fn stored(&self, stored: &Stored) -> String {
        let main = self.payloads.main();
        let list_room = if stored.index.is_some() { INDEX_BYTES } else { list_bytes(stored.others.len()) };
        let may_be_short = main.bytes.len() <= 2 * self.explorer.page_bytes;
        let subject = Subject {
            aside: if main.label.name == META { " (its _meta)" } else { "" },
            escaped_bytes: may_be_short.then(|| json::escaped_len(main.bytes)),
            ..Subject::new(&stored.main)
        };
        let previews = |budget| self.previews(Some(stored.main.id), &stored.others, budget);
        let text = self.notice(list_room).stored(&subject, previews);
        let list = match (stored.index, stored.others.len()) {
            (_, 0) => None,
            (Some(index), count) => Some(format!(
                "Also stored: other parts ({count}). Read id {index} for the list of their ids."
            )),
            (None, _) => Some(format!("Also stored:\n{}", list(self.payloads, &stored.others, 64))),
        };
        self.write(text, list, Some(stored.main.id), false)
    }

    /// `kept` is what could be stored of the main payload.
    pub fn denied(&self, cause: &Error, kept: Option<&Info>) -> String {
        let id = kept.map(|info| info.id);
        let previews = |budget| self.previews(id, &[], budget);
        let text = self.notice(0).denied(self.layout.original_bytes, cause, kept, previews);
        self.write(text, None, id, true)
    }

    fn notice(&self, list_room: usize) -> Notice<'_> {
        let preview_bytes = self.layout.preview_bytes.min(self.layout.room.saturating_sub(list_room));
        Notice { explorer: self.explorer, failed: self.layout.failed, preview_bytes }
    }

    /// That of the main payload, and then those of the largest other texts.
    fn previews(&self, main_id: Option<Id>, other_ids: &[Id], budget: usize) -> Preview {
        let is_shown = |payload: &Payload| !payload.label.user_only && payload.label.name != META;
        let is_text = |payload: &Payload| is_shown(payload) && payload.label.format.is_none();
        let others = self.payloads.others().iter().enumerate();
        let mut sides: Vec<_> = others.filter(|(_, payload)| is_text(payload)).collect();
        sides.sort_by_key(|(_, payload)| Reverse(payload.bytes.len()));
        sides.truncate(MAX_SIDE_PREVIEWS);
        // The one line about a binary payload leaves nearly all of the budget to the others.
        let main = self.payloads.main();
        let share = if is_text(main) {
            budget / 4
        } else {
            budget.saturating_sub(HEADING_BYTES) / sides.len().max(1)
        };
        sides.retain(|_| share >= MIN_SIDE_PREVIEW_BYTES);

        let main_budget = if is_shown(main) { budget - share * sides.len() } else { 0 };
        let ask = |id: Option<&Id>, payload: &Payload, budget| {
            self.store.preview(*id?, payload.bytes.len() as u64, budget)
        };
        let ends = |payload: &Payload, budget| {
            Preview::of_ends(payload.bytes, payload.label.format.as_ref(), budget)
        };
        let from_daemon = ask(main_id.as_ref(), main, main_budget);
        // A daemon that gave no preview is not waited for again.
        let daemon_answers = from_daemon.is_some();
        let mut preview = from_daemon.unwrap_or_else(|| ends(main, main_budget));
        for (index, payload) in sides {
            let id = other_ids.get(index);
            let budget = share - HEADING_BYTES;
            let side =
                ask(id.filter(|_| daemon_answers), payload, budget).unwrap_or_else(|| ends(payload, budget));
            let id = id.map(|id| format!(", id {id}")).unwrap_or_default();
            let sort = side.kind.as_deref().unwrap_or("text");
            let _ =
                write!(preview.text, "\n\n{} ({sort}{id}):\n{}", clip(&payload.label.name, 40), side.text);
        }
        preview
    }

    fn write(&self, text: String, list: Option<String>, id: Option<Id>, denied: bool) -> String {
        let id_member = id.map(|id| format!("\"{ID_KEY}\":\"{id}\"").into_bytes());
        let members = match self.layout.outcome {
            Outcome::Result => self.result_members(&text, list, id_member, denied),
            Outcome::Error => self.error_members(text, list, id_member),
        };
        as_unicode(raw::join(b'{', members, b'}'))
    }

    fn result_members(
        &self,
        text: &str,
        list: Option<String>,
        id_member: Option<Vec<u8>>,
        denied: bool,
    ) -> Vec<Vec<u8>> {
        let layout = self.layout;
        let blocks = [text_block(text)]
            .into_iter()
            .chain(layout.inline_blocks.iter().map(|block| block.to_vec()))
            .chain(layout.inline_structured.map(structured_block))
            .chain(list.as_deref().map(text_block));
        let mut members = vec![[b"\"content\":", &raw::join(b'[', blocks, b']')[..]].concat()];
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

fn text_block(text: &str) -> Vec<u8> {
    format!(r#"{{"type":"text","text":{}}}"#, quote(text)).into_bytes()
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
