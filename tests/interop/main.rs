//! spill with the official MCP clients, servers and conformance suite.
//!
//! `tests/interop/install FOLDER` fetches them, and `SPILL_INTEROP=FOLDER` tells these tests where they are.

#[path = "../support/mod.rs"]
mod support;

mod conformance;
mod examples;
mod official;
mod replies;
mod servers;

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use support::{Home, eventually, installed_folder};

/// The folder that `install` filled.
struct Installed(PathBuf);

impl Installed {
    fn find() -> Option<Self> {
        installed_folder().map(Self)
    }

    fn path(&self, relative: &str) -> String {
        self.0.join(relative).to_str().unwrap().into()
    }

    fn node_program(&self, name: &str) -> String {
        self.path(&format!("typescript/node_modules/.bin/{name}"))
    }

    /// Runs one of our scripts in the environment of `sdk`, `python1` or `python2`.
    fn python(&self, home: &Home, sdk: &str, script: &str) -> Command {
        let mut command = home.command(self.path(&format!("{sdk}/bin/python")));
        command.arg(source(sdk).join(script));
        command
    }
}

fn source(folder: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/interop", folder].iter().collect()
}

/// A server on loopback, killed when dropped.
struct HttpServer {
    process: Child,
    url: String,
}

impl HttpServer {
    /// `command` is given a free port.
    fn start(command: impl FnOnce(u16) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let process = command(address.port()).spawn().unwrap();
        let mut server = Self { process, url: format!("http://{address}/mcp") };
        eventually("the server to listen", || {
            assert_eq!(server.process.try_wait().unwrap(), None);
            TcpStream::connect(address).ok()
        });
        server
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
