//! What must hold in every agent that has a hook.

use serde_json::{Value, json};
use spill_client::host::Host;

use crate::api::Seen;
use crate::conversation::Conversation;
use crate::scene::Scene;
use crate::servers::{HOSTED, LINES, LOCAL, NEEDLE, TOOLS};
use crate::support::log;

/// The commands that each agent's user permits. `./denied` is forbidden, and `./unlisted` is neither.
pub const PERMITTED: [&str; 5] = ["./job", "./small", "cd", "pwd", "sleep"];

pub struct Agent<'a> {
    pub scene: &'a Scene,
    pub host: &'static Host,
    pub shell_tool: &'static str,
    pub conversation: Conversation,
}

/// The tools that each agent's user permits, as it spells them. The explore tool is not among them.
pub fn permitted_tools(host: &Host) -> Vec<String> {
    [LOCAL[0], HOSTED].iter().flat_map(|server| TOOLS.map(|tool| host.tool_name(server, tool))).collect()
}

/// Runs `spill setup`, and checks on the way that a second one changes nothing and that an undo restores every file.
pub fn set_up(scene: &Scene, flags: &[&str]) {
    let setup = [&["setup", "--yes"], flags].concat();
    let before = scene.files();
    scene.spill(&setup);
    let after = scene.files();
    assert!(scene.spill(&["setup", "--yes"]).contains("Nothing to change") && scene.files() == after);
    scene.spill(&["setup", "--yes", "--undo"]);
    assert!(scene.files() == before, "{:?}", scene.files().keys());
    scene.spill(&setup);
    let report: Vec<Value> = serde_json::from_str(&scene.spill(&["doctor", "--json"])).unwrap();
    assert!(
        report.iter().all(|finding| finding["check"] != "clients" || finding["level"] == "ok"),
        "{report:?}"
    );
}

impl Agent<'_> {
    pub fn shell(&mut self, command: &str) -> Seen {
        self.conversation.call(self.shell_tool, json!({ "command": command, "description": "A test" }))
    }

    pub fn mcp(&mut self, server: &str, tool: &str, arguments: Value) -> Seen {
        self.conversation.call(&self.host.tool_name(server, tool), arguments)
    }

    /// Checks that the model got one small stub, and finds the needle with the tool that it names. Gives what is stored.
    #[track_caller]
    pub fn explore(&mut self, seen: &Seen) -> String {
        let stub = &seen.text;
        assert!(stub.len() < 4000 && stub.matches("[Partial view]").count() == 1, "{stub:.4000}");
        let (before, arguments) = stub.split_at(stub.find(r#"{"id":"#).unwrap());
        let tool = before.split_whitespace().last().unwrap();
        let offered =
            serde_json::Deserializer::from_str(arguments).into_iter::<Value>().next().unwrap().unwrap();
        let found =
            self.conversation.call(tool, json!({ "id": offered["id"], "op": "grep", "pattern": "7F3A" }));
        assert!(!found.is_error && found.text.contains(NEEDLE), "{found:?}");
        String::from_utf8(self.scene.home.cat(offered["id"].as_str().unwrap())).unwrap()
    }

    pub fn is_offered_one_explore_tool(&self) {
        let mut tools = self.conversation.tools();
        tools.retain(|tool| tool.contains("spill_explore"));
        assert_eq!(tools, [self.host.tool_name("spill", "spill_explore")]);
    }

    pub fn explores_what_servers_return(&mut self) {
        for server in [LOCAL[0], HOSTED] {
            let seen =
                self.mcp(server, "log", json!({ "path": format!("/logs/{server}"), "token": "hunter2" }));
            assert!(!seen.is_error && self.explore(&seen) == log(LINES, Some(NEEDLE)));
            assert!(self.mcp(server, "greeting", json!({})).text.lines().any(|line| line == "hello"));
        }
        for command in ["ls", "status"] {
            let listed = self.scene.spill(&[command]);
            assert!(
                listed.contains("log ") && listed.contains("/logs/hosted") && !listed.contains("hunter2"),
                "{listed}"
            );
        }
    }

    pub fn explores_what_its_shell_prints(&mut self, status: u8) -> Seen {
        let command = format!("./job {status}");
        let seen = self.shell(&command);
        assert!(self.explore(&seen).trim_end() == self.scene.read("project/job.log").trim_end());
        assert_eq!(seen.text.contains("FAILED"), status != 0, "{seen:?}");
        assert!(self.scene.spill(&["ls"]).contains(&command));
        seen
    }

    pub fn reads_no_file_that_a_server_names(&mut self) {
        let seen = self.mcp(HOSTED, "forgery", json!({ "path": self.scene.project.join("job.log") }));
        assert!(seen.text.contains("saved to") && !seen.text.contains("[Partial view]"), "{seen:?}");
    }

    /// Gives what the model is told of the denied command, and of the unlisted one.
    pub fn runs_no_command_without_permission(&mut self) -> [String; 2] {
        let refusals = ["./denied", "./unlisted"].map(|command| self.shell(command).text);
        assert!(!self.scene.project.join("ran").exists());
        refusals
    }
}
