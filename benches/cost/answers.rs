//! Answers in the shapes that OpenAI and Anthropic send. OpenAI pads each event with letters and
//! numbers those of Responses, and Anthropic pads with spaces.

use crate::support::{Api, Value, json};

/// Where each call's own number goes, so that no two are the same.
pub const NUMBER: &str = "##########";

/// The usage of every answer, in tokens. `CACHED` stands for a number that differs with each call.
const FRESH: i64 = 2000;
pub const CACHED: i64 = 48_123;
const OUTPUT: i64 = 200;

const CALL_ID: &str = "call_3rqTYrA6H21AYUaRGP4F66oq";

/// A model that only the catalogue has a price for.
pub fn model(api: Api) -> &'static str {
    if api == Api::Messages { "claude-sonnet-4-5" } else { "gpt-5.2" }
}

/// What a report's tokens cost at their model's list price.
pub fn nanodollars(api: Api, tokens: &Value) -> i64 {
    let rates = if api == Api::Messages { [3000, 300, 15_000] } else { [1750, 175, 14_000] };
    let counts = ["input", "cache_read", "output"].map(|kind| tokens[kind].as_i64().unwrap());
    counts.into_iter().zip(rates).map(|(count, rate)| count * rate).sum()
}

/// A chat completion that is not streamed.
pub fn whole(text: &str) -> String {
    let message = json!({"role": "assistant", "content": text, "refusal": null, "annotations": []});
    json!({
        "id": format!("chatcmpl-{NUMBER}srRG6kucej7r1YgHUsk"), "object": "chat.completion", "created": 1_785_963_574,
        "model": "gpt-5.2-2025-12-11", "service_tier": "default", "system_fingerprint": null,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": chat_usage(),
    })
    .to_string()
}

/// The events of an answer: one for each of `text`, and one for each piece of a shell `command`.
pub fn events(api: Api, text: &[String], command: &[String]) -> Vec<String> {
    let mut arguments: Vec<String> = command.iter().map(|it| it.replace('\n', r"\n")).collect();
    if let [first, .., last] = &mut arguments[..] {
        first.insert_str(0, r#"{"command":""#);
        last.push_str(r#""}"#);
    }
    match api {
        Api::Chat => chat(text, &arguments),
        Api::Messages => messages(text, &arguments),
        Api::Responses => responses(text, &arguments),
    }
}

fn chat(text: &[String], arguments: &[String]) -> Vec<String> {
    let call = |call: Value| json!({"tool_calls": [call]});
    let mut deltas = vec![json!({"role": "assistant", "content": "", "refusal": null})];
    deltas.extend(text.iter().map(|it| json!({"content": it})));
    if !arguments.is_empty() {
        let function = json!({"name": "bash", "arguments": ""});
        deltas.push(call(
            json!({"index": 0, "id": CALL_ID, "type": "function", "function": function}),
        ));
    }
    deltas.extend(
        arguments.iter().map(|it| call(json!({"index": 0, "function": {"arguments": it}}))),
    );

    let chunk = |choices: &str, usage: &Value| {
        let head = r#""id":"chatcmpl-C2P1wP1damHwC6sXvGAIh5PMvH6wM","object":"chat.completion.chunk","created":1754688908,"model":"gpt-5.2-2025-12-11","service_tier":"default","system_fingerprint":"fp_ff25b2783a""#;
        let padding = letters();
        format!(
            "data: {{{head},\"choices\":[{choices}],\"usage\":{usage},\"obfuscation\":\"{padding}\"}}\n\n"
        )
    };
    let choice = |delta: &Value, reason: &str| {
        let choice =
            format!(r#"{{"index":0,"delta":{delta},"logprobs":null,"finish_reason":{reason}}}"#);
        chunk(&choice, &Value::Null)
    };
    let reason = if arguments.is_empty() { r#""stop""# } else { r#""tool_calls""# };
    let ending = [choice(&json!({}), reason), chunk("", &chat_usage()), "data: [DONE]\n\n".into()];
    deltas.iter().map(|delta| choice(delta, "null")).chain(ending).collect()
}

fn chat_usage() -> Value {
    json!({
        "prompt_tokens": FRESH + CACHED, "completion_tokens": OUTPUT, "total_tokens": FRESH + CACHED + OUTPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED, "audio_tokens": 0},
        "completion_tokens_details": {"reasoning_tokens": 0, "audio_tokens": 0, "accepted_prediction_tokens": 0, "rejected_prediction_tokens": 0},
    })
}

fn messages(text: &[String], arguments: &[String]) -> Vec<String> {
    let usage = |output: i64| json!({"input_tokens": FRESH, "cache_creation_input_tokens": 0, "cache_read_input_tokens": CACHED, "output_tokens": output, "service_tier": "standard"});
    let message = json!({
        "model": "claude-sonnet-4-5-20250929", "id": format!("msg_01{NUMBER}iaUPneGiCskE"), "type": "message", "role": "assistant",
        "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage(1),
    });
    let mut events = vec![("message_start", format!(r#","message":{message}"#))];

    let call = json!({"type": "tool_use", "id": CALL_ID, "name": "bash", "input": {}});
    let blocks = [
        (json!({"type": "text", "text": ""}), r#""text_delta","text""#, text),
        (call, r#""input_json_delta","partial_json""#, arguments),
    ];
    for (index, (block, kind, pieces)) in blocks.into_iter().enumerate() {
        events
            .push(("content_block_start", format!(r#","index":{index},"content_block":{block}"#)));
        for piece in pieces {
            let delta = format!(r#","index":{index},"delta":{{"type":{kind}:{}}}"#, json!(piece));
            events.push(("content_block_delta", delta));
        }
        events.push(("content_block_stop", format!(r#","index":{index}"#)));
    }

    let stop = json!({"stop_reason": "tool_use", "stop_sequence": null});
    events.push(("message_delta", format!(r#","delta":{stop},"usage":{}"#, usage(OUTPUT))));
    events.push(("message_stop", String::new()));
    let frame = |(kind, members)| {
        let padding = " ".repeat(fastrand::usize(..16));
        format!("event: {kind}\ndata: {{\"type\":\"{kind}\"{members}{padding}}}\n\n")
    };
    events.into_iter().map(frame).collect()
}

fn responses(text: &[String], arguments: &[String]) -> Vec<String> {
    let ids =
        ["msg", "fc"].map(|it| format!("{it}_07226f71de51f72b006994e641127c81a3ba3d54eedadff969"));
    let part = |text: &str| json!({"type": "output_text", "annotations": [], "logprobs": [], "text": text});
    let message = |status: &str, content: Value| json!({"id": ids[0], "type": "message", "status": status, "content": content, "role": "assistant"});
    let call = |status: &str, arguments: &str| json!({"id": ids[1], "type": "function_call", "status": status, "arguments": arguments, "call_id": CALL_ID, "name": "bash"});
    let (whole_text, whole_arguments) = (text.concat(), arguments.concat());
    let items =
        [message("completed", json!([part(&whole_text)])), call("completed", &whole_arguments)];
    let usage = json!({
        "input_tokens": FRESH + CACHED, "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": FRESH + CACHED + OUTPUT,
    });
    let begun = response("in_progress", &json!([]), &Value::Null);
    let in_text = |mut members: Value| {
        members["content_index"] = 0.into();
        members["item_id"] = json!(ids[0]);
        members["output_index"] = 0.into();
        members
    };

    let mut events = vec![
        ("created", begun.clone()),
        ("in_progress", begun),
        (
            "output_item.added",
            json!({"item": message("in_progress", json!([])), "output_index": 0}),
        ),
        ("content_part.added", in_text(json!({"part": part("")}))),
    ];
    events.extend(text.iter().map(|it| {
        (
            "output_text.delta",
            in_text(json!({"delta": it, "logprobs": [], "obfuscation": letters()})),
        )
    }));
    events.extend([
        ("output_text.done", in_text(json!({"logprobs": [], "text": whole_text}))),
        ("content_part.done", in_text(json!({"part": part(&whole_text)}))),
        ("output_item.done", json!({"item": items[0], "output_index": 0})),
        ("output_item.added", json!({"item": call("in_progress", ""), "output_index": 1})),
    ]);
    events.extend(arguments.iter().map(|it| {
        let delta =
            json!({"delta": it, "item_id": ids[1], "obfuscation": letters(), "output_index": 1});
        ("function_call_arguments.delta", delta)
    }));
    events.extend([
        (
            "function_call_arguments.done",
            json!({"arguments": whole_arguments, "item_id": ids[1], "output_index": 1}),
        ),
        ("output_item.done", json!({"item": items[1], "output_index": 1})),
        ("completed", response("completed", &json!(items), &usage)),
    ]);

    let frame = |(number, (kind, mut members)): (usize, (&str, Value))| {
        members["sequence_number"] = number.into();
        let members = &members.to_string()[1..];
        format!("event: response.{kind}\ndata: {{\"type\":\"response.{kind}\",{members}\n\n")
    };
    events.into_iter().enumerate().map(frame).collect()
}

/// It says the request's settings again.
fn response(status: &str, output: &Value, usage: &Value) -> Value {
    json!({"response": {
        "id": format!("resp_07226f71de51f72b00{NUMBER}6881a3ac247b9463ce4550"), "object": "response", "created_at": 1_771_365_951,
        "status": status, "background": false, "error": null, "incomplete_details": null, "instructions": null,
        "max_output_tokens": null, "model": "gpt-5.2-2025-12-11", "output": output, "parallel_tool_calls": true,
        "previous_response_id": null, "reasoning": {"effort": "none", "summary": null}, "service_tier": "default",
        "store": true, "temperature": 1, "text": {"format": {"type": "text"}, "verbosity": "medium"}, "tool_choice": "auto",
        "tools": crate::requests::tools(Api::Responses), "top_p": 0.98, "truncation": "disabled", "usage": usage, "metadata": {},
    }})
}

fn letters() -> String {
    (0..fastrand::usize(..16)).map(|_| fastrand::alphanumeric()).collect()
}
