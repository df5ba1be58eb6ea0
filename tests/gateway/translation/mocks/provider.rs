//! What real providers reject. Each API has the rules of its strictest provider.

use std::collections::HashSet;

use steadygate::internals::Received;

use super::{items, text};
use crate::support::*;

type Verdict = Result<(), String>;

/// Why a provider of `api` would answer `request` with a 400, if it would.
pub fn rejection(api: Api, request: &Received) -> Option<String> {
    let body = request.json();
    let verdict = match api {
        Api::Chat => check_chat(&body),
        Api::Responses => check_responses(&body),
        Api::Messages => demand(request.header("anthropic-version").is_some(), "no version")
            .and_then(|()| check_messages(&body)),
    };
    verdict.and_then(|()| check_tools(api, &body)).err()
}

fn demand(holds: bool, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn has_only(object: &Value, keys: &str) -> Verdict {
    let mut members = object.as_object().ok_or("not an object")?.keys();
    let unknown = members.find(|key| !keys.split(' ').any(|known| known == *key));
    unknown.map_or(Ok(()), |key| Err(format!("unknown field {key}")))
}

fn is_name(name: &Value, max_len: usize) -> bool {
    let name = text(name);
    (1..=max_len).contains(&name.len())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
}

fn check_tools(api: Api, body: &Value) -> Verdict {
    let mut names = HashSet::new();
    for tool in items(&body["tools"]) {
        let (function, schema) = match api {
            Api::Chat => (&tool["function"], "parameters"),
            Api::Responses => (tool, "parameters"),
            Api::Messages => (tool, "input_schema"),
        };
        demand(api == Api::Messages || tool["type"] == "function", "a tool is no function")?;
        has_only(function, &format!("type name description strict {schema}"))?;
        demand(
            is_name(&function["name"], 64) && names.insert(text(&function["name"])),
            "a tool's name is unfit",
        )?;
        demand(function[schema]["type"] == "object", "a tool's schema is no object")?;
    }

    let has_choice = !body["tool_choice"].is_null() || !body["parallel_tool_calls"].is_null();
    demand(!names.is_empty() || (!has_choice && body["tools"].is_null()), "a choice without tools")
}

fn check_chat(body: &Value) -> Verdict {
    has_only(
        body,
        "model messages tools tool_choice parallel_tool_calls response_format reasoning_effort \
        max_tokens max_completion_tokens temperature top_p stop prompt_cache_key stream stream_options",
    )?;
    demand(body["stream"] == true || body["stream_options"].is_null(), "options without a stream")?;

    let mut unanswered: Vec<&Value> = Vec::new();
    let mut last_role = "";
    for (index, message) in items(&body["messages"]).iter().enumerate() {
        let role = text(&message["role"]);
        demand(role == "tool" || unanswered.is_empty(), "a call has no result")?;
        demand(role == "tool" || role != last_role, "the roles do not alternate")?;
        match role {
            "system" => {
                demand(index == 0 && message["content"].is_string(), "a late system message")?;
            }
            "user" => {
                let is_known =
                    |part: &Value| matches!(text(&part["type"]), "text" | "image_url" | "file");
                demand(items(&message["content"]).iter().all(is_known), "an unknown part")?;
                demand(!message.to_string().contains("\"cache_control\""), "cache_control")?;
            }
            "assistant" => {
                has_only(message, "role content tool_calls reasoning_content")?;
                for call in items(&message["tool_calls"]) {
                    demand((1..=40).contains(&text(&call["id"]).len()), "a call's id is unfit")?;
                    let arguments =
                        serde_json::from_str::<Value>(text(&call["function"]["arguments"]));
                    demand(arguments.is_ok_and(|it| it.is_object()), "malformed arguments")?;
                    unanswered.push(&call["id"]);
                }
                demand(message["content"].is_string() || !unanswered.is_empty(), "an empty turn")?;
            }
            "tool" => {
                let call = unanswered.iter().position(|id| **id == message["tool_call_id"]);
                unanswered.remove(call.ok_or("a result has no call")?);
                demand(message["content"].is_string(), "a result is not text")?;
            }
            other => return Err(format!("unknown role {other}")),
        }
        last_role = role;
    }
    demand(unanswered.is_empty(), "a call has no result")?;
    demand(matches!(last_role, "user" | "tool"), "it must end with the user")
}

fn check_messages(body: &Value) -> Verdict {
    has_only(
        body,
        "model max_tokens messages system tools tool_choice thinking output_config temperature \
        top_p stop_sequences cache_control stream",
    )?;
    let limit = body["max_tokens"].as_u64().ok_or("no limit")?;
    let has_budget = body["thinking"]["type"] == "enabled";
    if has_budget {
        demand(
            (1024..limit).contains(&body["thinking"]["budget_tokens"].as_u64().unwrap_or(0)),
            "an unfit budget",
        )?;
        demand(
            !matches!(text(&body["tool_choice"]["type"]), "any" | "tool"),
            "a forced call with thinking",
        )?;
        demand(body["temperature"].is_null(), "a temperature with thinking")?;
    }

    let messages = items(&body["messages"]);
    demand(messages.len() % 2 == 1, "it must end with the user")?;
    let mut ids = HashSet::new();
    let mut unanswered: Vec<&Value> = Vec::new();
    let mut loop_began_thinking = None;
    for (message, role) in messages.iter().zip(["user", "assistant"].into_iter().cycle()) {
        let blocks = items(&message["content"]);
        demand(
            message["role"] == role && message["content"] != json!([]),
            "the roles do not alternate",
        )?;

        let (results, rest) =
            blocks.split_at_checked(unanswered.len()).ok_or("a call has no result")?;
        let is_result = |id: &&Value| results.iter().any(|it| it["tool_use_id"] == **id);
        demand(unanswered.drain(..).all(|id| is_result(&id)), "results must come first")?;
        for block in rest {
            check_block(block)?;
            if block["type"] == "tool_use" {
                demand(
                    is_name(&block["id"], 999) && ids.insert(text(&block["id"])),
                    "a call's id is unfit",
                )?;
                unanswered.push(&block["id"]);
            }
        }

        if role == "assistant" {
            let thinks = blocks.first().is_some_and(|it| it["type"] == "thinking");
            loop_began_thinking =
                loop_began_thinking.or(Some(thinks)).filter(|_| !unanswered.is_empty());
        }
    }
    demand(!has_budget || loop_began_thinking != Some(false), "a tool loop began without thinking")
}

fn check_block(block: &Value) -> Verdict {
    match text(&block["type"]) {
        "text" => demand(!text(&block["text"]).trim().is_empty(), "blank text"),
        "thinking" => demand(
            block["signature"] == format!("sealed:{}", text(&block["thinking"])),
            "a forged signature",
        ),
        "tool_use" => demand(block["input"].is_object(), "an input is no object"),
        "image" | "document" => demand(block["source"].is_object(), "no source"),
        other => Err(format!("a misplaced block {other}")),
    }
}

fn check_responses(body: &Value) -> Verdict {
    has_only(
        body,
        "model input instructions tools tool_choice parallel_tool_calls text reasoning include \
        store max_output_tokens temperature top_p prompt_cache_key stream",
    )?;
    demand(body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= 16), "too low a limit")?;

    let input = items(&body["input"]);
    let mut unanswered = HashSet::new();
    for (index, item) in input.iter().enumerate() {
        match item["type"].as_str().unwrap_or("message") {
            "message" => {
                let prefix = if item["role"] == "assistant" { "output_" } else { "input_" };
                demand(
                    items(&item["content"]).iter().all(|it| text(&it["type"]).starts_with(prefix)),
                    "an unknown part",
                )?;
            }
            "reasoning" => {
                let seal = format!("sealed:{}", text(&item["summary"][0]["text"]));
                demand(item["encrypted_content"] == seal, "invalid encrypted content")?;
                let is_followed =
                    |next: &Value| next["role"] == "assistant" || next["type"] == "function_call";
                demand(
                    input.get(index + 1).is_some_and(is_followed),
                    "reasoning without its following item",
                )?;
            }
            "function_call" => {
                let id = text(&item["call_id"]);
                demand(
                    (1..=64).contains(&id.len()) && unanswered.insert(id),
                    "a call's id is unfit",
                )?;
            }
            "function_call_output" => {
                demand(unanswered.remove(text(&item["call_id"])), "an output has no call")?;
            }
            other => return Err(format!("an unknown item {other}")),
        }
    }
    demand(unanswered.is_empty(), "a call has no output")
}
