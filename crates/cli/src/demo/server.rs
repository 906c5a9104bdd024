//! A tiny MCP server that knows nothing of spill. Its one tool returns a day's log.

use std::fmt::Write;
use std::io;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use crate::output;

pub const TOOL: &str = "read_log";
/// An order whose line looks like all the others.
pub const BURIED_ORDER: &str = "order=A41873";

pub fn log() -> String {
    let mut log = String::new();
    for number in 0..60_000_u64 {
        let (hours, minutes, seconds) = (6 + number / 3600, number / 60 % 60, number % 60);
        let (cents, delay) = (500 + number * 7_919 % 20_000, 12 + number * 31 % 90);
        let event = match number {
            23_456 => "ERROR payments: card declined by issuer, code=7F3A".into(),
            51_002 => "WARN  replica lag is 912s on shard 4".into(),
            _ => format!(
                "INFO  checkout order=A{number:05} total={}.{:02} took={delay}ms",
                cents / 100,
                cents % 100
            ),
        };
        let _ = writeln!(log, "{hours:02}:{minutes:02}:{seconds:02} {event}");
    }
    log
}

pub fn serve() -> Result<ExitCode> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "shop", "version": "1" },
            }),
            Some("tools/list") => json!({ "tools": [{ "name": TOOL, "inputSchema": { "type": "object" } }] }),
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": log() }] }),
            _ => json!({}),
        };
        output::json(&json!({ "jsonrpc": "2.0", "id": id, "result": result }))?;
    }
    Ok(ExitCode::SUCCESS)
}
