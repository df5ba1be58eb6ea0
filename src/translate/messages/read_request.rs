//! Reads a Messages request.

use crate::translate::json::Escaped;
use crate::translate::neutral::{
    Content, Effort, MediaSource, NeutralRequest, OutputFormat, Tool, ToolChoice, ToolName,
    ToolOutput, Untranslatable, members, objects,
};
use crate::wire::{Json, is_billing_line};

/// Hosted tools that only inform the model, and that agents offer beside their own just in case.
const OPTIONAL_HOSTED_TOOLS: [&str; 3] = ["web_search", "web_fetch", "advisor"];

members! {
    /// A block of any type.
    struct RequestBlock {
        kind = "type", cache_control, text, source, title, context, citations, content, tool_name, tool,
        thinking, signature, id, name, input, tool_use_id, is_error,
    }
}

pub fn read<'a>(body: Json<'a>, request: &mut NeutralRequest<'a>) -> Result<(), Untranslatable> {
    let mut messages = Json::default();
    let mut thinking = Json::default();
    body.try_for_each_set_member(|key, value| {
        match key {
            // These two depend on members that may follow them.
            "messages" => messages = value,
            "thinking" => thinking = value,
            _ => read_member(key, value, request)?,
        }
        Ok(())
    })?;

    read_thinking(thinking, request);
    read_messages(messages, request)?;
    request.history.refuse_prefill()
}

fn read_member<'a>(
    key: &str,
    value: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    match key {
        "system" => {
            let mut content = read_content(value, request)?;
            if content
                .first()
                .and_then(Content::text)
                .is_some_and(|it| is_billing_line(it.as_str()))
            {
                content.remove(0);
                request.dropped.add("x-anthropic-billing-header");
            }
            request.history.add_message("system", content)?;
        }
        "tools" => read_tools(value, request)?,
        "tool_choice" => {
            let [kind, name, is_single] =
                value.fields(["type", "name", "disable_parallel_tool_use"]);
            let named = || ToolChoice::Only(ToolName::of(name));
            request.tool_choice = Some(ToolChoice::of_word(kind.word()).unwrap_or_else(named));
            request.allows_one_call_only = is_single.is_true();
        }
        "output_config" => value.try_for_each_set_member(|key, value| {
            match key {
                "effort" => request.set_effort("output_config.effort", value),
                "format" => read_member("output_format", value, request)?,
                _ => request.dropped.add(&format!("output_config.{key}")),
            }
            Ok(())
        })?,
        "output_format" => request.format = Some(OutputFormat::of_schema(value.get("schema"))),
        "max_tokens" => request.output_limit = value.count().map(Into::into),
        "temperature" => request.temperature = value,
        "top_p" => request.top_p = value,
        "stop_sequences" => request.set_stop("stop_sequences", value),
        "stream" => request.streamed = value.is_true(),
        "model" => {}
        "mcp_servers" if !value.raw().contains('{') => {}
        "mcp_servers" => return Err(Untranslatable::hosted_tool(key)),
        "container" => return Err(Untranslatable::stored(key)),
        _ => request.dropped.add(key),
    }
    Ok(())
}

/// Thinking that is off beats an effort, and an effort beats a budget.
fn read_thinking(thinking: Json<'_>, request: &mut NeutralRequest<'_>) {
    let [kind, budget] = thinking.fields(["type", "budget_tokens"]);
    let of_budget = budget.count().map(|tokens| match tokens {
        ..4096 => Effort::Low,
        4096..16_384 => Effort::Medium,
        _ => Effort::High,
    });
    let is_off = kind.word() == "disabled";
    request.effort = if is_off { Some(Effort::None) } else { request.effort.or(of_budget) };
}

fn read_messages<'a>(
    messages: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    for [role, content] in objects("messages", messages, ["role", "content"])? {
        if content.is_string() {
            request.history.add_message(role.word(), vec![Content::text_of(content)])?;
        } else {
            for block in RequestBlock::list("content", content)? {
                read_block(role.word(), &block, request)?;
            }
        }
    }
    Ok(())
}

fn read_block<'a>(
    role: &str,
    block: &RequestBlock<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<(), Untranslatable> {
    let RequestBlock { kind, cache_control, content, thinking, signature, id, name, input, .. } =
        *block;
    request.dropped.add_if_set("cache_control", cache_control);

    match kind.word() {
        "thinking" | "redacted_thinking" => {
            request.add_reasoning(kind.word(), Escaped::of(thinking), signature);
        }
        "tool_use" => request.add_call(id, ToolName::of(name), Escaped::of_any(input)),
        "tool_result" => {
            let content = read_content(content, request)?;
            let output = ToolOutput { content, is_error: block.is_error.is_true() };
            request.history.add_output(block.tool_use_id, output);
        }
        // The provider reads nothing before its own summary, but the rest does no harm.
        "compaction" if content.is_string() => request.history.add_user(Content::text_of(content)),
        // What the provider's own tools did. The assistant's text says what came of it.
        hosted if hosted.ends_with("_tool_use") || hosted.ends_with("_tool_result") => {
            request.dropped.add(hosted);
        }
        _ => {
            let content = read_content_block(block, request)?;
            request.history.add_message(role, content)?;
        }
    }
    Ok(())
}

/// Reads a string, or a list of blocks that hold no calls.
fn read_content<'a>(
    content: Json<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<Vec<Content<'a>>, Untranslatable> {
    if content.is_string() {
        return Ok(vec![Content::text_of(content)]);
    }

    let mut parts = Vec::new();
    for block in RequestBlock::list("content", content)? {
        parts.extend(read_content_block(&block, request)?);
    }
    Ok(parts)
}

fn read_content_block<'a>(
    block: &RequestBlock<'a>,
    request: &mut NeutralRequest<'a>,
) -> Result<Vec<Content<'a>>, Untranslatable> {
    let RequestBlock { kind, text, source, title, content, tool_name, tool, .. } = *block;
    request.dropped.add_if_set("cache_control", block.cache_control);
    request.dropped.add_if_set("citations", block.citations);

    Ok(match kind.word() {
        "text" => vec![Content::text_of(text)],
        "image" => vec![Content::Image { source: read_source(source)?, detail: Json::default() }],
        "document" => {
            let mut parts = match source.get("type").word() {
                "text" => titled_texts(title, source.get("data"))?,
                "content" => titled_texts(title, source.get("content"))?,
                _ => vec![Content::Document { source: read_source(source)?, name: title }],
            };
            parts.push(Content::text_of(block.context));
            parts
        }
        "search_result" => {
            let mut texts = titled_texts(title, content)?;
            texts.insert(0, Content::text_of(source));
            texts
        }
        "tool_reference" | "tool_addition" => {
            let name = ToolName::of(tool_name.or(tool.get("name")));
            let notice = Content::plain(&format!("The tool {} can be called now.", name.name));
            request.tools.reveal(name);
            vec![notice]
        }
        "container_upload" => return Err(Untranslatable::stored("container_upload")),
        other => return Err(Untranslatable::no_counterpart(other)),
    })
}

/// Of a document or a search result that is made of text.
fn titled_texts<'a>(title: Json<'a>, texts: Json<'a>) -> Result<Vec<Content<'a>>, Untranslatable> {
    let mut parts = vec![Content::text_of(title), Content::text_of(texts)];
    if !texts.is_string() {
        for [kind, text] in objects("content", texts, ["type", "text"])? {
            if !text.is_string() {
                return Err(Untranslatable::no_counterpart(kind.word()));
            }
            parts.push(Content::text_of(text));
        }
    }
    Ok(parts)
}

fn read_source(source: Json<'_>) -> Result<MediaSource<'_>, Untranslatable> {
    let [kind, media_type, data, url] = source.fields(["type", "media_type", "data", "url"]);
    match kind.word() {
        "base64" => {
            Ok(MediaSource::Base64 { media_type: Escaped::of(media_type), data: Escaped::of(data) })
        }
        "url" => Ok(MediaSource::of_url(url)),
        _ => Err(Untranslatable::stored("file_id")),
    }
}

fn read_tools<'a>(tools: Json<'a>, request: &mut NeutralRequest<'a>) -> Result<(), Untranslatable> {
    let keys =
        ["type", "name", "description", "input_schema", "strict", "defer_loading", "cache_control"];
    let tools = objects("tools", tools, keys)?;
    let is_clients = |kind: Json<'_>| matches!(kind.word(), "" | "custom");
    let has_clients = tools.iter().any(|[kind, ..]| is_clients(*kind));

    for [kind, name, description, schema, strict, is_deferred, cache_control] in tools {
        request.dropped.add_if_set("cache_control", cache_control);
        let is_optional = OPTIONAL_HOSTED_TOOLS.iter().any(|it| kind.word().starts_with(it));

        if is_clients(kind) {
            request.tools.add(Tool {
                name: ToolName::of(name),
                description: Escaped::of(description),
                schema,
                is_strict: strict.is_true(),
                is_deferred: is_deferred.is_true(),
                ..Tool::default()
            })?;
        } else if kind.word().starts_with("tool_search") {
            request.tools.offers_deferred = true;
            request.dropped.add(kind.word());
        } else if is_optional && has_clients {
            request.dropped.add(kind.word());
        } else {
            // Without its one tool, a request to search the web would get invented results.
            return Err(Untranslatable::hosted_tool(kind.word()));
        }
    }
    Ok(())
}
