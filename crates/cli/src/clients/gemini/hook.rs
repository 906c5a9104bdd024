//! Gemini CLI's `AfterTool` hook.
//!
//! It cannot simply replace a result. Denying one gives the model an error with our text, which suits a call that
//! failed. For any other, a tail call has the client read the stub from a file in its own temporary folder.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spill_client::Policy;

use super::{admits_explore_server, all_settings, excludes_explore_server, lists_any};
use crate::clients::items;
use crate::hook::{McpResult, ShellOutput, Spiller, text_block};

const CLOSING_TAG: &str = "</untrusted_context>";
/// How the lines open that may follow a command's output, from the last one back.
const STATUS_LINES: [&str; 4] = ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "];

pub fn answer(event: &Value, spiller: &Spiller) -> Option<Value> {
    if event["hook_event_name"] != "AfterTool" {
        return None;
    }
    let response = &event["tool_response"];
    let content = &response["llmContent"];
    let bytes: usize = items(content)
        .iter()
        .map(|part| &part["text"])
        .chain([content])
        .filter_map(Value::as_str)
        .map(str::len)
        .sum();
    if bytes <= Policy::MIN_THRESHOLD_BYTES || !all_settings().iter().all(has_both_tools) {
        return None;
    }
    if let Some(message) = response["error"]["message"].as_str() {
        let stub = mcp(event, failed_result(message)?, spiller)?;
        return Some(json!({ "decision": "deny", "reason": stub }));
    }
    let folder = stub_folder(event)?;
    let text = match content {
        Value::String(text) if event["tool_name"] == "run_shell_command" => shell(event, text, spiller)?,
        Value::Array(parts) => {
            // A file of text could not carry an image, so a result with one is left as it is.
            let parts = parts.iter().map(|part| part["text"].as_str().map(Marked::from));
            let parts: Vec<Marked> = parts.collect::<Option<_>>()?;
            let blocks: Vec<Value> = parts.iter().map(|part| text_block(part.text)).collect();
            let stub = mcp(event, json!({ "content": blocks }), spiller)?;
            Marked { tag: parts.iter().find_map(|part| part.tag), text: &stub }.into()
        }
        _ => return None,
    };
    let call =
        json!({ "name": "read_file", "args": { "file_path": write_stub(&folder, &text).ok()?.to_str()? } });
    Some(json!({ "hookSpecificOutput": { "hookEventName": "AfterTool", "tailToolCallRequest": call } }))
}

fn shell(event: &Value, content: &str, spiller: &Spiller) -> Option<String> {
    let Marked { tag, text } = content.into();
    let report = text.strip_prefix("Output: ")?;
    let output = STATUS_LINES.iter().fold(report, |rest, opening| match rest.rsplit_once('\n') {
        Some((before, last)) if last.starts_with(opening) => before,
        _ => rest,
    });
    let status = &report[output.len()..];
    let stub = spiller.shell(ShellOutput {
        command: event["tool_input"]["command"].as_str()?,
        bytes: output.as_bytes(),
        failed: status.contains("\nExit Code: ") || status.contains("\nSignal: "),
        saved_as: None,
    })?;
    Some(Marked { tag, text: &format!("Output: {}{status}", stub.trim_end()) }.into())
}

fn mcp(event: &Value, result: Value, spiller: &Spiller) -> Option<String> {
    spiller.mcp(McpResult {
        spelled: event["tool_name"].as_str()?,
        tool: Some(event["mcp_context"]["tool_name"].as_str()?),
        arguments: &event["tool_input"],
        result: result.to_string(),
        project: event["cwd"].as_str().unwrap_or_default().as_ref(),
    })
}

/// The message for a result with `isError` ends in that result, as JSON.
fn failed_result(message: &str) -> Option<Value> {
    let start = message.find(r#"[{"functionResponse":"#)?;
    let mut parts: Value = serde_json::from_str(&message[start..]).ok()?;
    let result = parts.pointer_mut("/0/functionResponse/response")?.take();
    items(&result["content"]).iter().all(|block| block["type"] == "text").then_some(result)
}

/// Text, and the tag with which the client marked it as untrusted.
struct Marked<'a> {
    tag: Option<&'a str>,
    text: &'a str,
}

impl<'a> From<&'a str> for Marked<'a> {
    fn from(whole: &'a str) -> Self {
        let inside =
            whole.strip_suffix(CLOSING_TAG).and_then(|rest| rest.strip_suffix('\n')?.split_once('\n'));
        match inside {
            Some((tag, text)) if tag.starts_with("<untrusted_context") => Self { tag: Some(tag), text },
            _ => Self { tag: None, text: whole },
        }
    }
}

impl From<Marked<'_>> for String {
    fn from(Marked { tag, text }: Marked) -> Self {
        let Some(tag) = tag else { return text.into() };
        // A preview decodes JSON's escapes, so it could spell a closing tag that the client never saw.
        format!("{tag}\n{}\n{CLOSING_TAG}", text.replace(CLOSING_TAG, "&lt;/untrusted_context&gt;"))
    }
}

/// Where the client keeps this conversation's large outputs. It reads there unasked, and clears it with the session.
fn stub_folder(event: &Value) -> Option<PathBuf> {
    let transcript = Path::new(event["transcript_path"].as_str()?);
    let temporary = transcript.ancestors().find(|folder| folder.ends_with("chats"))?.parent()?;
    let session = event["session_id"].as_str().filter(|id| !id.contains('/'))?;
    Some(temporary.join("tool-outputs").join(format!("session-{session}")))
}

fn write_stub(folder: &Path, text: &str) -> std::io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix("spill-").suffix(".txt").tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.keep()?.1)
}

/// A tail call of a tool that is switched off would give the model an error, and a stub is no use without ours.
fn has_both_tools(settings: &Value) -> bool {
    let tools = &settings["tools"];
    let lists_reading = |key: &str| lists_any(&tools[key], ["read_file", "ReadFileTool"]);
    let is_withheld = lists_reading("exclude") || lists_reading("confirmationRequired");
    let may_read = !is_withheld && (tools["core"].is_null() || lists_reading("core"));
    may_read && admits_explore_server(settings) && !excludes_explore_server(settings)
}
