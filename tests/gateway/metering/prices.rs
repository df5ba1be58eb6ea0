//! The upstream's own price list, and tiers and fees from it or from the file.

use crate::support::*;

/// The prices of model `m`, under the name `alias` and with `more`.
fn list(more: &Value) -> Reply {
    let mut info = json!({"input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5, "cache_read_input_token_cost": 2e-7,
        "cache_creation_input_token_cost": null, "key": "provider/x", "supports_vision": true});
    info.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let unknown = json!({"input_cost_per_token": 0, "output_cost_per_token": 0.0});
    Reply::json(
        200,
        &json!({"data": [{"model_name": "alias", "model_info": info}, {"model_name": "zero", "model_info": unknown}, null]}),
    )
}

fn call(gateway: &Gateway, api: Api, model: &str, streamed: bool) -> reqwest::RequestBuilder {
    gateway.call(api, &json!({"model": model, "stream": streamed}))
}

async fn priced(gateway: &Gateway) -> Value {
    let record = gateway.record().await;
    json!([record["cost_usd"], record["cost_source"]])
}

#[tokio::test]
async fn a_slow_and_flaky_list_still_prices_the_first_call() {
    for (api, streamed) in every_kind() {
        let reply = api.answer("hi", streamed);
        let (gateway, upstream) =
            rig([if streamed { reply.header("x-litellm-response-cost", "0.0") } else { reply }])
                .await;
        let asked = upstream.lists_prices([
            Reply::nothing().reset(),
            Reply::cloudflare(520),
            list(&json!({})).after(millis(100)),
        ]);

        call(&gateway, api, "alias", streamed)
            .header("x-api-key", KEY)
            .header("user-agent", "Python-urllib")
            .header("x-trace", "t")
            .ask()
            .await;

        assert_eq!(priced(&gateway).await, json!(["0.003", "listed"]));
        let sent = &asked.received()[2];
        assert_eq!((&*sent.method, &*sent.target), ("GET", "/v1/model/info"));
        assert_eq!(
            (sent.header("authorization"), sent.header("x-trace")),
            (Some(&*format!("Bearer {KEY}")), None)
        );
        assert!(sent.header("user-agent").unwrap().starts_with("steadygate/"));
        assert!(!gateway.home.stored_text().contains("AAAA"));
    }
}

#[tokio::test]
async fn the_list_outlasts_a_restart_and_is_read_again_for_a_new_name() {
    let (mut gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let asked = upstream.lists_prices([list(&json!({}))]);
    for model in ["alias", "alias", "m", "alias"] {
        call(&gateway, Api::Chat, model, false).ask().await;
    }
    assert_eq!(asked.received().len(), 1);
    gateway.stop().await;

    let gateway = gateway.home.serve(&upstream.url()).await;
    upstream.lists_prices([Reply::status(401)]);
    call(&gateway, Api::Chat, "alias", false).header("x-steadygate-budget-usd", "5").ask().await;
    assert_eq!(priced(&gateway).await, json!(["0.003", "listed"]));
    eventually("the refusal", async || gateway.log().contains("price list was refused")).await;

    let info = json!({"input_cost_per_token": "1e-6", "output_cost_per_token": 0});
    upstream.lists_prices([Reply::json(
        200,
        &json!({"data": [{"model_name": "new", "model_info": info}]}),
    )]);
    for (model, cost) in [("new", "0.001"), ("alias", "0.003")] {
        assert_eq!(
            call(&gateway, Api::Chat, model, false).ask().await.ours("cost-usd"),
            Some(cost)
        );
    }
}

#[tokio::test]
async fn a_listed_zero_is_no_price_and_a_name_is_not_guessed() {
    let (gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let asked = upstream.lists_prices([list(&json!({}))]);
    for model in ["zero", "alias-large", "zero", "alias-large"] {
        call(&gateway, Api::Chat, model, false).ask().await;
        assert_eq!(priced(&gateway).await, json!([null, null]));
    }
    assert_eq!(asked.received().len(), 2);
}

#[tokio::test]
async fn the_list_beats_the_catalogue_and_a_report_beats_the_list() {
    let reported = Api::Chat.answer_using(
        "hi",
        false,
        &json!({"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.5}),
    );
    let (gateway, upstream) = rig([Api::Chat.answer("hi", false), reported]).await;
    let deployment = |input| json!({"model_name": "gpt-4o", "model_info": {"input_cost_per_token": input, "output_cost_per_token": 0}});
    upstream.lists_prices([Reply::json(
        200,
        &json!({"data": [deployment(1e-6), deployment(7e-6), deployment(0.0)]}),
    )]);
    for expected in [json!(["0.007", "listed"]), json!(["0.5", "reported"])] {
        call(&gateway, Api::Chat, "gpt-4o", false).ask().await;
        assert_eq!(priced(&gateway).await, expected);
    }
}

#[tokio::test]
async fn each_upstream_is_asked_with_the_credential_that_its_calls_carry() {
    let down = || vec![Reply::status(503)];
    let upstreams = [
        ("", down()),
        ("", down()),
        (r#"api_key_env = "KEY""#, vec![Api::Chat.answer("hi", false)]),
    ];
    let (gateway, upstreams) = rig_several("", upstreams).await;
    let asked = upstreams.each_ref().map(|upstream| upstream.lists_prices([list(&json!({}))]));

    call(&gateway, Api::Chat, "alias", false)
        .bearer_auth("mine")
        .header("x-steadygate-budget-usd", "5")
        .ask()
        .await;

    let shown = asked.map(|script| script.received()[0].header("authorization").map(str::to_owned));
    assert_eq!(shown, [Some("Bearer mine".into()), None, Some(format!("Bearer {KEY}"))]);
}

#[tokio::test]
async fn a_list_that_hangs_holds_up_no_answer_for_good_and_one_that_fails_ends_no_run() {
    let (gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    upstream.lists_prices([Reply::nothing().hang()]);
    assert_eq!(call(&gateway, Api::Chat, "alias", false).ask().await.status, 200);

    let config = "budget = { session_usd = 5, unpriced = 'refuse' }";
    let (gateway, upstream) = rig_with(config, [Api::Chat.answer("hi", false)]).await;
    upstream.lists_prices([Reply::cloudflare(521)]);
    assert_eq!(
        call(&gateway, Api::Chat, "alias", false).ask().await.refusal(),
        (503, "model_unpriced".into())
    );
    upstream.lists_prices([list(&json!({}))]);
    assert_eq!(
        call(&gateway, Api::Chat, "alias", false).ask().await.ours("cost-usd"),
        Some("0.003")
    );
}

#[tokio::test]
async fn context_tiers_service_tiers_and_search_fees_count_whether_listed_or_configured() {
    let listed = json!({
        "input_cost_per_token_above_200k_tokens": 4e-6, "cache_read_input_token_cost_above_200k_tokens": 4e-7,
        "output_cost_per_token_above_200k_tokens": 1.5e-5, "input_cost_per_token_flex": 1e-6, "output_cost_per_token_flex": 5e-6,
        "input_cost_per_token_above_200k_tokens_flex": 3e-6, "cache_creation_input_token_cost_above_1hr": 4e-6,
        "search_context_cost_per_query": {"search_context_size_medium": 0.01},
    });
    let configured = r#"prices.m = { input = 2, output = 10, cache_read = 0.2, cache_write_1h = 4, web_search = 0.01, tiers = [
        { above = 200_000, input = 4, cache_read = 0.4, output = 15 },
        { service = "flex", input = 1, output = 5 },
        { above = 200_000, service = "flex", input = 3 }] }"#;
    let cases = [
        (
            json!({"input_tokens": 10_000, "cache_read_input_tokens": 195_000, "output_tokens": 1000}),
            "0.133",
        ),
        (
            json!({"input_tokens": 5000, "cache_read_input_tokens": 195_000, "output_tokens": 1000}),
            "0.059",
        ),
        (
            json!({"input_tokens": 1000, "output_tokens": 100, "server_tool_use": {"web_search_requests": 3}}),
            "0.033",
        ),
        (json!({"input_tokens": 1000, "output_tokens": 100, "service_tier": "flex"}), "0.0015"),
        (json!({"input_tokens": 300_000, "output_tokens": 1000, "service_tier": "flex"}), "0.915"),
        (
            json!({"input_tokens": 1000, "cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}, "output_tokens": 100}),
            "0.011",
        ),
    ];
    for (model, source) in [("alias", "listed"), ("m", "configured")] {
        let replies = cases.iter().map(|(usage, _)| Api::Messages.answer_using("hi", true, usage));
        let (gateway, upstream) = rig_with(configured, replies).await;
        upstream.lists_prices([list(&listed)]);
        for (usage, cost) in &cases {
            call(&gateway, Api::Messages, model, true).ask().await;
            assert_eq!(priced(&gateway).await, json!([cost, source]), "{usage}");
        }
        assert_eq!(gateway.session().await["estimated_requests"], 0);
    }
}

#[tokio::test]
async fn a_price_in_ranges_and_a_rate_for_reasoning_count() {
    let usage = json!({"prompt_tokens": 40_000, "completion_tokens": 300, "completion_tokens_details": {"reasoning_tokens": 200}});
    let (gateway, upstream) = rig([Api::Chat.answer_using("hi", false, &usage)]).await;
    upstream.lists_prices([list(&json!({"input_cost_per_token": 0, "output_cost_per_token": 0, "tiered_pricing": [
        {"range": [0, 32_000.0], "input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6},
        {"range": [32_000.0, 1e6], "input_cost_per_token": 3e-6, "output_cost_per_token": 4e-6, "output_cost_per_reasoning_token": 1e-5},
    ]}))]);
    assert_eq!(
        call(&gateway, Api::Chat, "alias", false).ask().await.ours("cost-usd"),
        Some("0.1224")
    );
}

#[tokio::test]
async fn a_search_without_a_known_fee_makes_the_cost_an_estimate() {
    let usage = json!({"input_tokens": 1000, "output_tokens": 100, "server_tool_use": {"web_search_requests": 3}});
    let (gateway, _upstream) = rig([Api::Messages.answer_using("hi", false, &usage)]).await;
    gateway.hello(Api::Messages, false).ask().await;
    let record = gateway.record().await;
    assert_eq!((&record["cost_usd"], &record["estimated"]), (&json!("0.003"), &json!(true)));
}

#[tokio::test]
async fn one_keys_list_or_refusal_decides_nothing_for_another_key() {
    let (gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let asked = upstream
        .lists_prices([Reply::status(422).after(millis(300)), list(&json!({})).after(millis(400))]);
    let refused = tokio::spawn(
        gateway.post(Api::Chat.path(), r#"{"model": "alias"}"#).bearer_auth("spent").send(),
    );
    eventually("the first fetch", async || asked.received().len() == 1).await;

    let answer = call(&gateway, Api::Chat, "alias", false).bearer_auth("good").ask().await;

    assert_eq!(
        (answer.ours("cost-usd"), refused.await.unwrap().unwrap().status().as_u16()),
        (Some("0.003"), 200)
    );
}
