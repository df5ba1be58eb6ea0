//! Each line of a bill is priced, or else the call is marked with the reason.

use crate::support::*;

const CONFIG: &str = "prices.big = { input = 10, output = 50 }";

/// An answer whose usage is 1,000 in and 100 out, with `more`.
fn using(api: Api, streamed: bool, more: &Value) -> Reply {
    api.answer_using("hi", streamed, &with(api.usage(1000, 100), more))
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// A whole answer with the usual usage, and `more` at its top.
fn whole(api: Api, more: &Value) -> Reply {
    Reply::json(200, &with(api.whole("hi", &api.usage(1000, 100)), more))
}

async fn record_of(api: Api, request: &Value, reply: Reply) -> Value {
    let (gateway, _upstream) = rig_with(CONFIG, [reply]).await;
    assert_eq!(gateway.call(api, request).ask().await.status, 200);
    let record = gateway.record().await;
    assert_eq!(record["estimated"], !record["estimated_because"].is_null());
    record
}

/// Each case is a request, its reply, and the cost with any reason why that is an estimate.
async fn check<const N: usize>(api: Api, cases: [(Value, Reply, &str); N]) {
    for (request, reply, expected) in cases {
        let record = record_of(api, &request, reply).await;
        let words = ["cost_usd", "estimated_because"].map(|name| record[name].as_str());
        assert_eq!(words.into_iter().flatten().collect::<Vec<_>>().join(" "), expected, "{record}");
    }
}

fn ask(model: &str) -> Value {
    json!({"model": model})
}

fn streamed(model: &str) -> Value {
    json!({"model": model, "stream": true})
}

#[tokio::test]
async fn the_model_that_answered_is_priced_unless_the_one_asked_for_has_a_configured_price() {
    for (api, streamed) in every_kind() {
        let body = api.answer_body("hi", streamed);
        let reply = Reply::status(200)
            .send(body.replace(r#""model":"m""#, r#""model":"gpt-4o-mini-2024-07-18""#));
        // $0.15 and $0.60 a million
        for (model, cost) in [("gpt-4o", "0.00021"), ("my-deployment", "0.00021"), ("m", "0.003")] {
            let request = json!({"model": model, "stream": streamed});
            let record = record_of(api, &request, reply.clone()).await;
            assert_eq!(
                json!([record["cost_usd"], record["estimated"], record["answered_model"]]),
                json!([cost, false, "gpt-4o-mini-2024-07-18"])
            );
        }
    }
}

#[tokio::test]
async fn an_answers_name_counts_as_far_as_it_says_more() {
    let by = |model: &str| whole(Api::Chat, &json!({"model": model}));
    let bedrocks = "us.anthropic.claude-sonnet-4-5-20250929-v1:0";
    check(
        Api::Chat,
        [
            (ask("gpt-4o"), by("gpt-4o-2024-05-13"), "0.0065"),
            (ask("gpt-4o"), by("a-stranger"), "0.0035 answered_model"),
            (ask("gpt-4o"), by(""), "0.0035"),
            (ask("router"), by("big"), "0.015"),
            // With the region's tenth on top.
            (ask(bedrocks), by("claude-sonnet-4-5-20250929"), "0.00495"),
        ],
    )
    .await;
}

#[tokio::test]
async fn an_advisor_is_priced_as_its_own_model() {
    let advised = |model: &str, streamed| {
        let iterations = json!([
            {"type": "message", "input_tokens": 400, "output_tokens": 40},
            {"type": "advisor_message", "model": model, "input_tokens": 5000, "output_tokens": 500},
            {"type": "message", "input_tokens": 600, "output_tokens": 60},
        ]);
        using(Api::Messages, streamed, &json!({"iterations": iterations}))
    };
    let fallback =
        json!({"iterations": [{"type": "fallback_message", "model": "big", "input_tokens": 1000}]});
    check(
        Api::Messages,
        [
            (ask("m"), advised("big", false), "0.078"),
            (streamed("m"), advised("big", true), "0.078"),
            (ask("m"), advised("unknown", false), "0.018 other_model"),
            (ask("claude-opus-5"), using(Api::Messages, false, &fallback), "0.015 other_model"),
        ],
    )
    .await;
    let record = record_of(Api::Messages, &ask("m"), advised("big", false)).await;
    assert_eq!(json!([record["tokens"]["input"], record["tokens"]["output"]]), json!([6000, 600]));
}

#[tokio::test]
async fn a_streams_closing_counts_may_split_its_prompt_anew() {
    let api = Api::Messages;
    let stream = |opening: Value, closing: Value| {
        let start = json!({"type": "message_start", "message": {"usage": opening}});
        Reply::stream()
            .send(api.events(&[start]) + &api.delta("hi") + &api.ending_using("", &closing))
    };
    let counts = |input: u64, read: u64| json!({"input_tokens": input, "cache_read_input_tokens": read, "cache_creation_input_tokens": 0, "output_tokens": 100});
    let compacted = json!({"iterations": [
        with(counts(100, 50_000), &json!({"type": "compaction"})),
        with(counts(500, 0), &json!({"type": "message"})),
    ]});
    check(
        api,
        [
            (streamed("m"), stream(counts(10_000, 0), counts(0, 10_000)), "0.003"),
            (streamed("m"), stream(counts(1000, 5000), counts(0, 0)), "0.004"),
            (streamed("m"), stream(counts(1000, 5000), counts(1000, 0)), "0.004"),
            // 600 in, 50,000 read once, and 200 out
            (
                streamed("m"),
                stream(counts(100, 50_000), with(counts(500, 0), &compacted)),
                "0.0132",
            ),
        ],
    )
    .await;
}

#[tokio::test]
async fn speeds_regions_and_tiers_are_priced_where_a_source_has_them() {
    let served = |more: Value| using(Api::Messages, true, &more);
    let opus = |more: Value| with(streamed("claude-opus-5"), &more);
    let (fast, us) = (|| json!({"speed": "fast"}), || json!({"inference_geo": "us"}));
    check(
        Api::Messages,
        [
            (opus(fast()), served(fast()), "0.015"),
            (opus(fast()), served(json!({"speed": "standard"})), "0.0075"),
            (opus(fast()), served(json!({})), "0.015 speed"),
            (opus(us()), served(us()), "0.00825"),
            (opus(json!({})), served(json!({"inference_geo": "global"})), "0.0075"),
            (opus(json!({})), served(json!({"inference_geo": "mars"})), "0.0075 region"),
            (opus(json!({})), served(json!({"service_tier": "priority"})), "0.0075 service_tier"),
            (streamed("claude-haiku-4-5"), served(fast()), "0.0015 speed"),
            (streamed("m"), served(fast()), "0.003 speed"),
            (streamed("m"), served(json!({"service_tier": "ultra"})), "0.003 service_tier"),
            (streamed("m"), served(json!({"service_tier": "on_demand"})), "0.003"),
        ],
    )
    .await;

    let config = "prices.m = { input = 2, output = 10, multipliers = { fast = 6, us = 1.1 } }";
    let (gateway, _upstream) = rig_with(config, [served(with(fast(), &us()))]).await;
    gateway.hello(Api::Messages, true).ask().await;
    let record = gateway.record().await;
    assert_eq!(json!([record["cost_usd"], record["estimated"]]), json!(["0.0198", false]));
}

#[tokio::test]
async fn a_configured_tier_holds_only_during_its_hours() {
    let in_hours = |hours| {
        let moment = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours);
        moment.strftime("%H:%M").to_string()
    };
    for (from, until, cost) in [(-1, 1, "0.0015"), (1, -1, "0.003")] {
        let window = format!(r#"{{ from = "{}", until = "{}" }}"#, in_hours(from), in_hours(until));
        let tier = format!("{{ during = [{window}], input = 1, output = 5 }}");
        let config = format!("prices.m = {{ input = 2, output = 10, tiers = [{tier}] }}");
        let (gateway, _upstream) = rig_with(&config, [Api::Chat.answer("hi", false)]).await;
        gateway.hello(Api::Chat, false).ask().await;
        assert_eq!(gateway.record().await["cost_usd"], cost);
    }
}

#[tokio::test]
async fn a_cache_lifetime_without_a_rate_is_marked() {
    let written = |lifetimes: Value| {
        let details = json!({"cache_write_tokens": 1000, "cache_write_tokens_details": lifetimes});
        using(Api::Responses, false, &json!({"input_tokens_details": details}))
    };
    let for_hours = with(ask("m"), &json!({"prompt_cache_options": {"ttl": "12h"}}));
    check(
        Api::Responses,
        [
            (ask("m"), written(json!({"ttl_30m_tokens": 1000, "ttl_12h_tokens": 0})), "0.0035"),
            (ask("m"), written(json!({"ttl_12h_tokens": 1000})), "0.005 cache_lifetime"),
            (ask("m"), written(json!({"ttl_7d_tokens": 1000})), "0.0035 cache_lifetime"),
            (for_hours, written(Value::Null), "0.0035 cache_lifetime"),
        ],
    )
    .await;
}

#[tokio::test]
async fn hosted_tools_have_their_fees() {
    let api = Api::Responses;
    let after = |items: Value| whole(api, &json!({"output": items}));
    let web = |action: &str| json!({"type": "web_search_call", "action": {"type": action}});
    let image = || json!([{"type": "image_generation_call"}]);
    let drawn = json!({"output": image(), "tools": [{"type": "image_generation", "model": "gpt-image-1"}],
        "tool_usage": {"image_gen": {"input_tokens": 100, "output_tokens": 1000}}});
    let done = json!({"type": "response.output_item.done", "item": web("search")});
    let completed = json!({"type": "response.completed", "response": {"output": [], "usage": api.usage(1000, 100)}});
    check(
        api,
        [
            (
                ask("gpt-4o"),
                after(json!([web("search"), web("open_page"), web("find_in_page")])),
                "0.0135",
            ),
            (streamed("gpt-4o"), Reply::stream().send(api.events(&[done, completed])), "0.0135"),
            (ask("gpt-4o"), after(json!([{"type": "file_search_call"}])), "0.006"),
            (ask("m"), after(json!([{"type": "file_search_call"}])), "0.003 file_search"),
            (
                ask("gpt-4o"),
                after(json!([{"type": "code_interpreter_call"}])),
                "0.0035 hosted_tool",
            ),
            (
                ask("gpt-4o"),
                after(json!([{"type": "mcp_call"}, {"type": "function_call"}])),
                "0.0035",
            ),
            (ask("gpt-4o"), after(image()), "0.0035 image"),
            // $5 and $40 a million
            (ask("gpt-4o"), whole(api, &drawn), "0.044"),
        ],
    )
    .await;

    let ran = json!({"content": [{"type": "server_tool_use", "name": "bash_code_execution"}]});
    check(Api::Messages, [(ask("m"), whole(Api::Messages, &ran), "0.003 hosted_tool")]).await;

    let asking = |more: Value| (with(ask("m"), &more), Api::Chat.answer("hi", false));
    let (search, tool) = (
        asking(json!({"web_search_options": {}})),
        asking(json!({"tools": [{"type": "function"}, {"type": "browser_search"}]})),
    );
    check(
        Api::Chat,
        [(search.0, search.1, "0.003 web_search"), (tool.0, tool.1, "0.003 hosted_tool")],
    )
    .await;
}

#[tokio::test]
async fn audio_and_images_are_not_priced_as_text() {
    let media = |input: Value, output: Value| {
        let details = json!({"prompt_tokens_details": input, "completion_tokens_details": output});
        using(Api::Chat, false, &details)
    };
    let spoken = || media(json!({"audio_tokens": 800}), json!({"audio_tokens": 50}));
    let cached = media(json!({"audio_tokens": 100, "cached_tokens": 500}), json!({}));
    check(
        Api::Chat,
        [
            // 200 × $2.50, 800 × $32, 50 × $10 and 50 × $64
            (ask("gpt-audio"), spoken(), "0.0298"),
            (ask("gpt-4o"), spoken(), "0.0035 audio"),
            (ask("m"), spoken(), "0.003 audio"),
            (ask("gpt-realtime"), cached, "0.0066 audio"),
            (ask("m"), media(json!({"image_tokens": 800}), json!({})), "0.003"),
            (ask("m"), media(json!({}), json!({"image_tokens": 90})), "0.003 image"),
        ],
    )
    .await;
}

#[tokio::test]
async fn each_providers_way_of_reporting_a_cost_is_read() {
    let ticks = json!({"cost_in_usd_ticks": 400_000_000});
    let itemised =
        json!({"cost": {"input_tokens_cost": 0.002, "request_cost": 0.006, "total_cost": 0.009}});
    for (api, streamed) in every_kind() {
        let request = |model: &str| json!({"model": model, "stream": streamed});
        let cases = [
            (request("new"), using(api, streamed, &ticks), "0.04"),
            (request("new"), using(api, streamed, &itemised), "0.009"),
            (request("m"), using(api, streamed, &ticks), "0.003"),
        ];
        check(api, cases).await;
    }
}

#[tokio::test]
async fn usage_is_found_wherever_a_provider_puts_it() {
    let (api, usage) = (Api::Chat, Api::Chat.usage(1000, 100));
    let ending = |in_choice: Value, beside: Value| {
        let choice = with(json!({"index": 0, "delta": {}, "finish_reason": "stop"}), &in_choice);
        let last = with(json!({"choices": [choice]}), &beside);
        Reply::stream().send(api.delta("hi") + &api.events(&[last]) + "data: [DONE]\n\n")
    };
    let twice = json!({"cached_tokens": 800, "prompt_tokens_details": {"cached_tokens": 800}});
    check(
        api,
        [
            (streamed("m"), ending(json!({"usage": usage}), json!({})), "0.003"),
            (streamed("m"), ending(json!({"usage": usage}), json!({"usage": usage})), "0.003"),
            (streamed("m"), ending(json!({}), json!({"x_groq": {"usage": usage}})), "0.003"),
            (ask("m"), using(api, false, &json!({"cached_tokens": 800})), "0.00156"),
            (ask("m"), using(api, false, &json!({"num_cached_tokens": 800})), "0.00156"),
            (ask("m"), using(api, false, &twice), "0.00156"),
        ],
    )
    .await;
}
