use serde_json::{Value, json};
use spill_client::host::OPENCODE;

use crate::api::Api;
use crate::conversation::Conversation;
use crate::promises::{Agent, PERMITTED, permitted_tools, set_up};
use crate::scene::{LAST_LINE, Scene, isolated};
use crate::servers::{HOSTED, LINES, LOCAL};

fn configure(scene: &Scene) {
    let mut commands = json!({ "*": "ask", "./denied": "deny" });
    PERMITTED.iter().for_each(|command| commands[format!("{command} *")] = "allow".into());
    let mut permission = json!({ "*": "ask", "execute": "allow", "bash": commands });
    permitted_tools(&OPENCODE).iter().for_each(|tool| permission[tool] = Value::from("allow"));
    let local = |words: &[String]| json!({ "type": "local", "command": words });
    let options = json!({ "baseURL": "{env:MODEL_URL}/v1", "apiKey": "dummy" });
    let config = json!({
        "$schema": "https://opencode.ai/config.json",
        "provider": { "scripted": { "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "one": {} } } },
        "model": "scripted/one",
        "experimental": { "continue_loop_on_deny": true },
        "mcp": scene.servers.entries(local, |url| json!({ "type": "remote", "url": url })),
    });
    // A project's rules come after the user's, and the last rule that matches counts.
    scene.write("project/opencode.json", json!({ "$schema": config["$schema"], "permission": permission }));
    scene.write(".config/opencode/opencode.json", format!("{config:#}"));
    // opencode stops reading when a command ends, and on a busy machine loses what was still in the pipe.
    let saved = "$(ls -t ~/.local/share/opencode/tool-output/* 2>/dev/null | head -n 1)";
    let is_saved = format!("[ \"{saved}\" -nt started ] && grep -q '{LAST_LINE}' \"{saved}\"");
    scene.script(
        "job",
        &format!("touch started; sleep 0.1; cat job.log; until {is_saved}; do sleep 0.1; done; exit $1"),
    );
}

fn start<'a>(scene: &'a Scene, variables: &[(&str, &str)]) -> Agent<'a> {
    let conversation = Conversation::start(scene, Api::ChatCompletions, |model| {
        let mut opencode = scene.command(scene.program("opencode"));
        let unwanted =
            ["AUTOUPDATE", "CLAUDE_CODE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH", "SHARE"];
        opencode.envs(unwanted.map(|feature| (format!("OPENCODE_DISABLE_{feature}"), "1")));
        opencode.args(["run", "Begin."]).env("MODEL_URL", model).envs(variables.iter().copied());
        opencode
    });
    Agent { scene, host: &OPENCODE, shell_tool: "bash", conversation }
}

#[test]
fn setup_alone_reaches_its_servers_and_its_shell() {
    isolated(|scene| {
        configure(scene);
        // Short output can be lost too, so these commands wait a moment.
        scene.script("small", "echo out; sleep 1; exit $1");
        set_up(scene, &[]);
        let mut agent = start(scene, &[]);
        agent.is_offered_one_explore_tool();
        agent.explores_what_servers_return();
        agent.explores_what_its_shell_prints(0);
        agent.explores_what_its_shell_prints(3);
        agent.reads_no_file_that_a_server_names();

        // With nobody to ask, it rejects what it would ask about.
        let [denied, unlisted] = agent.runs_no_command_without_permission();
        assert!(denied.contains("specified a rule") && unlisted.contains("rejected permission"));
        assert_eq!(agent.shell("./small 7").text, "out\n");
        assert!(agent.shell("cd sub && pwd && sleep 1").text.ends_with("/project/sub\n"));
        agent.conversation.end();
    });
}

#[test]
fn in_code_mode_its_scripts_get_whole_results() {
    isolated(|scene| {
        configure(scene);
        set_up(scene, &[]);
        let mut agent = start(scene, &[("OPENCODE_EXPERIMENTAL_CODE_MODE", "1")]);
        for server in [LOCAL[0], HOSTED] {
            let code = format!(r#"return (await tools.{server}.log({{}})).trim().split("\n").length"#);
            assert_eq!(agent.conversation.call("execute", json!({ "code": code })).text, LINES.to_string());
        }
        agent.conversation.end();
    });
}
