//! A run of an agent in which the test plays the model, one call of a tool at a time.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::api::{Api, Call, Seen};
use crate::scene::Scene;
use crate::support::{PATIENCE, eventually};
use crate::{json_response, serve};

/// An agent takes far longer to start than anything else that tests wait for.
const TURN_PATIENCE: Duration = PATIENCE.saturating_mul(5);

/// What the agent sent the model, and the way back for the model's turn.
type Request = (Value, oneshot::Sender<String>);

pub struct Conversation {
    api: Api,
    agent: Child,
    log: PathBuf,
    requests: Receiver<Request>,
    waiting: Option<Request>,
    calls: usize,
}

impl Conversation {
    /// `command` is given the URL of the model.
    pub fn start(scene: &Scene, api: Api, command: impl FnOnce(&str) -> Command) -> Self {
        let (sender, requests) = mpsc::channel();
        let handler = async move |uri: Uri, body: String| model(api, sender, uri, body).await;
        let url = serve(|_| axum::Router::new().fallback(handler));
        let log = scene.home.path().join("agent.log");
        let output = File::create(&log).unwrap();
        let agent =
            command(&url).stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output).spawn();
        let mut conversation = Self { api, agent: agent.unwrap(), log, requests, waiting: None, calls: 0 };
        conversation.listen();
        conversation
    }

    /// The tools on offer now.
    pub fn tools(&self) -> Vec<String> {
        self.api.tools(&self.waiting.as_ref().unwrap().0)
    }

    pub fn call(&mut self, tool: &str, input: Value) -> Seen {
        self.calls += 1;
        self.say(Some(Call { id: &format!("call_{}", self.calls), tool, input: &input }));
        let api = self.api;
        let seen = api.last_result(self.listen()).expect("the result of the call");
        println!(
            "{tool} {input}\n=> {} bytes, error: {}\n{:.900}\n",
            seen.text.len(),
            seen.is_error,
            seen.text
        );
        seen
    }

    pub fn end(mut self) {
        self.say(None);
        let status = eventually("the agent to end", || self.agent.try_wait().unwrap());
        assert!(status.success(), "{status}: {}", self.said());
    }

    fn say(&mut self, call: Option<Call>) {
        let (_, way_back) = self.waiting.take().unwrap();
        way_back.send(self.api.turn(call)).unwrap();
    }

    fn listen(&mut self) -> &Value {
        let deadline = Instant::now() + TURN_PATIENCE;
        loop {
            if let Ok(request) = self.requests.recv_timeout(Duration::from_millis(100)) {
                return &self.waiting.insert(request).0;
            }
            let is_running = self.agent.try_wait().unwrap().is_none();
            assert!(is_running && Instant::now() < deadline, "the agent asks no more: {}", self.said());
        }
    }

    fn said(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

async fn model(api: Api, test: Sender<Request>, uri: Uri, body: String) -> Response {
    let Ok(request) = serde_json::from_str::<Value>(&body) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    if uri.path().ends_with("count_tokens") || uri.path().ends_with("countTokens") {
        return json_response(&json!({ "input_tokens": body.len() / 4, "totalTokens": body.len() / 4 }));
    }
    // A request without tools is an aside, such as for the conversation's title.
    let events = if api.tools(&request).is_empty() {
        api.turn(None)
    } else {
        let (way_back, turn) = oneshot::channel();
        // A test that has ended takes no more turns.
        let _ = test.send((request, way_back));
        turn.await.unwrap_or_default()
    };
    ([("content-type", "text/event-stream")], events).into_response()
}
