//! The webhook.

use crate::support::*;

async fn alerting(
    hook: &ScriptedUpstream,
    config: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Gateway, ScriptedUpstream) {
    rig_with(&format!("alerts.webhook = \"{}/SECRET\"\n{config}", hook.url()), replies).await
}

fn fields(hook: &ScriptedUpstream, names: &[&str]) -> Value {
    hook.received()
        .iter()
        .map(|alert| names.iter().map(|name| alert.json()[name].clone()).collect::<Value>())
        .collect()
}

#[tokio::test]
async fn a_budget_alerts_once_at_80_and_100_percent_across_restarts_and_anew_when_raised() {
    let hook = upstream([Reply::status(200)]);
    let (mut gateway, upstream) =
        alerting(&hook, "budget.session_usd = 0.015", [Api::Chat.answer("hi", false)]).await;
    for calls in [4, 3, 1] {
        for _ in 0..calls {
            gateway.hello(Api::Chat, false).ask().await;
        }
        gateway.stop().await;
        gateway = gateway.home.serve(&upstream.url()).await;
    }
    gateway.put_budget("0.02").ask().await;
    gateway.hello(Api::Chat, false).ask().await;
    gateway.stop().await;

    let expected = json!([[80, "0.012", "0.015"], [100, "0.015", "0.015"], [80, "0.018", "0.02"]]);
    assert_eq!(fields(&hook, &["percent", "spend_usd", "budget_usd"]), expected);
    assert_eq!(hook.received()[0].header("content-type"), Some("application/json"));
}

#[tokio::test]
async fn a_keys_budget_alerts_too_and_a_sessions_name_stays_text() {
    let hook = upstream([Reply::status(200)]);
    let (mut gateway, _upstream) =
        alerting(&hook, "budget.session_usd = 0.0035", [Api::Chat.answer("hi", false)]).await;
    let key = gateway.home.keys("create alice --budget 0.0036").await;
    gateway
        .post("/s/%3C!channel%3E/v1/chat/completions", r#"{"model": "m"}"#)
        .bearer_auth(key)
        .ask()
        .await;
    gateway.stop().await;

    let texts = fields(&hook, &["text"]);
    assert_eq!(
        texts[0][0],
        "steadygate: session &lt;!channel&gt; (owner alice) has reached 80% of its budget: $0.003 of $0.0035."
    );
    assert!(
        texts[1][0]
            .as_str()
            .unwrap()
            .starts_with("steadygate: key alice has reached 80% of its budget for 2")
    );
}

#[tokio::test]
async fn a_breaker_alerts_when_it_opens_and_closes_and_a_failed_post_is_repeated() {
    let hook = upstream([Reply::status(503), Reply::status(200)]);
    let replies = [vec![Reply::cloudflare(521); 7], vec![Api::Chat.answer("hi", false)]].concat();
    let (mut gateway, _upstream) = alerting(&hook, "", replies).await;
    gateway.hello(Api::Chat, false).ask().await;
    gateway.stop().await;
    assert_eq!(
        fields(&hook, &["event"]),
        json!([["breaker_opened"], ["breaker_opened"], ["breaker_closed"]])
    );
}

#[tokio::test]
async fn a_webhook_that_hangs_or_refuses_touches_no_call_and_its_url_is_never_shown() {
    let hook = upstream([Reply::status(404), Reply::nothing().hang()]);
    let (gateway, _upstream) =
        alerting(&hook, "budget.session_usd = 0.001", [Api::Chat.answer("hi", false)]).await;
    gateway.hello(Api::Chat, false).ask().await;
    eventually("both posts", async || hook.received().len() == 2).await;

    assert_eq!(gateway.post(Api::Chat.path(), r#"{"model": "m"}"#).ask().await.status, 200);

    assert_eq!((hook.received().len(), hook.open_connections() > 0), (2, true));
    eventually("the log", async || gateway.log().contains("did not reach the webhook")).await;
    let shown = [gateway.log(), gateway.home.run("check").await.stdout, gateway.home.stored_text()]
        .concat();
    assert!(!shown.contains("SECRET"));
}

#[tokio::test]
async fn an_alert_that_the_webhook_did_not_take_is_sent_after_a_restart() {
    let hook = upstream([Reply::status(404), Reply::status(200)]);
    let (mut gateway, upstream) =
        alerting(&hook, "budget.session_usd = 0.001", [Api::Chat.answer("hi", false)]).await;
    for _ in 0..2 {
        gateway.hello(Api::Chat, false).ask().await;
        gateway.stop().await;
        gateway = gateway.home.serve(&upstream.url()).await;
    }
    assert_eq!(fields(&hook, &["percent"]), json!([[80], [100], [80]]));
}

#[tokio::test]
async fn an_alert_whose_gateway_was_killed_between_tries_is_sent_after_a_restart() {
    let hook = upstream([503, 503, 503, 200].map(Reply::status));
    let (mut gateway, upstream) =
        alerting(&hook, "budget.session_usd = 0.001", [Api::Chat.answer("hi", false)]).await;
    gateway.hello(Api::Chat, false).ask().await;
    // The third wait lasts two seconds.
    eventually("three tries", async || hook.received().len() >= 3).await;
    tokio::time::sleep(millis(700)).await;
    gateway.kill().await;

    let mut gateway = gateway.home.serve(&upstream.url()).await;
    gateway.hello(Api::Chat, false).ask().await;
    gateway.stop().await;

    assert_eq!(fields(&hook, &["percent"]), json!([[80], [80], [80], [80], [100]]));
}
