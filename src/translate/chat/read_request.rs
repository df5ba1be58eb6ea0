//! Reads a chat request.

use crate::translate::json::Escaped;
use crate::translate::neutral::{
    AssistantPart, Content, MediaSource, NeutralRequest, OutputFormat, Tool, ToolChoice, ToolName,
    ToolOutput, Untranslatable, objects,
};
use crate::wire::Json;

pub fn read<'a>(body: Json<'a>, request: &mut NeutralRequest<'a>) -> Result<(), Untranslatable> {
    body.try_for_each_set_member(|key, value| read_member(key, value, request))?;
    request.history.refuse_prefill()
}

fn read_member<'a>(
    key: &str,
    value: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    match key {
        "messages" => read_messages(value, request)?,
        "tools" => read_tools(value, request)?,
        "tool_choice" => request.tool_choice = Some(read_tool_choice(value)?),
        "parallel_tool_calls" => request.allows_one_call_only = !value.is_true(),
        "response_format" => {
            let [kind, details] = value.fields(["type", "json_schema"]);
            request.format = OutputFormat::of_openai(key, kind, details)?;
        }
        "reasoning_effort" => request.set_effort(key, value),
        "reasoning" if value.get("effort").is_string() => {
            request.set_effort(key, value.get("effort"));
        }
        "max_completion_tokens" => request.output_limit = value.count().map(Into::into),
        "max_tokens" => {
            request.output_limit = request.output_limit.or(value.count().map(Into::into));
        }
        "temperature" => request.temperature = value,
        "top_p" => request.top_p = value,
        "stop" => request.set_stop("stop", value),
        "prompt_cache_key" => request.cache_key = value,
        "stream" => request.streamed = value.is_true(),
        "stream_options" => request.wants_usage = value.get("include_usage").is_true(),

        // These pass at the values that ask for nothing.
        "model" => {}
        "n" if value.count() == Some(1) => {}
        "logprobs" | "logit_bias" | "top_logprobs"
            if matches!(value.raw(), "false" | "{}" | "0") => {}
        "modalities" if !value.raw().contains("audio") && !value.raw().contains("image") => {}

        "n"
        | "logprobs"
        | "logit_bias"
        | "top_logprobs"
        | "modalities"
        | "audio"
        | "functions"
        | "function_call"
        | "grammar"
        | "json_schema"
        | "guided_json"
        | "guided_regex"
        | "guided_choice"
        | "structured_outputs"
        | "continue_final_message"
        | "documents" => {
            return Err(Untranslatable::no_counterpart(key));
        }
        "web_search_options" | "search_parameters" | "plugins" => {
            return Err(Untranslatable::hosted_tool(key));
        }
        _ => request.dropped.add(key),
    }
    Ok(())
}

fn read_messages<'a>(
    messages: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    let keys = [
        "role",
        "content",
        "tool_call_id",
        "name",
        "prefix",
        "function_call",
        "refusal",
        "tool_calls",
        "reasoning_details",
        "reasoning_content",
        "reasoning",
    ];
    for message in objects("messages", messages, keys)? {
        let [role, content, call_id, name, prefix, function_call, of_assistant @ ..] = message;
        if prefix.is_true() {
            return Err(Untranslatable::no_counterpart("prefix"));
        } else if function_call.is_object() {
            return Err(Untranslatable::no_counterpart("function_call"));
        }
        request.dropped.add_if_set("name", name);

        let content = read_content(content, request)?;
        match role.word() {
            "tool" => request.history.add_output(call_id, ToolOutput { content, is_error: false }),
            "assistant" => read_assistant(content, of_assistant, request)?,
            other => request.history.add_message(other, content)?,
        }
    }
    Ok(())
}

fn read_assistant<'a>(
    content: Vec<Content<'a>>,
    [refusal, calls, details, reasoning_content, reasoning]: [Json<'a>; 5],
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    let details = objects("reasoning_details", details, ["data"])?;
    if details.is_empty() {
        request.dropped.add_if_set("reasoning_content", reasoning_content);
        request.dropped.add_if_set("reasoning", reasoning);
    }
    for [envelope] in details {
        request.add_reasoning("reasoning_details", Escaped::default(), envelope);
    }

    request.history.add_message("assistant", content)?;
    request.history.add_assistant(AssistantPart::Text(Escaped::of(refusal)));

    for [id, function, custom] in objects("tool_calls", calls, ["id", "function", "custom"])? {
        let [name, arguments, input] = function.or(custom).fields(["name", "arguments", "input"]);
        let arguments = if function.is_object() {
            Escaped::of_any(arguments)
        } else {
            Tool::custom_arguments(input)
        };
        request.add_call(id, ToolName::of(name), arguments);
    }
    Ok(())
}

fn read_content<'a>(
    content: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<Vec<Content<'a>>, Untranslatable> {
    if content.is_string() {
        return Ok(vec![Content::text_of(content)]);
    }

    let keys = ["type", "text", "refusal", "image_url", "file", "cache_control"];
    let mut parts = Vec::new();
    for [kind, text, refusal, image, file, cache_control] in objects("content", content, keys)? {
        request.dropped.add_if_set("cache_control", cache_control);
        match kind.word() {
            "text" | "refusal" => parts.push(Content::text_of(text.or(refusal))),
            "image_url" => {
                let [url, detail] = image.fields(["url", "detail"]);
                parts.push(Content::Image { source: MediaSource::of_url(url.or(image)), detail });
            }
            "file" => {
                let [data, name] = file.fields(["file_data", "filename"]);
                if !data.is_string() {
                    return Err(Untranslatable::stored("file_id"));
                }
                parts.push(Content::Document { source: MediaSource::of_file_data(data), name });
            }
            "thinking" => request.dropped.add("thinking"),
            other => return Err(Untranslatable::no_counterpart(other)),
        }
    }
    Ok(parts)
}

fn read_tools<'a>(tools: Json<'a>, request: &mut NeutralRequest<'a>) -> Result<(), Untranslatable> {
    for [kind, function, custom] in objects("tools", tools, ["type", "function", "custom"])? {
        let [name, description, schema, strict, format] =
            function.or(custom).fields(["name", "description", "parameters", "strict", "format"]);
        let name = ToolName::of(name);

        request.tools.add(match kind.word() {
            "function" | "" if function.is_object() => Tool {
                name,
                description: Escaped::of(description),
                schema,
                is_strict: strict.is_true(),
                ..Tool::default()
            },
            "custom" => Tool::custom(name, description, format.get("grammar").get("definition")),
            other => return Err(Untranslatable::hosted_tool(other)),
        })?;
    }
    Ok(())
}

fn read_tool_choice(choice: Json<'_>) -> Result<ToolChoice, Untranslatable> {
    let [function, custom] = choice.fields(["function", "custom"]);
    let name = function.or(custom).get("name");
    let named = name.is_string().then(|| ToolChoice::Only(ToolName::of(name)));
    named
        .or_else(|| ToolChoice::of_word(choice.word()))
        .ok_or_else(|| Untranslatable::no_counterpart("tool_choice"))
}
