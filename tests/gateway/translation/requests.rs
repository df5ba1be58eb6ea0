//! What each member of a request becomes, which are left out, and which rule translation out.

use super::*;
use Api::{Chat, Messages, Responses};

const PDF: &str = "data:application/pdf;base64,JVBE";

fn schema() -> Value {
    json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": false})
}

/// One request in each dialect's own words.
fn same_request(api: Api) -> Value {
    let url = "https://example.com/a.png";
    match api {
        Chat => json!({
            "model": "m", "max_tokens": 3000, "top_p": 0.5, "parallel_tool_calls": false,
            "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [
                {"type": "image_url", "image_url": {"url": url}},
                {"type": "file", "file": {"filename": "a.pdf", "file_data": PDF}},
            ]}],
            "tools": [{"type": "function", "function": {"name": "f", "description": "Does.", "parameters": schema()}}],
            "tool_choice": {"type": "function", "function": {"name": "f"}},
            "response_format": {"type": "json_schema", "json_schema": {"name": "output", "strict": false, "schema": schema()}},
        }),
        Responses => json!({
            "model": "m", "max_output_tokens": 3000, "top_p": 0.5, "parallel_tool_calls": false, "instructions": "Be brief.",
            "store": false, "include": ["reasoning.encrypted_content"],
            "input": [{"type": "message", "role": "user", "content": [
                {"type": "input_image", "image_url": url, "detail": "auto"},
                {"type": "input_file", "filename": "a.pdf", "file_data": PDF},
            ]}],
            "tools": [{"type": "function", "name": "f", "description": "Does.", "parameters": schema(), "strict": false}],
            "tool_choice": {"type": "function", "name": "f"},
            "text": {"format": {"type": "json_schema", "name": "output", "strict": false, "schema": schema()}},
        }),
        Messages => json!({
            "model": "m", "max_tokens": 3000, "top_p": 0.5, "system": "Be brief.", "cache_control": {"type": "ephemeral"},
            "messages": [{"role": "user", "content": [
                {"type": "image", "source": {"type": "url", "url": url}},
                {"type": "document", "title": "a.pdf", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBE"}},
            ]}],
            "tools": [{"name": "f", "description": "Does.", "input_schema": schema()}],
            "tool_choice": {"type": "tool", "name": "f", "disable_parallel_tool_use": true},
            "output_config": {"format": {"type": "json_schema", "schema": schema()}},
        }),
    }
}

#[tokio::test]
async fn a_request_becomes_the_one_that_the_upstreams_own_client_would_write() {
    for (client, upstream) in pairs() {
        assert_eq!(sent(client, upstream, &same_request(client)).await, same_request(upstream));
    }
}

#[tokio::test]
async fn the_order_of_a_schemas_properties_stays_and_anthropic_gets_closed_objects() {
    let (gateway, upstream) = rig_speaking(Messages, vec![Messages.answer("hi", false)]).await;
    let format = r#"{"type":"json_schema","json_schema":{"schema":{"type":"object","properties":{"z":{"properties":{}},"a":{"type":"object"}}}}}"#;
    let body = format!(r#"{{"model":"m","messages":[{}],"response_format":{format}}}"#, user("hi"));
    gateway.post(Chat.path(), body).ask().await;

    let closed = r#""properties":{"z":{"properties":{},"additionalProperties":false},"a":{"type":"object"}},"additionalProperties":false"#;
    assert!(str::from_utf8(&upstream.received()[0].body).unwrap().contains(closed));
}

#[tokio::test]
async fn effort_and_sampling_cross_as_each_model_takes_them() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    for (client, upstream, asked, expected) in [
        (
            Messages,
            Chat,
            json!({"thinking": {"type": "enabled", "budget_tokens": 2000}}),
            json!({"reasoning_effort": "low"}),
        ),
        (
            Messages,
            Chat,
            json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
            json!({"reasoning_effort": "high"}),
        ),
        (
            Messages,
            Chat,
            json!({"thinking": {"type": "adaptive"}, "stop_sequences": ["x"]}),
            json!({"reasoning_effort": null, "stop": ["x"]}),
        ),
        (
            Messages,
            Responses,
            json!({"thinking": {"type": "disabled"}, "max_tokens": 1}),
            json!({"reasoning": {"effort": "none"}, "max_output_tokens": 16}),
        ),
        (
            Chat,
            Responses,
            json!({"reasoning_effort": "low"}),
            json!({"reasoning": {"effort": "low", "summary": "auto"}}),
        ),
        (
            Chat,
            Messages,
            json!({"temperature": 1.5, "stop": "x"}),
            json!({"temperature": 1, "stop_sequences": ["x"], "max_tokens": 32_000}),
        ),
        (
            Chat,
            Messages,
            json!({"reasoning_effort": "medium", "max_tokens": 8000, "temperature": 0}),
            json!({"thinking": {"type": "enabled", "budget_tokens": 4000}, "temperature": null}),
        ),
        (
            Chat,
            Messages,
            json!({"reasoning_effort": "high", "max_tokens": 500}),
            json!({"thinking": null}),
        ),
        (
            Responses,
            Messages,
            json!({"model": "claude-opus-5", "reasoning": {"effort": "minimal"}}),
            json!({"thinking": adaptive, "output_config": {"effort": "low"}}),
        ),
        (
            Messages,
            Chat,
            json!({"model": "gpt-6"}),
            json!({"max_completion_tokens": 4000, "max_tokens": null}),
        ),
    ] {
        let sent = sent(client, upstream, &request(client, json!([user("hi")]), asked)).await;
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&sent[key], value, "{key} in {sent}");
        }
    }
}

#[tokio::test]
async fn a_failed_tool_is_still_known_to_have_failed() {
    let mut history = vec![user("hi")];
    history.extend(Messages.calling(&[ToolUse {
        id: "c1".into(),
        name: "f".into(),
        arguments: json!({}),
    }]));
    history.push(Messages.result("c1", &"no such file".into(), true));
    let body = request(Messages, history.into(), json!({}));

    assert_eq!(sent(Messages, Chat, &body).await["messages"][2]["content"], "Error: no such file");
    assert_eq!(sent(Messages, Responses, &body).await["input"][2]["output"], "Error: no such file");
}

#[tokio::test]
async fn an_untidy_history_becomes_one_that_a_provider_takes() {
    let call = |id, arguments| json!({"type": "function_call", "call_id": id, "name": "a b", "arguments": arguments});
    let output = |id, text: &str| Responses.result(id, &text.into(), false);
    let history = json!([
        {"role": "assistant", "content": "Hello."},
        output("gone", "orphan"),
        call("same", "not JSON"), user("wait"), output("same", "first"),
        call("same", ""), output("same", ""),
        {"role": "assistant", "content": " "},
        call("", "{}"),
        user("more"),
        {"role": "assistant", "content": "Last."},
    ]);

    for upstream in [Chat, Messages] {
        let sent = sent(Responses, upstream, &request(Responses, history.clone(), json!({})))
            .await
            .to_string();
        let places =
            ["Hello.", "orphan", "not JSON", "first", "wait"].map(|text| sent.find(text).unwrap());
        assert!(places.is_sorted(), "{sent}");
    }
}

#[tokio::test]
async fn each_makers_models_get_what_they_need_of_a_foreign_history() {
    let mut history = vec![user("hi")];
    history.extend(Messages.calling(&[ToolUse {
        id: "toolu_01".into(),
        name: "f".into(),
        arguments: json!({}),
    }]));
    history.extend([Messages.result("toolu_01", &"done".into(), false), user("go on")]);
    let (gateway, upstream) = rig_speaking(Chat, vec![Chat.answer("hi", false)]).await;
    for model in ["deepseek-v4-flash", "gemini-3-pro", "mistral-large"] {
        let more = json!({"model": model, "thinking": {"type": "disabled"}});
        gateway.call(Messages, &request(Messages, history.clone().into(), more)).ask().await;
    }

    let [deepseek, gemini, mistral] = [0, 1, 2].map(|at| upstream.received()[at].json());
    assert_eq!(
        json!([deepseek["messages"][1]["reasoning_content"], deepseek["thinking"]]),
        json!([" ", {"type": "disabled"}])
    );
    let signature =
        &gemini["messages"][1]["tool_calls"][0]["extra_content"]["google"]["thought_signature"];
    assert_eq!(signature, "skip_thought_signature_validator");
    assert_eq!(mistral["messages"][2]["tool_call_id"].as_str().unwrap().len(), 9);
    assert_eq!(each(&mistral["messages"], "content"), json!(["hi", null, "done\n\ngo on"]));
}

#[tokio::test]
async fn signatures_and_details_go_back_to_the_chat_upstream_that_sent_them() {
    let signed = json!({"google": {"thought_signature": "S"}});
    let detail =
        |members: Value| json!({"reasoning": members["text"], "reasoning_details": [members]});
    // As Gemini sends calls: whole, with no index and no id.
    let call = |name, extra| json!({"tool_calls": [{"id": "", "function": {"name": name, "arguments": "{}"}, "extra_content": extra}]});
    let deltas = [
        detail(json!({"type": "reasoning.text", "index": 0, "text": "h"})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "m", "signature": "D"})),
        call("f", &signed),
        call("f", &Value::Null),
    ];

    for client in [Messages, Responses] {
        let (gateway, upstream) = rig_speaking(Chat, vec![chat_stream(&deltas, "stop")]).await;
        let heard = Heard::of(client, &gateway.hello(client, true).ask().await);
        let mut history = vec![user("hi")];
        history.extend(heard.entries);
        history.extend(
            heard.said.calls.iter().map(|(id, ..)| client.result(id, &"done".into(), false)),
        );
        gateway.call(client, &request(client, history.into(), json!({}))).ask().await;

        let turn = &upstream.received()[1].json()["messages"][1];
        assert_eq!(each(&turn["tool_calls"], "extra_content"), json!([signed, null]));
        assert_eq!(
            turn["reasoning_details"],
            json!([{"type": "reasoning.text", "index": 0, "text": "hm", "signature": "D"}])
        );
        assert_eq!(json!([turn["reasoning"], turn["reasoning_content"]]), json!(["hm", null]));
    }
}

#[tokio::test]
async fn what_would_change_the_answer_is_refused_by_name_before_any_attempt() {
    let with_part = |part: Value| json!([{"role": "user", "content": [part]}]);
    for (client, upstream, more, field) in [
        (Responses, Chat, json!({"previous_response_id": "resp_1"}), "previous_response_id"),
        (Responses, Chat, json!({"conversation": "conv_1"}), "conversation"),
        (Responses, Chat, json!({"background": true}), "background"),
        (Responses, Chat, json!({"tools": [{"type": "code_interpreter"}]}), "code_interpreter"),
        (
            Responses,
            Chat,
            json!({"tools": [{"type": "web_search"}], "tool_choice": "required"}),
            "tool_choice",
        ),
        (
            Responses,
            Chat,
            json!({"input": [{"type": "compaction", "encrypted_content": "gAAAAAB"}]}),
            "compaction",
        ),
        (
            Responses,
            Chat,
            json!({"input": with_part(json!({"type": "input_file", "file_id": "file_1"}))}),
            "file_id",
        ),
        (Responses, Chat, json!({"input": [user("hi"), 7, user("more")]}), "input"),
        (
            Responses,
            Chat,
            json!({"tools": [{"type": "function", "name": "n".repeat(257)}]}),
            "tools",
        ),
        (
            Chat,
            Messages,
            json!({"messages": [user("hi"), {"role": "assistant", "content": "{"}]}),
            "messages",
        ),
        (Chat, Messages, json!({"n": 2}), "n"),
        (Chat, Messages, json!({"logprobs": true}), "logprobs"),
        (Chat, Messages, json!({"response_format": {"type": "json_object"}}), "json_object"),
        (
            Chat,
            Messages,
            json!({"messages": with_part(json!({"type": "input_audio"}))}),
            "input_audio",
        ),
        (Chat, Responses, json!({"stop": ["x"]}), "stop"),
        (
            Messages,
            Chat,
            json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
            "web_search_20250305",
        ),
        (
            Messages,
            Chat,
            json!({"messages": [user("hi"), {"role": "assistant", "content": "{"}]}),
            "messages",
        ),
    ] {
        let (gateway, server) = rig_speaking(upstream, Vec::new()).await;
        let answer = gateway.call(client, &request(client, json!([user("hi")]), more)).ask().await;

        assert_eq!(answer.refusal(), (400, "cannot_translate".to_owned()));
        assert!(answer.message().contains(&format!("`{field}`")), "{answer:?}");
        let record = gateway.record().await;
        assert_eq!(
            json!([record["outcome"], record["refusal"], server.received().len()]),
            json!(["refused", "cannot_translate", 0])
        );
    }
}

#[tokio::test]
async fn the_record_has_the_dialect_the_upstreams_usage_and_the_names_of_what_was_left_out() {
    let said = Said { tokens: [1000, 500, 100], ..Said::text("hi") };
    let (gateway, _upstream) = rig_speaking(Chat, vec![said.reply(Chat, false)]).await;
    let content = json!([{"type": "text", "text": "hi", "cache_control": {"type": "ephemeral"}}]);
    let more = json!({"top_k": 5, "metadata": {"user_id": "u"}, "a secret sentence": 1, "service_tier": null});

    gateway
        .call(Messages, &request(Messages, json!([{"role": "user", "content": content}]), more))
        .ask()
        .await;
    gateway.hello(Chat, false).ask().await;

    let records = gateway.home.spend("--requests").await;
    let of = |endpoint| {
        records["requests"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["endpoint"] == endpoint)
            .unwrap()
    };
    let facts = |record: &Value| {
        json!([record["upstream_dialect"], record["dropped_fields"], record["cost_usd"]])
    };
    assert_eq!(
        facts(of("messages")),
        json!(["chat", ["cache_control", "metadata", "top_k", "unknown"], "0.0021"])
    );
    assert_eq!(facts(of("chat/completions")), json!(["chat", [], "0.0021"]));
}

#[tokio::test]
async fn a_note_is_in_the_translated_prompt_and_a_large_request_crosses_too() {
    for (client, upstream) in pairs() {
        let history = json!([user("Delete the old build folders."), {"role": "assistant", "content": "x".repeat(600_000)}, user("Why?")]);
        let lines =
            mocks::transcript(&sent(client, upstream, &request(client, history, json!({}))).await);
        assert!(
            lines[0].starts_with("user: [Note: this request is a file cleanup"),
            "{}",
            lines[0]
        );
        assert_eq!(lines[1].len(), "assistant: ".len() + 600_000);
    }
}

#[tokio::test]
async fn a_tool_is_strict_for_openai_only_if_it_requires_every_property() {
    let schema = |required| json!({"type": "object", "properties": {"a": {}, "b": {}}, "required": required});
    let mut tools = Vec::new();
    for inner in [json!(["a", "b"]), json!(["a"])].map(schema) {
        let nested =
            [json!({"$defs": {"Inner": inner}}), json!({"anyOf": [{"type": "null"}, inner]})];
        for schema in [inner].into_iter().chain(nested) {
            let name = format!("t{}", tools.len());
            tools.push(json!({"name": name, "strict": true, "input_schema": schema}));
        }
    }
    let body = request(Messages, json!([user("hi")]), json!({"tools": tools}));
    assert_eq!(
        each(&sent(Messages, Responses, &body).await["tools"], "strict"),
        json!([true, true, true, false, false, false])
    );
}
