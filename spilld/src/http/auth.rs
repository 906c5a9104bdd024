//! Who a request is from.

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use sha2::{Digest, Sha256};
use spill_proto::Caller;

use super::Rejection;
use crate::access::{Access, Party, Ticket};
use crate::settings::Settings;

/// A signed link stands alone: a token sent with it adds nothing.
pub fn access(settings: &Settings, request: &Parts) -> Result<Access, Rejection> {
    match request.uri.query().and_then(Ticket::in_query) {
        Some(ticket) if ticket.has_expired() => {
            Err(Rejection(StatusCode::GONE, "this link has expired. `spill link` makes a new one".into()))
        }
        Some(ticket) => Ok(Access::Link(ticket)),
        None => token_holder(settings, &request.headers).map(Access::Party),
    }
}

pub fn token_holder(settings: &Settings, headers: &HeaderMap) -> Result<Party, Rejection> {
    let unauthorised = || Rejection(StatusCode::UNAUTHORIZED, "a valid bearer token is needed".into());
    let shown = only(headers, &AUTHORIZATION)?.and_then(|value| value.split_once(' '));
    let (_, secret) =
        shown.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unauthorised)?;
    let credential = Sha256::digest(secret.trim_ascii()).into();
    let token = settings.token(&credential).ok_or_else(unauthorised)?;
    let identity = match &settings.config.http.identity_header {
        Some(name) => only(headers, name)?.filter(|identity| !identity.is_empty()).map(String::from),
        None => None,
    };
    Ok(settings.party(token.uid, &Caller::Http { credential, identity }))
}

/// A second header may be the client's own, which a proxy should have replaced.
fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a str>, Rejection> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (value, None) => Ok(value.and_then(|value| str::from_utf8(value.as_bytes()).ok())),
        _ => Err(Rejection(StatusCode::BAD_REQUEST, format!("the header {name} was sent twice"))),
    }
}
