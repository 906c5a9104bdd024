//! Many calls at once through each pairing of transports, with sampling, cancellation, batches and `kill -9` of the
//! daemon. The test plays both the client and the server.
//!
//! `SPILL_CALLS=200000 cargo test --test load -- --nocapture` is the long run. The pairings share that number.

mod client;
mod http;
mod server;
#[path = "../support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use client::Client;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use server::Server;
use support::{Home, eventually, id_of, text_of};

/// Each makes one call at a time.
const CALLERS: u64 = 16;
const CALLS_PER_KILL: u64 = 250;

struct Load {
    home: Home,
    client: Arc<Client>,
    last_id: AtomicU64,
    calls: u64,
    kills: AtomicU64,
}

impl Load {
    /// Returns when enough calls have been made.
    fn keep_calling(&self, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        while self.last_id.load(Ordering::Relaxed) < self.calls {
            match random.u32(0..100) {
                0..4 => self.spill_and_explore(random.usize(8_000..20_000)),
                4..14 => self.sample(),
                14..22 => self.cancel(if random.u32(0..8) == 0 { 300_000 } else { 0 }),
                22..26 => self.batch(),
                _ => self.echo(random.usize(0..50)),
            }
        }
    }

    fn request(&self, tool: &str, arguments: Value) -> Value {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        if id % CALLS_PER_KILL == CALLS_PER_KILL / 2 {
            self.kill_the_daemon();
        }
        json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
    }

    fn echo(&self, lines: usize) {
        let request = self.request("lines", json!({ "count": lines }));
        assert_eq!(text_of(&self.client.call(&request)), server::lines(&request));
    }

    fn spill_and_explore(&self, lines: usize) {
        let request = self.request("lines", json!({ "count": lines }));
        let stub = self.client.call(&request);
        let last_line = json!({ "id": id_of(&stub), "op": "read", "line_offset": lines - 1 });
        let page = text_of(&self.client.call(&self.request("spill_explore", last_line)));
        assert_eq!(page.lines().skip(1).count(), 1, "{page}");
        assert!(page.trim_end().ends_with(server::lines(&request).lines().last().unwrap()), "{page}");
    }

    fn sample(&self) {
        let request = self.request("sample", json!({}));
        assert_eq!(text_of(&self.client.call(&request)), format!("sampled for {}", request["id"]));
    }

    fn cancel(&self, padding: usize) {
        self.client.call_and_cancel(&self.request("hang", json!({ "padding": "x".repeat(padding) })));
    }

    fn batch(&self) {
        let theirs = self.request("lines", json!({ "count": 2 }));
        let ours = self.request("spill_explore", json!({ "id": "a".repeat(20) }));
        let results = self.client.call_all(&json!([theirs, { "jsonrpc": "2.0", "method": "x/note" }, ours]));
        assert_eq!(text_of(&results[0]), server::lines(&theirs));
        assert!(text_of(&results[1]).starts_with("not_found"), "{}", results[1]);
    }

    /// The proxy starts another when it next needs one.
    fn kill_the_daemon(&self) {
        let daemon = spill_client::Builder::new().socket(&self.home.paths.socket).short_lived(true);
        let Ok(status) = daemon.connect_blocking().and_then(|client| client.status()) else { return };
        if kill_process(Pid::from_raw(status.pid as i32).unwrap(), Signal::KILL).is_ok() {
            self.kills.fetch_add(1, Ordering::Relaxed);
        }
    }
}

struct Proxy(Child);

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Transport {
    Stdio,
    Http,
}

fn start_proxy(home: &Home, server: &Arc<Server>, ends: [Transport; 2]) -> (Proxy, Arc<Client>) {
    let mut command = home.spill(&["wrap"]);
    if ends[0] == Transport::Http {
        command
            .args(["--listen", "0", "--token-file"])
            .arg(home.file("tokens", client::TOKEN))
            .stderr(Stdio::piped());
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = server.clone();
    if ends[1] == Transport::Http {
        command.args(["--url", &format!("http://127.0.0.1:{port}/mcp")]);
        thread::spawn(move || server.serve_http(&listener));
    } else {
        // The command only joins its standard streams to the test.
        let script = format!("exec 3<>/dev/tcp/127.0.0.1/{port} 4<&0; cat <&4 >&3 & exec cat <&3");
        command.args(["--", "bash", "-c", &script]);
        thread::spawn(move || server.serve_lines(listener.accept().unwrap().0));
    }
    let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map(Proxy).unwrap();
    let Some(log) = proxy.0.stderr.take() else {
        let client = Client::on_stdio(proxy.0.stdin.take().unwrap(), proxy.0.stdout.take().unwrap());
        return (proxy, client);
    };
    let mut log = BufReader::new(log).lines().map_while(Result::ok);
    let announcement = log.find(|line| line.starts_with("listening")).unwrap();
    thread::spawn(move || log.for_each(|line| eprintln!("{line}")));
    (proxy, Client::on_http(announcement.split('/').nth(2).unwrap()))
}

fn loses_nothing(ends: [Transport; 2]) {
    let calls = std::env::var("SPILL_CALLS").map_or(4000, |calls| calls.parse().unwrap()) / 4;
    let home = Home::with("max_total_mib = 256");
    let server = Arc::new(Server::default());
    let (_proxy, client) = start_proxy(&home, &server, ends);
    client.shake_hands();
    let load = Load { home, client, last_id: AtomicU64::new(0), calls, kills: AtomicU64::new(0) };
    thread::scope(|scope| {
        for seed in 0..CALLERS {
            let load = &load;
            scope.spawn(move || load.keep_calling(seed));
        }
    });
    eventually("every call that hangs to be cancelled", || server.is_idle().then_some(()));
    let seen = server.seen();
    let kills = load.kills.into_inner();
    println!(
        "{ends:?}: {} calls, {} sampled, {} cancelled, {kills} kills",
        load.last_id.into_inner(),
        seen.sampled,
        seen.cancelled.len()
    );
    assert_eq!((&seen.faults, load.client.faults()), (&Vec::new(), Vec::new()));
    assert!(seen.sampled > 0 && !seen.cancelled.is_empty() && kills > 0);
}

#[test]
fn from_stdio_to_a_command() {
    loses_nothing([Transport::Stdio, Transport::Stdio]);
}

#[test]
fn from_stdio_to_http() {
    loses_nothing([Transport::Stdio, Transport::Http]);
}

#[test]
fn from_http_to_a_command() {
    loses_nothing([Transport::Http, Transport::Stdio]);
}

#[test]
fn from_http_to_http() {
    loses_nothing([Transport::Http, Transport::Http]);
}
