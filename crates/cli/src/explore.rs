//! What `read`, `grep`, `schema` and `jq` share: paging to the end, and passing on what the status says.

use anyhow::Result;
use clap::value_parser;
use serde_json::Value;
use spill_client::blocking::Client;
use spill_proto::{Id, Op, Page, Query};

use crate::output;

pub const TAKEN_LITERALLY: &str = "the pattern is not a valid regex, so it was searched for as literal text";

#[derive(clap::Args)]
pub struct Paging {
    /// Print one page of at most this size, status line included, as a model would get it
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u64).range(Query::MIN_BYTES..))]
    max_bytes: Option<u64>,
    /// Go on from the end of an earlier page
    #[arg(long)]
    cursor: Option<String>,
}

/// Gives `print` the body of each page of `query`, whose `limit` counts over all pages.
pub fn each_page(
    client: &Client,
    id: Id,
    mut query: Query,
    paging: Paging,
    mut print: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    query.max_bytes = paging.max_bytes.unwrap_or(u64::MAX).min(Query::MAX_BYTES);
    query.cursor = paging.cursor;
    let mut remarks = Vec::new();
    let status = loop {
        let page = client.explore(id, query.clone())?;
        let status: Value = serde_json::from_str(&page.status)?;
        print(&page.body)?;
        remarks.extend(remarks_in(&status).filter(|remark| !remarks.contains(remark)).collect::<Vec<_>>());
        query.limit = query.limit.map(|limit| limit.saturating_sub(counted(&query.op, &page, &status)));
        query.cursor = page.cursor;
        if query.cursor.is_none() || query.limit == Some(0) || paging.max_bytes.is_some() {
            break status;
        }
    };
    remarks.iter().for_each(output::note);
    match query.cursor {
        Some(cursor) if status["truncated"] == true || query.limit != Some(0) => {
            output::note(format_args!("there is more; go on with --cursor {cursor}"));
        }
        None if status["truncated"] == true => output::note("this is cut to fit the page"),
        _ => {}
    }
    match status["status"].as_str() {
        Some("running") => output::note_running(id),
        Some("failed") => output::note_failed(status["reason"].as_str().unwrap_or("its writer failed")),
        _ => {}
    }
    Ok(())
}

pub fn print(client: &Client, id: Id, query: Query, paging: Paging) -> Result<()> {
    each_page(client, id, query, paging, |body| output::write(body.as_bytes()))
}

/// How much of the limit a page has used.
fn counted(op: &Op, page: &Page, status: &Value) -> u64 {
    match op {
        Op::Read { .. } => memchr::memchr_iter(b'\n', page.body.as_bytes()).count() as u64,
        _ => status["shown"].as_u64().unwrap_or(0),
    }
}

/// What a status says about the ways in which the answer differs from what was asked.
fn remarks_in(status: &Value) -> impl Iterator<Item = String> {
    let remark = |(key, value): (&String, &Value)| {
        Some(match key.as_str() {
            "invalid_utf8" => "invalid UTF-8 was replaced; `spill cat` gives the exact bytes".into(),
            "literal" => TAKEN_LITERALLY.into(),
            "skipped_bytes" => {
                format!("skipped {value} bytes of text around the JSON: {}", status["skipped"])
            }
            "withheld_bytes" => "an unfinished last record is left out".into(),
            "hint" => value.as_str()?.into(),
            _ => return None,
        })
    };
    status.as_object().into_iter().flatten().filter_map(remark)
}
