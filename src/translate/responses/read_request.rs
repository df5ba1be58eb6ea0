//! Reads a Responses request.

use super::read_tools::{self, ToolList};
use super::summary;
use crate::translate::json::Escaped;
use crate::translate::neutral::{
    Compaction, Content, MediaSource, NeutralRequest, OutputFormat, Tool, ToolChoice, ToolName,
    ToolOutput, Untranslatable, members, objects,
};
use crate::wire::Json;

/// How everything begins that OpenAI has encrypted.
const ENCRYPTED: &str = "\"gAAAAA";

members! {
    /// An item of any type.
    struct InputItem {
        kind = "type", role, content, call_id, namespace, name, arguments, input, output, summary,
        encrypted = "encrypted_content", tools, execution,
    }
}

pub fn read<'a>(body: Json<'a>, request: &mut NeutralRequest<'a>) -> Result<(), Untranslatable> {
    // The instructions and the tools come first, wherever they stand.
    let mut input = Json::default();
    body.try_for_each_set_member(|key, value| {
        if key == "input" {
            input = value;
            return Ok(());
        }
        read_member(key, value, request)
    })?;

    if input.is_string() {
        request.history.add_user(Content::text_of(input));
        return Ok(());
    }
    InputItem::list("input", input)?.iter().try_for_each(|item| read_item(item, request))
}

fn read_member<'a>(
    key: &str,
    value: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    match key {
        "instructions" if value.is_string() => request.history.add_system(Escaped::of(value)),
        "tools" => read_tools::read(value, ToolList::Declared, request)?,
        "tool_choice" => request.tool_choice = Some(read_tool_choice(value)?),
        "parallel_tool_calls" => request.allows_one_call_only = !value.is_true(),
        "text" | "reasoning" => value.try_for_each_set_member(|inner, value| {
            let field = format!("{key}.{inner}");
            match inner {
                "format" => {
                    request.format = OutputFormat::of_openai(&field, value.get("type"), value)?;
                }
                "effort" => request.set_effort(&field, value),
                _ => request.dropped.add(&field),
            }
            Ok(())
        })?,
        "max_output_tokens" => request.output_limit = value.count().map(Into::into),
        "temperature" => request.temperature = value,
        "top_p" => request.top_p = value,
        "prompt_cache_key" => request.cache_key = value,
        "stream" => request.streamed = value.is_true(),

        // These pass at the values that ask for nothing.
        "model" => {}
        "background" | "top_logprobs" if matches!(value.raw(), "false" | "0") => {}

        "previous_response_id" | "conversation" | "prompt" => {
            return Err(Untranslatable::stored(key));
        }
        "background" | "top_logprobs" | "instructions" => {
            return Err(Untranslatable::no_counterpart(key));
        }
        _ => request.dropped.add(key),
    }
    Ok(())
}

fn read_item<'a>(
    item: &InputItem<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    let InputItem { kind, role, content, call_id, arguments, input, encrypted, tools, .. } = *item;
    let tool = || ToolName::within(item.namespace, item.name);
    let is_clients = item.execution.word() == "client";

    match kind.word() {
        "" | "message" if role.is_string() => {
            request.history.add_message(role.word(), read_content(content)?)?;
        }
        "agent_message" => request.history.add_message("user", read_content(content)?)?,
        "reasoning" => {
            let mut text = Escaped::default();
            item.summary.for_each(["text"], |[more]| text.push(&Escaped::of(more)));
            request.add_reasoning("reasoning", text, encrypted);
        }

        "function_call" => request.add_call(call_id, tool(), Escaped::of_any(arguments)),
        "custom_tool_call" => request.add_call(call_id, tool(), Tool::custom_arguments(input)),
        "function_call_output" | "custom_tool_call_output" => {
            let output = ToolOutput { content: read_content(item.output)?, is_error: false };
            request.history.add_output(call_id, output);
        }

        "additional_tools" => read_tools::read(tools, ToolList::Declared, request)?,
        "tool_search_call" if is_clients => {
            request.add_call(call_id, read_tools::search_tool(), Escaped::of_any(arguments));
        }
        "tool_search_output" => {
            read_tools::read(tools, ToolList::Found, request)?;
            if is_clients {
                let content = vec![found_tools(tools)];
                request.history.add_output(call_id, ToolOutput { content, is_error: false });
            }
        }

        "compaction_trigger" => request.compaction = Some(Compaction::Triggered),
        "compaction" | "compaction_summary" => {
            // Another provider's summary is the history itself, so it cannot be left out.
            let text =
                summary::text_of(encrypted).ok_or_else(|| Untranslatable::stored("compaction"))?;
            request.history.add_user(Content::Text(text));
        }

        // What the provider's own tools did. The assistant's text says what came of it.
        hosted @ ("web_search_call" | "tool_search_call" | "file_search_call"
        | "mcp_list_tools") => {
            request.dropped.add(hosted);
        }
        "" | "item_reference" => return Err(Untranslatable::stored("item_reference")),
        other => return Err(Untranslatable::no_counterpart(other)),
    }
    Ok(())
}

fn read_content(content: Json<'_>) -> Result<Vec<Content<'_>>, Untranslatable> {
    if content.is_string() {
        return Ok(vec![Content::text_of(content)]);
    }

    let keys = [
        "type",
        "text",
        "refusal",
        "encrypted_content",
        "image_url",
        "detail",
        "file_data",
        "file_url",
        "filename",
    ];
    let parts = objects("content", content, keys)?.into_iter().map(|part| {
        let [kind, text, refusal, encrypted, image, detail, file_data, file_url, name] = part;
        Ok(match kind.word() {
            "input_text" | "output_text" | "text" | "refusal" => Content::text_of(text.or(refusal)),
            // A subagent's task stands here, in plain words unless OpenAI's model wrote it.
            "encrypted_content" if !encrypted.raw().starts_with(ENCRYPTED) => {
                Content::text_of(encrypted)
            }
            "input_image" if image.is_string() => {
                Content::Image { source: MediaSource::of_url(image), detail }
            }
            "input_file" if file_data.is_string() => {
                Content::Document { source: MediaSource::of_file_data(file_data), name }
            }
            "input_file" if file_url.is_string() => {
                Content::Document { source: MediaSource::of_url(file_url), name }
            }
            "input_image" | "input_file" => return Err(Untranslatable::stored("file_id")),
            "encrypted_content" => return Err(Untranslatable::stored("encrypted_content")),
            other => return Err(Untranslatable::no_counterpart(other)),
        })
    });
    parts.collect()
}

/// The output of a search for tools. The tools themselves are offered with the others.
fn found_tools(tools: Json<'_>) -> Content<'static> {
    let mut names = Vec::new();
    tools.for_each(["name", "tools"], |[name, inner]| {
        inner
            .for_each(["name"], |[inner]| names.push(format!("{}__{}", name.word(), inner.word())));
        if inner.is_absent() {
            names.push(name.word().to_owned());
        }
    });

    if names.is_empty() {
        return Content::plain("No tool was found.");
    }
    Content::plain(&format!("These tools can be called now: {}.", names.join(", ")))
}

fn read_tool_choice(choice: Json<'_>) -> Result<ToolChoice, Untranslatable> {
    let [kind, namespace, name] = choice.fields(["type", "namespace", "name"]);
    match kind.word() {
        "function" | "custom" => Ok(ToolChoice::Only(ToolName::within(namespace, name))),
        _ => ToolChoice::of_word(choice.word())
            .ok_or_else(|| Untranslatable::no_counterpart("tool_choice")),
    }
}
