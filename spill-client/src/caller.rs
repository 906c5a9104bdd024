//! Who an HTTP request is from.

use sha2::{Digest, Sha256};
use spill_proto::Caller;

/// The headers that hold a credential, the usual one first.
const CREDENTIAL_HEADERS: [&str; 5] = ["authorization", "x-api-key", "api-key", "x-auth-token", "cookie"];

/// The caller of an HTTP request, whose headers `header` looks up by lower-case name.
///
/// `identity` is the person, if the server has verified one. Without any credential the MCP session stands in for
/// one, and callers without either are all one subject.
pub fn http_caller<'a>(header: impl Fn(&str) -> Option<&'a [u8]>, identity: Option<String>) -> Caller {
    let shown = CREDENTIAL_HEADERS.into_iter().chain(["mcp-session-id"]).find_map(header).unwrap_or_default();
    Caller::Http { credential: Sha256::digest(bearer_token(shown).unwrap_or(shown)).into(), identity }
}

/// The token in the value of an `Authorization` header.
pub fn bearer_token(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = authorization.split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}
