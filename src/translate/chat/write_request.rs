//! Writes a chat request. It has only the members that every server knows, since some reject all
//! others, and then what the model's maker needs.

use crate::translate::call_ids::{CallIds, IdRule};
use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::neutral::{
    AssistantPart, Content, DroppedFields, Effort, MediaSource, NeutralRequest, OutputFormat,
    Round, ToolChoice, Untranslatable,
};
use crate::translate::provider::{ModelMaker, Provider};
use crate::wire::Json;

/// What Gemini takes in place of a signature, on a call that another model made.
const NO_SIGNATURE: &str = r#"{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

pub fn write<'r>(
    request: &'r NeutralRequest<'r>,
    provider: &'r Provider,
    dropped: &mut DroppedFields,
) -> Result<JsonNode<'r>, Untranslatable> {
    let maker = provider.maker;
    let tools = request.named_tools().map(|(name, tool)| {
        let function = object! {
            "name": name,
            "description": tool.description(),
            "parameters": tool.parameters(),
            "strict": tool.is_strict_for_openai().then_some(true),
        };
        object! {"type": "function", "function": function}
    });

    let is_openai = maker == ModelMaker::OpenAi;
    if !is_openai {
        dropped.add_if_set("prompt_cache_key", request.cache_key);
    }

    // DeepSeek thinks unless it is told not to, and takes no forced call while it does.
    let stops_thinking = maker == ModelMaker::DeepSeek
        && (request.effort == Some(Effort::None) || request.forces_a_call());

    Ok(object! {
        "model": &*provider.model,
        "tools": JsonNode::some(tools.collect()),
        "tool_choice": request.tool_choice.as_ref().map(|it| tool_choice(it, request)),
        "parallel_tool_calls": request.allows_one_call_only.then_some(false),
        "response_format": request.format.map(response_format),
        "thinking": stops_thinking.then(|| object! {"type": "disabled"}),
        "reasoning_effort": request.effort.filter(|_| !stops_thinking).map(|it| effort(it, maker)),
        "max_tokens": request.output_limit.filter(|_| !is_openai),
        "max_completion_tokens": request.output_limit.filter(|_| is_openai),
        "temperature": request.temperature,
        "top_p": request.top_p,
        "stop": request.stop_sequences(),
        "prompt_cache_key": is_openai.then_some(request.cache_key),
        "stream": request.streamed.then_some(true),
        "messages": messages(request, maker)?,
    })
}

fn messages<'r>(
    request: &'r NeutralRequest<'r>,
    maker: ModelMaker,
) -> Result<Vec<JsonNode<'r>>, Untranslatable> {
    let mut messages = Vec::new();
    let system = Escaped::paragraphs(&request.history.system);
    if !system.is_empty() {
        messages.push(object! {"role": "system", "content": system});
    }

    let rule = match maker {
        ModelMaker::Mistral => IdRule::Nine,
        // Kimi's ids hold the tool's name, and it needs them back as they were.
        ModelMaker::Moonshot => IdRule::AtMost(256),
        _ => IdRule::AtMost(40),
    };
    let mut call_ids = CallIds::new(rule);
    for round in &request.history.rounds {
        let ids: Vec<String> = round.calls().map(|call| call_ids.next(&call.id)).collect();
        if round.has_assistant_turn() {
            messages.push(assistant_message(round, &ids, request, maker));
        }
        add_replies(&mut messages, round, ids, maker)?;
    }
    Ok(messages)
}

/// One message for the whole turn, with the reasoning in the members from which it came.
fn assistant_message<'r>(
    round: &'r Round<'r>,
    ids: &[String],
    request: &NeutralRequest<'_>,
    maker: ModelMaker,
) -> JsonNode<'r> {
    let mut reasoning = Escaped::default();
    let mut reasoning_key = None;
    let mut details = Vec::new();
    let mut calls = Vec::new();
    let mut extra_content = (maker == ModelMaker::Google).then(|| JsonNode::raw(NO_SIGNATURE));

    for part in &round.assistant {
        match part {
            AssistantPart::Text(_) => {}
            AssistantPart::Reasoning { text, state } => {
                let [key, own_details, for_next_call] =
                    Json::unchecked(state).fields(["key", "details", "next_call"]);
                reasoning.push(text);
                reasoning_key = reasoning_key.or(key.is_string().then(|| key.word()));
                own_details.for_each_item(|detail| details.push(detail.into()));
                if for_next_call.is_object() {
                    extra_content = Some(for_next_call.into());
                }
            }
            AssistantPart::Call(call) => calls.push(object! {
                "id": ids[calls.len()].clone(),
                "type": "function",
                "function": object! {
                    "name": request.tool_table.sent_name(&call.tool),
                    "arguments": &call.arguments,
                },
                "extra_content": extra_content.take(),
            }),
        }
    }

    let text = Escaped::paragraphs(round.assistant_texts());
    let message = object! {
        "role": "assistant",
        "content": if text.is_empty() { JsonNode::NULL } else { text.into() },
        "reasoning_details": JsonNode::some(details),
        "tool_calls": JsonNode::some(calls),
    };
    match reasoning_key {
        Some(key @ ("reasoning" | "reasoning_content")) => message.with(key, reasoning),
        // DeepSeek demands it on every turn, and rejects an empty one.
        _ if maker == ModelMaker::DeepSeek => message.with("reasoning_content", " "),
        _ => message,
    }
}

/// Adds a `tool` message for each call, and then one `user` message. A `tool` message takes only
/// text, so the outputs' images and documents open the user's.
fn add_replies<'r>(
    messages: &mut Vec<JsonNode<'r>>,
    round: &'r Round<'r>,
    ids: Vec<String>,
    maker: ModelMaker,
) -> Result<(), Untranslatable> {
    let media = round.calls().flat_map(|call| call.output.media());
    let mut user: Vec<&Content<'_>> = media.chain(&round.user).collect();
    let mut outputs: Vec<Escaped<'_>> = round.calls().map(|call| call.output.text()).collect();
    for (call, output) in round.calls().zip(&mut outputs) {
        if output.is_empty() && call.output.media().next().is_some() {
            *output = Escaped::plain("The result is attached to the next message.");
        }
    }

    // Mistral takes no `user` after `tool`, and its models imitate a filler turn between them.
    let is_all_text = !user.iter().any(|content| content.is_media());
    if let Some(last) = outputs.last_mut().filter(|_| maker == ModelMaker::Mistral && is_all_text) {
        let texts = user.drain(..).filter_map(Content::text);
        *last = Escaped::paragraphs([&*last].into_iter().chain(texts)).to_static();
    }

    for (id, output) in ids.into_iter().zip(outputs) {
        messages.push(object! {"role": "tool", "tool_call_id": id, "content": output});
    }
    if !is_all_text {
        let parts: Result<Vec<_>, _> = user.into_iter().map(content_part).collect();
        messages.push(object! {"role": "user", "content": parts?});
    } else if !user.is_empty() {
        let text = Escaped::paragraphs(user.into_iter().filter_map(Content::text));
        messages.push(object! {"role": "user", "content": text});
    }
    Ok(())
}

fn content_part<'r>(content: &'r Content<'r>) -> Result<JsonNode<'r>, Untranslatable> {
    Ok(match content {
        Content::Text(text) | Content::Instruction(text) => object! {"type": "text", "text": text},
        Content::Image { source, detail } => {
            let detail = matches!(detail.word(), "low" | "high").then_some(*detail);
            let image = object! {"url": source.to_url(), "detail": detail};
            object! {"type": "image_url", "image_url": image}
        }
        Content::Document { source: MediaSource::Url(_), .. } => {
            return Err(Untranslatable::new(
                "document",
                "is at a URL, and chat takes only its bytes",
            ));
        }
        Content::Document { source, name } => {
            let file =
                object! {"filename": Content::file_name(*name), "file_data": source.to_url()};
            object! {"type": "file", "file": file}
        }
    })
}

fn tool_choice<'r>(choice: &ToolChoice, request: &NeutralRequest<'_>) -> JsonNode<'r> {
    match choice {
        ToolChoice::Auto => "auto".into(),
        ToolChoice::None => "none".into(),
        ToolChoice::Any => "required".into(),
        ToolChoice::Only(tool) => {
            let function = object! {"name": request.tool_table.sent_name(tool)};
            object! {"type": "function", "function": function}
        }
    }
}

fn response_format(format: OutputFormat<'_>) -> JsonNode<'_> {
    match format.openai_details() {
        Some(details) => object! {"type": "json_schema", "json_schema": details},
        None => object! {"type": "json_object"},
    }
}

fn effort(effort: Effort, maker: ModelMaker) -> &'static str {
    match (maker, effort) {
        (ModelMaker::DeepSeek, Effort::Minimal) => Effort::Low.name(),
        (ModelMaker::DeepSeek, Effort::Medium) => Effort::High.name(),
        (ModelMaker::DeepSeek, Effort::XHigh) => Effort::Max.name(),
        _ => effort.name(),
    }
}
