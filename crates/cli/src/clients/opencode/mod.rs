//! opencode. It has no hooks that are commands, so a small plugin hands its large results to `spill hook`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spill_client::{Policy, host};

use super::{Agent, Client, USUAL, config_home, home, items, path_in};
use crate::hook::{McpResult, ShellOutput, Spiller, result_of, saved, text_block};
use crate::setup::addition::{Addition, Form, Purpose};
use crate::setup::program::Program;

pub static CLIENT: Client = Client {
    name: "opencode",
    host: Some(&host::OPENCODE),
    user_files,
    project_files: &[
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
    ],
    other_files: &["opencode/config.json"],
    servers_key: "mcp",
    explore_entry: |command, args| json!({ "type": "local", "command": ([&[command.into()], args].concat()) }),
    permission: || Some(Form::Rule("permission", CLIENT.explore_tool(), "allow")),
    agent: Some(Agent { folder, additions, hook: answer }),
    ..USUAL
};

/// What opencode puts after a command's output, to say that it timed out or was stopped.
const SHELL_NOTES: &str = "\n\n<shell_metadata>\n";

fn folder(home: &Path) -> PathBuf {
    config_home(home).join("opencode")
}

/// It merges them all, and the first has the last word.
fn user_files(home: &Path) -> Vec<PathBuf> {
    let usual = ["opencode.jsonc", "opencode.json", "config.json"].map(|name| folder(home).join(name));
    usual.into_iter().chain(path_in("OPENCODE_CONFIG")).collect()
}

fn additions(folder: &Path, spill: &Program) -> Vec<Addition> {
    let text = include_str!("plugin.ts")
        .replace(r#"["spill", "hook", "opencode"]"#, &json!(spill.words(&["hook", CLIENT.name])).to_string())
        .replace("SMALL_BYTES = 0", &format!("SMALL_BYTES = {}", Policy::MIN_THRESHOLD_BYTES));
    vec![Addition::new(&folder.join("plugins/spill.ts"), Purpose::Hook, Form::File { text, mode: 0o644 })]
}

/// The event has the two arguments of `tool.execute.after`. The answer has the fields to set on the second.
fn answer(event: &Value, spiller: &Spiller) -> Option<Value> {
    let Value::String(tool) = &event["input"]["tool"] else { return None };
    let arguments = &event["input"]["args"];
    let output = &event["output"];
    if tool == "bash" {
        return Some(json!({ "output": shell(arguments["command"].as_str()?, output, spiller)? }));
    }
    // In code mode a script's calls are numbered, as `call_7/1`, and a script must get each result whole.
    if event["input"]["callID"].as_str().is_some_and(|id| id.contains('/')) {
        return None;
    }
    let has_text = |block: &&Value| block["text"].is_string() || block["resource"]["text"].is_string();
    let (texts, media): (Vec<&Value>, Vec<&Value>) = items(&output["content"]).iter().partition(has_text);
    let result = result_of(&texts)?;
    let stub = text_block(&spiller.mcp(McpResult {
        spelled: tool,
        tool: None,
        arguments,
        result,
        project: "".as_ref(),
    })?);
    Some(json!({ "content": ([vec![&stub], media].concat()) }))
}

fn shell(command: &str, output: &Value, spiller: &Spiller) -> Option<String> {
    let metadata = &output["metadata"];
    let shown = output["output"].as_str()?;
    let was_stopped = metadata["exit"].is_null();
    let (shown, notes) =
        shown.split_at(shown.rfind(SHELL_NOTES).filter(|_| was_stopped).unwrap_or(shown.len()));
    let saved_as = metadata["outputPath"].as_str().map(Path::new);
    let bytes = match saved_as {
        Some(path) => {
            let data = path_in("XDG_DATA_HOME").or_else(|| Some(home()?.join(".local/share")))?;
            saved::read(&data.join("opencode"), "tool-output".as_ref(), path)?
        }
        None => shown.into(),
    };
    let stub =
        spiller.shell(ShellOutput { command, bytes: &bytes, failed: metadata["exit"] != 0, saved_as })?;
    Some(stub + notes)
}
