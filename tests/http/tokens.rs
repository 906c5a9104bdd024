//! Who may download what.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use spill_client::{Caller, Label, Subject};

use crate::curl::{curl, with_token};
use crate::node::{CI, Node, OPS};
use crate::support::{SPILL, eventually, id_of, log, require_root, text_of, text_result};
use crate::{UNKNOWN, assert_says, put};

#[test]
fn the_url_in_a_stub_downloads_with_the_token_that_made_the_call() {
    let (node, text) = (Node::started(), log(5000, None));
    let (folder, path) = (node.daemon.path(), std::env::var_os("PATH").unwrap());
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t" } });
    let replies = [json!({ "id": 1, "result": hello }), json!({ "id": 2, "result": text_result(&text) })];
    for (name, mut reply) in ["hello", "reply"].into_iter().zip(replies) {
        reply["jsonrpc"] = "2.0".into();
        fs::write(folder.join(name), format!("{reply}\n")).unwrap();
    }
    let mut wrap = Command::new(SPILL);
    wrap.env_clear().env("HOME", folder).env("PATH", path).env("SPILL_SOCKET", &node.daemon.socket);
    wrap.args(["wrap", "--listen", "0", "--token-file", "ci", "--token-file", "ops", "--", "sh", "-c"]);
    wrap.arg("read -r _; cat hello; read -r _; cat reply; read -r _").current_dir(folder);
    let mut wrap = wrap.stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(wrap.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    let endpoint = format!("http://{}/mcp", line.split('/').nth(2).unwrap_or_default());
    let post = |id: u32, method: &str, params: Value, session: &str| {
        let message = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string();
        let (accept, session) =
            ("accept: application/json, text/event-stream", format!("mcp-session-id:{session}"));
        with_token(&endpoint, CI, &["--json", &message, "--header", accept, "--header", &session])
    };
    let greeted = post(1, "initialize", hello, "");
    let session = greeted.header("mcp-session-id").unwrap_or_default();
    let reply = post(2, "tools/call", json!({ "name": "logs" }), session).text();
    wrap.kill().unwrap();
    wrap.wait().unwrap();

    let reply: Value = serde_json::from_str(&reply[reply.find('{').expect(&reply)..]).unwrap();
    let (stub, id) = (text_of(&reply["result"]), id_of(&reply["result"]));
    let url = stub.lines().find_map(|line| line.strip_prefix("Download: ")).expect(&stub);
    assert_eq!(url, node.url(id));
    with_token(url, CI, &[]).assert_is(200, text);
    with_token(url, OPS, &[]).assert_same_404(&with_token(&node.url(UNKNOWN), OPS, &[]));
}

#[test]
fn no_token_or_a_bad_one_gets_401_whatever_the_id() {
    let node = Node::started();
    let id = put(&node.client(), "private");
    let basic = format!("authorization: Basic {CI}");
    for flags in [&[][..], &["--oauth2-bearer", "secret-of-c"], &["--header", &basic]] {
        let (known, unknown) = (curl(&node.url(id), flags), curl(&node.url(UNKNOWN), flags));
        known.assert_is(401, &unknown.body);
        assert_eq!(known.header("www-authenticate"), Some("Bearer"));
    }
    assert!(!node.daemon.logged().contains("secret-of"));
}

#[test]
fn a_result_that_is_not_the_tokens_looks_like_none() {
    let node = Node::started();
    let client = node.client();
    let for_the_user = client.put(Label { user_only: true, ..Label::default() }, b"x").unwrap();
    let on_stdio = client.with_caller(Caller::local()).put(Label::default(), b"x").unwrap();
    assert_eq!((&for_the_user.url, &on_stdio.url), (&None, &None));
    let of_ops = put(&client.with_caller(Caller::purpose("ops")), "x");
    with_token(&node.url(of_ops), OPS, &[]).assert_is(200, "x");
    let unknown = node.get(UNKNOWN, &[]);
    for id in [for_the_user.id, on_stdio.id, of_ops].map(|id| id.to_string()) {
        unknown.assert_same_404(&node.get(&id, &["--range", "5-", "--header", "if-none-match: *"]));
    }
    unknown.assert_same_404(&node.get("..%2f..%2fspill.journal", &[]));
}

#[test]
fn a_token_reads_only_its_own_users_results() {
    if !require_root() {
        return;
    }
    let mut node = Node::prepare();
    node.tables += &(node.token("ann", "secret-of-ann") + "user = 60001\n");
    node.restart();
    let (hers, ours) = (node.as_user(60_001, |client| put(client, "hers")), put(&node.client(), "ours"));
    with_token(&node.url(hers), "secret-of-ann", &[]).assert_is(200, "hers");
    node.get(UNKNOWN, &[]).assert_same_404(&node.get(hers, &[]));
    node.get(UNKNOWN, &[]).assert_same_404(&with_token(&node.url(ours), "secret-of-ann", &[]));
}

#[test]
fn an_identity_header_counts_only_when_configured() {
    let mut node = Node::started();
    let ann = Caller::Subject(Subject { purpose: "ci".into(), identity: Some("ann".into()) });
    let id = put(&node.client().with_caller(ann), "hers");
    assert_eq!(node.get(id, &["--header", "x-user: ann"]).status(), 404);
    node.http = "identity_header = \"X-User\"".into();
    node.restart();
    node.get(id, &["--header", "x-user: ann"]).assert_is(200, "hers");
    assert_eq!(node.get(id, &["--header", "x-user: bob"]).status(), 404);
    assert_eq!(node.get(id, &[]).status(), 404);
    assert_eq!(node.get(id, &["--header", "x-user: ann", "--header", "x-user: bob"]).status(), 400);
}

#[test]
fn a_token_follows_its_file() {
    let node = Node::started();
    let url = node.url(put(&node.client().with_caller(Caller::purpose("ci")), "x"));
    let becomes = |token: &str, status: u16| {
        eventually("the token to change", || (with_token(&url, token, &[]).status() == status).then_some(()));
    };
    node.token("ci", "\u{feff}rotated\r");
    becomes("rotated", 200);
    becomes(CI, 401);
    fs::remove_file(node.daemon.path().join("ci")).unwrap();
    becomes("rotated", 401);
    assert_says(node.daemon.logged(), "token ci is revoked");
    assert!(!node.daemon.logged().contains("rotated"));
}
