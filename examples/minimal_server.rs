//! An MCP server on stdio whose large results spill. It needs a running `spilld`.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};
use serde_json::{Value, json};
use spill_client::rmcp::SpillExt;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Report {
    rows: u32,
}

struct Orders;

#[tool_router(server_handler)]
impl Orders {
    #[tool(description = "List orders as JSON")]
    fn report(&self, Parameters(Report { rows }): Parameters<Report>) -> String {
        let order = |id: u32| json!({ "id": id, "region": (["eu", "us", "ap"][id as usize % 3]), "amount": id % 1000 });
        (0..rows).map(order).collect::<Value>().to_string()
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = Orders.with_spill().await?;
    server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
