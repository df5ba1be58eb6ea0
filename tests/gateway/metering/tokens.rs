//! Tokens and cost. Model `m` costs 2 for input, 10 for output, 0.2 to read the cache and 2.5 to
//! write it, in dollars per million tokens.

use crate::support::*;

fn tokens(input: u64, cache_read: u64, cache_write: u64, output: u64) -> Value {
    json!({"input": input, "cache_read": cache_read, "cache_write": cache_write, "output": output})
}

/// The record of one call to `model` that gets `replies`.
async fn meter(
    api: Api,
    model: &str,
    streamed: bool,
    replies: impl IntoIterator<Item = Reply>,
) -> Value {
    let (gateway, _upstream) = rig(replies).await;
    let mut body = api.prompt("hello", streamed);
    body["model"] = model.into();
    gateway.call(api, &body).ask().await;
    gateway.record().await
}

fn messages_stream(start: &Value, deltas: &[Value]) -> Reply {
    let api = Api::Messages;
    let deltas = deltas.iter().map(|usage| json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}));
    let start = api.events(&[json!({"type": "message_start", "message": {"usage": start}})]);
    Reply::stream().send(
        start
            + &api.delta("hi")
            + &api.events(&deltas.chain([json!({"type": "message_stop"})]).collect::<Vec<_>>()),
    )
}

fn dollars(amount: &Value) -> f64 {
    amount.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn each_dialects_usage_becomes_disjoint_tokens_and_an_exact_cost() {
    let cases = [
        (
            Api::Chat,
            json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100,
            "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}, "completion_tokens_details": {"reasoning_tokens": 40}}),
        ),
        // LiteLLM: Anthropic's names with OpenAI's arithmetic.
        (
            Api::Chat,
            json!({"prompt_tokens": 1000, "completion_tokens": 100, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 300,
            "prompt_tokens_details": {"cached_tokens": 0}, "completion_tokens_details": {"reasoning_tokens": 40}}),
        ),
        // xAI: reasoning outside the completion.
        (
            Api::Chat,
            json!({"prompt_tokens": 1000, "completion_tokens": 60, "total_tokens": 1100, "prompt_cache_hit_tokens": 600,
            "prompt_tokens_details": {"cache_creation_tokens": 300}}),
        ),
        (
            Api::Responses,
            json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100,
            "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}, "output_tokens_details": {"reasoning_tokens": 40}}),
        ),
        (
            Api::Messages,
            json!({"input_tokens": 100, "output_tokens": 100, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 300,
            "output_tokens_details": {"thinking_tokens": 40}}),
        ),
    ];
    for (api, usage) in cases {
        for streamed in [true, false] {
            let record =
                meter(api, "m", streamed, [api.answer_using("hi", streamed, &usage)]).await;
            assert_eq!(
                (&record["tokens"], &record["reasoning_tokens"]),
                (&tokens(100, 600, 300, 100), &json!(40)),
                "{usage}"
            );
            assert_eq!(
                (&record["cost_usd"], &record["cost_source"]),
                (&json!("0.00207"), &json!("configured"))
            );
            assert_eq!(record["estimated"], false);
        }
    }
}

#[tokio::test]
async fn running_totals_and_closing_events_are_merged_rightly() {
    let split = |five_minutes: u64, hour: u64| json!({"ephemeral_5m_input_tokens": five_minutes, "ephemeral_1h_input_tokens": hour});
    let cached = json!({"input_tokens": 500, "cache_read_input_tokens": 20000});
    let cases = [
        (
            json!({"input_tokens": 100, "cache_creation_input_tokens": 1000, "cache_creation": split(1000, 0)}),
            vec![json!({"cache_creation_input_tokens": 5000, "output_tokens": 100})],
            "0.0137",
        ),
        (
            json!({"input_tokens": 100, "cache_creation_input_tokens": 3000, "cache_creation": split(1000, 2000)}),
            vec![json!({"output_tokens": 100})],
            "0.0117",
        ),
        (
            json!({"input_tokens": 200, "output_tokens": 3}),
            vec![json!({"output_tokens": 40}), json!({"output_tokens": 70})],
            "0.0011",
        ),
        (
            cached.clone(),
            vec![json!({"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 100})],
            "0.006",
        ),
        (
            cached,
            vec![
                json!({"input_tokens": null, "cache_read_input_tokens": null, "output_tokens": 100}),
            ],
            "0.006",
        ),
        (
            json!({"input_tokens": 100}),
            vec![json!({"output_tokens": 10, "iterations": [
            {"type": "compaction", "input_tokens": 1000, "output_tokens": 100}, {"type": "message", "input_tokens": 100, "output_tokens": 10}]})],
            "0.0033",
        ),
    ];
    for (start, deltas, cost) in cases {
        let record = meter(Api::Messages, "m", true, [messages_stream(&start, &deltas)]).await;
        assert_eq!(
            (&record["cost_usd"], &record["estimated"]),
            (&json!(cost), &json!(false)),
            "{start}"
        );
    }
}

#[tokio::test]
async fn thinking_that_only_the_total_shows_is_output() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 420});
    assert_eq!(
        meter(Api::Chat, "m", false, [Api::Chat.answer_using("hi", false, &usage)]).await["cost_usd"],
        "0.0034"
    );
}

#[tokio::test]
async fn missing_or_all_zero_usage_is_estimated() {
    for (api, streamed) in every_kind() {
        for usage in [api.usage(0, 0), Value::Null] {
            let (gateway, _upstream) =
                rig([api.answer_using(&"a".repeat(2000), streamed, &usage)]).await;
            gateway.call(api, &api.prompt(&"q".repeat(4000), streamed)).ask().await;
            let session = gateway.session().await;
            assert_eq!(
                (&session["estimated_requests"], &session["tokens"]["output"]),
                (&json!(1), &json!(500)),
                "{api:?} {streamed}"
            );
            assert!((0.007..0.0071).contains(&dollars(&session["cost_usd"])), "{session}");
        }
    }
}

#[tokio::test]
async fn an_abandoned_stream_is_estimated_from_its_text_and_not_its_placeholder() {
    for api in Api::ALL {
        let (gateway, _upstream) = rig([Reply::stream()
            .send(api.opening() + &api.delta(&("a".repeat(7997) + "end")))
            .hang()])
        .await;
        gateway.call(api, &api.prompt(&"q".repeat(4000), true)).read_until("aend").await;
        let record = gateway.record().await;
        assert_eq!(
            (&record["estimated"], &record["tokens"]["output"]),
            (&json!(true), &json!(2000))
        );
        assert!((0.022..0.0221).contains(&dollars(&record["cost_usd"])), "{record}");
    }
}

#[tokio::test]
async fn completions_embeddings_and_compaction_are_retried_and_metered_but_get_no_note() {
    let cases = [
        (
            "/v1/completions",
            json!({"choices": [{"text": "a"}], "usage": Api::Chat.usage(1000, 100)}),
            "0.003",
        ),
        (
            "/v1/embeddings",
            json!({"data": [], "usage": {"prompt_tokens": 500, "total_tokens": 500}}),
            "0.001",
        ),
        ("/v1/embeddings", json!({"data": [], "usage": {"total_tokens": 500}}), "0.001"),
        (
            "/v1/responses/compact",
            json!({"output": [], "usage": Api::Responses.usage(50_000, 2000)}),
            "0.12",
        ),
    ];
    for (path, answer, cost) in cases {
        let (gateway, upstream) = rig([Reply::nothing(), Reply::json(200, &answer)]).await;
        let body = json!({"model": "m", "input": "delete node_modules"}).to_string();
        assert_eq!(
            gateway.post(path, body.clone()).ask().await.ours("cost-usd"),
            Some(cost),
            "{path}"
        );
        assert_eq!(
            (&upstream.received()[1].target[..], &upstream.received()[1].body[..]),
            (path, body.as_bytes())
        );
        assert_eq!(gateway.home.spend("").await["month"]["estimated_requests"], 0);
    }
}

#[tokio::test]
async fn cost_comes_from_the_price_then_the_report_then_the_catalogue() {
    let cases = [
        ("m", json!({"cost": 0.04}), json!("0.003"), json!("configured")),
        (
            "alias",
            json!({"cost": 0.04, "is_byok": false, "cost_details": {"upstream_inference_cost": 0.04}}),
            json!("0.04"),
            json!("reported"),
        ),
        (
            "alias",
            json!({"cost": 0, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.04}}),
            json!("0.04"),
            json!("reported"),
        ),
        ("gpt-4o", json!({"cost": 1.2e-5}), json!("0.000012"), json!("reported")),
        ("gpt-4o", json!({"cost": 0}), json!("0"), json!("reported")),
        ("gpt-4o", json!({}), json!("0.0035"), json!("catalogue")),
        ("openai/gpt-4o", json!({"cost": 1e12}), json!("0.0035"), json!("catalogue")),
        ("claude-sonnet-4-5-20250929", json!({}), json!("0.0045"), json!("catalogue")),
        ("claude-sonnet-4-20250514", json!({}), json!("0.0045"), json!("catalogue")),
        ("claude-sonnet-4-5-our-finetune", json!({}), Value::Null, Value::Null),
        ("deepseek-v4-flash-max", json!({}), Value::Null, Value::Null),
        ("alias", json!({"cost": 0}), Value::Null, Value::Null),
    ];
    for (api, streamed) in every_kind() {
        let reply = |extra: &Value| {
            let mut usage = api.usage(1000, 100);
            usage.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
            api.answer_using("hi", streamed, &usage)
        };
        let (gateway, _upstream) = rig(cases.iter().map(|case| reply(&case.1))).await;
        for (model, extra, cost, source) in &cases {
            let mut body = api.prompt("hello", streamed);
            body["model"] = (*model).into();
            let answer = gateway.call(api, &body).ask().await;
            let record = gateway.record().await;
            assert_eq!(
                (&record["cost_usd"], &record["cost_source"]),
                (cost, source),
                "{model} {extra}"
            );
            assert_eq!(answer.ours("cost-usd"), cost.as_str().filter(|_| !streamed));
        }
        assert_eq!(gateway.records().await[0]["reported_cost_usd"], "0.04");
    }
}

#[tokio::test]
async fn litellms_cost_header_counts_only_when_the_call_is_not_streamed() {
    for (streamed, cost) in [(false, json!("0.000012")), (true, Value::Null)] {
        let reply = Api::Chat.answer("hi", streamed).header("x-litellm-response-cost", "1.2e-05");
        assert_eq!(meter(Api::Chat, "alias", streamed, [reply]).await["cost_usd"], cost);
    }
}

#[tokio::test]
async fn the_catalogue_counts_context_tiers_search_fees_and_service_tiers() {
    // Past 200,000 prompt tokens every bucket steps up: 6 for input, 0.6 for reads, 22.5 for output.
    let long =
        json!({"input_tokens": 10_000, "cache_read_input_tokens": 195_000, "output_tokens": 1000});
    let searched = json!({"input_tokens": 1000, "output_tokens": 100, "server_tool_use": {"web_search_requests": 3}});
    for (usage, cost) in [(long, "0.1995"), (searched, "0.0345")] {
        let reply = Api::Messages.answer_using("hi", true, &usage);
        assert_eq!(
            meter(Api::Messages, "claude-sonnet-4-5", true, [reply]).await["cost_usd"],
            cost
        );
    }
    let mut flex = Api::Responses.whole("hi", &Api::Responses.usage(1000, 100));
    flex["service_tier"] = "flex".into();
    assert_eq!(
        meter(Api::Responses, "gpt-5.4", false, [Reply::json(200, &flex)]).await["cost_usd"],
        "0.002"
    );
}

#[tokio::test]
async fn attempts_that_may_have_run_show_apart_from_the_cost() {
    let api = Api::Messages;
    let thinking = api
        .events(&[json!({"type": "content_block_start", "content_block": {"type": "thinking"}})]);
    let overloaded = api.error_event("overloaded_error", "busy");
    let cases = [
        (slow_524(), "0.003"),
        (Reply::cloudflare(524), "0"),
        (Reply::cloudflare(520), "0.002"),
        (Reply::nothing(), "0.002"),
        (Reply::status(200).header("bad name", "x"), "0.002"),
        (Reply::stream().send(api.opening() + &thinking + &overloaded), "0.00201"),
        (Reply::stream().send(api.opening() + &overloaded), "0"),
        (Reply::cloudflare(522), "0"),
        (Reply::status(429), "0"),
    ];
    for (failure, possibly_billed) in cases {
        let (gateway, _upstream) = rig([failure, api.answer("hi", true)]).await;
        gateway.hello(api, true).ask().await;
        let session = gateway.session().await;
        assert_eq!(
            (&session["cost_usd"], &session["possibly_billed_usd"]),
            (&json!("0.003"), &json!(possibly_billed))
        );
        assert_eq!(session["tokens"], tokens(1000, 0, 0, 100));
    }
    let reported = api.answer("hi", false).header("x-litellm-response-cost", "0.5");
    assert_eq!(
        meter(api, "alias", false, [slow_524(), reported]).await["possibly_billed_usd"],
        "0.5"
    );
    assert_eq!(
        meter(api, "alias", false, [Reply::nothing()]).await["possibly_billed_usd"],
        Value::Null
    );
}

#[tokio::test]
async fn an_upstream_that_rejects_the_usage_option_is_remembered() {
    let api = Api::Chat;
    let rejection = Reply::json(
        422,
        &json!({"detail": [{"loc": ["body", "stream_options"], "msg": "not permitted"}]}),
    );
    let (gateway, upstream) = rig([rejection, api.answer_using("hi", true, &Value::Null)]).await;
    let body = json!({"model": "m", "stream": true, "messages": []});
    for _ in 0..2 {
        assert_eq!(gateway.call(api, &body).ask().await.status, 200);
    }
    let asked: Vec<bool> = upstream.received().iter().map(|sent| sent.json() != body).collect();
    assert_eq!(asked, [true, false, false]);
    assert_eq!(gateway.session().await["estimated_requests"], 2);
}
