//! Tools that the provider runs itself, and that can change things: remote MCP servers and code
//! execution. Searches only read, and are not among them.

use super::json::Json;

/// Whether a request's `tools` or `mcp_servers` offer one.
pub fn are_offered(tools: Json<'_>, mcp_servers: Json<'_>) -> bool {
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

/// Whether a block or an item of an answer is a call of one.
pub fn is_called(block: Json<'_>) -> bool {
    let [kind, name, environment] = block.fields(["type", "name", "environment"]);
    match kind.raw().trim_matches('"') {
        "mcp_call" | "mcp_tool_use" | "code_interpreter_call" => true,
        "server_tool_use" => name.raw().contains("code_execution"),
        "shell_call" => environment.raw().contains("\"container"),
        _ => false,
    }
}
