//! What the rewrite needs to know of the request that a result answers.

/// The tool that was called, and by which client. [`ToolCall`] can say more.
#[derive(Debug, Clone, Copy, Default)]
pub struct Call<'a> {
    pub tool: &'a str,
    /// The `clientInfo.name` of the MCP client.
    pub host: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub fn new(tool: &'a str) -> Self {
        Self { tool, host: None }
    }
}

/// A [`Call`] with the rest of its request. Whatever is not known stays at its default.
#[derive(Debug, Clone, Copy, Default)]
pub struct ToolCall<'a> {
    pub tool: &'a str,
    /// The `clientInfo.name` of the MCP client.
    pub host: Option<&'a str>,
    /// The request's `_meta`, as JSON. It tells whether a script made the call.
    pub meta: &'a [u8],
    /// The request's `arguments`, as JSON. A stored result is named after them, without their secrets.
    pub arguments: &'a [u8],
    /// What [`room_asked`](crate::host::room_asked) finds in the tool's definition.
    pub room: Option<usize>,
}

impl<'a> From<Call<'a>> for ToolCall<'a> {
    fn from(Call { tool, host }: Call<'a>) -> Self {
        Self { tool, host, ..Self::default() }
    }
}

/// A [`ToolCall`] that can outlive its request, and move to another thread.
#[derive(Default)]
pub struct OwnedCall {
    pub tool: String,
    pub host: Option<String>,
    pub meta: Vec<u8>,
    pub arguments: Vec<u8>,
    pub room: Option<usize>,
}

impl OwnedCall {
    /// A longer member of the arguments or of `_meta` need not be kept: it would not name a result.
    pub const MAX_MEMBER_BYTES: usize = 1024;

    pub fn new(ToolCall { tool, host, meta, arguments, room }: ToolCall) -> Self {
        Self {
            tool: tool.into(),
            host: host.map(Into::into),
            meta: meta.into(),
            arguments: arguments.into(),
            room,
        }
    }

    pub fn as_call(&self) -> ToolCall<'_> {
        let Self { tool, host, meta, arguments, room } = self;
        ToolCall { tool, host: host.as_deref(), meta, arguments, room: *room }
    }
}
