//! Writes a Responses request, which leaves nothing stored at the provider.

use crate::translate::call_ids::{CallIds, IdRule};
use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::neutral::{
    AssistantPart, Content, DroppedFields, Effort, MediaSource, NeutralRequest, Round, ToolChoice,
    ToolOutput, Untranslatable,
};
use crate::translate::provider::Provider;

/// The API rejects a lower one.
const MIN_OUTPUT_LIMIT: u64 = 16;

pub fn write<'r>(
    request: &'r NeutralRequest<'r>,
    provider: &'r Provider,
    _dropped: &mut DroppedFields,
) -> Result<JsonNode<'r>, Untranslatable> {
    if let Some((field, _)) = request.stop {
        return Err(Untranslatable::no_counterpart(field));
    }

    let tools = request.named_tools().map(|(name, tool)| {
        object! {
            "type": "function",
            "name": name,
            "description": tool.description(),
            "parameters": tool.parameters(),
            // Unless it is told, this API is strict, and makes every parameter required.
            "strict": tool.is_strict_for_openai(),
        }
    });
    let tool_choice = request.tool_choice.as_ref().map(|choice| match choice {
        ToolChoice::Auto => "auto".into(),
        ToolChoice::None => "none".into(),
        ToolChoice::Any => "required".into(),
        ToolChoice::Only(tool) => {
            object! {"type": "function", "name": request.tool_table.sent_name(tool)}
        }
    });
    let format = request.format.map(|format| match format.openai_details() {
        Some(details) => details.with("type", "json_schema"),
        None => object! {"type": "json_object"},
    });
    let reasoning = request.effort.map(|effort| {
        object! {"effort": effort.name(), "summary": (effort > Effort::None).then_some("auto")}
    });

    let instructions = Escaped::paragraphs(&request.history.system);
    let mut input = Vec::new();
    let mut call_ids = CallIds::new(IdRule::AtMost(64));
    for round in &request.history.rounds {
        add_assistant_turn(&mut input, round, &mut call_ids, request);
        add_user_turn(&mut input, &round.user);
    }

    Ok(object! {
        "model": &*provider.model,
        "tools": JsonNode::some(tools.collect()),
        "tool_choice": tool_choice,
        "parallel_tool_calls": request.allows_one_call_only.then_some(false),
        "text": format.map(|format| object! {"format": format}),
        "reasoning": reasoning,
        "include": vec!["reasoning.encrypted_content".into()],
        "store": false,
        "max_output_tokens": request.output_limit.map(|limit| limit.max(MIN_OUTPUT_LIMIT)),
        "temperature": request.temperature,
        "top_p": request.top_p,
        "prompt_cache_key": request.cache_key,
        "stream": request.streamed.then_some(true),
        "instructions": Some(instructions).filter(|text| !text.is_empty()),
        "input": input,
    })
}

/// Adds the turn's items, and then the outputs of its calls.
fn add_assistant_turn<'r>(
    input: &mut Vec<JsonNode<'r>>,
    round: &'r Round<'r>,
    call_ids: &mut CallIds,
    request: &NeutralRequest<'_>,
) {
    // The API rejects reasoning that no item follows.
    let is_reasoning = |part: &AssistantPart<'_>| matches!(part, AssistantPart::Reasoning { .. });
    let len = round.assistant.iter().rposition(|it| !is_reasoning(it)).map_or(0, |last| last + 1);

    let mut outputs = Vec::new();
    for part in &round.assistant[..len] {
        input.push(match part {
            AssistantPart::Reasoning { state, .. } => JsonNode::raw(&**state),
            AssistantPart::Text(text) => {
                let content = vec![object! {"type": "output_text", "text": text}];
                object! {"type": "message", "role": "assistant", "content": content}
            }
            AssistantPart::Call(call) => {
                let id = call_ids.next(&call.id);
                let output = tool_output(&call.output);
                outputs.push(object! {"type": "function_call_output", "call_id": id.clone(), "output": output});
                object! {
                    "type": "function_call",
                    "call_id": id,
                    "name": request.tool_table.sent_name(&call.tool),
                    "arguments": &call.arguments,
                }
            }
        });
    }
    input.extend(outputs);
}

fn add_user_turn<'r>(input: &mut Vec<JsonNode<'r>>, contents: &'r [Content<'r>]) {
    let role = |content: &Content<'_>| match content {
        Content::Instruction(_) => "developer",
        _ => "user",
    };
    for run in contents.chunk_by(|one, next| role(one) == role(next)) {
        let parts: Vec<JsonNode<'_>> = run.iter().map(content_part).collect();
        input.push(object! {"type": "message", "role": role(&run[0]), "content": parts});
    }
}

fn tool_output<'r>(output: &'r ToolOutput<'r>) -> JsonNode<'r> {
    let text = output.text();
    if output.media().next().is_none() {
        return text.into();
    }

    let text = (!text.is_empty()).then(|| object! {"type": "input_text", "text": text});
    JsonNode::List(text.into_iter().chain(output.media().map(content_part)).collect())
}

fn content_part<'r>(content: &'r Content<'r>) -> JsonNode<'r> {
    match content {
        Content::Text(text) | Content::Instruction(text) => {
            object! {"type": "input_text", "text": text}
        }
        Content::Image { source, detail } => object! {
            "type": "input_image",
            "image_url": source.to_url(),
            "detail": if detail.is_string() { detail.word() } else { "auto" },
        },
        Content::Document { source: MediaSource::Url(url), .. } => {
            object! {"type": "input_file", "file_url": url}
        }
        Content::Document { source, name } => object! {
            "type": "input_file",
            "filename": Content::file_name(*name),
            "file_data": source.to_url(),
        },
    }
}
