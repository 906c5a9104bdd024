//! The wrapped handler. It changes tool calls, tool lists and tasks, and delegates all else.
#![allow(deprecated, reason = "a wrapped server may still implement deprecated methods")]

use std::borrow::Cow;
use std::collections::BTreeMap;

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Spill, measure};
use crate::client::offload;
use crate::raw::Node;
use crate::{Caller, Client, Gate, Outcome, OwnedCall, Rewritten, tool};

type Request = RequestContext<RoleServer>;
type Notice = NotificationContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;

/// A server handler whose large results spill.
#[derive(Clone)]
pub struct Spilling<H> {
    pub(super) inner: H,
    pub(super) spill: Spill,
}

/// Who asks, through which host.
struct Asker {
    caller: Caller,
    host: Option<String>,
}

impl<H> Spilling<H> {
    pub fn inner(&self) -> &H {
        &self.inner
    }
}

impl Spill {
    /// Sends `notifications/tasks` to the client of `context`, with the same stub that `tasks/get` gives. What a
    /// server sends through its peer does not pass the wrapper, so send a task's state with this instead.
    pub async fn notify_task(
        &self,
        context: &RequestContext<RoleServer>,
        mut task: DetailedTask,
    ) -> Result<(), ErrorData> {
        self.rewrite_task(&mut task, self.asker(context)).await?;
        let sent = context.peer.send_notification(TaskStatusNotification::new(task.into()).into()).await;
        sent.map_err(|error| {
            ErrorData::internal_error(format!("a task's state could not be sent: {error}"), None)
        })
    }

    fn asker(&self, context: &Request) -> Asker {
        Asker { caller: (self.identify)(context), host: context.client_info().map(|info| info.name) }
    }

    async fn rewrite_task(&self, task: &mut DetailedTask, Asker { caller, host }: Asker) -> Reply<()> {
        let id = task.task.task_id.clone();
        let (outcome, object) = match &mut task.payload {
            TaskPayload::Completed { result, .. } => (Outcome::Result, result),
            TaskPayload::Failed { error, .. } => (Outcome::Error, error),
            _ => return Ok(()),
        };
        let rewrite = move |gate: &Gate, node: &Node, scratch: &mut Vec<u8>| {
            gate.rewrite_task(&caller, (&id, host.as_deref()), outcome, node, scratch)
        };
        *object = self.rewritten(std::mem::take(object), rewrite).await?;
        Ok(())
    }

    /// Takes `value` through JSON and `rewrite`, off the async threads.
    async fn rewritten<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        value: T,
        rewrite: impl FnOnce(&Gate, &Node, &mut Vec<u8>) -> Option<Rewritten> + Send + 'static,
    ) -> Reply<T> {
        let gate = self.gate.clone();
        offload(move || {
            let json = serde_json::to_vec(&value).map_err(internal)?;
            match rewrite(&gate, &Node::parse(&json).unwrap_or(Node::opaque(&json)), &mut Vec::new()) {
                Some(rewritten) => serde_json::from_str(&rewritten.json).map_err(internal),
                None => Ok(value),
            }
        })
        .await
    }

    async fn rewritten_call<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        value: T,
        outcome: Outcome,
        call: OwnedCall,
        caller: Caller,
    ) -> Reply<T> {
        self.rewritten(value, move |gate, node, scratch| {
            gate.rewrite(&caller, call.as_call(), outcome, node, scratch)
        })
        .await
    }
}

/// What the rewrite reads of a request is short, and the rest is not worth a copy.
fn small_members(object: &JsonObject) -> Vec<u8> {
    let small = object.iter().filter(|(_, value)| measure::value_size(value) <= OwnedCall::MAX_MEMBER_BYTES);
    serde_json::to_vec(&small.collect::<BTreeMap<_, _>>()).unwrap_or_default()
}

fn internal(problem: serde_json::Error) -> ErrorData {
    ErrorData::internal_error(format!("spill could not convert a result: {problem}"), None)
}

macro_rules! delegate {
    ($(async fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        async fn $name(&self, $($argument: $kind),*) -> $output {
            self.inner.$name($($argument),*).await
        }
    )*};
}

// Every method of the trait has a default, so one that is not delegated would fail silently.
#[deny(clippy::missing_trait_methods)]
impl<H: ServerHandler> ServerHandler for Spilling<H> {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: Request,
    ) -> Reply<CallToolResponse> {
        let gate = &self.spill.gate;
        let tool = &*request.name;
        let Asker { caller, host } = self.spill.asker(&context);
        // A client may call from a list that it got from another replica.
        if !gate.knows_tool(tool)
            && let Some(definition) = self.inner.get_tool(tool)
        {
            Node::parse(&serde_json::to_vec(&definition).map_err(internal)?)
                .inspect(|node| gate.learn_tool(node));
        }
        let client = Client::from(gate.client(caller.clone()));
        if gate.is_explore_tool(tool) {
            let answer = client.call_tool(host.as_deref(), request.arguments.unwrap_or_default().into());
            let result = context.ct.run_until_cancelled(answer).await;
            let result = result.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?;
            return serde_json::from_str(&result).map(CallToolResponse::Complete).map_err(internal);
        }
        let call = OwnedCall {
            tool: tool.into(),
            host,
            meta: small_members(&context.meta),
            arguments: request.arguments.as_ref().map(small_members).unwrap_or_default(),
            room: None,
        };
        context.extensions.insert(client);
        context.extensions.insert(self.spill.clone());
        match self.inner.call_tool(request, context).await {
            Ok(CallToolResponse::Complete(mut result)) => {
                // `rmcp` may add this after us, and it counts toward the size.
                result.result_type.get_or_insert_default();
                if !self.spill.surely_fits(call.as_call(), &mut result) {
                    result = self.spill.rewritten_call(result, Outcome::Result, call, caller).await?;
                }
                Ok(CallToolResponse::Complete(result))
            }
            Ok(CallToolResponse::Task(handle)) => {
                gate.note_task(&caller, &handle.task.task_id, call.as_call());
                Ok(CallToolResponse::Task(handle))
            }
            Ok(other) => Ok(other),
            Err(error) => Err(self.spill.rewritten_call(error, Outcome::Error, call, caller).await?),
        }
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Request,
    ) -> Reply<ListToolsResult> {
        let cursor = request.as_ref().and_then(|request| request.cursor.clone());
        let host = context.client_info().map(|info| info.name);
        let mut page = self.inner.list_tools(request, context).await?;
        let json = serde_json::to_vec(&page).map_err(internal)?;
        let edit = |node| self.spill.gate.edit_tools_for(host.as_deref(), &node, cursor.as_deref());
        if let Some(tools) = Node::parse(&json).and_then(edit) {
            page.tools = serde_json::from_slice(&tools).map_err(internal)?;
        }
        Ok(page)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let ours = || serde_json::from_value(tool::definition(name)).ok();
        self.inner.get_tool(name).or_else(|| self.spill.gate.is_explore_tool(name).then(ours)?)
    }

    async fn get_task(&self, request: GetTaskParams, context: Request) -> Reply<GetTaskResult> {
        let asker = self.spill.asker(&context);
        let mut state = self.inner.get_task(request, context).await?;
        self.spill.rewrite_task(&mut state.task, asker).await?;
        Ok(state)
    }

    fn get_info(&self) -> ServerConfig {
        self.inner.get_info()
    }

    fn negotiate_initialize(&self, request: &InitializeRequestParams) -> Reply<InitializeResult> {
        self.inner.negotiate_initialize(request)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.inner.supported_protocol_versions()
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        self.inner.accepted_subscription_filter(requested)
    }

    delegate! {
        async fn ping(context: Request) -> Reply<()>;
        async fn initialize(request: InitializeRequestParams, context: Request) -> Reply<InitializeResult>;
        async fn discover(context: Request) -> Reply<DiscoverResult>;
        async fn complete(request: CompleteRequestParams, context: Request) -> Reply<CompleteResult>;
        async fn set_level(request: SetLevelRequestParams, context: Request) -> Reply<()>;
        async fn get_prompt(request: GetPromptRequestParams, context: Request) -> Reply<GetPromptResponse>;
        async fn list_prompts(request: Option<PaginatedRequestParams>, context: Request) -> Reply<ListPromptsResult>;
        async fn list_resources(request: Option<PaginatedRequestParams>, context: Request) -> Reply<ListResourcesResult>;
        async fn list_resource_templates(request: Option<PaginatedRequestParams>, context: Request)
            -> Reply<ListResourceTemplatesResult>;
        async fn read_resource(request: ReadResourceRequestParams, context: Request) -> Reply<ReadResourceResponse>;
        async fn read_resource_directory(request: ReadResourceDirectoryRequestParams, context: Request)
            -> Reply<ReadResourceDirectoryResult>;
        async fn listen(context: SubscriptionContext) -> Reply<()>;
        async fn subscribe(request: SubscribeRequestParams, context: Request) -> Reply<()>;
        async fn unsubscribe(request: UnsubscribeRequestParams, context: Request) -> Reply<()>;
        async fn update_task(request: UpdateTaskParams, context: Request) -> Reply<()>;
        async fn cancel_task(request: CancelTaskParams, context: Request) -> Reply<()>;
        async fn list_skills(request: Option<PaginatedRequestParams>, context: Request) -> Reply<ListSkillsResult>;
        async fn get_skill(request: GetSkillRequestParams, context: Request) -> Reply<GetSkillResult>;
        async fn on_custom_request(request: CustomRequest, context: Request) -> Reply<CustomResult>;
        async fn on_cancelled(notification: CancelledNotificationParam, context: Notice) -> ();
        async fn on_progress(notification: ProgressNotificationParam, context: Notice) -> ();
        async fn on_initialized(context: Notice) -> ();
        async fn on_roots_list_changed(context: Notice) -> ();
        async fn on_custom_notification(notification: CustomNotification, context: Notice) -> ();
    }
}
