//! What Claude Code and Codex need beyond plain tools.

use super::*;
use Api::{Chat, Messages, Responses};

fn offered(sent: &Value) -> Value {
    each(&each(&sent["tools"], "function"), "name")
}

#[tokio::test]
async fn a_deferred_tool_is_offered_once_a_result_refers_to_it() {
    let tool = |name, is_deferred| json!({"name": name, "input_schema": {"type": "object"}, "defer_loading": is_deferred});
    let tools = json!([tool("Late", true), tool("Never", true), tool("ToolSearch", false)]);
    let mut history = vec![user("hi")];
    let with = |history: &[Value]| request(Messages, history.into(), json!({"tools": tools}));
    assert_eq!(offered(&sent(Messages, Chat, &with(&history)).await), json!(["ToolSearch"]));

    history.extend(Messages.calling(&[ToolUse {
        id: "c1".into(),
        name: "ToolSearch".into(),
        arguments: json!({}),
    }]));
    history.push(Messages.result(
        "c1",
        &json!([{"type": "tool_reference", "tool_name": "Late"}]),
        false,
    ));
    let sent = sent(Messages, Chat, &with(&history)).await;

    assert_eq!(offered(&sent), json!(["ToolSearch", "Late"]));
    assert_eq!(sent["messages"][2]["content"], "The tool Late can be called now.");
}

#[tokio::test]
async fn the_clients_search_for_tools_is_called_and_what_it_finds_is_offered() {
    let search =
        json!({"type": "tool_search", "execution": "client", "parameters": {"type": "object"}});
    let with = |history| request(Responses, history, json!({"tools": [search]}));
    let reply =
        chat_stream(&[call_delta(0, "tool_search", "{\n\"query\": \"mail\"}")], "tool_calls");
    let call = heard(Responses, Chat, with(json!([user("hi")])), reply).await.entries.remove(0);
    assert_eq!(
        json!([call["type"], call["execution"], call["arguments"]]),
        json!(["tool_search_call", "client", {"query": "mail"}])
    );

    let found = json!([{"type": "namespace", "name": "mail", "tools": [{"type": "function", "name": "send", "defer_loading": true}]}]);
    let output = json!({"type": "tool_search_output", "call_id": "c0", "execution": "client", "tools": found});
    let body = with(json!([user("hi"), call, output]));
    let sent = sent(Responses, Chat, &body).await;
    assert_eq!(offered(&sent), json!(["tool_search", "mail__send"]));
    assert_eq!(sent["messages"][2]["content"], "These tools can be called now: mail__send.");

    let call =
        heard(Responses, Chat, body, chat_stream(&[call_delta(0, "mail__send", "")], "stop"))
            .await
            .entries
            .remove(0);
    assert_eq!(
        json!([call["namespace"], call["name"], call["arguments"]]),
        json!(["mail", "send", "{}"])
    );
}

#[tokio::test]
async fn a_call_that_starts_a_subagent_says_that_its_task_is_not_encrypted() {
    let tools = json!([{"type": "namespace", "name": "collaboration", "tools": [{"type": "function", "name": "spawn_agent"}]}]);
    let body = request(Responses, json!([user("hi")]), json!({"tools": tools}));
    let reply = chat_stream(&[call_delta(0, "collaboration__spawn_agent", "{}")], "tool_calls");
    assert_eq!(
        heard(Responses, Chat, body, reply).await.entries[0]["encrypted_function_args"],
        json!([])
    );
}

#[tokio::test]
async fn a_chat_clients_custom_tool_gets_its_raw_input() {
    let body = request(
        Chat,
        json!([user("hi")]),
        json!({"tools": [{"type": "custom", "custom": {"name": "sql"}}]}),
    );
    let reply =
        Said::text("").calling("c1", "sql", json!({"input": "SELECT 1"})).reply(Messages, true);
    let calls = &heard(Chat, Messages, body, reply).await.entries[0]["tool_calls"];
    assert_eq!(
        calls,
        &json!([{"id": "c1", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}])
    );
}

#[tokio::test]
async fn a_compactions_summary_is_read_again_by_every_upstream() {
    let (gateway, upstream) =
        rig_speaking(Chat, vec![Said::text("They \"met\".").reply(Chat, false)]).await;
    let history = json!([user("hi"), {"role": "assistant", "content": "hello"}]);
    let compacted = gateway
        .post("/v1/responses/compact", request(Responses, history, json!({})).to_string())
        .ask()
        .await
        .json();

    assert!(
        upstream.received()[0].json()["messages"][2]["content"]
            .as_str()
            .unwrap()
            .contains("summary")
    );
    assert_eq!(
        json!([compacted["object"], each(&compacted["output"], "type")]),
        json!(["response.compaction", ["message", "compaction"]])
    );
    for next in Api::ALL {
        let sent =
            sent(Responses, next, &request(Responses, compacted["output"].clone(), json!({})))
                .await;
        assert!(mocks::transcript(&sent).concat().ends_with("so far:\n\nThey \"met\"."), "{sent}");
    }
}

#[tokio::test]
async fn half_a_summary_or_the_words_before_a_call_never_replace_a_history() {
    let half = Said { is_cut_short: true, ..Said::text("They") };
    let body = request(
        Responses,
        json!([user("hi"), {"type": "compaction_trigger"}]),
        json!({"stream": true}),
    );
    for said in [half, Said::text("Let me look.").calling("c1", "f", json!({}))] {
        let (gateway, _upstream) = rig_speaking(Chat, vec![said.reply(Chat, true)]).await;
        let answer = gateway.call(Responses, &body).ask().await;
        assert!(
            answer.body.contains("no whole summary") && !answer.body.contains("encrypted_content"),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn an_upstream_without_a_route_for_compaction_keeps_its_dialect_for_other_calls() {
    let native = || Responses.answer("hi", false);
    let (gateway, upstream) =
        rig([native(), Reply::status(404), Chat.answer("Met.", false), native()]).await;
    for path in ["/v1/responses", "/v1/responses/compact", "/v1/responses"] {
        assert_eq!(
            gateway.post(path, Responses.prompt("hi", false).to_string()).ask().await.status,
            200
        );
    }
    assert_eq!(
        [2, 3].map(|at| upstream.received()[at].target.clone()),
        [Chat.path(), Responses.path()]
    );
}

#[tokio::test]
async fn tokens_are_estimated_for_an_upstream_that_cannot_count_them() {
    let body = Messages.prompt(&"word ".repeat(800), false).to_string();
    for (settings, asked) in [(&*speaks(Chat), 0), ("", 1)] {
        let (gateway, upstreams) = rig_several("", [(settings, vec![Reply::status(404)])]).await;
        let answer = gateway.post("/v1/messages/count_tokens?beta=true", body.clone()).ask().await;
        assert_eq!(
            (answer.json(), counts(&upstreams)),
            (json!({"input_tokens": body.len().div_ceil(4)}), [asked])
        );
    }
}

#[tokio::test]
async fn an_overflow_reaches_each_client_in_the_words_on_which_it_compacts() {
    let llama_cpp = json!({"error": {"code": 400, "type": "exceed_context_size_error",
        "message": "request (1200 tokens) exceeds the available context size (1000 tokens), try increasing it"}});
    let in_stream = Reply::stream().send(format!("data: {llama_cpp}\n\n"));
    for reply in [Reply::json(400, &llama_cpp), in_stream] {
        let (gateway, _upstream) = rig_speaking(Chat, vec![reply]).await;

        let answer = gateway.hello(Messages, true).ask().await;
        assert_eq!(
            (answer.status, &*answer.message()),
            (400, "prompt is too long: 1200 tokens > 1000 maximum")
        );
        assert_eq!(answer.json()["error"]["type"], "invalid_request_error");

        let answer = gateway.hello(Responses, true).ask().await;
        let failed = answer
            .body
            .split_once("event: response.failed\ndata: ")
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap();
        let code = &serde_json::from_str::<Value>(failed).unwrap()["response"]["error"]["code"];
        assert_eq!((answer.status, code), (200, &answer.broken().1["code"]));
        assert_eq!(code, "context_length_exceeded");
    }

    let anthropic =
        Messages.error("invalid_request_error", "prompt is too long: 1200 tokens > 1000 maximum");
    let (gateway, _upstream) = rig_speaking(Messages, vec![Reply::json(400, &anthropic)]).await;
    for (client, streamed) in [(Chat, true), (Responses, false)] {
        assert_eq!(
            gateway.hello(client, streamed).ask().await.refusal(),
            (400, "context_length_exceeded".to_owned())
        );
    }
}
