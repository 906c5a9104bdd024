//! The one rewrite: measure, lay out, store, and put a stub in the result's place.
//!
//! Only `store` talks to the daemon. The other files decide and build from bytes alone.

mod layout;
mod measure;
mod notice;
mod payloads;
mod preview;
mod recipe;
mod repeat;
mod store;
mod stub;
#[cfg(test)]
pub(crate) mod tests;

use layout::Layout;
use notice::{HEADER_BYTES, Notice, Subject};
use payloads::Payloads;
pub(crate) use recipe::Encoding;
use spill_proto::{Code, Format, Id, Info, Label, OnError, Part};
use store::Store;
use stub::Stub;

use crate::blocking::Client;
use crate::raw::Node;
use crate::text::clip;
use crate::tool::Explorer;
use crate::{Error, Limits, Result, ToolCall, label};

/// What the model gets instead of an oversized result.
#[derive(Debug, Clone)]
pub struct Rewritten {
    pub json: String,
    /// What was stored. Empty if dropping a repeat was enough, or if storing failed and `json` says so.
    pub ids: Vec<Id>,
}

/// The two ways in which a tool call ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// A JSON-RPC `result`.
    Result,
    /// A JSON-RPC `error`.
    Error,
}

impl Client {
    /// Takes a tool result as JSON. `None` means that it goes out as it is.
    pub fn rewrite<'c>(&self, call: impl Into<ToolCall<'c>>, result: &[u8]) -> Option<Rewritten> {
        let call = call.into();
        if self.surely_fits(call, result) {
            return None;
        }
        let node = Node::parse(result).unwrap_or(Node::opaque(result));
        self.rewrite_node(call, Outcome::Result, &node, &mut Vec::new())
    }

    /// [`Self::rewrite`] for a message that is already parsed. Reusing `scratch` saves its page faults.
    pub(crate) fn rewrite_node<'c>(
        &self,
        call: impl Into<ToolCall<'c>>,
        outcome: Outcome,
        node: &Node,
        scratch: &mut Vec<u8>,
    ) -> Option<Rewritten> {
        let call = call.into();
        let rewrite =
            Rewrite { store: self, call, limits: self.limits(call), explorer: self.explorer(call.host) };
        rewrite.run(outcome, node, scratch)
    }

    /// Whether a result passes on its length alone. It does not call the daemon.
    pub fn surely_fits<'c>(&self, call: impl Into<ToolCall<'c>>, result: &[u8]) -> bool {
        measure::surely_fits(&self.limits(call), result)
    }

    /// Whether a message is over its threshold, and so needs a rewrite. It does not call the daemon.
    pub fn exceeds<'c>(&self, call: impl Into<ToolCall<'c>>, outcome: Outcome, node: &Node) -> bool {
        measure::exceeded_threshold(&self.limits(call), outcome, node).is_some()
    }

    /// The tool result that `id` was the main payload of, equal to the tool's own.
    pub fn original(&self, id: Id) -> Result<Vec<u8>> {
        let recipe = self.open_part(id, Part::Recipe)?.read_all()?;
        recipe::rebuild(&recipe, |source| Ok(self.open(source.unwrap_or(id))?.read_all()?))
    }

    /// The stub for output that is already stored, such as a command's. It counts toward the savings of `call`'s tool.
    pub fn stub<'c>(&self, call: impl Into<ToolCall<'c>>, info: &Info, failed: bool) -> String {
        let call = call.into();
        let limits = self.limits(call);
        let preview_bytes = limits.preview_bytes.min(limits.threshold_for(failed) - HEADER_BYTES);
        let mut subject = Subject::new(info);
        subject
            .ways
            .insert(0, format!("In a shell: spill grep {} PATTERN, or spill read, jq or cat.\n", info.id));
        let preview = |budget| {
            let from_daemon = self.preview(info.id, info.size, budget);
            from_daemon.or_else(|| self.preview_of_ends(info.id, budget).ok()).unwrap_or_default()
        };
        let stub =
            Notice { explorer: &self.explorer(call.host), failed, preview_bytes }.stored(&subject, preview);
        self.count_saving(call.tool, info.size, stub.len() as u64);
        stub
    }
}

struct Rewrite<'r, S> {
    store: &'r S,
    call: ToolCall<'r>,
    limits: Limits,
    explorer: Explorer,
}

impl<S: Store> Rewrite<'_, S> {
    fn run(&self, outcome: Outcome, node: &Node, scratch: &mut Vec<u8>) -> Option<Rewritten> {
        let threshold = measure::exceeded_threshold(&self.limits, outcome, node)?;
        let limits = Limits { threshold_bytes: threshold, ..self.limits };
        if outcome == Outcome::Result
            && measure::fits_without_structured(&limits, node)
            && let Some(json) = repeat::dropped(node)
        {
            return Some(Rewritten { json, ids: Vec::new() });
        }
        let layout = Layout::new(outcome, node, &limits);
        let payloads = Payloads::extract(&layout, scratch);
        let stub = Stub { store: self.store, explorer: &self.explorer, layout: &layout, payloads: &payloads };
        let mut ids = Vec::new();
        match self.put_all(node.raw, &layout, &payloads, &mut ids) {
            Ok(stored) => {
                let json = stub.stored(&stored);
                let original_bytes = node.raw.len() - payloads.repeated_bytes;
                self.store.count_saving(self.call.tool, original_bytes as u64, json.len() as u64);
                Some(Rewritten { json, ids })
            }
            Err(error) => {
                let tool = clip(self.call.tool, Label::MAX_TEXT);
                tracing::warn!(?tool, bytes = node.raw.len(), %error, "a result could not be stored");
                ids.into_iter().for_each(|id| self.store.discard(id));
                (limits.on_error == OnError::Deny).then(|| self.deny(&stub, &error))
            }
        }
    }

    fn deny(&self, stub: &Stub<S>, cause: &Error) -> Rewritten {
        let main = stub.payloads.main();
        let is_past_cap = matches!(cause, Error::Refused(refusal) if refusal.code == Code::TooLarge);
        let keep_ends = || self.store.put_ends(self.label(&main.label), main.bytes).ok();
        let kept = if is_past_cap && !main.label.user_only { keep_ends() } else { None };
        Rewritten { json: stub.denied(cause, kept.as_ref()), ids: kept.iter().map(|info| info.id).collect() }
    }

    /// Names a part of the result after its tool, and after what that was asked for.
    fn label(&self, part: &Label) -> Label {
        let asked = label::of_arguments(self.call.arguments);
        let name = match label::of_address(&part.name) {
            part if asked.is_empty() => part,
            part if part == stub::TEXT || part.ends_with(&asked) => asked,
            part => format!("{part} of {asked}"),
        };
        Label { name, tool: Some(self.call.tool.into()), ..part.clone() }
    }

    /// The main payload goes last, since its recipe names the others. `ids` gains each one that is stored.
    fn put_all(
        &self,
        original: &[u8],
        layout: &Layout,
        payloads: &Payloads,
        ids: &mut Vec<Id>,
    ) -> Result<Stored> {
        let mut put = |part: &Label, bytes: &[u8], recipe: &[u8]| {
            self.store.put(self.label(part), bytes, recipe).inspect(|info| ids.push(info.id))
        };
        let others = payloads.others().iter().map(|payload| Ok(put(&payload.label, payload.bytes, &[])?.id));
        let others = others.collect::<Result<Vec<_>>>()?;
        let index = match stub::list_too_long(layout, payloads) {
            true => {
                let label = Label { format: Some(Format::Text), ..Label::named("list of ids") };
                Some(put(&label, stub::list(payloads, &others, Label::MAX_TEXT).as_bytes(), &[])?.id)
            }
            false => None,
        };
        let main = payloads.main();
        let main = put(&main.label, main.bytes, &recipe::write(original, payloads, &others))?;
        // Making room for one payload may have evicted another.
        let visible = others.iter().zip(payloads.others()).filter(|(_, payload)| !payload.label.user_only);
        let visible: Vec<Id> = visible.map(|(id, _)| *id).chain(index).collect();
        if !visible.is_empty() && !self.store.all_present(&visible)? {
            return Err(Code::Full.because("the store cannot hold all of its parts at once").into());
        }
        Ok(Stored { main, others, index })
    }
}

/// Where the payloads went.
struct Stored {
    main: Info,
    /// The ids of the other payloads, in their order.
    others: Vec<Id>,
    /// The list of the others, when it is too long to show.
    index: Option<Id>,
}
