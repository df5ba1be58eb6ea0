//! Answers in the odd forms in which real servers send them.

use super::*;
use Api::{Chat, Messages, Responses};

fn hello(api: Api) -> Value {
    request(api, json!([user("hi")]), json!({}))
}

fn responses_stream(events: &[Value], output: &Value) -> Reply {
    let last = json!({"type": "response.completed", "response": {"status": "completed", "output": output}});
    Reply::stream().send(Responses.events(&[events, &[last]].concat()))
}

#[tokio::test]
async fn a_call_that_is_repeated_or_opens_with_an_empty_object_is_one_call() {
    let whole = call_delta(0, "f", r#"{"a":1}"#);
    for deltas in [
        vec![call_delta(0, "f", r#"{"a":"#), call_delta(0, "", "1}"), whole.clone()],
        vec![call_delta(0, "f", "{}"), whole],
        vec![call_delta(0, "f", "{}"), call_delta(0, "", r#"{"a""#), call_delta(0, "", ":1}")],
    ] {
        let heard =
            heard(Messages, Chat, hello(Messages), chat_stream(&deltas, "tool_calls")).await;
        assert_eq!(heard.said.calls, Said::text("").calling("c0", "f", json!({"a": 1})).calls);
    }
}

#[tokio::test]
async fn a_client_gets_no_blank_text_and_no_id_twice_which_anthropic_would_reject_later() {
    let mut history = vec![user("hi")];
    for _ in 0..2 {
        let reply =
            chat_stream(&[json!({"content": "\n\n"}), call_delta(0, "f", "{}")], "tool_calls");
        let heard =
            heard(Messages, Chat, request(Messages, history.clone().into(), json!({})), reply)
                .await;
        history.extend(heard.entries);
        history.push(Messages.result(&heard.said.calls[0].0, &"done".into(), false));
    }

    let native = sent(Messages, Messages, &request(Messages, history.into(), json!({}))).await;
    assert_eq!(each(&native["messages"][3]["content"], "type"), json!(["tool_use"]));
}

#[tokio::test]
async fn nothing_is_said_twice_when_the_end_repeats_it() {
    let closing = json!({"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]});
    let chat = Reply::stream().send(Chat.delta("hi") + &Chat.events(&[closing]));
    assert_eq!(heard(Messages, Chat, hello(Messages), chat).await.said.text, "hi");

    // As llama.cpp sends them: no item is done before the last has ended.
    let reasoning =
        json!({"type": "reasoning", "content": [{"type": "reasoning_text", "text": "hm"}]});
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": "hi"}]});
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let deltas = [
        json!({"type": "response.reasoning_text.delta", "delta": "hm"}),
        json!({"type": "response.output_text.delta", "delta": "hi"}),
    ];
    for dones in [vec![done(&reasoning), done(&message)], vec![done(&message)], Vec::new()] {
        let reply = responses_stream(&[&deltas[..], &dones].concat(), &json!([reasoning, message]));
        let said = heard(Messages, Responses, hello(Messages), reply).await.said;
        assert_eq!((&*said.reasoning, &*said.text), ("hm", "hi"));
    }
}

#[tokio::test]
async fn reasoning_without_text_makes_no_block_where_there_are_no_tools() {
    let hidden = json!({"type": "reasoning", "summary": [], "encrypted_content": "sealed:"});
    let message =
        |text| json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
    let reply = responses_stream(&[], &json!([hidden, message("Checking."), message("{}")]));
    let whole = heard(Messages, Responses, hello(Messages), reply).await.whole;
    assert_eq!(each(&whole["content"], "text"), json!(["Checking.", "{}"]));
}

#[tokio::test]
async fn a_custom_tool_gets_its_one_argument_under_any_name_and_never_one_of_several() {
    let body = request(
        Responses,
        json!([user("hi")]),
        json!({"tools": [{"type": "custom", "name": "exec"}]}),
    );
    let several = r#"{"cmd":["ls"],"workdir":"/tmp"}"#;
    for (arguments, input) in [(r#"{"code":"1 + 1"}"#, "1 + 1"), (several, several)] {
        let reply = chat_stream(&[call_delta(0, "exec", arguments)], "tool_calls");
        assert_eq!(heard(Responses, Chat, body.clone(), reply).await.entries[0]["input"], input);
    }
}

#[tokio::test]
async fn a_prompt_that_is_both_written_to_the_cache_and_read_from_it_counts_once() {
    let details = json!({"cached_tokens": 90, "cache_write_tokens": 90});
    let usage =
        json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": details});
    let heard =
        heard(Responses, Chat, hello(Responses), Chat.answer_using("hi", true, &usage)).await;
    assert_eq!(heard.said.tokens, [100, 90, 5]);
}

#[tokio::test]
async fn a_stream_in_which_the_provider_runs_a_tool_is_still_read_to_its_end() {
    let begun =
        json!({"type": "response.output_item.added", "item": {"type": "code_interpreter_call"}});
    let reply = Reply::stream()
        .send(Responses.events(&[begun]))
        .pause(millis(20))
        .send(Responses.ending("hi"));
    let (gateway, _upstream) = rig_speaking(Responses, vec![reply]).await;
    assert_eq!(Heard::of(Chat, &gateway.hello(Chat, false).ask().await).said.text, "hi");
}
