//! `GET` and `HEAD` of a result.

use std::io;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{
    ACCEPT_RANGES, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, ETAG, IF_MATCH,
    IF_NONE_MATCH, IF_RANGE, RANGE,
};
use axum::http::request::Parts;
use axum::http::{HeaderName, Method, StatusCode, Version};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;
use spill_proto::{Code, Format, Operation, Part, Question};

use super::follow::follow;
use super::range::Wanted;
use super::{Rejection, Site, auth, presentation};
use crate::locate::Found;
use crate::net::Connection;
use crate::store::Extent;
use crate::sys::lock;

const SPILL_STATUS: HeaderName = HeaderName::from_static("spill-status");
const MAX_FORMATS: usize = 1024;

pub async fn download(
    State(site): State<Arc<Site>>,
    Extension(connection): Extension<Connection>,
    Path(id): Path<String>,
    request: Parts,
) -> Result<Response, Rejection> {
    let daemon = &site.daemon;
    let access = auth::access(&daemon.settings(), &request)?;
    let found = daemon.find(access, id.parse().map_err(|_| Rejection::not_found())?).await?;
    let record = &found.snapshot.record;
    let Extent { size, crc } = record.payload;
    let ended = record.writer.is_none();
    let etag = ended.then(|| format!("\"{size:x}-{crc:08x}\""));
    let mut headers = vec![(SPILL_STATUS, record.state.to_string()), (ACCEPT_RANGES, "bytes".into())];
    headers.extend(etag.clone().map(|etag| (ETAG, etag)));

    let header = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_current = |tag: &str| tag == "*" || Some(tag) == etag.as_deref();
    if header(IF_MATCH).is_some_and(|tags| !tags.split(',').map(str::trim).any(is_current)) {
        return Ok((StatusCode::PRECONDITION_FAILED, AppendHeaders(headers)).into_response());
    }
    let weakly_current = |tag: &str| is_current(tag.trim().trim_start_matches("W/"));
    if header(IF_NONE_MATCH).is_some_and(|tags| tags.split(',').any(weakly_current)) {
        return Ok((StatusCode::NOT_MODIFIED, AppendHeaders(headers), no_body()).into_response());
    }

    let asked = header(RANGE).filter(|_| header(IF_RANGE).is_none_or(|tag| Some(tag) == etag.as_deref()));
    let (status, range) = match asked.map_or(Wanted::All, |asked| Wanted::parse(asked, size, ended)) {
        Wanted::All => (StatusCode::OK, ended.then_some(0..size)),
        Wanted::Part(range) => {
            let total = if ended { size.to_string() } else { "*".into() };
            headers.push((CONTENT_RANGE, format!("bytes {}-{}/{total}", range.start, range.end - 1)));
            (StatusCode::PARTIAL_CONTENT, Some(range))
        }
        Wanted::PastTheEnd => {
            headers.push((CONTENT_RANGE, format!("bytes */{size}")));
            return Ok((StatusCode::RANGE_NOT_SATISFIABLE, AppendHeaders(headers)).into_response());
        }
    };
    let format = site.format_of(&found).await;
    headers.push((CONTENT_TYPE, presentation::content_type(&format).into()));
    headers.push((CONTENT_DISPOSITION, presentation::attachment(&found.snapshot.info(), &format)));
    headers.extend(range.as_ref().map(|range| (CONTENT_LENGTH, (range.end - range.start).to_string())));
    let body = match range {
        _ if request.method == Method::HEAD => no_body(),
        Some(range) => connection.body(daemon.read(&found, Part::Payload, range).await?),
        None if request.version == Version::HTTP_10 => {
            let why = "the result is still being written, and HTTP/1.0 cannot tell its end from a failure";
            return Err(Code::Unavailable.because(why).into());
        }
        None => follow(daemon.clone(), found),
    };
    Ok((status, AppendHeaders(headers), body).into_response())
}

/// Unlike an empty body, it does not make the response claim a length of 0.
fn no_body() -> Body {
    Body::from_stream(stream::empty::<io::Result<Bytes>>())
}

impl Site {
    /// The declared format, else the one that the start of the result suggests.
    async fn format_of(&self, found: &Found) -> Format {
        let record = &found.snapshot.record;
        let known = record.label.format.clone().or_else(|| lock(&self.formats).get(&record.id).cloned());
        if let Some(format) = known {
            return format;
        }
        // `stat` would parse all of a JSON result first. `read` looks only at its start, but refuses binary content.
        let ask = |op| {
            self.daemon.explore(found, Question { max_bytes: Question::MIN_BYTES, ..Question::new(op) }, None)
        };
        let page = match ask(Operation::Read { line_offset: 0 }).await {
            Err(refusal) if refusal.code == Code::BadArgument => ask(Operation::Stat).await,
            page => page,
        };
        let Ok(page) = page else {
            return Format::Binary { mime: presentation::ANY_BYTES.into() };
        };
        if record.writer.is_none() {
            let mut formats = lock(&self.formats);
            if formats.len() == MAX_FORMATS {
                formats.clear();
            }
            formats.insert(record.id, page.format.clone());
        }
        page.format
    }
}
