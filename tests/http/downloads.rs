//! What a download holds, and how it is described.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use spill_client::{Format, Label};

use crate::authority::Authority;
use crate::curl::{curl, with_token};
use crate::node::{CI, Node};
use crate::support::{MIB, eventually, log};
use crate::{UNKNOWN, assert_says, put};

#[test]
fn curl_downloads_and_resumes() {
    let (node, text) = (Node::started(), log(200_000, Some("é")));
    let id = put(&node.client(), &text);
    let whole = node.get(id, &[]);
    whole.assert_is(200, &text);
    let head = node.get(id, &["--head", "--output", "/dev/null"]);
    assert_eq!(head.head, whole.head);
    assert_eq!(head.header("content-length"), Some(&*text.len().to_string()));

    let file = node.daemon.path().join("download");
    fs::write(&file, &text.as_bytes()[..1_234_567]).unwrap();
    node.get(id, &["--continue-at", "-", "--output", file.to_str().unwrap()]).assert_is(206, "");
    assert!(fs::read(file).unwrap() == text.as_bytes());
    node.get(put(&node.client(), ""), &[]).assert_is(200, "");
}

#[test]
fn ranges_and_conditions_follow_the_rfc() {
    let node = Node::started();
    let id = put(&node.client(), "0123456789");
    let etag = node.get(id, &[]).header("etag").unwrap().to_owned();
    let middle = node.get(id, &["--range", "2-4"]);
    middle.assert_is(206, "234");
    assert_eq!(middle.header("content-range"), Some("bytes 2-4/10"));
    assert_eq!(node.get(id, &["--range", "10-"]).header("content-range"), Some("bytes */10"));
    for (header, range, status, body) in [
        (format!("if-range: {etag}"), "-2", 206, "89"),
        ("if-range: \"other\"".into(), "-2", 200, "0123456789"),
        (format!("if-none-match: \"other\", W/{etag}"), "-2", 304, ""),
        ("if-match: \"other\"".into(), "-2", 412, ""),
        (format!("if-match: {etag}"), "10-", 416, ""),
    ] {
        node.get(id, &["--header", &header, "--range", range]).assert_is(status, body);
    }
    assert_eq!(node.get(id, &["--request", "DELETE"]).status(), 405);
}

#[test]
fn pipelined_requests_each_get_their_own_bytes() {
    let node = Node::started();
    let texts = [log(90_000, None), "short".into(), log(100_000, Some("odd"))];
    let mut stream = TcpStream::connect(node.address()).unwrap();
    for (text, connection) in texts.iter().zip(["keep-alive", "keep-alive", "close"]) {
        let id = put(&node.client(), text);
        write!(
            stream,
            "GET /spill/{id} HTTP/1.1\r\nauthorization: Bearer {CI}\r\nconnection: {connection}\r\n\r\n"
        )
        .unwrap();
    }
    let mut all = String::new();
    stream.read_to_string(&mut all).unwrap();
    let bodies =
        all.split("HTTP/1.1 200 OK").skip(1).map(|response| response.split_once("\r\n\r\n").unwrap().1);
    assert!(bodies.eq(&texts));
}

#[test]
fn the_type_follows_the_format_and_nothing_is_a_page() {
    let node = Node::started();
    let binary = |mime: &str| Some(Format::Binary { mime: mime.into() });
    for (name, format, bytes, content_type, file_name) in [
        ("rows", None, "[1, 2]", "application/json", "\"rows.json\""),
        ("rows", None, "{}\n{}\n", "application/x-ndjson", "\"rows.jsonl\""),
        ("../a\"\r\nb.html", None, "<script>", "text/plain; charset=utf-8", "\"a___b.html.txt\""),
        ("empty", None, "", "text/plain; charset=utf-8", "\"empty.txt\""),
        ("p.html", binary("text/html"), "<script>", "application/octet-stream", "\"p.html.bin\""),
        ("i.svg", binary("image/svg+xml"), "<svg>", "application/octet-stream", "\"i.svg.bin\""),
        ("é", binary("image/png"), "PNG", "image/png", "\"_.png\"; filename*=UTF-8''%C3%A9.png"),
    ] {
        let id = node.client().put(Label { format, ..Label::named(name) }, bytes.as_bytes()).unwrap().id;
        let answer = node.get(id, &[]);
        answer.assert_is(200, bytes);
        assert_eq!(answer.header("content-type"), Some(content_type));
        assert_eq!(answer.header("content-disposition"), Some(&*format!("attachment; filename={file_name}")));
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
        assert_says(answer.header("content-security-policy").unwrap(), "sandbox");
    }
}

#[test]
fn an_undeclared_format_is_told_from_the_start_of_the_result() {
    let node = Node::started();
    let png = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &[0xff; 100]].concat();
    for (bytes, content_type) in [(png, "image/png"), (crate::cluster::rows().into(), "application/json")] {
        assert_eq!(
            node.get(put(&node.client(), bytes), &["--head"]).header("content-type"),
            Some(content_type)
        );
    }
}

#[test]
fn the_owner_is_told_of_an_eviction() {
    let mut node = Node::prepare();
    node.spill = "max_total_mib = 1".into();
    node.restart();
    let [first, _] = [(); 2].map(|()| put(&node.client(), vec![b'x'; MIB * 2 / 3]));
    let answer = node.get(first, &[]);
    assert_eq!(answer.status(), 410);
    assert_says(answer.text(), "evicted");
}

#[test]
fn a_result_removed_in_mid_download_never_looks_whole() {
    let node = Node::started();
    let id = put(&node.client(), vec![b'x'; 60 * MIB]);
    let mut stream = TcpStream::connect(node.address()).unwrap();
    write!(stream, "GET /spill/{id} HTTP/1.1\r\nauthorization: Bearer {CI}\r\n\r\n").unwrap();
    stream.read_exact(&mut [0; 4096]).unwrap();
    node.client().remove(id).unwrap();
    let mut rest = Vec::new();
    stream.read_to_end(&mut rest).unwrap();
    assert!(rest.len() < 59 * MIB && rest.iter().all(|&byte| byte == b'x'));
}

#[test]
fn tls_serves_the_same_and_a_reload_renews_the_certificate() {
    let (mut node, text) = (Node::prepare(), log(50_000, None));
    let certify = |node: &Node| {
        let authority = Authority::new();
        authority.save(node.daemon.path());
        authority.issue(&[&node.ip.to_string()], node.daemon.path())
    };
    (node.http, node.base) = (certify(&node), node.base.replace("http:", "https:"));
    node.restart();
    let (id, ca_file) = (put(&node.client(), &text), node.daemon.path().join("ca.pem"));
    let trusting = ["--cacert", ca_file.to_str().unwrap()];
    node.get(id, &trusting).assert_is(200, &text);
    node.get(id, &[&trusting[..], &["--range", "5-300004"]].concat()).assert_is(206, &text[5..300_005]);
    assert_ne!(with_token(&node.url(id).replace("https:", "http:"), CI, &[]).exit, 0);
    certify(&node);
    assert_eq!(node.get(id, &trusting).status(), 0);
    node.reload();
    eventually("the new certificate", || (node.get(id, &trusting).status() == 200).then_some(()));
}

#[test]
fn health_is_open_and_metrics_need_a_token() {
    let node = Node::started();
    put(&node.client(), "one");
    node.get(UNKNOWN, &[]);
    curl(&format!("{}/healthz", node.base), &[]).assert_is(200, "ok\n");
    let url = format!("{}/metrics", node.base);
    assert_eq!(curl(&url, &[]).status(), 401);
    let metrics = with_token(&url, CI, &[]).text();
    assert_says(&metrics, "# TYPE spill_results gauge\nspill_results 1\n");
    assert_says(&metrics, "spill_http_responses_total{code=\"404\"} 1\n");
}

#[test]
fn a_reload_keeps_the_port_and_applies_the_rest() {
    let mut node = Node::started();
    let url = node.url(put(&node.client(), "x"));
    (node.ip, node.tables) = (crate::own_address(), node.token("new", "secret-of-new"));
    node.reload();
    eventually("the old token to go", || (with_token(&url, CI, &[]).status() == 401).then_some(()));
    with_token(&url, "secret-of-new", &[]).assert_is(200, "x");
    assert_says(node.daemon.logged(), "a change to `http.listen` takes effect at the next start");
}

#[test]
fn a_port_that_is_taken_stops_the_start() {
    let (first, mut second) = (Node::started(), Node::prepare());
    second.ip = first.ip;
    second.configure();
    let output = second.daemon.command().output().unwrap();
    assert!(!output.status.success());
    assert_says(String::from_utf8_lossy(&output.stderr), &format!("cannot listen on {}", first.address()));
}
