use serde_json::json;
use spill_client::host::GEMINI_CLI;

use crate::api::Api;
use crate::conversation::Conversation;
use crate::promises::{Agent, PERMITTED, permitted_tools, set_up};
use crate::scene::{Scene, isolated};
use crate::servers::HOSTED;

fn configure(scene: &Scene) {
    let local = |words: &[String]| json!({ "command": words[0], "args": words[1..] });
    let mut allowed = permitted_tools(&GEMINI_CLI);
    allowed.extend(PERMITTED.map(|command| format!("run_shell_command({command})")));
    let settings = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "privacy": { "usageStatisticsEnabled": false },
        "mcpServers": scene.servers.entries(local, |url| json!({ "httpUrl": url })),
        "tools": { "allowed": allowed },
    });
    scene.write(".gemini/settings.json", format!("// Mine\n{settings:#}\n"));
    scene.write(".gemini/trustedFolders.json", json!({ scene.project.to_str().unwrap(): "TRUST_FOLDER" }));
    let denial = "toolName = 'run_shell_command'\ncommandPrefix = './denied'\ndenyMessage = 'Never that'";
    scene.write(
        ".gemini/policies/mine.toml",
        format!("[[rule]]\n{denial}\ndecision = 'deny'\npriority = 900\n"),
    );
}

fn start(scene: &Scene) -> Agent<'_> {
    let conversation = Conversation::start(scene, Api::Gemini, |model| {
        let mut gemini = scene.command(scene.program("gemini"));
        gemini
            .args(["--model", "gemini-2.5-pro", "--prompt", "Begin."])
            .env("GEMINI_CLI_NO_RELAUNCH", "true");
        gemini.envs([("GOOGLE_GEMINI_BASE_URL", model), ("GEMINI_API_KEY", "dummy")]);
        gemini
    });
    Agent { scene, host: &GEMINI_CLI, shell_tool: "run_shell_command", conversation }
}

fn is_marked_untrusted(text: &str) -> bool {
    text.starts_with("<untrusted_context>\n") && text.ends_with("\n</untrusted_context>")
}

#[test]
fn setup_alone_reaches_its_servers_and_its_shell() {
    isolated(|scene| {
        configure(scene);
        set_up(scene, &[]);
        let mut agent = start(scene);
        agent.is_offered_one_explore_tool();
        agent.explores_what_servers_return();
        assert!(is_marked_untrusted(&agent.mcp(HOSTED, "rows", json!({})).text));
        let failure = agent.mcp(HOSTED, "failure", json!({}));
        assert!(failure.is_error && failure.text.contains("FAILED"));
        agent.explore(&failure);
        assert!(is_marked_untrusted(&agent.explores_what_its_shell_prints(0).text));
        assert!(agent.explores_what_its_shell_prints(3).text.contains("\nExit Code: 3\n"));
        agent.reads_no_file_that_a_server_names();

        // With nobody to ask, it refuses what it would ask about.
        let [denied, unlisted] = agent.runs_no_command_without_permission();
        assert!(denied.contains("Never that") && unlisted.contains("denied by policy"));
        let small = agent.shell("./small 7").text;
        assert!(small.starts_with("<untrusted_context>\nOutput: out\nerr\nExit Code: 7\n"), "{small}");
        assert!(agent.shell("cd sub && pwd").text.contains("/project/sub\n"));

        // Had the hook failed for want of spill, Gemini CLI would block every result.
        std::fs::remove_file(scene.home.path().join("bin/spill")).unwrap();
        assert!(agent.shell("./small 0").text.contains("Output: out\nerr\n"));
        agent.conversation.end();
    });
}
