//! `spill hook`: runs after an agent's tool, and puts a stub in place of a large result.
//!
//! The client's own file reads the event and words the answer. [`Spiller`] decides and stores. Every step returns
//! `None` on any trouble, and then nothing is printed, which leaves the result as it was.

pub mod saved;
mod spiller;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};

pub use spiller::{McpResult, ShellOutput, Spiller};

use crate::clients::{self, Client};
use crate::{output, surrogates};

/// Replace the large result of an agent's tool with a stub
///
/// An agent runs this after its shell or an MCP tool, with the event on standard input. `spill setup` installs it.
/// On any trouble it changes nothing, and it always exits with 0.
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill hook claude-code < event.json")]
pub struct Args {
    /// claude-code, gemini or opencode
    client: String,
    /// For Claude Code's shell prefix: this script failed, and wrote to our standard output
    #[arg(long, value_name = "SCRIPT", hide = true, allow_hyphen_values = true)]
    failed: Option<std::ffi::OsString>,
}

pub fn run(args: Args, socket: Option<PathBuf>) -> ExitCode {
    let Some((client, agent)) =
        Client::named(&args.client).and_then(|client| Some((client, client.agent.as_ref()?)))
    else {
        output::note(format_args!("there is no hook for `{}`", args.client));
        return ExitCode::SUCCESS;
    };
    let spiller = Spiller { client, socket };
    if let Some(script) = args.failed {
        clients::failed_command(&script.to_string_lossy(), &spiller);
    } else if let Some(answer) = read_event().and_then(|event| (agent.hook)(&event, &spiller)) {
        // A client that no longer listens has no use for an error either.
        let _ = output::json(&answer);
    }
    ExitCode::SUCCESS
}

/// The agents are written in JavaScript, and cut text in the middle of an emoji.
fn read_event() -> Option<Value> {
    let text = String::from_utf8(saved::read_whole(std::io::stdin().lock())?).ok()?;
    serde_json::from_str(&surrogates::replace_lone(&text, |_| "\u{fffd}".into())).ok()
}

/// A tool result of these blocks, as JSON. `json!` would copy them first.
pub fn result_of(blocks: &[&Value]) -> Option<String> {
    serde_json::to_string(&BTreeMap::from([("content", blocks)])).ok()
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}
