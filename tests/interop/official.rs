//! The official clients, each behind a small driver.
//!
//! A driver's argument is its server in JSON: `command` and `args`, or `url` and `headers`. It connects and
//! prints a line with the `revision` and the `tools`. Then each line with a tool's `name` and `arguments` gets
//! a line with the result, as the client understood it.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Home, McpClient, SPILL, text_of};
use crate::{Installed, source};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sdk {
    Python1,
    Python2,
    TypeScript1,
    TypeScript2,
}

/// Turns `fn name(installed: &Installed, sdk: Sdk)` into a test for each client.
macro_rules! test_each_client {
    ($name:ident) => {
        mod $name {
            $crate::official::test_each_client!(
                $name: python1 Python1, python2 Python2, typescript1 TypeScript1, typescript2 TypeScript2
            );
        }
    };
    ($name:ident: $($test:ident $sdk:ident),*) => {$(
        #[test]
        fn $test() {
            if let Some(installed) = $crate::Installed::find() {
                super::$name(&installed, $crate::official::Sdk::$sdk);
            }
        }
    )*};
}
pub(crate) use test_each_client;

pub struct Official {
    driver: McpClient,
    pub revision: Option<String>,
    pub tools: Vec<String>,
}

impl Official {
    pub fn stdio(installed: &Installed, sdk: Sdk, home: &Home, server: &[&str]) -> Self {
        Self::start(installed, sdk, home, &json!({ "command": server[0], "args": server[1..] }))
    }

    /// `arguments` follow `spill wrap`.
    pub fn wrapped(installed: &Installed, sdk: Sdk, home: &Home, arguments: &[&str]) -> Self {
        Self::stdio(installed, sdk, home, &[&[SPILL, "wrap"], arguments].concat())
    }

    pub fn http(installed: &Installed, sdk: Sdk, home: &Home, url: &str, token: &str) -> Self {
        let headers = json!({ "Authorization": format!("Bearer {token}") });
        Self::start(installed, sdk, home, &json!({ "url": url, "headers": headers }))
    }

    fn start(installed: &Installed, sdk: Sdk, home: &Home, server: &Value) -> Self {
        let mut command = match sdk {
            Sdk::Python1 => installed.python(home, "python1", "driver.py"),
            Sdk::Python2 => installed.python(home, "python2", "driver.py"),
            Sdk::TypeScript1 => node(installed, home, "driver1.ts"),
            Sdk::TypeScript2 => node(installed, home, "driver2.ts"),
        };
        command.arg(server.to_string());
        let mut driver = McpClient::spawn(command);
        let mut hello = driver.peer.receive();
        let revision = hello["revision"].as_str().map(String::from);
        Self { driver, revision, tools: serde_json::from_value(hello["tools"].take()).unwrap() }
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.driver.peer.send_line(json!({ "name": name, "arguments": arguments }).to_string());
        self.driver.peer.receive()
    }

    /// The body of an explore call that must succeed.
    pub fn explore(&mut self, arguments: Value) -> String {
        let result = self.call("spill_explore", arguments);
        let text = text_of(&result);
        assert_ne!(result["isError"], true, "{text}");
        text.split_once('\n').map_or("", |(_, body)| body).trim_end().into()
    }
}

impl Drop for Official {
    /// Lets the client shut its server down in its own way, which must not hang.
    fn drop(&mut self) {
        self.driver.peer.close();
        if !std::thread::panicking() {
            crate::eventually("the client to leave", || self.driver.process.try_wait().unwrap());
        }
    }
}

/// Node looks for packages beside a script, so the script is copied next to a link to them.
fn node(installed: &Installed, home: &Home, script: &str) -> Command {
    let folder = tempfile::tempdir_in(home.path()).unwrap().keep();
    for name in [script, "bridge.ts", "package.json"] {
        fs::copy(source("typescript").join(name), folder.join(name)).unwrap();
    }
    std::os::unix::fs::symlink(installed.path("typescript/node_modules"), folder.join("node_modules"))
        .unwrap();
    let mut command = home.command("node");
    command.arg(folder.join(script));
    command
}
