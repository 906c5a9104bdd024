//! The two ways to give a server spilling, each between a client and a server that the test plays.

use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use spill_client::Builder;
use spill_client::rmcp::Spill;

use crate::support::{Home, Peer, Wrapped, text_of};

pub enum Front {
    Proxy(Wrapped),
    Wrapper { peer: Peer, next_result: Arc<Mutex<Value>> },
}

/// Both fronts, each connected to a client that is called `host`.
pub fn fronts(home: &Home, host: &str) -> [Front; 2] {
    fronts_with(home, host, &[], Builder::new())
}

/// `flags` and `builder` must say the same.
pub fn fronts_with(home: &Home, host: &str, flags: &[&str], builder: Builder) -> [Front; 2] {
    // The wrapper starts no daemon.
    home.client();
    let client = builder.socket(&home.paths.socket).connect_blocking().unwrap();
    [Front::Proxy(Wrapped::start(home, flags)), serve(Spill::new(client.into()))].map(|mut front| {
        let info = json!({ "name": host, "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info });
        front.exchange("initialize", hello, &json!({}));
        if let Front::Wrapper { peer, .. } = &mut front {
            peer.send(json!({ "method": "notifications/initialized" }));
        }
        front
    })
}

impl Front {
    /// The tools that the client sees when the server has `tools`.
    pub fn list(&mut self, tools: Value) -> Value {
        self.exchange("tools/list", json!({}), &json!({ "tools": tools }))["tools"].take()
    }

    /// What the client gets when a tool returns `result`.
    pub fn call(&mut self, result: &Value) -> Value {
        self.call_with(json!({ "name": "tool", "arguments": {} }), result)
    }

    pub fn call_with(&mut self, params: Value, result: &Value) -> Value {
        let mut shown = self.exchange("tools/call", params, result);
        // `rmcp` may add it.
        shown.as_object_mut().unwrap().remove("resultType");
        shown
    }

    /// The status and body of an explore call that must succeed.
    pub fn explore(&mut self, arguments: &Value) -> (Value, String) {
        if let Self::Proxy(proxy) = self {
            return proxy.client.explore(arguments.clone());
        }
        let text = text_of(
            &self.call_with(json!({ "name": "spill_explore", "arguments": arguments }), &Value::Null),
        );
        let (status, body) = text.split_once('\n').unwrap_or((&text, ""));
        (serde_json::from_str(status).expect(&text), body.into())
    }

    /// The bodies of an explore call and of those that follow its cursors.
    pub fn pages(&mut self, mut arguments: Value) -> Vec<String> {
        let mut bodies = Vec::new();
        loop {
            let (mut status, body) = self.explore(&arguments);
            bodies.push(body);
            arguments["cursor"] = status["cursor"].take();
            if arguments["cursor"].is_null() {
                return bodies;
            }
        }
    }

    fn exchange(&mut self, method: &str, params: Value, result: &Value) -> Value {
        match self {
            Self::Proxy(proxy) => proxy.exchange(method, params, result),
            Self::Wrapper { peer, next_result } => {
                next_result.lock().unwrap().clone_from(result);
                peer.send(json!({ "id": 1, "method": method, "params": params }));
                peer.receive()["result"].take()
            }
        }
    }
}

/// The arguments of each ready call in a stub.
pub fn offered_calls(stub: &str) -> Vec<Value> {
    let call_at =
        |(start, _)| serde_json::Deserializer::from_str(&stub[start..]).into_iter().next().unwrap().unwrap();
    stub.match_indices("{\"id\":\"").map(call_at).collect()
}

fn serve(spill: Spill) -> Front {
    let (ours, theirs) = UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    let next_result = Arc::<Mutex<Value>>::default();
    let server = spill.wrap(Played(next_result.clone()));
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            server.serve(tokio::net::UnixStream::from_std(theirs).unwrap()).await.unwrap().waiting().await
        })
    });
    Front::Wrapper { peer: Peer::new(ours.try_clone().unwrap(), ours), next_result }
}

/// Answers with whatever the test has put in it.
struct Played(Arc<Mutex<Value>>);

impl Played {
    fn answer<T: serde::de::DeserializeOwned>(&self) -> Result<T, ErrorData> {
        Ok(serde_json::from_value(self.0.lock().unwrap().take()).unwrap())
    }
}

impl ServerHandler for Played {
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.answer().map(CallToolResponse::Complete)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.answer()
    }
}
