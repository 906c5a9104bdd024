use crate::api::Api;
use crate::conversation::Conversation;
use crate::scene::{Scene, isolated};
use crate::servers::{LINES, ROWS};

const CONFIG: &str = ".codex/config.toml";

fn configure(scene: &Scene) {
    let [command, arguments @ ..] = &scene.servers.command;
    let config = format!(
        r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
otel.metrics_exporter = "none"
features = {{ plugins = false, apps = false }}
model_providers.scripted = {{ name = "scripted", wire_api = "responses", env_key = "MODEL_KEY" }}

[mcp_servers.shop]
command = "{command}"
args = {arguments:?}
required = true
startup_timeout_sec = 120
default_tools_approval_mode = "approve"
"#
    );
    scene.write(CONFIG, config);
}

#[test]
fn its_scripts_get_whole_results_from_a_wrapped_server() {
    isolated(|scene| {
        configure(scene);
        let before = scene.files();
        assert!(scene.spill(&["setup", "--yes"]).contains("--client codex") && scene.files() == before);
        crate::promises::set_up(scene, &["--client", "codex"]);
        assert!(scene.read(CONFIG).contains(r#""wrap""#));

        let mut conversation = Conversation::start(scene, Api::Responses, |model| {
            let mut codex = scene.command(scene.program("codex"));
            codex.args(["exec", "--skip-git-repo-check", "--config"]).env("MODEL_KEY", "dummy");
            codex.args([&format!("model_providers.scripted.base_url=\"{model}/v1\""), "Begin."]);
            codex
        });
        for (tool, question, answer) in [
            ("log", r#"result.content[0].text.trim().split("\n").length"#, LINES),
            (
                "rows",
                r#"JSON.parse(result.content[0].text).rows.filter(row => row.region == "eu").length"#,
                ROWS / 4,
            ),
            ("rows", "result.structuredContent.rows.length", ROWS),
        ] {
            // The pragma keeps Codex from reporting back before a slow script has ended.
            let call = format!("const result = await tools.mcp__shop__{tool}({{}});");
            let script =
                format!("// @exec: {{\"yield_time_ms\": 120000}}\n{call} text(`answer ${{{question}}}.`)");
            let seen = conversation.call("exec", script.into());
            assert!(seen.text.contains(&format!("answer {answer}.")), "{seen:?}");
        }
        conversation.end();
    });
}
