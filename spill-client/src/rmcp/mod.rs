//! Spilling and the explore tool for a server built on [`rmcp`](::rmcp).
//!
//! On stdio it takes one line: `server.with_spill().await?`. Streamable HTTP may build a handler for each request,
//! so there connect one [`Spill`], and [`Spill::wrap`] each handler with it.
//!
//! A tool that stores its own output takes `Extension(spill): Extension<spill_client::Client>`. That client acts for
//! the tool's caller, so what it stores is theirs alone. One that announces its tasks takes `Extension<Spill>`, for
//! [`Spill::notify_task`].

mod handler;
mod measure;

use std::sync::Arc;

use ::rmcp::model::CallToolResult;
use ::rmcp::service::RequestContext;
use ::rmcp::{RoleServer, ServerHandler};
pub use handler::Spilling;

use crate::client::offload;
use crate::{Builder, Caller, Client, Gate, Result, ToolCall, http_caller};

/// Adds [`with_spill`](SpillExt::with_spill) to every server handler.
pub trait SpillExt: ServerHandler {
    /// Wraps the handler with a [`Spill::connect`].
    fn with_spill(self) -> impl Future<Output = Result<Spilling<Self>>> + Send {
        async { Ok(Spill::connect().await?.wrap(self)) }
    }
}

impl<H: ServerHandler> SpillExt for H {}

/// The person that your authentication layer has verified. Put it in the extensions of the HTTP request, and their
/// results stay theirs when their token changes.
#[derive(Debug, Clone)]
pub struct Identity(pub String);

type Identify = dyn Fn(&RequestContext<RoleServer>) -> Caller + Send + Sync;

/// What the handlers of one server share.
#[derive(Clone)]
pub struct Spill {
    client: Client,
    gate: Arc<Gate>,
    identify: Arc<Identify>,
}

impl Spill {
    /// Connects with the defaults. If no daemon can be reached, it logs why and the server starts all the same: large
    /// results then follow `on_error`, until one can be.
    pub async fn connect() -> Result<Self> {
        let connect = || {
            let client = Builder::new().build()?;
            if let Err(error) = client.settings() {
                tracing::warn!(%error, "large results cannot be stored for now");
            }
            Ok(Self::new(client.into()))
        };
        offload(connect).await
    }

    pub fn new(client: Client) -> Self {
        Self {
            gate: Arc::new(Gate::new(client.blocking().clone())),
            client,
            identify: Arc::new(default_caller),
        }
    }

    /// Decides who each request is from. By default that is `local` on stdio; over HTTP it is the [`Identity`], or
    /// else the credential.
    #[must_use]
    pub fn identify(
        self,
        identify: impl Fn(&RequestContext<RoleServer>) -> Caller + Send + Sync + 'static,
    ) -> Self {
        Self { identify: Arc::new(identify), ..self }
    }

    pub fn wrap<H: ServerHandler>(&self, handler: H) -> Spilling<H> {
        Spilling { inner: handler, spill: self.clone() }
    }

    /// Whether `result` passes without a closer look. It does not allocate, and does not call the daemon. `result` is
    /// left as it was.
    pub fn surely_fits<'c>(&self, call: impl Into<ToolCall<'c>>, result: &mut CallToolResult) -> bool {
        let limits = self.client.blocking().limits(call);
        // An escaped line break takes two bytes.
        let most = limits.max_lines.map_or(usize::MAX, |lines| 2 * lines).min(limits.error_threshold_bytes);
        limits.skip || measure::size(result) <= most
    }
}

fn default_caller(context: &RequestContext<RoleServer>) -> Caller {
    let Some(request) = context.extensions.get::<http::request::Parts>() else { return Caller::local() };
    let identity = request.extensions.get::<Identity>().map(|identity| identity.0.clone());
    http_caller(|name| request.headers.get(name).map(|value| value.as_bytes()), identity)
}
