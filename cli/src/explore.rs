//! What `read`, `grep`, `schema` and `jq` share: paging to the end, and passing on what the status says.

use anyhow::Result;
use clap::value_parser;
use serde_json::Value;
use spill_client::blocking::Client;
use spill_proto::{Id, Op, Page, Query};

use crate::output;

#[derive(clap::Args)]
pub struct Paging {
    /// Print one page of at most this size, status line included, as a model would get it
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u64).range(Query::MIN_BYTES..))]
    max_bytes: Option<u64>,
    /// Go on from the end of an earlier page
    #[arg(long)]
    cursor: Option<String>,
}

#[derive(Default)]
pub struct Printed {
    pub last_byte: Option<u8>,
}

/// Prints the body of `query`, whose `limit` counts over all pages.
pub fn print(client: &Client, id: Id, mut query: Query, paging: Paging) -> Result<Printed> {
    query.max_bytes = paging.max_bytes.unwrap_or(u64::MAX).min(Query::MAX_BYTES);
    query.cursor = paging.cursor;
    let mut printed = Printed::default();
    let mut remarks = Vec::new();
    let status = loop {
        let page = client.explore(id, query.clone())?;
        let status: Value = serde_json::from_str(&page.status)?;
        output::write(page.body.as_bytes())?;
        printed.last_byte = page.body.bytes().last().or(printed.last_byte);
        for remark in remarks_in(&status) {
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
        query.limit = query.limit.map(|limit| limit.saturating_sub(counted(&query.op, &page, &status)));
        let stalled = page.cursor == query.cursor || (page.body.is_empty() && status["status"] == "running");
        if page.cursor.is_none() || stalled || query.limit == Some(0) {
            break status;
        }
        if let (Some(cursor), Some(_)) = (&page.cursor, paging.max_bytes) {
            remarks.push(format!("there is more; go on with --cursor {cursor}"));
            break status;
        }
        query.cursor = page.cursor;
    };
    if status["truncated"] == true && status["cursor"].is_null() {
        remarks.push("this is cut to fit --max-bytes".into());
    }
    remarks.iter().for_each(output::note);
    if status["status"].as_str().is_some_and(|state| state != "complete") {
        let mut info = client.info(id)?;
        // What was printed is partial even if the writer has finished since.
        if status["status"] == "running" {
            info.state = spill_proto::State::Running;
        }
        output::note_if_partial(&info);
    }
    Ok(printed)
}

/// How much of the limit a page has used.
fn counted(op: &Op, page: &Page, status: &Value) -> u64 {
    match op {
        Op::Read { .. } => memchr::memchr_iter(b'\n', page.body.as_bytes()).count() as u64,
        _ => status["shown"].as_u64().unwrap_or(0),
    }
}

/// Any field that is not about paging tells of something that the user would not expect.
fn remarks_in(status: &Value) -> impl Iterator<Item = String> {
    const ROUTINE: [&str; 7] = ["cursor", "eof", "next_line_offset", "shown", "status", "total", "truncated"];
    let fields = status.as_object().into_iter().flatten().filter(|(key, _)| !ROUTINE.contains(&key.as_str()));
    fields.map(|(key, value)| format!("{key}: {value}"))
}
