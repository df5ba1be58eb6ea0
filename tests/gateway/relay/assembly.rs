//! A 524 on a chat call that is not streamed would only repeat, so the retry is a stream.

use crate::support::*;

const API: Api = Api::Chat;

fn stream_of(choices: &[Value], usage: &Value) -> Reply {
    let chunk = |choices: Value| json!({"id": "c1", "object": "chat.completion.chunk", "created": 7, "model": "m", "system_fingerprint": "fp", "choices": choices, "usage": null});
    let mut chunks: Vec<Value> = choices.iter().map(|choice| chunk(json!([choice]))).collect();
    chunks.push(json!({"id": "c1", "choices": [], "usage": usage}));
    Reply::stream().send(": ping\n\n".to_owned() + &API.events(&chunks) + "data: [DONE]\n\n")
}

async fn assembled(choices: &[Value]) -> Value {
    let (gateway, _upstream) =
        rig([Reply::cloudflare(524), stream_of(choices, &API.usage(1, 1))]).await;
    gateway.hello(API, false).ask().await.json()["choices"][0]["message"].clone()
}

#[tokio::test]
async fn text_reasoning_tool_calls_choices_and_usage_are_assembled() {
    let call = |index: u64, id: &str, name: &str| json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}});
    let arguments = |index: u64, part: &str| json!({"index": 1, "delta": {"tool_calls": [{"index": index, "function": {"arguments": part}}]}});
    let choices = [
        json!({"index": 1, "delta": {"role": "assistant", "content": "", "tool_calls": [call(0, "t0", "read"), call(1, "t1", "run")]}}),
        json!({"index": 0, "delta": {"role": "assistant", "content": null, "reasoning_content": "Let me "}, "finish_reason": null}),
        arguments(1, "{\"c\":"),
        json!({"index": 0, "delta": {"role": "assistant", "reasoning_content": "think."}}),
        arguments(0, "{}"),
        json!({"index": 0, "delta": {"content": "Hé"}, "logprobs": {"content": [{"token": "Hé"}]}}),
        arguments(1, "1}"),
        json!({"index": 0, "delta": {"content": "llo"}, "logprobs": {"content": [{"token": "llo"}]}, "finish_reason": "stop"}),
        json!({"index": 1, "delta": {}, "finish_reason": "tool_calls"}),
    ];
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100, "prompt_tokens_details": {"cached_tokens": 0}});
    let (gateway, upstream) = rig([Reply::cloudflare(524), stream_of(&choices, &usage)]).await;

    let answer = gateway.hello(API, false).ask().await;

    let function = |id: &str, name: &str, arguments: &str| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let expected = json!({"id": "c1", "object": "chat.completion", "created": 7, "model": "m", "system_fingerprint": "fp", "usage": usage, "choices": [
        {"index": 0, "finish_reason": "stop", "logprobs": {"content": [{"token": "Hé"}, {"token": "llo"}]},
            "message": {"role": "assistant", "content": "Héllo", "reasoning_content": "Let me think."}},
        {"index": 1, "finish_reason": "tool_calls",
            "message": {"role": "assistant", "content": null, "tool_calls": [function("t0", "read", "{}"), function("t1", "run", "{\"c\":1}")]}},
    ]});
    assert_eq!(answer.json(), expected);
    assert_eq!(
        (answer.header("content-type"), answer.ours("cost-usd")),
        (Some("application/json"), Some("0.003"))
    );
    assert_eq!(upstream.received()[1].json(), API.prompt("hello", true));
    assert_eq!(gateway.record().await["streamed"], false);
}

#[tokio::test]
async fn calls_without_an_index_and_signed_thinking_keep_their_parts_apart() {
    let delta = |delta: Value| json!({"delta": delta});
    let call = |id: &str, arguments: &str| {
        delta(
            json!({"tool_calls": [{"id": id, "function": {"name": "f", "arguments": arguments}}]}),
        )
    };
    let thinking = |text: &str, signature: &str| {
        delta(
            json!({"thinking_blocks": [{"type": "thinking", "thinking": text, "signature": signature}]}),
        )
    };
    let parts = [
        thinking("a", ""),
        thinking("b", "S1"),
        thinking("c", "S2"),
        call("x", "{"),
        call("", "}"),
        call("y", "[]"),
        json!({"finish_reason": "stop"}),
    ];

    let message = assembled(&parts).await;

    let block = |text: &str, signature: &str| json!({"type": "thinking", "thinking": text, "signature": signature});
    assert_eq!(message["thinking_blocks"], json!([block("ab", "S1"), block("c", "S2")]));
    let function = |id: &str, arguments: &str| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}});
    assert_eq!(message["tool_calls"], json!([function("x", "{}"), function("y", "[]")]));
}

#[tokio::test]
async fn a_cut_stream_is_retried_and_never_assembled() {
    let cut = ScriptedFault::CutInAnswer.reply(API, true, "lost");
    let (gateway, _upstream) = rig([
        Reply::cloudflare(524),
        cut.clone(),
        API.answer("hi", true),
        Reply::cloudflare(524),
        cut,
    ])
    .await;
    assert_eq!(
        gateway.hello(API, false).ask().await.json(),
        API.whole("hi", &API.usage(1000, 100))
    );
    assert_eq!(
        gateway.hello(API, false).ask().await.refusal(),
        (502, "upstream_disconnected".into())
    );
}

#[tokio::test]
async fn a_final_error_in_the_stream_becomes_an_http_error() {
    let refusal =
        Reply::stream().send(API.delta("a") + &API.error_event("insufficient_quota", "no"));
    let (gateway, _upstream) = rig([Reply::cloudflare(524), refusal]).await;
    assert_eq!(gateway.hello(API, false).ask().await.refusal(), (429, "insufficient_quota".into()));
}

#[tokio::test]
async fn an_upstream_that_refuses_to_stream_is_asked_as_before() {
    let refusal =
        Reply::json(400, &API.error("unsupported_value", "you must be verified to stream"));
    let (gateway, upstream) = rig([Reply::cloudflare(524), refusal, API.answer("hi", false)]).await;
    assert_eq!(gateway.hello(API, false).ask().await.status, 200);
    assert_eq!(upstream.received()[2].body, upstream.received()[0].body);
}

#[tokio::test]
async fn other_failures_and_other_dialects_are_retried_as_they_were_sent() {
    for (api, status) in [(API, 522), (Api::Responses, 524), (Api::Messages, 524)] {
        let (gateway, upstream) = rig([Reply::cloudflare(status), api.answer("hi", false)]).await;
        gateway.hello(api, false).ask().await;
        assert_eq!(upstream.received()[1].body, upstream.received()[0].body);
    }
}

#[tokio::test]
async fn content_that_switches_between_a_string_and_parts_loses_nothing() {
    let part = |text: &str| json!({"type": "text", "text": text});
    let contents = [json!("a"), json!([part("b")]), json!("c"), json!("")];
    let choices = contents.map(|content| json!({"delta": {"content": content}, "finish_reason": (content == "").then_some("stop")}));
    assert_eq!(assembled(&choices).await["content"], json!([part("a"), part("b"), part("c")]));
}

#[tokio::test]
async fn a_stream_that_stops_before_its_second_choice_or_cannot_be_read_is_no_answer() {
    let first_choice =
        Reply::stream().send(API.answer_body("hi", true).replace("data: [DONE]\n\n", "")).close();
    let half_a_character =
        Reply::stream().send(API.answer_body("HALF", true).replace("HALF", r"\ud83d"));
    let (gateway, upstream) =
        rig([Reply::cloudflare(524), first_choice, half_a_character, API.answer("whole", false)])
            .await;

    let answer = gateway.call(API, &json!({"model": "m", "n": 2})).ask().await;

    assert_eq!(answer.body, API.answer_body("whole", false));
    let streamed: Vec<bool> =
        upstream.received().iter().map(|sent| sent.json()["stream"] == true).collect();
    assert_eq!(streamed, [false, true, true, false]);
}
