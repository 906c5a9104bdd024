//! The `rmcp` wrapper around a handler of the test's own.

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use spill_client::Caller;
use spill_client::rmcp::Spill;

use crate::support::{Daemon, Peer, id_of, log, text_of, text_result};

struct Handler;

fn typed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn task(status: &str) -> Value {
    json!({ "taskId": "t1", "status": status, "createdAt": "now", "lastUpdatedAt": "now", "ttlMs": null })
}

fn completed_task() -> Value {
    let mut state = task("completed");
    state["result"] = text_result(&log(2000, None));
    state
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match &*request.name {
            "fail" => Err(ErrorData::invalid_params(log(2000, None), None)),
            "later" => Ok(CallToolResponse::Task(CreateTaskResult::new(typed(task("working"))))),
            "announce" => {
                let spill = context.extensions.get::<Spill>().unwrap();
                spill.notify_task(&context, typed(completed_task())).await?;
                std::future::pending().await
            }
            _ => Ok(CallToolResponse::Complete(typed(text_result(&log(2000, None))))),
        }
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        (name == "chart").then(|| {
            typed(json!({ "name": name, "inputSchema": {}, "_meta": { "ui/resourceUri": "ui://c" } }))
        })
    }

    async fn get_task(
        &self,
        _: GetTaskParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult, ErrorData> {
        Ok(typed(completed_task()))
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Ok(CustomResult(json!({ "saw": request.method })))
    }
}

/// Serves the wrapped handler, and returns a function that sends it a request as `user`.
fn serve(daemon: &Daemon) -> impl FnMut(&str, &str, Value) -> Value + use<> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    let spill = Spill::new(daemon.client().into())
        .identify(|context| Caller::purpose(context.meta["user"].to_string()));
    std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            spill
                .wrap(Handler)
                .serve(tokio::net::UnixStream::from_std(theirs).unwrap())
                .await
                .unwrap()
                .waiting()
                .await
        })
    });
    let mut peer = Peer::new(ours.try_clone().unwrap(), ours);
    move |user, method, mut params| {
        params["_meta"] = json!({
            "user": user,
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "extensions": { "io.modelcontextprotocol/tasks": {} } },
        });
        peer.send(json!({ "id": 1, "method": method, "params": params }));
        peer.receive()
    }
}

#[test]
fn a_closure_decides_whose_a_result_is() {
    let daemon = Daemon::start("");
    let mut ask = serve(&daemon);
    let result = ask("ann", "tools/call", json!({ "name": "logs" }))["result"].take();
    assert_eq!(result["resultType"], "complete");
    let stat = json!({ "name": "spill_explore", "arguments": { "id": id_of(&result) } });
    assert!(text_of(&ask("ann", "tools/call", stat.clone())["result"]).contains("\"lines\":2000"));
    assert!(text_of(&ask("bob", "tools/call", stat)["result"]).starts_with("not_found"));
}

#[test]
fn errors_and_tasks_spill_and_all_else_is_delegated() {
    let daemon = Daemon::start("");
    let mut ask = serve(&daemon);
    let error = ask("ann", "tools/call", json!({ "name": "fail" }))["error"].take();
    assert!(
        error["code"] == -32602 && error["message"].as_str().unwrap().starts_with("[Partial view]"),
        "{error}"
    );
    assert_eq!(ask("ann", "tools/call", json!({ "name": "later" }))["result"]["taskId"], "t1");
    let polls =
        [(); 2].map(|()| id_of(&ask("ann", "tasks/get", json!({ "taskId": "t1" }))["result"]["result"]));
    assert_eq!(polls[0], polls[1]);
    assert_eq!(text_of(&ask("ann", "tools/call", json!({ "name": "chart" }))["result"]), log(2000, None));
    assert_eq!(ask("ann", "x/custom", json!({}))["result"]["saw"], "x/custom");
    let announced = ask("ann", "tools/call", json!({ "name": "announce" }));
    assert_eq!(announced["method"], "notifications/tasks");
    assert_eq!(id_of(&announced["params"]["result"]), polls[0]);
}
