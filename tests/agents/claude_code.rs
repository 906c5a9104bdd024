use serde_json::{Value, json};
use spill_client::host::CLAUDE_CODE;

use crate::api::Api;
use crate::conversation::Conversation;
use crate::promises::{Agent, PERMITTED, permitted_tools, set_up};
use crate::scene::{LAST_LINE, Scene, isolated};
use crate::servers::{HOSTED, LOCAL};
use crate::support::eventually;

/// `settings` gains the permissions.
fn configure(scene: &Scene, mut settings: Value) {
    let local = |words: &[String]| json!({ "type": "stdio", "command": words[0], "args": words[1..] });
    let servers = scene.servers.entries(local, |url| json!({ "type": "http", "url": url }));
    scene.write(".claude.json", format!("{:#}", json!({ "mcpServers": servers })));
    let mut allowed = permitted_tools(&CLAUDE_CODE);
    allowed.extend(PERMITTED.map(|command| format!("Bash({command} *)")));
    settings["permissions"] = json!({ "allow": allowed, "deny": ["Bash(./denied)"] });
    scene.write(".claude/settings.json", settings);
}

fn start(scene: &Scene) -> Agent<'_> {
    let conversation = Conversation::start(scene, Api::Anthropic, |model| {
        let mut claude = scene.command(scene.program("claude"));
        claude.args(["-p", "Begin."]).envs([("ANTHROPIC_BASE_URL", model), ("ANTHROPIC_API_KEY", "dummy")]);
        claude.env("CLAUDE_CODE_TMPDIR", scene.home.path().join("tmp"));
        claude.envs(
            ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"].map(|name| (name, "1")),
        );
        claude
    });
    let mut agent = Agent { scene, host: &CLAUDE_CODE, shell_tool: "Bash", conversation };
    let mut tools = permitted_tools(&CLAUDE_CODE);
    tools.extend(LOCAL[1..].iter().map(|server| CLAUDE_CODE.tool_name(server, "log")));
    load(&mut agent, &tools);
    agent
}

/// The model must look up MCP tools before it can call them, and their servers start in the background.
fn load(agent: &mut Agent, tools: &[String]) {
    eventually("the servers to start", || {
        agent.conversation.call("ToolSearch", json!({ "query": format!("select:{}", tools.join(",")) }));
        let offered = agent.conversation.tools();
        tools.iter().all(|tool| offered.contains(tool)).then_some(())
    });
}

fn shell_works_as_without_spill(agent: &mut Agent) {
    let [denied, unlisted] = agent.runs_no_command_without_permission();
    assert!(denied.contains("has been denied") && unlisted.contains("requires approval"));
    let [passed, failed] = ["./small 0", "./small 7"].map(|command| agent.shell(command));
    assert_eq!((passed.text.as_str(), passed.is_error), ("out\nerr", false));
    assert_eq!((failed.text.as_str(), failed.is_error), ("Exit code 7\nout\nerr", true));
    agent.shell("cd sub");
    assert!(agent.shell("pwd").text.ends_with("/project/sub"));
    agent.shell("cd ..");
}

#[test]
fn setup_alone_reaches_its_servers_and_its_shell() {
    isolated(|scene| {
        configure(scene, json!({}));
        set_up(scene, &[]);
        let mut agent = start(scene);
        // A wrapped server's own explore tool would be on offer after this.
        agent.conversation.call("ToolSearch", json!({ "query": "spill_explore" }));
        agent.is_offered_one_explore_tool();
        agent.explores_what_servers_return();
        agent.explores_what_its_shell_prints(0);
        assert!(agent.mcp(HOSTED, "rows", json!({})).text.contains("[Partial view]"));
        agent.reads_no_file_that_a_server_names();
        shell_works_as_without_spill(&mut agent);
        agent.conversation.end();

        // Claude Code has rewritten its file by now.
        scene.spill(&["setup", "--yes", "--undo"]);
        let config: Value = serde_json::from_str(&scene.read(".claude.json")).unwrap();
        assert!(!config["mcpServers"].to_string().contains("spill"), "{config}");
    });
}

#[test]
fn the_shell_prefix_reaches_failed_commands_and_holds_nothing_back() {
    isolated(|scene| {
        configure(scene, json!({}));
        set_up(scene, &["--failed-commands"]);
        let mut agent = start(scene);
        let failed = agent.explores_what_its_shell_prints(3);
        assert!(
            failed.is_error && failed.text.starts_with("Exit code 3\n") && failed.text.contains(LAST_LINE)
        );
        agent.explores_what_its_shell_prints(0);
        agent.explores_what_servers_return();
        shell_works_as_without_spill(&mut agent);

        scene.script("small", "seq 3000; until [ -e stop ]; do sleep 0.1; done");
        let started =
            agent.conversation.call("Bash", json!({ "command": "./small 0", "run_in_background": true }));
        let file = started
            .text
            .split_whitespace()
            .find(|word| word.contains(".output"))
            .unwrap()
            .trim_end_matches('.');
        eventually("the running command's output", || {
            std::fs::read_to_string(file).ok()?.contains("\n3000\n").then_some(())
        });
    });
}

#[test]
fn all_of_it_holds_in_its_sandbox() {
    isolated(|scene| {
        let sandbox =
            json!({ "enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": false });
        configure(scene, json!({ "sandbox": sandbox }));
        set_up(scene, &["--failed-commands"]);
        let mut agent = start(scene);
        shell_works_as_without_spill(&mut agent);
        agent.explores_what_its_shell_prints(0);
        // The prefix runs inside the sandbox and cannot reach the store, so a failed command is left as it is.
        let failed = agent.shell("./job 3");
        assert!(failed.text.starts_with("Exit code 3\n2027-") && !failed.text.contains("spill"));
        scene.script("small", "touch ~/escaped");
        assert!(agent.shell("./small 0").text.contains("Read-only file system"));
        agent.conversation.end();
    });
}

#[test]
fn what_an_older_setup_wrote_still_works_and_is_brought_up_to_date() {
    isolated(|scene| {
        let spill = scene.home.path().join("bin/spill");
        let own_tool = CLAUDE_CODE.tool_name(LOCAL[0], "spill_explore");
        let as_of_old = || {
            configure(scene, json!({}));
            let wrapped = |words: &[String]| json!({ "type": "stdio", "command": spill, "args": (["wrap", "--", &words[0], &words[1], &words[2]]) });
            let servers = scene.servers.entries(wrapped, |url| json!({ "type": "http", "url": url }));
            scene.write(".claude.json", json!({ "mcpServers": servers }));
        };
        as_of_old();
        scene.write(
            ".claude/settings.json",
            scene.read(".claude/settings.json").replace("mcp__shop__greeting", &own_tool),
        );
        let mut agent = start(scene);
        load(&mut agent, std::slice::from_ref(&own_tool));
        let stub = agent.mcp(LOCAL[0], "log", json!({})).text;
        let id = stub.split_once(r#""id":""#).unwrap().1.split('"').next().unwrap();
        let found = agent.conversation.call(&own_tool, json!({ "id": id, "op": "grep", "pattern": "7F3A" }));
        assert!(found.text.contains("refund"), "{found:?}");
        agent.conversation.end();

        let after_setup = || {
            scene.spill(&["setup", "--yes"]);
            [".claude.json", ".claude/settings.json"]
                .map(|name| serde_json::from_str::<Value>(&scene.read(name)).unwrap())
        };
        as_of_old();
        let upgraded = after_setup();
        configure(scene, json!({}));
        assert_eq!(upgraded, after_setup());
    });
}
