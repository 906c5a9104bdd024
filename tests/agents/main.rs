//! spill inside the real agents, with a scripted model in place of a real one.
//!
//! `tests/agents/install FOLDER` fetches the agents, and `SPILL_AGENTS=FOLDER` tells these tests where they are. Each
//! test has a scratch home, an environment made from nothing, a dummy key, and a network of only loopback.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod claude_code;
mod codex;
mod conversation;
mod gemini;
mod oauth;
mod opencode;
mod promises;
mod scene;
mod servers;

use std::net::TcpListener;

/// Serves on a free loopback port until the process ends, and gives the URL.
fn serve(routes: impl FnOnce(&str) -> axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let router = routes(&url).layer(axum::extract::DefaultBodyLimit::disable());
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
        })
    });
    url
}

fn json_response(value: &serde_json::Value) -> axum::response::Response {
    axum::response::IntoResponse::into_response(([("content-type", "application/json")], value.to_string()))
}

/// The items of a JSON array. Any other value has none.
fn items(list: &serde_json::Value) -> impl DoubleEndedIterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}
