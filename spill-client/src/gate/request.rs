//! What is kept of a `tools/call` request until its result comes.

use crate::OwnedCall;
use crate::raw::{self, Node};

/// The most that is kept of the arguments, and of `_meta`. They only name a result and tell who asked for it.
const KEPT_BYTES: usize = 4096;

impl OwnedCall {
    /// Takes the request's `params`.
    pub fn of_request(params: &Node, host: Option<&str>) -> Self {
        Self {
            tool: params.text_of("name").unwrap_or_default().into(),
            host: host.map(Into::into),
            meta: params.get("_meta").map(abridged).unwrap_or_default(),
            arguments: params.get("arguments").map(abridged).unwrap_or_default(),
            room: None,
        }
    }
}

/// A large object keeps only its short members.
fn abridged(object: &Node) -> Vec<u8> {
    if object.raw.len() <= KEPT_BYTES {
        return object.raw.into();
    }
    let mut kept = Vec::new();
    let mut room = KEPT_BYTES;
    object.for_each_member(|member| {
        if member.member_len() <= room.min(OwnedCall::MAX_MEMBER_BYTES) {
            room -= member.member_len();
            kept.push(member.member());
        }
    });
    raw::join(b'{', kept, b'}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_arguments_keep_their_short_members() {
        let params =
            format!(r#"{{"name":"write","arguments":{{"body":"{}","path":"/a"}}}}"#, "x".repeat(9999));
        let call = OwnedCall::of_request(&Node::parse(params.as_bytes()).unwrap(), None);
        assert_eq!((&*call.tool, &*call.arguments), ("write", &br#"{"path":"/a"}"#[..]));
    }
}
