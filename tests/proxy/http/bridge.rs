//! A client on stdio, and the test as the remote server.

use std::io::Read;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{EVENTS, JSON, Message, Remote};
use crate::support::{Home, MIB, McpClient, id_of, log, text_result};

fn connect(home: &Home, remote: &Remote, flags: &[&str]) -> McpClient {
    let mut command = home.spill(&[&["wrap", "--url", &remote.url()], flags].concat());
    command.env("TOKEN", "s3cret");
    McpClient::spawn(command)
}

fn reply(request: &Value, result: Value) -> String {
    serde_json::to_string_pretty(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).unwrap()
}

fn grant_session(remote: &Remote, session: &str) {
    let (request, body) = remote.post();
    assert!(body["method"] == "initialize" && request.header("mcp-session-id").is_none());
    let headers = format!("{JSON}mcp-session-id: {session}\r\n");
    request.respond("200 OK", &headers, &reply(&body, json!({ "protocolVersion": "2025-11-25" })));
}

fn shake_hands(client: &mut McpClient, remote: &Remote) {
    client.start("initialize", json!({}));
    grant_session(remote, "one");
    client.peer.receive();
}

#[test]
fn the_session_and_our_headers_go_with_every_request_until_it_is_ended() {
    let (home, remote) = (Home::new(), Remote::new());
    let file = home.file("headers", "\u{feff}# keys\r\n\r\nX-Team: blue\r\n");
    let flags =
        ["--bearer-env", "TOKEN", "--header-env", "X-Key=TOKEN", "--header-file", file.to_str().unwrap()];
    let mut client = connect(&home, &remote, &flags);
    shake_hands(&mut client, &remote);
    client.start("tools/call", json!({ "name": "t" }));
    let (request, body) = remote.post();
    let sent = ["authorization", "x-key", "x-team", "mcp-session-id", "mcp-protocol-version"]
        .map(|name| request.header(name).unwrap());
    assert_eq!(sent, ["bearer s3cret", "s3cret", "blue", "one", "2025-11-25"]);
    request.respond("200 OK", JSON, &reply(&body, text_result(&log(2000, None))));
    assert_eq!(home.cat(&id_of(&client.peer.receive()["result"])), log(2000, None).as_bytes());
    client.peer.close();
    assert!(remote.accept().head.starts_with("delete"));
}

#[test]
fn a_broken_stream_is_resumed_and_its_result_still_spills() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut client = connect(&home, &remote, &[]);
    shake_hands(&mut client, &remote);
    let id = client.start("tools/call", json!({ "name": "t" }));
    remote.post().0.respond(
        "200 OK",
        EVENTS,
        "id: e7\nretry: 10\ndata: {\"method\":\"notifications/progress\"}\n\n",
    );
    assert_eq!(client.peer.receive()["method"], "notifications/progress");
    let resumed = remote.accept();
    assert_eq!(resumed.header("last-event-id"), Some("e7"));
    resumed.respond(
        "200 OK",
        EVENTS,
        &format!("data: {}\n\n", json!({ "id": id, "result": text_result(&log(2000, None)) })),
    );
    id_of(&client.peer.receive()["result"]);
}

#[test]
fn the_stream_for_the_servers_own_messages_outlasts_an_outage() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut client = connect(&home, &remote, &[]);
    shake_hands(&mut client, &remote);
    client.peer.send(json!({ "method": "notifications/initialized" }));
    remote.post().0.respond("202 Accepted", "", "");
    remote.accept().respond("200 OK", EVENTS, "id: e1\nretry: 1\n\n");
    for _ in 0..4 {
        drop(remote.accept());
        remote.accept().respond("503 Down", "", "");
    }
    let reopened = remote.accept();
    assert_eq!(reopened.header("last-event-id"), Some("e1"));
    reopened.respond("200 OK", EVENTS, "data: {\"method\":\"notifications/tools/list_changed\"}\n\n");
    assert_eq!(client.peer.receive()["method"], "notifications/tools/list_changed");
}

#[test]
fn what_is_left_on_the_stream_of_a_cancelled_call_arrives() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut client = connect(&home, &remote, &[]);
    shake_hands(&mut client, &remote);
    let id = client.start("tools/call", json!({ "name": "t" }));
    let call = remote.post().0;
    client.peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    remote.post().0.respond("202 Accepted", "", "");
    call.respond("200 OK", EVENTS, "data: {\"id\":1,\"method\":\"roots/list\"}\n\n");
    assert_eq!(client.peer.receive()["method"], "roots/list");
}

#[test]
fn an_http_failure_fails_only_its_own_call() {
    let (home, remote, elsewhere) = (Home::new(), Remote::new(), Remote::new());
    let mut client = connect(&home, &remote, &["--bearer-env", "TOKEN"]);
    for (status, headers, body, cause) in [
        ("401 Unauthorized", String::new(), "<html>", "401"),
        ("400 Bad", JSON.into(), r#"{"id":null,"error":{"code":-32022,"message":"too new"}}"#, "too new"),
        ("200 OK", EVENTS.into(), "data: {\"cut", "without an answer"),
        ("307 Moved", format!("location: {}\r\n", elsewhere.url()), "", "307"),
    ] {
        let id = client.start("ping", json!({}));
        remote.post().0.respond(status, &headers, body);
        let failure = client.peer.receive();
        assert!(
            failure["id"] == id && failure["error"]["message"].as_str().unwrap().contains(cause),
            "{failure}"
        );
    }
}

#[test]
fn without_sessions_headers_mirror_the_body_and_cancelling_closes_the_stream() {
    let (home, remote) = (Home::new(), Remote::new());
    let (mut client, meta) =
        (connect(&home, &remote, &[]), json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28" }));
    client.start("tools/list", json!({ "_meta": meta }));
    let (request, body) = remote.post();
    let schema = json!({ "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } });
    request.respond(
        "200 OK",
        JSON,
        &reply(&body, json!({ "tools": [{ "name": "sql", "inputSchema": schema }] })),
    );
    client.peer.receive();
    let id =
        client.start("tools/call", json!({ "name": "sql", "arguments": { "region": "eu" }, "_meta": meta }));
    let (request, _) = remote.post();
    let sent = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"]
        .map(|name| request.header(name).unwrap());
    assert_eq!(sent, ["2026-07-28", "tools/call", "sql", "eu"]);
    let mut request = request.respond("200 OK", EVENTS, "data: {\"method\":\"notifications/progress\"}\n\n");
    client.peer.receive();
    client.peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    assert_eq!(request.stream.read(&mut [0]).unwrap(), 0);
}

#[test]
fn tls_is_used_and_the_certificate_is_checked() {
    let (home, remote) = (Home::new(), Remote::new());
    let [ours, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(ours.signing_key.serialize_der());
    spilld::install_tls_provider();
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
    let config =
        rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![ours.cert.der().clone()], key.into());
    let config = Arc::new(config.unwrap());
    let call = |trusted: String| {
        let mut command = home.spill(&["wrap", "--url", &remote.url().replace("http:", "https:")]);
        command.env("SSL_CERT_FILE", home.file("trusted.pem", trusted));
        let mut client = McpClient::spawn(command);
        client.start("ping", json!({}));
        (
            client,
            rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                remote.0.accept().unwrap().0,
            ),
        )
    };

    let (mut client, mut stream) = call(other.cert.pem());
    assert!(stream.read(&mut [0]).is_err());
    assert!(client.peer.receive()["error"]["message"].as_str().unwrap().contains("certificate"));

    let (mut client, stream) = call(ours.cert.pem());
    let mut request = Message::read(stream);
    let body = reply(&request.json(), json!({}));
    request.respond("200 OK", &format!("{JSON}content-length: {}\r\n", body.len()), &body);
    assert_eq!(client.peer.receive()["result"], json!({}));
}

#[test]
fn a_cancellation_waits_until_its_large_call_has_arrived() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut client = connect(&home, &remote, &[]);
    shake_hands(&mut client, &remote);
    let id =
        client.start("tools/call", json!({ "name": "t", "arguments": { "bulk": "x".repeat(20 * MIB) } }));
    let mut call = remote.accept();
    client.peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    assert!(remote.stays_quiet());
    assert_eq!(call.json()["id"], id);
    assert_eq!(remote.post().1["method"], "notifications/cancelled");
}

#[test]
fn a_forgotten_session_is_opened_again_and_nothing_overtakes_its_handshake() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut client = connect(&home, &remote, &[]);
    shake_hands(&mut client, &remote);
    client.start("ping", json!({}));
    remote.post().0.respond("404 Not Found", "", "");
    grant_session(&remote, "two");
    let (initialized, _) = remote.post();
    client.start("ping", json!({}));
    assert!(remote.stays_quiet());
    initialized.respond("202 Accepted", "", "");
    for _ in 0..2 {
        let (request, body) = remote.post();
        assert_eq!(request.header("mcp-session-id"), Some("two"));
        request.respond("200 OK", JSON, &reply(&body, json!({})));
        assert_eq!(client.peer.receive()["id"], body["id"]);
    }
}

#[test]
fn a_redirect_within_the_origin_gets_the_same_request() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut client = connect(&home, &remote, &["--bearer-env", "TOKEN"]);
    client.start("ping", json!({}));
    let (request, first) = remote.post();
    request.respond("307 Moved", "location: /mcp/?v=2\r\n", "");
    let (request, body) = remote.post();
    assert!(request.head.starts_with("post /mcp/?v=2 ") && body == first);
    assert_eq!(request.header("authorization"), Some("bearer s3cret"));
    request.respond("200 OK", JSON, &reply(&body, json!({})));
    assert_eq!(client.peer.receive()["result"], json!({}));
}

#[test]
fn a_url_and_optional_headers_come_from_the_environment_and_are_never_shown() {
    let (home, remote) = (Home::new(), Remote::new());
    let mut command = home.spill(&["wrap", "--url-env", "URL"]);
    for header in ["X-Set=SET", "X-Blank=BLANK", "X-Unset=UNSET"] {
        command.args(["--header-env-if-set", header]);
    }
    command.envs([("URL", &*format!("{}?key=s3cret", remote.url())), ("SET", "yes"), ("BLANK", " ")]);
    let mut client = McpClient::spawn(command);
    client.start("initialize", json!({}));
    let (request, _) = remote.post();
    assert!(request.head.starts_with("post /mcp?key=s3cret "));
    assert_eq!(["x-set", "x-blank", "x-unset"].map(|name| request.header(name)), [Some("yes"), None, None]);
    request.respond("405 No", "", "");
    assert!(client.peer.receive()["error"]["message"].as_str().unwrap().contains("HTTP+SSE"));
    client.start("ping", json!({}));
    drop(remote.post());
    assert!(!client.peer.receive()["error"]["message"].as_str().unwrap().contains("s3cret"));
}
