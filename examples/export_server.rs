//! An MCP server whose tools store their own output. It needs a running `spilld`.
//!
//! It serves stdio, or Streamable HTTP with `--listen 127.0.0.1:8000`. There, each bearer token sees only its own
//! results.

use std::process::Stdio;
use std::sync::Arc;

use rmcp::handler::server::common::Extension;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use spill_client::rmcp::Spill;
use spill_client::{Client, Label, Writer};
use tokio::io::{AsyncWriteExt, BufWriter};

type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Rows {
    rows: u32,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Shell {
    command: String,
}

struct Warehouse {
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Warehouse {
    #[tool(description = "List orders as JSON")]
    fn report(&self, Parameters(Rows { rows }): Parameters<Rows>) -> String {
        (0..rows).map(order).collect::<Value>().to_string()
    }

    #[tool(description = "Start an export of orders, and return its id at once")]
    async fn export(
        &self,
        Parameters(Rows { rows }): Parameters<Rows>,
        Extension(spill): Extension<Client>,
    ) -> Result<String, String> {
        let writer = spill.create(Label::named("orders.jsonl")).await.map_err(|error| error.to_string())?;
        let id = writer.id();
        // If the export fails, its readers see the status `failed`.
        tokio::spawn(write_orders(writer, rows));
        Ok(format!("Exporting to {id}. Query it with spill_explore, even while its status is running."))
    }

    #[tool(description = "Run a shell command, and return the id of its output")]
    async fn shell(
        &self,
        Parameters(Shell { command }): Parameters<Shell>,
        Extension(spill): Extension<Client>,
    ) -> Result<String, String> {
        run(&spill, &command).await.map_err(|error| error.to_string())
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Warehouse {}

fn order(id: u32) -> Value {
    json!({ "id": id, "region": (["eu", "us", "ap"][id as usize % 3]), "amount": id % 1000 })
}

async fn write_orders(writer: Writer, rows: u32) -> Result<(), Error> {
    let mut writer = BufWriter::new(writer);
    for id in 0..rows {
        writer.write_all(format!("{}\n", order(id)).as_bytes()).await?;
    }
    writer.flush().await?;
    writer.into_inner().finish().await?;
    Ok(())
}

/// The child writes straight to the daemon. None of its output passes through this process.
async fn run(spill: &Client, command: &str) -> Result<String, Error> {
    let (output, pending) = spill.create_raw(Label::named(command)).await?;
    let mut child = tokio::process::Command::new("sh")
        .args(["-c", command])
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output)
        .spawn()?;
    let status = child.wait().await?;
    let info = pending.finish().await?;
    Ok(format!("Stored as {}: {} bytes, {status}. Read it with spill_explore.", info.id, info.size))
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let spill = Spill::connect().await?;
    let mut tools = Warehouse::tool_router();
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => drop(spill.wrap(Warehouse { tools }).serve(rmcp::transport::stdio()).await?.waiting().await?),
        [flag, address] if flag == "--listen" => {
            // This example checks no token, so it must not run commands for whoever can reach the port.
            tools.remove_route("shell");
            let handler = move || Ok(spill.wrap(Warehouse { tools: tools.clone() }));
            let sessions = Arc::new(LocalSessionManager::default());
            let service =
                StreamableHttpService::new(handler, sessions, StreamableHttpServerConfig::default());
            let listener = tokio::net::TcpListener::bind(address).await?;
            eprintln!("listening on http://{}/mcp", listener.local_addr()?);
            axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?;
        }
        _ => return Err("usage: export_server [--listen ADDRESS]".into()),
    }
    Ok(())
}
