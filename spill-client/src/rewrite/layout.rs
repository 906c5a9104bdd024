//! Decides, by sizes alone, what stays in a result and what is stored with what.

use std::cmp::Reverse;

use super::measure::{self, Allowance};
use super::{Outcome, stub};
use crate::Limits;
use crate::raw::{Node, between_quotes};

/// Small blocks stay inline up to this much in all.
const SMALL_BYTES: usize = 1024;
/// A field this long gives way before the preview does.
const LARGE_FIELD_BYTES: usize = 256;
/// More text blocks than this are the items of one list, so none is left out of it for being small.
const FEW_TEXTS: usize = 8;
/// Resources and media past this many are stored together as JSON.
const MAX_ATTACHMENTS: usize = 256;
/// More blocks than this are stored as one JSON array, since keeping track of each takes memory.
pub const MAX_BLOCKS: usize = 1_000_000;
/// The JSON-RPC errors whose `data` the client acts on.
const CODES_WITH_DATA: [&[u8]; 3] = [b"-32021", b"-32022", b"-32042"];

type Part<'n, 'a> = &'n Node<'a>;

/// A JSON value as the result spells it.
type Raw<'a> = &'a [u8];

/// One payload to be.
pub enum Group<'n, 'a> {
    /// Strings, one after another on their own lines.
    Texts(Vec<Raw<'a>>),
    /// The text of an embedded resource.
    Resource { text: Raw<'a>, uri: String },
    /// A string in base64.
    Binary { data: Raw<'a>, name: String, mime: String },
    /// JSON values, one a line.
    Values { values: Vec<Raw<'a>>, name: &'static str },
    /// Members of an object, as an object of their own.
    Fields { members: Vec<Part<'n, 'a>>, name: &'static str },
}

pub struct Layout<'n, 'a> {
    pub outcome: Outcome,
    pub failed: bool,
    pub original_bytes: usize,
    /// Each with whether it is meant for the user alone.
    pub groups: Vec<(Group<'n, 'a>, bool)>,
    pub content: Option<Part<'n, 'a>>,
    /// The `structuredContent`, to be stored unless it repeats the content.
    pub structured: Option<Part<'n, 'a>>,
    /// The `structuredContent`, when it is small enough to show.
    pub inline_structured: Option<Part<'n, 'a>>,
    pub inline_blocks: Vec<Raw<'a>>,
    pub fields: Vec<Part<'n, 'a>>,
    pub meta: Vec<Part<'n, 'a>>,
    /// What the threshold leaves for the preview and the list of ids.
    pub room: usize,
    pub preview_bytes: usize,
}

impl<'n, 'a> Layout<'n, 'a> {
    pub fn new(outcome: Outcome, node: Part<'n, 'a>, limits: &Limits) -> Self {
        let with_small_blocks = Self::arrange(outcome, node, limits, SMALL_BYTES);
        if with_small_blocks.room >= with_small_blocks.list_bytes() {
            return with_small_blocks;
        }
        Self::arrange(outcome, node, limits, 0)
    }

    fn arrange(outcome: Outcome, node: Part<'n, 'a>, limits: &Limits, small_bytes: usize) -> Self {
        let mut layout = Self {
            outcome,
            failed: measure::failed(outcome, node),
            original_bytes: node.raw.len(),
            groups: Vec::new(),
            content: node.get("content"),
            structured: None,
            inline_structured: None,
            inline_blocks: Vec::new(),
            fields: Vec::new(),
            meta: Vec::new(),
            room: 0,
            preview_bytes: limits.preview_bytes,
        };
        let mut small = Allowance(small_bytes);
        match (node.members(), outcome) {
            (None, _) => {}
            (Some(members), Outcome::Result) => layout.place_result(node, members, limits, &mut small),
            (Some(members), Outcome::Error) => layout.place_error(node, members),
        }
        // Inline media is not counted, but the comma before each block is.
        let taken = stub::FRAME_BYTES + (small_bytes - small.0) + layout.inline_blocks.len() + 1;
        layout.fit_fields(limits.threshold_bytes.saturating_sub(taken), small_bytes == 0);
        // Nothing to take out means that the bulk is white space or repeated keys.
        if layout.groups.is_empty() && layout.structured.is_none() {
            layout.groups.push((Group::Values { values: vec![node.raw], name: "whole result" }, false));
        }
        layout
    }

    fn place_result(
        &mut self,
        node: Part<'n, 'a>,
        members: &'n [Node<'a>],
        limits: &Limits,
        small: &mut Allowance,
    ) {
        if let Some(content) = node.get("content") {
            let census = Census::of(content);
            if content.is_array() && census.blocks <= MAX_BLOCKS {
                self.place_blocks(content, &census, limits, small);
            } else {
                let whole = Group::Values { values: vec![content.raw], name: "content" };
                self.groups.push((whole, census.any_user_only));
            }
        }
        if let Some(structured) = node.get("structuredContent").filter(|value| value.raw != b"null") {
            if structured.raw.len() <= SMALL_BYTES && small.take(stub::structured_block(structured).len()) {
                self.inline_structured = Some(structured);
            } else {
                self.structured = Some(structured);
            }
        }
        if let Some(meta) = node.get("_meta") {
            match meta.members() {
                Some(members) => {
                    self.meta.extend(members.iter().filter(|member| !member.has_key(stub::ID_KEY)))
                }
                None if meta.raw.len() <= LARGE_FIELD_BYTES => {}
                None => self.groups.push((Group::Values { values: vec![meta.raw], name: stub::META }, false)),
            }
        }
        let ours = ["content", "structuredContent", "_meta"];
        self.fields.extend(members.iter().filter(|member| !ours.iter().any(|key| member.has_key(key))));
    }

    fn place_blocks(&mut self, content: &Node<'a>, census: &Census, limits: &Limits, small: &mut Allowance) {
        let (many, mostly_json) = (census.texts > FEW_TEXTS, 2 * census.json_texts > census.texts);
        let mut media = Allowance(limits.inline_media_bytes);
        // So many tiny images that their commas alone would fill the threshold do not stay.
        let mut media_count = Allowance(limits.threshold_bytes / 16);
        let (mut json, mut prose, mut others): (ByAudience, ByAudience, ByAudience) = Default::default();
        content.for_each_item(|block| {
            let (text, user_only) = (block_text(block), is_user_only(block));
            let list_item = many && text.is_some_and(|text| looks_like_json(text) == mostly_json);
            let inline_media = measure::is_media(block) && media.take(block.raw.len()) && media_count.take(1);
            if inline_media || !list_item && block.members().is_some() && small.take(block.raw.len()) {
                self.inline_blocks.push(block.raw);
            } else if let Some(text) = text {
                // A JSON document beside a log stays apart from it, so that jq can read it.
                let apart = !many && looks_like_json(text);
                (if apart { &mut json } else { &mut prose })[usize::from(user_only)].push(text);
            } else if let Some(group) = attachment(block).filter(|_| self.groups.len() < MAX_ATTACHMENTS) {
                self.groups.push((group, user_only));
            } else {
                others[usize::from(user_only)].push(block.raw);
            }
        });
        self.add_groups(prose, Group::Texts);
        self.add_groups(json, Group::Texts);
        self.add_groups(others, |values| Group::Values { values, name: "other blocks" });
    }

    fn add_groups(&mut self, parts: ByAudience<'a>, group: impl Fn(Vec<Raw<'a>>) -> Group<'n, 'a>) {
        let filled = parts.into_iter().zip([false, true]).filter(|(parts, _)| !parts.is_empty());
        self.groups.extend(filled.map(|(parts, user_only)| (group(parts), user_only)));
    }

    fn place_error(&mut self, node: Part<'n, 'a>, members: &'n [Node<'a>]) {
        let keeps_data = node.get("code").is_some_and(|code| CODES_WITH_DATA.contains(&code.raw));
        for member in members {
            let large = member.raw.len() > LARGE_FIELD_BYTES;
            if !large
                || member.has_key("data") && keeps_data
                || !(member.has_key("message") || member.has_key("data"))
            {
                self.fields.push(member);
            } else if member.string_body().is_some() {
                self.groups.push((Group::Texts(vec![member.raw]), false));
            } else {
                self.groups.push((Group::Values { values: vec![member.raw], name: "error data" }, false));
            }
        }
    }

    /// Stores the fields that do not fit in `space`, and works out the room that is left.
    fn fit_fields(&mut self, space: usize, last_resort: bool) {
        let outcome = self.outcome;
        let exempt = |field: &Node| {
            outcome == Outcome::Error && field.has_key("data") && field.raw.len() > LARGE_FIELD_BYTES
        };
        let essential = |field: &Node| {
            field.member_len() < 48 && ["isError", "resultType", "code"].iter().any(|key| field.has_key(key))
        };
        let in_meta = self.meta.drain(..).map(|field| (field, true));
        let (kept, mut counted): (Vec<_>, Vec<_>) = self
            .fields
            .drain(..)
            .map(|field| (field, false))
            .chain(in_meta)
            .partition(|(field, _)| exempt(field));
        counted.sort_by_key(|&(field, in_meta)| (!in_meta && essential(field), Reverse(field.member_len())));
        let mut taken: usize = counted.iter().map(|(field, _)| field.member_len()).sum();
        // Two lines of the list may be for the fields themselves.
        let list_bytes = stub::list_bytes(self.groups.len() + 2).min(stub::INDEX_BYTES.max(space / 2));
        let must_go = |(field, _): &&(Part, bool)| {
            let large = field.member_len() > LARGE_FIELD_BYTES;
            let goes = large && taken + list_bytes + self.preview_bytes > space
                || last_resort && taken + stub::INDEX_BYTES > space;
            taken -= if goes { field.member_len() } else { 0 };
            goes
        };
        let going = counted.iter().take_while(must_go).count();
        let (meta, fields) = by_place(counted.drain(..going).collect());
        for (members, name) in [(meta, stub::META), (fields, "other fields")] {
            if !members.is_empty() {
                self.groups.push((Group::Fields { members, name }, false));
            }
        }
        (self.meta, self.fields) = by_place([kept, counted].concat());
        self.room = space.saturating_sub(taken);
    }

    /// The most that the list of ids needs. Never 0, so that a layout with no room at all does not pass.
    fn list_bytes(&self) -> usize {
        let others = (self.groups.len() + usize::from(self.structured.is_some())).saturating_sub(1);
        stub::list_bytes(others).max(1)
    }
}

/// Parts for everyone, and parts for the user alone.
type ByAudience<'a> = [Vec<Raw<'a>>; 2];

#[derive(Default)]
struct Census {
    blocks: usize,
    texts: usize,
    json_texts: usize,
    any_user_only: bool,
}

impl Census {
    fn of(content: &Node) -> Self {
        let mut census = Self::default();
        content.for_each_item(|block| {
            let text = block_text(block);
            census.blocks += 1;
            census.texts += usize::from(text.is_some());
            census.json_texts += usize::from(text.is_some_and(looks_like_json));
            census.any_user_only |= is_user_only(block);
        });
        census
    }
}

/// Those in `_meta` and the others, each in the order of the result.
fn by_place<'n, 'a>(mut fields: Vec<(Part<'n, 'a>, bool)>) -> (Vec<Part<'n, 'a>>, Vec<Part<'n, 'a>>) {
    fields.sort_by_key(|(field, _)| field.raw.as_ptr());
    let side = |wanted| fields.iter().filter(|field| field.1 == wanted).map(|field| field.0).collect();
    (side(true), side(false))
}

fn block_text<'a>(block: &Node<'a>) -> Option<Raw<'a>> {
    block.get("type").filter(|kind| kind.is("text"))?;
    string(block, "text")
}

fn string<'a>(object: &Node<'a>, key: &str) -> Option<Raw<'a>> {
    object.get(key).filter(|value| value.string_body().is_some()).map(|value| value.raw)
}

fn attachment<'n, 'a>(block: &Node<'a>) -> Option<Group<'n, 'a>> {
    if block.raw.len() <= SMALL_BYTES {
        return None;
    }
    let mime = |holder: &Node| holder.text_of("mimeType").unwrap_or("application/octet-stream".into()).into();
    if measure::is_media(block) {
        return Some(Group::Binary {
            data: string(block, "data")?,
            name: block.text_of("type")?.into(),
            mime: mime(block),
        });
    }
    let resource = block.get("resource")?;
    let uri = resource.text_of("uri").unwrap_or_default().into();
    match string(resource, "text") {
        Some(text) => Some(Group::Resource { text, uri }),
        None => Some(Group::Binary { data: string(resource, "blob")?, name: uri, mime: mime(resource) }),
    }
}

fn is_user_only(block: &Node) -> bool {
    let audience = block.get("annotations").and_then(|annotations| annotations.get("audience"));
    let audience = audience.and_then(Node::items).unwrap_or_default();
    !audience.is_empty() && audience.iter().all(|role| role.is("user"))
}

fn looks_like_json(text: Raw) -> bool {
    let mut body = between_quotes(text).trim_ascii();
    while let [rest @ .., b'\\', b'n' | b'r'] = body {
        body = rest;
    }
    matches!(body, [b'{', .., b'}'] | [b'[', .., b']'])
}
