//! A session's cap: where it comes from, what counts against it, and how long it lasts.

use reqwest::Method;

use crate::support::*;

const EXCEEDED: &str = "budget_exceeded";

async fn statuses(gateway: &Gateway, calls: usize) -> Vec<u16> {
    let mut statuses = Vec::new();
    for _ in 0..calls {
        statuses.push(gateway.hello(Api::Chat, false).ask().await.status);
    }
    statuses
}

#[tokio::test]
async fn a_header_lowers_a_cap_and_only_the_admin_api_raises_it_and_both_outlast_a_crash() {
    let (mut gateway, upstream) =
        rig_with("budget.session_usd = \"$1.00\"", [Api::Chat.answer("hi", false)]).await;
    for (header, cap) in [("7", "1"), ("0.007", "0.007"), ("0.5", "0.007")] {
        assert_eq!(gateway.capped(Api::Chat, false, header).ask().await.status, 200);
        assert_eq!(gateway.session().await["budget_usd"], cap);
    }
    gateway.kill().await;

    let mut gateway = gateway.home.serve(&upstream.url()).await;
    assert_eq!(
        gateway.capped(Api::Chat, false, "100").ask().await.refusal(),
        (402, EXCEEDED.into())
    );
    assert_eq!(gateway.put_budget("0.015").ask().await.json()["budget_usd"], "0.015");
    assert_eq!(statuses(&gateway, 1).await, [200]);
    gateway.kill().await;

    let gateway = gateway.home.serve(&upstream.url()).await;
    assert_eq!(statuses(&gateway, 2).await, [200, 402]);
    assert_eq!(gateway.home.spend("--session s").await["budget_usd"], "0.015");
    assert_eq!(gateway.put_budget(Value::Null).ask().await.json()["budget_usd"], "1");
    assert_eq!(statuses(&gateway, 1).await, [200]);
}

#[tokio::test]
async fn a_refused_call_leaves_a_record_that_costs_nothing() {
    let (gateway, upstream) = rig([]).await;
    let answer = gateway.capped(Api::Responses, true, "0").ask().await;

    assert_eq!(
        (answer.ours("attempts"), answer.ours("upstream"), upstream.received().len()),
        (Some("0"), None, 0)
    );
    let record = gateway.record().await;
    let shown = ["outcome", "refusal", "status", "cost_usd", "possibly_billed_usd"]
        .map(|field| &record[field]);
    assert_eq!(json!(shown), json!(["refused", EXCEEDED, 402, "0", "0"]));
}

#[tokio::test]
async fn a_cap_that_cannot_be_read_or_placed_is_an_error() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    for usd in ["five", "-1", "1,5", "1e99"] {
        assert_eq!(
            gateway.capped(Api::Chat, false, usd).ask().await.refusal(),
            (400, "invalid_header".into())
        );
    }
    assert_eq!(gateway.put_budget(5).ask().await.refusal(), (404, "session_not_found".into()));

    let put =
        |body| gateway.request(Method::PUT, "/admin/api/sessions/s/budget?owner=local").body(body);
    for body in ["", "{}", "5", r#"{"usd": "-1"}"#, r#"{"usd": true}"#, r#"{"usd": 1, "eur": 1}"#] {
        assert_eq!(put(body).ask().await.refusal(), (400, "invalid_budget".into()), "{body}");
    }
    assert_eq!(put(r#"{"usd": 0.001}"#).ask().await.json()["requests"], 0);
    assert_eq!(statuses(&gateway, 2).await, [200, 402]);
}

#[tokio::test]
async fn what_was_possibly_billed_counts_and_is_checked_before_each_retry() {
    for (api, streamed) in every_kind() {
        let (mut gateway, upstream) = rig([Reply::nothing().reset()]).await;
        // Each attempt may have read $0.02 of prompt.
        let call = gateway.call(api, &api.prompt(&"x".repeat(40_000), streamed));

        let answer = call.header("x-steadygate-budget-usd", "0.05").ask().await;

        assert_eq!((answer.refusal(), upstream.received().len()), ((402, EXCEEDED.into()), 3));
        gateway.stop().await;
        assert_eq!(statuses(&gateway.home.serve(&upstream.url()).await, 1).await, [402]);
    }
}

#[tokio::test]
async fn an_estimated_call_counts() {
    let without_usage = Api::Chat.answer_using(&"x".repeat(4000), false, &Value::Null);
    let (gateway, _upstream) = rig_with("budget.session_usd = 0.01", [without_usage]).await;
    assert_eq!(statuses(&gateway, 2).await, [200, 402]);
}

#[tokio::test]
async fn processes_on_one_store_share_spend_and_caps() {
    let (first, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let second = first.home.serve(&upstream.url()).await;
    assert_eq!(second.capped(Api::Chat, false, "0.005").ask().await.status, 200);
    assert_eq!(statuses(&first, 2).await, [200, 402]);

    tokio::time::sleep(millis(1100)).await;
    assert_eq!(statuses(&second, 1).await, [402]);
    first.put_budget(1).ask().await;
    eventually("the raise", async || statuses(&second, 1).await == [200]).await;
}

#[tokio::test]
async fn a_model_without_a_price_can_be_refused_but_only_under_a_budget() {
    let (gateway, upstream) =
        rig_with(r#"budget.unpriced = "Refuse""#, [Api::Chat.answer("hi", false)]).await;
    let call = || gateway.call(Api::Chat, &json!({"model": "alias"}));
    assert_eq!(call().ask().await.status, 200);

    let answer = call().header("x-steadygate-budget-usd", "5").ask().await;

    assert_eq!((answer.refusal(), upstream.received().len()), ((402, "model_unpriced".into()), 1));
    assert!(answer.message().contains(r#"[prices."alias"]"#));
}

#[tokio::test]
async fn an_earlier_reported_cost_prices_a_model_for_a_budget_even_when_reports_stop() {
    let reported = Api::Chat.answer_using(
        "hi",
        false,
        &json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.03}),
    );
    let (mut gateway, upstream) = rig([reported, Api::Chat.answer("hi", false)]).await;
    let request = json!({"model": "alias"});
    gateway.call(Api::Chat, &request).ask().await;
    gateway.stop().await;

    let gateway = gateway.home.serve(&upstream.url()).await;
    let call = || gateway.call(Api::Chat, &request).header("x-steadygate-budget-usd", "0.05").ask();

    assert_eq!(call().await.ours("cost-usd"), Some("0.03"));
    let record = gateway.record().await;
    assert_eq!((&record["cost_source"], &record["estimated"]), (&json!("inferred"), &json!(true)));
    assert_eq!(call().await.refusal(), (402, EXCEEDED.into()));
}

#[tokio::test]
async fn an_upstream_without_a_price_is_passed_over_where_it_would_be_refused() {
    let config = "budget = { session_usd = 5, unpriced = 'refuse' }";
    let (priced, unpriced) = (r#"models = { alias = "m" }"#, "");
    let replies = || vec![Reply::status(503), Api::Chat.answer("hi", false)];
    for (settings, expected) in [([priced, unpriced], [2, 0]), ([unpriced, priced], [0, 2])] {
        let (gateway, upstreams) = rig_several(config, settings.map(|it| (it, replies()))).await;
        let answer = gateway.call(Api::Chat, &json!({"model": "alias"})).ask().await;
        assert_eq!((answer.status, counts(&upstreams)), (200, expected));
    }
}

#[tokio::test]
async fn a_clients_own_cap_never_outranks_a_later_default() {
    let (mut gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    gateway.capped(Api::Chat, false, "100").ask().await;
    gateway.stop().await;
    gateway.home.write("config.toml", format!("{BASE_CONFIG}budget.session_usd = 0.002"));

    let gateway = gateway.home.serve(&upstream.url()).await;

    assert_eq!(
        (statuses(&gateway, 1).await, &gateway.session().await["budget_usd"]),
        (vec![402], &json!("0.002"))
    );
}

#[tokio::test]
async fn every_attempt_that_was_left_running_counts_like_the_last_answer() {
    let config = "budget.session_usd = 1\nretry.max_doubtful_attempts = 2";
    let (gateway, _upstream) =
        rig_with(config, [Api::Messages.answer("hi", false), slow_524()]).await;
    for _ in 0..3 {
        gateway.hello(Api::Messages, false).ask().await;
    }
    // Two attempts, and one for the repeat.
    assert_eq!(gateway.session().await["possibly_billed_usd"], "0.009");
}
