//! A LiteLLM upstream's margins, discounts, fallbacks and cost header, in the shapes of version 1.95.

use crate::support::*;

/// `smart` has the prices of model `m`, and `cheap` half of them.
async fn rig_listing(replies: Vec<Reply>) -> (Gateway, ScriptedUpstream) {
    let entry = |name: &str, input: f64| {
        json!({"model_name": name, "model_info": {"input_cost_per_token": input,
            "output_cost_per_token": input * 5.0, "cache_read_input_token_cost": input / 10.0,
            "provider_specific_entry": {"fast": 2.0}, "input_cost_per_audio_token": 4e-5}})
    };
    let script = Script::of(replies);
    script.lists_prices([Reply::json(
        200,
        &json!({"data": [entry("smart", 2e-6), entry("cheap", 1e-6)]}),
    )]);
    let upstream = ScriptedUpstream::start(script).unwrap();
    (Home::new().serve(&upstream.url()).await, upstream)
}

/// The cost, the discount, the margin's amount and its share.
fn charging(reply: Reply, amounts: [&str; 4]) -> Reply {
    let names = ["", "-discount-amount", "-margin-amount", "-margin-percent"];
    names.iter().zip(amounts).fold(reply, |reply, (name, amount)| {
        reply.header(&format!("x-litellm-response-cost{name}"), amount)
    })
}

async fn cost(gateway: &Gateway, api: Api, model: &str, streamed: bool) -> Value {
    gateway.call(api, &json!({"model": model, "stream": streamed})).ask().await;
    let record = gateway.record().await;
    json!([record["cost_usd"], record["cost_source"], record["estimated_because"]])
}

#[tokio::test]
async fn a_streams_headers_tell_the_margin_and_the_fee() {
    for api in Api::ALL {
        let reply = charging(api.answer("hi", true), ["0.001", "0.0", "0.001", "0.2"]);
        let (gateway, _upstream) = rig_listing(vec![reply]).await;
        assert_eq!(cost(&gateway, api, "smart", true).await, json!(["0.0046", "listed", null]));
        assert_eq!(cost(&gateway, api, "m", true).await, json!(["0.003", "configured", null]));
    }
}

#[tokio::test]
async fn what_a_streams_headers_lack_is_taken_from_calls_that_are_not_streamed() {
    let api = Api::Chat;
    // A tenth off $0.003, and then a fifth on top.
    let whole =
        charging(api.answer("hi", false), ["0.00324", "0.00030000000000000003", "0.00054", "0.2"]);
    let (gateway, _upstream) =
        rig_listing(vec![whole, charging(api.answer("hi", true), ["0.0"; 4])]).await;

    assert_eq!(cost(&gateway, api, "smart", false).await, json!(["0.00324", "reported", null]));
    assert_eq!(cost(&gateway, api, "smart", true).await, json!(["0.00324", "listed", null]));
    assert_eq!(cost(&gateway, api, "cheap", true).await, json!(["0.00162", "listed", "margin"]));
}

#[tokio::test]
async fn a_cost_that_leaves_out_the_cache_is_not_believed() {
    for api in Api::ALL {
        let cached = || api.answer_using("hi", false, &api.usage_with_cache(21_000, 20_000, 100));
        let (gateway, _upstream) = rig_listing(vec![
            charging(cached(), ["0.0036", "0.0", "0.0006", "0.2"]),
            charging(cached(), ["0.0084", "0.0", "0.0014", "0.2"]),
        ])
        .await;

        assert_eq!(
            cost(&gateway, api, "smart", false).await,
            json!(["0.0084", "listed", "reported_cost"])
        );
        assert_eq!(gateway.record().await["reported_cost_usd"], "0.0036");
        assert_eq!(cost(&gateway, api, "smart", false).await, json!(["0.0084", "reported", null]));
        let doubt = (api == Api::Messages).then_some("reported_cost");
        assert_eq!(
            cost(&gateway, api, "unlisted", false).await,
            json!(["0.0084", "reported", doubt])
        );
    }
}

#[tokio::test]
async fn the_group_that_answered_is_priced_and_its_model_recorded() {
    let api = Api::Messages;
    let by = |in_body: &str| {
        let body = api.answer_body("hi", true).replace(r#""m""#, &format!("{in_body:?}"));
        Reply::stream().send(body)
    };
    let of_group = |reply: Reply, group: &str| {
        reply
            .header("x-litellm-model-group", group)
            .header("x-litellm-model-name", "anthropic/claude-opus-5")
    };
    let replies = vec![
        of_group(by("cheap"), "cheap"),
        of_group(by("claude-opus-5"), "smart"),
        by("claude-opus-5"),
    ];
    let (gateway, _upstream) = rig_listing(replies).await;

    assert_eq!(cost(&gateway, api, "smart", true).await, json!(["0.0015", "listed", null]));
    assert_eq!(gateway.record().await["answered_model"], "anthropic/claude-opus-5");
    assert_eq!(cost(&gateway, api, "smart", true).await, json!(["0.003", "listed", null]));
    assert_eq!(
        cost(&gateway, api, "smart", true).await,
        json!(["0.003", "listed", "answered_model"])
    );
}

#[tokio::test]
async fn its_list_has_rates_for_speed_and_audio() {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "speed": "fast", "prompt_tokens_details": {"audio_tokens": 500}});
    let (gateway, _upstream) = rig_listing(vec![Api::Chat.answer_using("hi", false, &usage)]).await;
    assert_eq!(cost(&gateway, Api::Chat, "smart", false).await, json!(["0.044", "listed", null]));
}

/// A deployment of `smart` at `input` dollars a token, and five times that for output.
fn deployment(id: &str, input: f64, more: &Value) -> Value {
    let mut entry = json!({"model_name": "smart", "model_info": more});
    entry["model_info"]["id"] = id.into();
    entry["model_info"]["input_cost_per_token"] = input.into();
    entry["model_info"]["output_cost_per_token"] = (input * 5.0).into();
    entry
}

/// What a stream costs that the deployment `id` answers.
async fn cost_at(deployments: &[Value], id: &str) -> Value {
    let script = Script::of([Api::Chat.answer("hi", true).header("x-litellm-model-id", id)]);
    script.lists_prices([Reply::json(200, &json!({"data": deployments}))]);
    let upstream = ScriptedUpstream::start(script).unwrap();
    cost(&Home::new().serve(&upstream.url()).await, Api::Chat, "smart", true).await
}

#[tokio::test]
async fn the_deployment_that_answered_is_priced() {
    let differing = [deployment("a", 1e-6, &json!({})), deployment("b", 2e-6, &json!({}))];
    assert_eq!(cost_at(&differing, "a").await, json!(["0.0015", "listed", null]));
    assert_eq!(cost_at(&differing, "b").await, json!(["0.003", "listed", null]));
    assert_eq!(cost_at(&differing, "new").await, json!(["0.003", "listed", "deployment"]));

    let alike = [deployment("a", 2e-6, &json!({})), deployment("b", 2e-6, &json!({}))];
    assert_eq!(cost_at(&alike, "new").await, json!(["0.003", "listed", null]));
}

#[tokio::test]
async fn a_deployment_in_a_region_has_that_regions_uplift() {
    let uplifts = json!({"regional_processing_uplift_multiplier_eu": 1.1, "regional_endpoint_uplift_multiplier": 1.2});
    for (params, expected) in [
        (json!({"api_base": "https://eu.api.openai.com/v1"}), "0.0033"),
        (json!({"api_base": "https://api.openai.com/v1"}), "0.003"),
        (json!({"vertex_location": "europe-west1"}), "0.0036"),
        (json!({"vertex_location": "global"}), "0.003"),
    ] {
        let mut entry = deployment("a", 2e-6, &uplifts);
        entry["litellm_params"] = params;
        assert_eq!(cost_at(&[entry], "a").await, json!([expected, "listed", null]));
    }
}

#[tokio::test]
async fn off_peak_rates_hold_in_their_hours_and_on_their_days() {
    let now = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now());
    let in_hours = |hours: i64| now.checked_add(jiff::Span::new().hours(hours)).unwrap();
    let range = |from, until| {
        format!("{}-{}", in_hours(from).strftime("%H:%M"), in_hours(until).strftime("%H:%M"))
    };
    let on = |days: Value| json!({"windows": [{"hours_utc": "00:00-00:00", "weekdays": days}]});
    let day = |hours| in_hours(hours).strftime("%A").to_string();
    for (mut off_peak, expected) in [
        (json!({"hours_utc": range(-1, 1)}), "0.002"),
        (json!({"hours_utc": [range(2, 3), range(-1, 1)]}), "0.002"),
        (json!({"hours_utc": range(1, -1)}), "0.003"),
        (on(json!([day(0), day(24)])), "0.002"),
        (on(json!([in_hours(72).weekday().to_monday_one_offset()])), "0.003"),
        (json!({"hours_utc": "at night"}), "0.003"),
    ] {
        off_peak["input_cost_per_token"] = 1e-6.into();
        let entry = deployment("a", 2e-6, &json!({"off_peak_pricing": off_peak}));
        assert_eq!(cost_at(&[entry], "a").await, json!([expected, "listed", null]), "{off_peak}");
    }
}
