//! Tools that the provider runs itself, and that can change things: remote MCP servers and code
//! execution. Searches only read, and are not among them.

use bytes::Bytes;

use super::json::Json;

/// Longer lists are read at once, while their large request is being parsed off the runtime's threads.
const MAX_UNREAD_LEN: usize = 512 << 10;

/// A request's `tools` and `mcp_servers`, read lazily, since only a failing call needs them.
#[derive(Debug)]
pub enum OfferedTools {
    Unread([Bytes; 2]),
    Read { has_any: bool },
}

impl OfferedTools {
    /// The two members must be parts of `body`.
    pub fn new(body: &Bytes, tools: Json<'_>, mcp_servers: Json<'_>) -> Self {
        if tools.raw().len() + mcp_servers.raw().len() > MAX_UNREAD_LEN {
            return Self::Read { has_any: are_offered(tools, mcp_servers) };
        }
        Self::Unread([tools, mcp_servers].map(|member| body.slice_ref(member.raw().as_bytes())))
    }

    pub fn has_any(&self) -> bool {
        match self {
            Self::Read { has_any } => *has_any,
            Self::Unread(members) => {
                let [tools, mcp_servers] = members.each_ref().map(|member| {
                    str::from_utf8(member).ok().and_then(Json::parse).unwrap_or_default()
                });
                are_offered(tools, mcp_servers)
            }
        }
    }
}

fn are_offered(tools: Json<'_>, mcp_servers: Json<'_>) -> bool {
    let mut are_offered = mcp_servers.raw().contains('{');
    tools.for_each(["type", "environment"], |[kind, environment]| {
        let kind = kind.text().unwrap_or_default();
        let is_hosted_shell = kind == "shell" && environment.raw().contains("\"container");
        are_offered |= is_hosted_shell
            || kind == "mcp"
            || kind == "code_interpreter"
            || kind.starts_with("code_execution");
    });
    are_offered
}

/// Whether a block or an item of an answer calls a hosted tool.
pub fn is_called(block: Json<'_>) -> bool {
    let [kind, name, environment] = block.fields(["type", "name", "environment"]);
    match kind.raw().trim_matches('"') {
        "mcp_call" | "mcp_tool_use" | "code_interpreter_call" => true,
        "server_tool_use" => name.raw().contains("code_execution"),
        "shell_call" => environment.raw().contains("\"container"),
        _ => false,
    }
}
