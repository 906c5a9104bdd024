//! What a stub shows of a payload. A worker of the daemon makes it; without one, it is the head and the tail.

use spill_json as json;
use spill_proto::{Format, Page};

use crate::raw::Node;
use crate::text::{clip, cost, end_of, start_of};

const GAP: &str = "\n[…]\n";

#[derive(Default)]
pub struct Preview {
    pub text: String,
    pub format: Option<Format>,
    pub kind: Option<String>,
    pub lines: Option<u64>,
    /// The arguments of a call that suits the payload, without `id`, as the members of a JSON object.
    pub first_call: Option<String>,
}

impl Preview {
    /// From the daemon's answer to [`Operation::Preview`](spill_proto::Operation::Preview).
    pub fn from_page(page: Page) -> Self {
        let status = Node::parse(page.status.as_bytes()).unwrap_or(Node::opaque(b""));
        let members =
            |call: &Node| Some(json::lossy(call.raw.strip_prefix(b"{")?.strip_suffix(b"}")?).into_owned());
        Self {
            kind: status.text_of("kind").map(|kind| clip(&kind, 20)),
            lines: status.get("lines").and_then(|lines| serde_json::from_slice(lines.raw).ok()),
            first_call: status.get("call").and_then(members).filter(|members| !members.is_empty()),
            text: page.body,
            format: Some(page.format),
        }
    }

    /// `bytes` may lack its middle, if it has more than `budget` bytes of each end.
    pub fn of_ends(bytes: &[u8], declared: Option<&Format>, budget: usize) -> Self {
        let text = match declared {
            Some(Format::Binary { mime }) => clip(mime, budget),
            _ => head_and_tail(bytes, budget),
        };
        Self { text, format: declared.cloned(), ..Self::default() }
    }

    pub fn is_binary(&self) -> bool {
        matches!(self.format, Some(Format::Binary { .. }))
    }

    /// Such as `json`, or `text (kind: table)`.
    pub fn description(&self) -> Option<String> {
        let format = self.format.as_ref()?.to_string();
        Some(match &self.kind {
            Some(kind) if !format.starts_with(kind) => format!("{format} (kind: {kind})"),
            _ => format,
        })
    }
}

fn head_and_tail(bytes: &[u8], budget: usize) -> String {
    let readable = |bytes| {
        json::lossy(bytes).replace(|letter: char| letter.is_control() && !"\n\t".contains(letter), "")
    };
    let head = readable(&bytes[..bytes.len().min(budget)]);
    if bytes.len() <= budget && cost(&head) <= budget {
        return head;
    }
    let Some(room) = budget.checked_sub(cost(GAP)) else { return String::new() };
    let tail = readable(&bytes[bytes.len().saturating_sub(budget)..]);
    [start_of(&head, room / 2).trim_end_matches('\n'), GAP, end_of(&tail, room / 2)].concat()
}
