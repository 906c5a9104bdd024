//! Who may use `--listen`, and who each request is from.

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::Response;
use reqwest::Url;
use sha2::{Digest, Sha256};
use spill_client::{Caller, bearer_token, http_caller};
use tower_http::cors::{AllowHeaders, CorsLayer};

use super::args::{HttpArgs, secret_lines};
use super::wire::{PROTOCOL_VERSION, SESSION_ID, ip_address, is_loopback, refusal};

pub struct Access {
    /// Comparing digests gives nothing of a token away by its timing.
    tokens: Vec<[u8; 32]>,
    hosts: Vec<String>,
    origins: Vec<HeaderValue>,
}

impl Access {
    pub fn new(args: &HttpArgs) -> anyhow::Result<Self> {
        let mut tokens = Vec::new();
        for file in &args.token_file {
            let lines = secret_lines(file)?;
            anyhow::ensure!(!lines.is_empty(), "{} holds no token", file.display());
            tokens.extend(lines.iter().map(|(_, token)| digest(token.as_bytes())));
        }
        Ok(Self { tokens, hosts: args.allow_host.clone(), origins: args.allow_origin.clone() })
    }

    pub fn has_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// The server behind us sees our `Host`, so guarding against DNS rebinding falls to us.
    pub fn refuse(&self, headers: &HeaderMap) -> Option<Response> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        if !text(HOST).is_some_and(|host| self.is_our_host(host)) {
            return Some(refusal(
                StatusCode::FORBIDDEN,
                "this Host is not allowed. See spill wrap --allow-host",
            ));
        }
        if text(ORIGIN).is_some_and(|origin| !self.is_our_origin(origin)) {
            return Some(refusal(
                StatusCode::FORBIDDEN,
                "this Origin is not allowed. See spill wrap --allow-origin",
            ));
        }
        let token = headers.get(AUTHORIZATION).and_then(|value| bearer_token(value.as_bytes()));
        if self.has_tokens() && !token.is_some_and(|token| self.tokens.contains(&digest(token))) {
            let mut response = refusal(StatusCode::UNAUTHORIZED, "a valid bearer token is needed");
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return Some(response);
        }
        None
    }

    /// Rebinding needs a name, so any IP address will do.
    fn is_our_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let named =
            |allowed: &String| allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(host);
        is_loopback(name) || ip_address(name).is_some() || self.hosts.iter().any(named)
    }

    fn is_our_origin(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| url.host_str().is_some_and(is_loopback))
            || self.origins.iter().any(|allowed| allowed == origin)
    }

    /// Lets pages at the named origins read our replies. Any program can serve a page on loopback, so those
    /// are not let in unless named.
    pub fn cors(&self) -> Option<CorsLayer> {
        let cors = CorsLayer::new()
            .allow_origin(self.origins.clone())
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([SESSION_ID, PROTOCOL_VERSION, WWW_AUTHENTICATE]);
        (!self.origins.is_empty()).then_some(cors)
    }
}

pub fn caller(headers: &HeaderMap) -> Caller {
    http_caller(|name| headers.get(name).map(HeaderValue::as_bytes), None)
}

fn digest(token: &[u8]) -> [u8; 32] {
    Sha256::digest(token).into()
}
