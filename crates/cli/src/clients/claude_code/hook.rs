//! Claude Code's `PostToolUse` hook, and the end of a failed command, for which it runs no such hook.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::clients::path_in;
use crate::hook::{McpResult, ShellOutput, Spiller, result_of, saved, text_block};

/// Claude Code adds blocks that open like this, to say what it did with a result.
const OWN_NOTICES: [&str; 2] = ["\n\n[OUTPUT TRUNCATED", "[Image: source: "];

pub fn answer(event: &Value, spiller: &Spiller) -> Option<Value> {
    if event["hook_event_name"] != "PostToolUse" {
        return None;
    }
    let output = match event["tool_name"].as_str()? {
        "Bash" => shell(event, spiller)?,
        tool => mcp(tool, event, spiller)?,
    };
    Some(json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "updatedToolOutput": output } }))
}

fn shell(event: &Value, spiller: &Spiller) -> Option<Value> {
    let response = &event["tool_response"];
    if response["isImage"] == true || response["backgroundTaskId"].is_string() {
        return None;
    }
    let saved_as = response["persistedOutputPath"].as_str().map(Path::new);
    let bytes = match saved_as {
        // A file that is shorter than the output was cut by the client, whose own notice says so.
        Some(path) => read_saved(event, path).filter(|bytes| {
            response["persistedOutputSize"].as_u64().is_none_or(|size| size <= bytes.len() as u64)
        })?,
        None => response["stdout"].as_str()?.into(),
    };
    let command = event["tool_input"]["command"].as_str()?;
    let stub = spiller.shell(ShellOutput { command, bytes: &bytes, failed: false, saved_as })?;
    // The other fields stay, since they say what the exit status meant and where the shell is now.
    let mut output = response.as_object()?.clone();
    output.retain(|key, _| !key.starts_with("persistedOutput"));
    output.insert("stdout".into(), stub.into());
    Some(output.into())
}

fn mcp(spelled: &str, event: &Value, spiller: &Spiller) -> Option<Value> {
    let (server, tool) = spelled.strip_prefix("mcp__")?.split_once("__")?;
    let blocks: Cow<[Value]> = match &event["tool_response"] {
        Value::Array(blocks) => blocks.into(),
        Value::String(text) => match saved_path(text) {
            Some(path) => saved_blocks(event, server, text, path)?.into(),
            None => vec![text_block(text)].into(),
        },
        _ => return None,
    };
    let is_payload = |block: &&Value| {
        block["text"].as_str().is_some_and(|text| !OWN_NOTICES.iter().any(|notice| text.starts_with(notice)))
    };
    let (texts, kept): (Vec<&Value>, Vec<&Value>) = blocks.iter().partition(is_payload);
    let stub = spiller.mcp(McpResult {
        spelled,
        tool: Some(tool),
        arguments: &event["tool_input"],
        result: result_of(&texts)?,
        project: &path_in("CLAUDE_PROJECT_DIR").unwrap_or_default(),
    })?;
    Some([text_block(&stub)].into_iter().chain(kept.into_iter().cloned()).collect())
}

/// The file that a notice names, if `text` is the one that Claude Code gives for a result past its token limit.
fn saved_path(text: &str) -> Option<&Path> {
    let first_line = text.strip_prefix("Error: result (")?.lines().next()?;
    Some(Path::new(first_line.split_once("Output has been saved to ")?.1.strip_suffix('.')?))
}

/// A server can forge the notice, so it gets no further than the files saved for that server.
fn saved_blocks(event: &Value, server: &str, notice: &str, path: &Path) -> Option<Vec<Value>> {
    if !path.file_name()?.to_str()?.starts_with(&format!("mcp-{server}-")) {
        return None;
    }
    let text = String::from_utf8(read_saved(event, path)?).ok()?;
    let holds_blocks = notice.contains("\nFormat: JSON array with schema: [{type: string, text: string");
    let blocks = holds_blocks.then(|| serde_json::from_str::<Vec<Value>>(&text).ok()).flatten();
    let all_text = |blocks: &Vec<Value>| blocks.iter().all(|block| block["type"] == "text");
    Some(blocks.filter(all_text).unwrap_or_else(|| vec![text_block(&text)]))
}

/// Reads a file of this conversation's own results.
fn read_saved(event: &Value, path: &Path) -> Option<Vec<u8>> {
    let project = Path::new(event["transcript_path"].as_str()?).parent()?;
    let results: PathBuf = [event["session_id"].as_str()?, "tool-results"].iter().collect();
    saved::read(project, &results, path)
}

/// Puts a stub in place of what a failed command wrote. `script` is what the shell prefix ran, and our standard
/// output is the file from which Claude Code is about to read the command's.
pub fn failed_command(script: &str, spiller: &Spiller) -> Option<()> {
    let mut file = File::from(std::io::stdout().as_fd().try_clone_to_owned().ok()?);
    file.metadata().ok().filter(|metadata| metadata.is_file())?;
    let bytes = saved::read_whole(File::open("/proc/self/fd/1").ok()?)?;
    let words = shell_words::split(script).unwrap_or_default();
    let command = words.iter().rposition(|word| word == "eval").and_then(|eval| words.get(eval + 1));
    let command = command.map_or("", String::as_str);
    let stub = spiller.shell(ShellOutput { command, bytes: &bytes, failed: true, saved_as: None })?;
    // What a background process wrote meanwhile is not stored, so then the file must stay.
    file.metadata().ok().filter(|metadata| metadata.len() == bytes.len() as u64)?;
    file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(stub.as_bytes())).ok()
}
