//! Writes a Messages request.

use super::output_schema;
use crate::translate::call_ids::{CallIds, IdRule};
use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::neutral::{
    AssistantPart, Content, DroppedFields, Effort, MediaSource, NeutralRequest, OutputFormat,
    PastCall, Round, STAND_IN_PROMPT, ToolChoice, Untranslatable,
};
use crate::translate::provider::Provider;

/// The API demands a limit. If this is above the model's maximum, a repair lowers it.
const DEFAULT_OUTPUT_LIMIT: u64 = 32_000;

const MIN_THINKING_BUDGET: u64 = 1024;

pub fn write<'r>(
    request: &'r NeutralRequest<'r>,
    provider: &'r Provider,
    dropped: &mut DroppedFields,
) -> Result<JsonNode<'r>, Untranslatable> {
    let tools = request.named_tools().map(|(name, tool)| {
        object! {
            "name": name,
            "description": tool.description(),
            "input_schema": tool.parameters(),
            "strict": tool.is_strict.then_some(true),
        }
    });
    let format = match request.format {
        None => JsonNode::Absent,
        Some(OutputFormat::AnyObject) => return Err(Untranslatable::no_counterpart("json_object")),
        Some(OutputFormat::Schema { schema, .. }) => {
            object! {"type": "json_schema", "schema": output_schema::closed(schema)}
        }
    };

    let limit = request.output_limit.unwrap_or(DEFAULT_OUTPUT_LIMIT);
    let effort = request.effort.filter(|effort| *effort > Effort::None);
    let thinking = thinking(request, provider, limit, dropped);
    let named_effort = effort.filter(|_| provider.thinks_adaptively());
    let output_config = object! {
        "effort": named_effort.map(|effort| effort.max(Effort::Low).name()),
        "format": format,
    };

    // A model that thinks takes no sampling parameters, and none takes a temperature above 1.
    let samples = effort.is_none() || thinking.is_absent();
    if !samples {
        dropped.add_if_set("temperature", request.temperature);
        dropped.add_if_set("top_p", request.top_p);
    }
    let is_too_hot = request.temperature.raw().parse().is_ok_and(|it: f64| it > 1.0);
    let temperature = if is_too_hot { JsonNode::Number(1) } else { request.temperature.into() };
    dropped.add_if_set("prompt_cache_key", request.cache_key);

    let system = Escaped::paragraphs(&request.history.system);
    Ok(object! {
        "model": &*provider.model,
        "max_tokens": limit,
        "tools": JsonNode::some(tools.collect()),
        "tool_choice": tool_choice(request),
        "thinking": thinking,
        "output_config": output_config.unless_empty(),
        "temperature": samples.then_some(temperature),
        "top_p": samples.then_some(request.top_p),
        "stop_sequences": request.stop_sequences(),
        // The other APIs cache unasked, and this one does not.
        "cache_control": object! {"type": "ephemeral"},
        "stream": request.streamed.then_some(true),
        "system": Some(system).filter(|text| !text.is_empty()),
        "messages": messages(request)?,
    })
}

fn thinking<'r>(
    request: &NeutralRequest<'_>,
    provider: &Provider,
    limit: u64,
    dropped: &mut DroppedFields,
) -> JsonNode<'r> {
    let percent_of_limit = match request.effort {
        None => return JsonNode::Absent,
        Some(Effort::None) => return object! {"type": "disabled"},
        Some(_) if provider.thinks_adaptively() => {
            return object! {"type": "adaptive", "display": "summarized"};
        }
        Some(Effort::Minimal | Effort::Low) => 20,
        Some(Effort::Medium) => 50,
        Some(Effort::High | Effort::XHigh | Effort::Max) => 80,
    };

    // With a budget, a tool loop that is under way must have begun with the model's own thinking.
    let rounds = request.history.rounds.iter().rev();
    let first_of_loop = rounds.take_while(|it| it.calls().next().is_some()).last();
    let lacks_thinking = first_of_loop
        .is_some_and(|it| !matches!(it.assistant.first(), Some(AssistantPart::Reasoning { .. })));
    if lacks_thinking || request.forces_a_call() || limit <= MIN_THINKING_BUDGET {
        dropped.add("effort");
        return JsonNode::Absent;
    }

    let budget = (limit * percent_of_limit / 100).max(MIN_THINKING_BUDGET);
    object! {"type": "enabled", "budget_tokens": budget}
}

fn tool_choice<'r>(request: &NeutralRequest<'_>) -> JsonNode<'r> {
    let choice = match &request.tool_choice {
        None if !request.allows_one_call_only => return JsonNode::Absent,
        Some(ToolChoice::None) => return object! {"type": "none"},
        None | Some(ToolChoice::Auto) => object! {"type": "auto"},
        Some(ToolChoice::Any) => object! {"type": "any"},
        Some(ToolChoice::Only(tool)) => {
            object! {"type": "tool", "name": request.tool_table.sent_name(tool)}
        }
    };
    choice.with("disable_parallel_tool_use", request.allows_one_call_only.then_some(true))
}

fn messages<'r>(request: &'r NeutralRequest<'r>) -> Result<Vec<JsonNode<'r>>, Untranslatable> {
    let mut call_ids = CallIds::new(IdRule::Plain);
    let mut messages = Vec::new();
    let mut user = Vec::new();
    let user_message = |mut blocks: Vec<JsonNode<'r>>| {
        if blocks.is_empty() {
            blocks.push(object! {"type": "text", "text": STAND_IN_PROMPT});
        }
        object! {"role": "user", "content": blocks}
    };

    for round in &request.history.rounds {
        let ids: Vec<String> = round.calls().map(|call| call_ids.next(&call.id)).collect();
        if round.has_assistant_turn() {
            messages.push(user_message(std::mem::take(&mut user)));
            let blocks = assistant_blocks(round, &ids, request);
            messages.push(object! {"role": "assistant", "content": blocks});
        }

        for (call, id) in round.calls().zip(ids) {
            user.push(tool_result(call, id)?);
        }
        for content in &round.user {
            user.push(content_block(content)?);
        }
    }
    messages.push(user_message(user));
    Ok(messages)
}

fn assistant_blocks<'r>(
    round: &'r Round<'r>,
    ids: &[String],
    request: &NeutralRequest<'_>,
) -> Vec<JsonNode<'r>> {
    let mut ids = ids.iter().cloned();
    let blocks = round.assistant.iter().map(|part| match part {
        AssistantPart::Text(text) => object! {"type": "text", "text": text},
        AssistantPart::Reasoning { state, .. } => JsonNode::raw(&**state),
        AssistantPart::Call(call) => object! {
            "type": "tool_use",
            "id": ids.next(),
            "name": request.tool_table.sent_name(&call.tool),
            "input": JsonNode::raw(call.arguments.unescaped()),
        },
    });
    blocks.collect()
}

fn tool_result<'r>(call: &'r PastCall<'r>, id: String) -> Result<JsonNode<'r>, Untranslatable> {
    let content = match &call.output.content[..] {
        [] if call.output.is_error => "The tool failed.".into(),
        [Content::Text(text)] => text.into(),
        several => JsonNode::some(several.iter().map(content_block).collect::<Result<_, _>>()?),
    };
    Ok(object! {
        "type": "tool_result",
        "tool_use_id": id,
        "is_error": call.output.is_error.then_some(true),
        "content": content,
    })
}

fn content_block<'r>(content: &'r Content<'r>) -> Result<JsonNode<'r>, Untranslatable> {
    Ok(match content {
        Content::Text(text) | Content::Instruction(text) => object! {"type": "text", "text": text},
        Content::Image { source, .. } => object! {"type": "image", "source": media_source(source)},
        Content::Document { source: MediaSource::Base64 { media_type, .. }, .. }
            if media_type.unescaped() != "application/pdf" =>
        {
            return Err(Untranslatable::new(
                "file_data",
                "is no PDF, and Messages takes no other file",
            ));
        }
        Content::Document { source, name } => object! {
            "type": "document",
            "title": name.is_string().then_some(*name),
            "source": media_source(source),
        },
    })
}

fn media_source<'r>(source: &'r MediaSource<'r>) -> JsonNode<'r> {
    match source {
        MediaSource::Url(url) => object! {"type": "url", "url": url},
        MediaSource::Base64 { media_type, data } => {
            object! {"type": "base64", "media_type": media_type, "data": data}
        }
    }
}
