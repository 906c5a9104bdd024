//! The one rewrite: measure, lay out, store, and put a stub in the result's place.
//!
//! Only this file talks to the store. The others decide and build from bytes alone.

mod layout;
mod measure;
mod payloads;
mod recipe;
mod repeat;
mod stub;
#[cfg(test)]
pub(crate) mod tests;

use std::sync::LazyLock;
use std::thread;

use layout::Layout;
use payloads::Payloads;
pub(crate) use recipe::Encoding;
use spill_proto::{Code, Format, Id, Info, Label, OnError, Part, Saving};
use stub::Stub;
pub(crate) use stub::clip;

use crate::blocking::Client;
use crate::raw::Node;
use crate::{Call, Limits, Result};

/// From this size on, a preview is worth a thread beside the one that stores.
const OVERLAP_BYTES: usize = 32 << 10;

/// What the model gets instead of an oversized result.
#[derive(Debug, Clone)]
pub struct Rewritten {
    pub json: String,
    /// What was stored. Empty when storing failed and `json` says so.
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
    pub fn rewrite(&self, call: Call, result: &[u8]) -> Option<Rewritten> {
        if self.surely_fits(call, result) {
            return None;
        }
        let node = Node::parse(result).unwrap_or(Node::opaque(result));
        self.rewrite_node(call, Outcome::Result, &node, &mut Vec::new())
    }

    /// [`Self::rewrite`] for a message that is already parsed. Reusing `scratch` saves its page faults.
    pub(crate) fn rewrite_node(
        &self,
        call: Call,
        outcome: Outcome,
        node: &Node,
        scratch: &mut Vec<u8>,
    ) -> Option<Rewritten> {
        let rewritten = rewrite(self, call.tool, self.limits(call), outcome, node, scratch)?;
        if !rewritten.ids.is_empty() {
            let (original_bytes, shown_bytes) = (node.raw.len() as u64, rewritten.json.len() as u64);
            // The tally is only for show, so losing one is no reason to fail.
            let _ = self.tally(Saving {
                tool: clip(call.tool, Label::MAX_TEXT),
                spills: 1,
                original_bytes,
                shown_bytes,
            });
        }
        Some(rewritten)
    }

    /// Whether a result passes on its length alone. It does not allocate, and does not call the daemon.
    pub fn surely_fits(&self, call: Call, result: &[u8]) -> bool {
        measure::surely_fits(&self.limits(call), result)
    }

    /// The tool result that `id` was the main payload of, equal to the tool's own.
    pub fn original(&self, id: Id) -> Result<Vec<u8>> {
        let recipe = self.open_part(id, Part::Recipe)?.read_all()?;
        recipe::rebuild(&recipe, |source| Ok(self.open(source.unwrap_or(id))?.read_all()?))
    }

    /// The stub for the output of a command, which `info` describes and `bytes` holds.
    pub fn command_stub(&self, info: &Info, bytes: &[u8], failed: bool) -> String {
        stub::for_command(self.tool_name(), self.limits(Call::default()), info, bytes, failed)
    }
}

/// What the rewrite needs of the daemon.
trait Store: Sync {
    fn tool_name(&self) -> &str;
    /// The most that a download URL can take in a stub.
    fn url_bytes(&self) -> usize;
    fn put(&self, label: Label, bytes: &[u8], recipe: &[u8]) -> Result<Info>;
    fn all_present(&self, ids: &[Id]) -> Result<bool>;
    fn discard(&self, id: Id);
}

impl Store for Client {
    fn tool_name(&self) -> &str {
        self.tool_name()
    }

    fn url_bytes(&self) -> usize {
        Id::new(0, "").ok().and_then(|id| self.url(id)).map_or(0, |url| url.len() + Id::MAX_NODE_LEN)
    }

    fn put(&self, label: Label, bytes: &[u8], recipe: &[u8]) -> Result<Info> {
        self.put_with_recipe(label, bytes, recipe)
    }

    fn all_present(&self, ids: &[Id]) -> Result<bool> {
        Ok(self.renew(ids)?.is_empty())
    }

    fn discard(&self, id: Id) {
        let _ = self.remove(id);
    }
}

fn rewrite(
    store: &impl Store,
    tool: &str,
    limits: Limits,
    outcome: Outcome,
    node: &Node,
    scratch: &mut Vec<u8>,
) -> Option<Rewritten> {
    let threshold = measure::exceeded_threshold(&limits, outcome, node)?;
    let layout = Layout::new(outcome, node, &Limits { threshold_bytes: threshold, ..limits });
    let payloads = Payloads::extract(&layout, tool, scratch);
    let stub = LazyLock::new(|| Stub::new(store.tool_name(), &layout, &payloads, store.url_bytes()));
    let mut ids = Vec::new();
    let stored = thread::scope(|scope| {
        if node.raw.len() >= OVERLAP_BYTES {
            // Without this thread, the preview is made when it is needed.
            let _ = thread::Builder::new().spawn_scoped(scope, || _ = LazyLock::force(&stub));
        }
        put_all(store, node.raw, &layout, &payloads, &mut ids)
    });
    match stored {
        Ok(stored) => Some(Rewritten { json: stub.stored(&stored), ids }),
        Err(error) => {
            tracing::warn!(tool = ?clip(tool, Label::MAX_TEXT), bytes = node.raw.len(), %error, "a result could not be stored");
            ids.into_iter().for_each(|id| store.discard(id));
            (limits.on_error == OnError::Deny)
                .then(|| Rewritten { json: stub.denied(&error), ids: Vec::new() })
        }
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

/// The main payload goes last, since its recipe names the others. `ids` gains each one that is stored.
fn put_all(
    store: &impl Store,
    original: &[u8],
    layout: &Layout,
    payloads: &Payloads,
    ids: &mut Vec<Id>,
) -> Result<Stored> {
    let mut put = |label: &Label, bytes: &[u8], recipe: &[u8]| {
        store.put(label.clone(), bytes, recipe).inspect(|info| ids.push(info.id))
    };
    let others = payloads.others().iter().map(|payload| Ok(put(&payload.label, payload.bytes, &[])?.id));
    let others = others.collect::<Result<Vec<_>>>()?;
    let main = payloads.main();
    let index = match stub::list_too_long(layout, payloads) {
        true => {
            let label = Label {
                name: "list of ids".into(),
                format: Some(Format::Text),
                tool: main.label.tool.clone(),
                user_only: false,
            };
            Some(put(&label, stub::list(payloads, &others, Label::MAX_TEXT).as_bytes(), &[])?.id)
        }
        false => None,
    };
    let main = put(&main.label, main.bytes, &recipe::write(original, payloads, &others))?;
    // Making room for one payload may have evicted another.
    let visible = others.iter().zip(payloads.others()).filter(|(_, payload)| !payload.label.user_only);
    let visible: Vec<Id> = visible.map(|(id, _)| *id).chain(index).collect();
    if !visible.is_empty() && !store.all_present(&visible)? {
        return Err(Code::Full.because("the store cannot hold all of its parts at once").into());
    }
    Ok(Stored { main, others, index })
}
