//! Finding the daemon, and living through its outages.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rmcp::model::{CallToolResult, ContentBlock};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketType};
use spill_client::rmcp::Spill;
use spill_client::{Builder, Call, Client, Error, Label};
use spill_proto::{Reply, Request, Versions, frame};

use crate::support::{Daemon, Home, log, text_result};

/// Plays a daemon of another version for one connection, and returns what it was asked after hello.
fn impostor(
    socket: &std::path::Path,
    version: &str,
    protocols: Versions,
) -> std::thread::JoinHandle<Vec<u8>> {
    std::fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let listener =
        net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, net::SocketFlags::CLOEXEC, None)
            .unwrap();
    net::bind(&listener, &SocketAddrUnix::new(socket).unwrap()).unwrap();
    net::listen(&listener, 1).unwrap();
    let hello = frame::encode(&Reply::Hello { protocols, version: version.into(), pid: 0 });
    std::thread::spawn(move || {
        let (connection, mut packet) =
            (net::accept_with(&listener, net::SocketFlags::CLOEXEC).unwrap(), [0; 99]);
        drop(listener);
        net::recv(&connection, &mut packet, RecvFlags::empty()).unwrap();
        net::send(&connection, &hello[0], SendFlags::empty()).unwrap();
        let (len, _) = net::recv(&connection, &mut packet, RecvFlags::empty()).unwrap();
        packet[..len].to_vec()
    })
}

#[test]
fn with_no_daemon_the_error_says_how_to_start_one() {
    let error = Builder::new().socket("/nonexistent/socket").connect_blocking().err().unwrap();
    assert!(error.to_string().contains("Start one with `spilld`"), "{error}");
}

#[test]
fn a_real_mismatch_names_both_sides() {
    let home = Home::new();
    impostor(&home.paths.socket, "9.0.0", Versions { min: 8, max: 9 });
    let error = Builder::new().socket(&home.paths.socket).short_lived(true).connect_blocking().err().unwrap();
    assert!(
        error.to_string().contains("spilld 9.0.0 speaks protocol 8 to 9, and spill-client 0."),
        "{error}"
    );
}

#[test]
fn the_command_replaces_an_older_daemon() {
    let home = Home::new();
    let old = impostor(&home.paths.socket, "0.0.1", spill_proto::PROTOCOLS);
    assert_eq!(home.cat(&home.put("new")), b"new");
    assert_eq!([old.join().unwrap()], frame::encode(&Request::Stop)[..]);
}

#[test]
fn a_client_reconnects_after_a_crash_and_keeps_its_policy_meanwhile() {
    let mut daemon = Daemon::start("threshold_bytes = 4096");
    let (client, result) = (daemon.client(), text_result(&log(100, None)).to_string());
    let id = client.put(Label::default(), b"kept").unwrap().id;
    daemon.kill();
    assert!(matches!(client.open(id), Err(Error::NoDaemon { .. })));
    assert!(client.rewrite(Call::new("t"), result.as_bytes()).unwrap().json.contains("could not be stored"));
    daemon.restart();
    assert_eq!(client.open(id).unwrap().read_all().unwrap(), b"kept");
    assert_eq!(client.rewrite(Call::new("t"), result.as_bytes()).unwrap().ids.len(), 1);
}

#[tokio::test]
async fn the_blocking_front_works_inside_a_runtime_and_the_async_one_gives_the_same() {
    let daemon = Daemon::start("");
    let (blocking, result) = (daemon.client(), text_result(&log(9000, None)).to_string());
    let rewritten = blocking.rewrite(Call::new("t"), result.as_bytes()).unwrap();
    let client = daemon.builder().connect().await.unwrap();
    let stub = client.rewrite(Call::new("t"), result.clone()).await;
    let id = client.list().await.unwrap()[1].id;
    assert_eq!(stub, rewritten.json.replace(rewritten.ids[0].as_str(), id.as_str()));
    assert_eq!(client.original(id).await.unwrap(), result.as_bytes());
    assert_eq!(client.url(id), None);
}

#[test]
fn a_small_result_is_checked_with_no_allocation_and_no_daemon() {
    let mut daemon = Daemon::start("[spill.tools.\"a*\"]\npreview_bytes = 9");
    let client = daemon.client();
    daemon.kill();
    let (spill, call) =
        (Spill::new(Client::from(client.clone())), Call { tool: "abc", host: Some("opencode") });
    let mut typed = CallToolResult::success(vec![ContentBlock::text("small")]);
    typed.structured_content = Some(serde_json::json!({ "rows": [1, 2.5, "x"] }));
    let raw = serde_json::to_vec(&typed).unwrap();
    let before = ALLOCATIONS.get();
    assert!(client.rewrite(call, &raw).is_none() && spill.surely_fits(call, &mut typed));
    assert_eq!(ALLOCATIONS.get(), before);
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

#[global_allocator]
static COUNTING: Counting = Counting;
struct Counting;

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}
