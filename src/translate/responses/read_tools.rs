//! Reads the tools of a Responses request, which may stand in its items too.

use crate::translate::json::Escaped;
use crate::translate::neutral::{
    CallForm, NeutralRequest, Tool, ToolName, Untranslatable, objects,
};
use crate::wire::Json;

/// Hosted tools that agents offer on every turn, just in case.
const OPTIONAL_HOSTED_TOOLS: [&str; 2] = ["web_search", "image_generation"];

/// Why a list names its tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ToolList {
    Declared,
    /// A search has found them, so none is deferred any more.
    Found,
}

/// The name under which the client's search for tools is offered.
pub fn search_tool() -> ToolName {
    ToolName { namespace: None, name: "tool_search".to_owned() }
}

pub fn read<'a>(
    tools: Json<'a>,
    list: ToolList,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    read_within(Json::default(), tools, list, request)
}

fn read_within<'a>(
    namespace: Json<'a>,
    tools: Json<'a>,
    list: ToolList,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    let keys = [
        "type",
        "name",
        "description",
        "parameters",
        "strict",
        "format",
        "defer_loading",
        "execution",
        "tools",
    ];
    for tool in objects("tools", tools, keys)? {
        let [kind, name, description, schema, strict, format, is_deferred, execution, inner] = tool;
        let function = Tool {
            name: ToolName::within(namespace, name),
            description: Escaped::of(description),
            schema,
            is_strict: strict.is_true(),
            ..Tool::default()
        };

        let tool = match kind.word() {
            "function" => function,
            "custom" => Tool::custom(function.name, description, format.get("definition")),
            "tool_search" if execution.word() == "client" => {
                Tool { name: search_tool(), kind: CallForm::Search, ..function }
            }
            "namespace" if namespace.is_absent() => {
                if description.text_len() > 0 {
                    request.dropped.add("namespace.description");
                }
                read_within(name, inner, list, request)?;
                continue;
            }
            hosted => {
                let is_search = hosted == "tool_search";
                if !is_search && !OPTIONAL_HOSTED_TOOLS.iter().any(|it| hosted.starts_with(it)) {
                    return Err(Untranslatable::hosted_tool(hosted));
                }
                request.tools.offers_deferred |= is_search;
                request.dropped.add(hosted);
                continue;
            }
        };

        if list == ToolList::Found {
            request.tools.reveal(tool.name.clone());
        }
        request
            .tools
            .add(Tool { is_deferred: is_deferred.is_true() || list == ToolList::Found, ..tool })?;
    }
    Ok(())
}
