//! What spill itself writes is valid in every revision of the protocol.

use serde_json::{Value, json};

use crate::Installed;
use crate::support::{Home, McpClient, Wrapped, id_of, log, text_of, text_result};

const STATELESS: &str = "2026-07-28";
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// The test plays client and server, as each would speak in `revision`.
struct Conversation {
    proxy: Wrapped,
    revision: &'static str,
}

impl Conversation {
    fn start(home: &Home, revision: &'static str) -> Self {
        let mut proxy = Wrapped::start(home, &[]);
        if revision != STATELESS {
            let who = json!({ "name": "tests", "version": "1" });
            let hello = json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": who });
            let reply =
                json!({ "protocolVersion": revision, "capabilities": { "tools": {} }, "serverInfo": who });
            proxy.exchange("initialize", hello, &reply);
        }
        Self { proxy, revision }
    }

    fn params(&self, mut params: Value) -> Value {
        if self.revision == STATELESS {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        params
    }

    fn relay(&mut self, method: &str, params: Value, mut result: Value) -> Value {
        if self.revision == STATELESS {
            result["resultType"] = "complete".into();
        }
        self.proxy.exchange(method, self.params(params), &result)
    }

    fn list(&mut self) -> Value {
        let schema = json!({ "type": "object" });
        let tool = json!({ "name": "tool", "inputSchema": schema, "outputSchema": schema });
        self.relay("tools/list", json!({}), json!({ "tools": [tool], "ttlMs": 0, "cacheScope": "private" }))
    }

    fn call(&mut self, result: Value) -> Value {
        self.relay("tools/call", json!({ "name": "tool", "arguments": {} }), result)
    }

    fn explore(&mut self, id: &str, op: &str) -> Value {
        let params = self.params(json!({ "name": "spill_explore", "arguments": { "id": id, "op": op } }));
        self.proxy.client.request("tools/call", params)["result"].take()
    }
}

#[test]
fn stubs_denials_explore_replies_and_the_tool_list_are_valid_in_each_revision() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let Some(installed) = Installed::find() else { return };
    let home = Home::with("max_file_mib = 1");
    let picture = home.put(BASE64_STANDARD.decode(PIXEL).unwrap());
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS] {
        let mut command = installed.python(&home, "python2", "validate.py");
        command.arg(revision).envs(std::env::var_os("MCP_SCHEMAS").map(|folder| ("MCP_SCHEMAS", folder)));
        let mut validator = McpClient::spawn(command);
        let mut fault = |method: &str, result: &Value| {
            validator.peer.send_line(json!([method, result]).to_string());
            validator.peer.receive()
        };
        assert!(fault("tools/call", &json!({ "content": [{ "type": "text" }] })).is_string());

        let mut conversation = Conversation::start(&home, revision);
        let list = conversation.list();
        assert_eq!(list["tools"][1]["name"], "spill_explore");
        assert_eq!(fault("tools/list", &list), Value::Null, "{revision}");

        let stub = conversation.call(text_result(&log(5000, None)));
        let denial = conversation.call(text_result(&log(50_000, None)));
        let page = conversation.explore(&id_of(&stub), "read");
        let image = conversation.explore(&picture, "read");
        let failure = conversation.explore(&"0".repeat(20), "read");
        assert!(denial["isError"] == true && text_of(&page).contains("/items/0 "));
        assert!(image["content"][1]["type"] == "image" && text_of(&failure).starts_with("not_found"));
        for result in [stub, denial, page, image, failure] {
            assert_eq!(fault("tools/call", &result), Value::Null, "{revision}: {result}");
        }
    }
}
