//! Mistakes that other translators have shipped, each with the right result.

use super::*;
use Api::{Chat, Messages, Responses};

fn hello(api: Api) -> Value {
    request(api, json!([user("hi")]), json!({}))
}

async fn blocks_of(deltas: &[Value], finish: &str) -> Value {
    heard(Messages, Chat, hello(Messages), chat_stream(deltas, finish)).await.whole
}

fn custom_tool(name: &str) -> Value {
    json!({"type": "custom", "name": name, "format": {"type": "grammar", "syntax": "lark", "definition": "start: PATCH"}})
}

fn function_call(id: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"})
}

fn chat_tools() -> Value {
    json!([{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}, "strict": true}}])
}

/// A chat history in which `f` was called once.
fn called_in_chat(id: &str) -> Value {
    let mut history = vec![user("hi")];
    history.extend(Chat.calling(&[ToolUse {
        id: id.into(),
        name: "f".into(),
        arguments: json!({}),
    }]));
    history.push(Chat.result(id, &"done".into(), false));
    request(Chat, history.into(), json!({}))
}

#[tokio::test]
async fn arguments_beside_the_name_are_kept() {
    let whole = blocks_of(&[call_delta(0, "Bash", r#"{"command":"ls"}"#)], "tool_calls").await;
    assert_eq!(whole["content"][0]["input"], json!({"command": "ls"}));
}

#[tokio::test]
async fn thinking_has_a_block_of_its_own() {
    let whole =
        blocks_of(&[json!({"reasoning_content": "a"}), json!({"content": "b"})], "stop").await;
    assert_eq!(
        json!([whole["content"][0]["thinking"], whole["content"][1]["text"]]),
        json!(["a", "b"])
    );
}

#[tokio::test]
async fn text_after_a_call_is_a_third_block() {
    let deltas = [json!({"content": "a"}), call_delta(0, "f", "{}"), json!({"content": "b"})];
    let whole = blocks_of(&deltas, "tool_calls").await;
    assert_eq!(each(&whole["content"], "type"), json!(["text", "tool_use", "text"]));
}

#[tokio::test]
async fn calls_that_overlap_become_whole_blocks_in_turn() {
    let deltas =
        [call_delta(0, "f", r#"{"a":"#), call_delta(1, "g", "{}"), call_delta(0, "", "1}")];
    let whole = blocks_of(&deltas, "tool_calls").await;
    assert_eq!(each(&whole["content"], "input"), json!([{"a": 1}, {}]));
}

#[tokio::test]
async fn a_turn_with_a_call_stops_for_its_tool_whatever_the_finish_reason() {
    for finish in ["tool_calls", "stop"] {
        let whole = blocks_of(&[json!({"content": "a"}), call_delta(0, "f", "{}")], finish).await;
        assert_eq!(whole["stop_reason"], "tool_use");
    }
}

#[tokio::test]
async fn a_call_that_was_cut_short_says_so() {
    let whole = blocks_of(&[call_delta(0, "f", r#"{"p":"a"#)], "length").await;
    assert_eq!(whole["stop_reason"], "max_tokens");
}

#[tokio::test]
async fn a_stream_without_usage_still_closes_with_some() {
    let usage = &blocks_of(&[json!({"content": "abcdefgh"})], "stop").await["usage"];
    assert!(usage["input_tokens"].as_u64() > Some(0) && usage["output_tokens"] == 2, "{usage}");
}

#[tokio::test]
async fn cached_input_counts_once() {
    let reply = Said { tokens: [100, 80, 5], ..Said::text("a") }.reply(Chat, true);
    let usage = &heard(Messages, Chat, hello(Messages), reply).await.whole["usage"];
    assert_eq!(json!([usage["input_tokens"], usage["cache_read_input_tokens"]]), json!([20, 80]));
}

#[tokio::test]
async fn later_system_messages_stay_in_place() {
    let system = |text| json!({"role": "system", "content": text});
    let history = [
        user("a"),
        system("one"),
        json!({"role": "assistant", "content": "b"}),
        user("c"),
        system("two"),
    ];
    let with =
        |history: &[Value]| request(Messages, history.into(), json!({"system": "Be brief."}));

    let first = sent(Messages, Chat, &with(&history[..2])).await;
    let second = sent(Messages, Chat, &with(&history)).await;

    assert_eq!(each(&first["messages"], "content"), json!(["Be brief.", "a\n\none"]));
    assert_eq!(
        each(&second["messages"], "content"),
        json!(["Be brief.", "a\n\none", "b", "c\n\ntwo"])
    );
}

#[tokio::test]
async fn the_billing_line_is_no_part_of_the_prompt() {
    for hash in ["1a", "2b"] {
        let line = format!("x-anthropic-billing-header: cc_version=2; cch={hash};");
        let system = json!([{"type": "text", "text": line}, {"type": "text", "text": "Be brief."}]);
        let sent = sent(
            Messages,
            Chat,
            &request(Messages, json!([user("hi")]), json!({"system": system})),
        )
        .await;
        assert_eq!(each(&sent["messages"], "content"), json!(["Be brief.", "hi"]));
    }
}

#[tokio::test]
async fn a_long_tool_name_is_shortened_and_restored() {
    let name = "n".repeat(90);
    let body = request(
        Messages,
        json!([user("hi")]),
        json!({"tools": [{"name": name, "input_schema": {"type": "object"}}]}),
    );
    let sent = sent(Messages, Chat, &body).await;
    let short = sent["tools"][0]["function"]["name"].as_str().unwrap();

    let heard =
        heard(Messages, Chat, body, chat_stream(&[call_delta(0, short, "{}")], "tool_calls")).await;
    assert_eq!((short.len(), &heard.said.calls[0].1), (64, &name));
}

#[tokio::test]
async fn an_overflow_by_the_limit_has_the_words_on_which_a_client_lowers_it() {
    let message = "This model's maximum context length is 1000 tokens. However, you requested 1100 tokens (900 in the messages, 200 in the completion).";
    let (gateway, _server) =
        rig_speaking(Chat, vec![Reply::json(400, &Chat.error("x", message))]).await;
    let answer = gateway.hello(Messages, true).ask().await;
    let ours = "input length and `max_tokens` exceed context limit: 900 + 200 > 1000";
    assert_eq!((answer.status, &*answer.message()), (400, ours));
}

#[tokio::test]
async fn reasoning_a_message_and_a_call_are_one_turn() {
    let history = json!([
        user("hi"),
        {"type": "reasoning", "summary": [], "encrypted_content": "gAAAAAB"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]},
        function_call("c1"),
        Responses.result("c1", &"done".into(), false),
    ]);
    let sent = sent(Responses, Chat, &request(Responses, history, json!({}))).await;
    assert_eq!(each(&sent["messages"], "role"), json!(["user", "assistant", "tool"]));
}

#[tokio::test]
async fn an_interrupted_call_gets_a_result() {
    let body =
        request(Responses, json!([user("hi"), function_call("c1"), user("stop")]), json!({}));
    assert_eq!(
        each(&sent(Responses, Chat, &body).await["messages"], "role"),
        json!(["user", "assistant", "tool", "user"])
    );
    assert_eq!(
        each(&sent(Responses, Messages, &body).await["messages"][2]["content"], "type"),
        json!(["tool_result", "text"])
    );
}

#[tokio::test]
async fn a_custom_tool_in_a_namespace_is_offered_and_called() {
    let tools = json!({"type": "additional_tools", "role": "developer", "tools": [{"type": "namespace", "name": "functions", "tools": [custom_tool("exec")]}]});
    let body = request(Responses, json!([tools, user("hi")]), json!({}));
    let function = &sent(Responses, Chat, &body).await["tools"][0]["function"];
    assert!(
        function["name"] == "functions__exec"
            && function["description"].as_str().unwrap().ends_with("start: PATCH")
    );

    for name in ["functions__exec", "exec"] {
        let reply = chat_stream(&[call_delta(0, name, r#"{"input":"1 + 1"}"#)], "tool_calls");
        let item = &heard(Responses, Chat, body.clone(), reply).await.entries[0];
        assert_eq!(
            json!([item["type"], item["namespace"], item["name"]]),
            json!(["custom_tool_call", "functions", "exec"])
        );
    }
}

#[tokio::test]
async fn an_image_in_a_result_follows_all_the_results() {
    let image = json!([{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}]);
    let outputs =
        [Responses.result("c1", &image, false), Responses.result("c2", &"done".into(), false)];
    let history =
        json!([user("hi"), function_call("c1"), function_call("c2"), outputs[0], outputs[1]]);

    let sent = sent(Responses, Chat, &request(Responses, history, json!({}))).await;

    assert_eq!(
        each(&sent["messages"], "role"),
        json!(["user", "assistant", "tool", "tool", "user"])
    );
    assert_eq!(
        sent["messages"][4]["content"],
        json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    );
    assert_eq!(sent.to_string().matches("AAAA").count(), 1);
}

#[tokio::test]
async fn a_patch_is_unwrapped() {
    let body =
        request(Responses, json!([user("hi")]), json!({"tools": [custom_tool("apply_patch")]}));
    let reply = chat_stream(
        &[call_delta(0, "apply_patch", r#"{"input":"*** Begin Patch\n"}"#)],
        "tool_calls",
    );
    assert_eq!(heard(Responses, Chat, body, reply).await.entries[0]["input"], "*** Begin Patch\n");
}

#[tokio::test]
async fn the_tool_choice_goes_with_the_last_tool() {
    let more = json!({"tools": [{"type": "web_search"}], "tool_choice": "auto", "parallel_tool_calls": false});
    let sent = sent(Responses, Chat, &request(Responses, json!([user("hi")]), more)).await;
    assert_eq!(sent, json!({"model": "m", "messages": [user("hi")]}));
}

#[tokio::test]
async fn a_subagents_task_is_the_users_text() {
    let task = json!({"type": "agent_message", "author": "/root", "content": [{"type": "encrypted_content", "encrypted_content": "Count the files."}]});
    let sent = sent(Responses, Chat, &request(Responses, json!([task]), json!({}))).await;
    assert_eq!(sent["messages"], json!([user("Count the files.")]));
}

#[tokio::test]
async fn a_triggered_compaction_is_exactly_one_item() {
    let body = request(Responses, json!([user("hi"), {"type": "compaction_trigger"}]), json!({}));
    let heard =
        heard(Responses, Chat, body, Said::text("They said hi.").thinking("hm").reply(Chat, true))
            .await;
    assert_eq!(each(&heard.whole["output"], "type"), json!(["compaction"]));
}

#[tokio::test]
async fn calls_count_from_zero_whichever_blocks_they_are() {
    let said = Said::text("a").calling("c1", "f", json!({})).calling("c2", "f", json!({}));
    let (gateway, _server) = rig_speaking(Messages, vec![said.reply(Messages, true)]).await;
    let answer = gateway.hello(Chat, true).ask().await;
    assert_eq!(Heard::of(Chat, &answer).said.calls, said.calls);
    assert!(answer.body.contains(r#""index":1"#) && !answer.body.contains(r#""index":2"#));
}

#[tokio::test]
async fn the_newer_name_of_the_limit_counts() {
    let body = request(Chat, json!([user("hi")]), json!({"max_completion_tokens": 50}));
    assert_eq!(sent(Chat, Messages, &body).await["max_tokens"], 50);
}

#[tokio::test]
async fn forbidden_tools_stay_forbidden() {
    let body =
        request(Chat, json!([user("hi")]), json!({"tools": chat_tools(), "tool_choice": "none"}));
    assert_eq!(sent(Chat, Messages, &body).await["tool_choice"], json!({"type": "none"}));
}

#[tokio::test]
async fn a_strict_tool_stays_strict() {
    let body = request(Chat, json!([user("hi")]), json!({"tools": chat_tools()}));
    assert_eq!(sent(Chat, Messages, &body).await["tools"][0]["strict"], true);
}

#[tokio::test]
async fn kimis_id_is_valid_for_claude_and_is_its_own_again_for_kimi() {
    let messages = &sent(Chat, Messages, &called_in_chat("functions.Bash:0")).await["messages"];
    assert_eq!(messages[1]["content"][0]["id"], messages[2]["content"][0]["tool_use_id"]);

    let reply = Said::text("").calling("functions.Bash:0", "f", json!({})).reply(Chat, true);
    let heard = heard(Messages, Chat, hello(Messages), reply).await;
    let result = Messages.result(&heard.said.calls[0].0, &"done".into(), false);
    let body = request(Messages, json!([user("hi"), heard.entries[0], result]), json!({}));
    sent(Messages, Messages, &body).await;
    assert_eq!(
        sent(Messages, Chat, &body).await["messages"][2]["tool_call_id"],
        "functions.Bash:0"
    );
}

#[tokio::test]
async fn geminis_signature_leaves_the_id() {
    let body = called_in_chat(&format!("c1__thought__{}", "Ab+/".repeat(100)));
    assert_eq!(
        each(&sent(Chat, Responses, &body).await["input"], "call_id"),
        json!([null, "c1", "c1"])
    );
}

#[tokio::test]
async fn unsigned_thinking_is_removed_and_not_forged() {
    let history = json!([user("hi"), {"role": "assistant", "content": "a", "reasoning_content": "hm"}, user("more")]);
    let translated = sent(Chat, Messages, &request(Chat, history, json!({}))).await;

    let heard =
        heard(Messages, Chat, hello(Messages), Said::text("a").thinking("hm").reply(Chat, true))
            .await;
    let native = sent(
        Messages,
        Messages,
        &request(Messages, json!([user("hi"), heard.entries[0], user("more")]), json!({})),
    )
    .await;

    for sent in [translated, native] {
        assert_eq!(sent["messages"][1]["content"], json!([{"type": "text", "text": "a"}]));
    }
}
