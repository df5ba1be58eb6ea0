//! Budgets under parallel calls: spend ends within one attempt of the cap, and nobody is refused early.

use std::sync::Mutex;

use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::sleep;

use crate::support::*;

fn limited(api: Api, streamed: bool, output: u64) -> Value {
    let mut request = api.prompt("hello", streamed);
    request[if api == Api::Responses { "max_output_tokens" } else { "max_tokens" }] = output.into();
    request
}

#[tokio::test]
async fn of_twenty_calls_at_once_five_are_answered() {
    for (api, streamed) in every_kind() {
        let reply = api.answer_using("hi", streamed, &api.usage(10, 1000)).after(millis(50));
        let (gateway, upstream) = rig_with("budget.session_usd = 0.045", [reply]).await;

        let answers =
            join_all((0..20).map(|_| gateway.call(api, &limited(api, streamed, 1000)).ask())).await;

        let count = |status| answers.iter().filter(|answer| answer.status == status).count();
        assert_eq!((count(200), count(402), upstream.received().len()), (5, 15, 5));
        assert_eq!(gateway.session().await["cost_usd"], "0.0501");
    }
}

/// Answers of any length up to the limit of 1000 tokens, and 30% failures that may be billed.
fn flaky_upstream() -> ScriptedUpstream {
    let random = Mutex::new(Rng::with_seed(1));
    let script = Script::by(move |request| {
        let (mut random, api) = (random.lock().unwrap(), Api::of_target(&request.target).unwrap());
        let reply = match random.u8(..20) {
            0..3 => Reply::cloudflare(524),
            3..6 => Reply::nothing().reset(),
            _ => api.answer_using(
                "hi",
                request.json()["stream"] == true,
                &api.usage(10, random.u64(1..=1000)),
            ),
        };
        reply.after(millis(random.u64(..20)))
    });
    ScriptedUpstream::start(script).unwrap()
}

#[tokio::test]
async fn sixty_four_callers_all_go_on_until_the_cap_and_pass_it_by_one_attempt_at_most() {
    const CAP: i64 = 800_000_000;
    const ATTEMPT: i64 = 10_020_000;
    for (config, terms, shares_session) in
        [("budget.session_usd = 0.8", "", true), ("", "--budget 0.8", false)]
    {
        let upstream = flaky_upstream();
        let gateway = &rig_keyed(config, &upstream).await;
        let key = &gateway.home.keys(&format!("create team {terms}")).await;

        let callers =
            every_kind().cycle().take(64).enumerate().map(|(index, (api, streamed))| async move {
                let path = format!("/s/{}{}", if shares_session { 0 } else { index }, api.path());
                loop {
                    let answer = gateway
                        .post(&path, limited(api, streamed, 1000).to_string())
                        .bearer_auth(key)
                        .ask()
                        .await;
                    if answer.status == 402 {
                        let message = answer.message();
                        return nanos(
                            &message.split(['$', ' ']).find(|it| it.starts_with("0.")).into(),
                        );
                    }
                }
            });

        let spend_at_refusals = join_all(callers).await;
        assert!(spend_at_refusals.iter().all(|spend| *spend >= CAP), "{spend_at_refusals:?}");
        let total = &gateway.home.spend("--by key").await["total"];
        let spend = nanos(&total["cost_usd"]) + nanos(&total["possibly_billed_usd"]);
        assert!((CAP..CAP + ATTEMPT).contains(&spend), "{total}");
    }
}

/// A stream that has begun, and whose reservation is all of its session's cap.
async fn blocked(config: &str) -> (Gateway, ScriptedUpstream, reqwest::Response) {
    let api = Api::Chat;
    let endless = Reply::stream().send(api.delta("first")).hang();
    let (gateway, upstream) = rig_with(config, [endless, api.answer("hi", true)]).await;
    let (stream, _) = gateway.capped(api, true, "1").read_until("first").await;
    (gateway, upstream, stream)
}

#[tokio::test]
async fn a_call_waits_with_heartbeats_until_an_abandoned_stream_frees_its_reservation() {
    let (gateway, upstream, stream) = blocked("timeouts.hold_headers = \"50ms\"").await;

    let (waiting, _) = gateway.hello(Api::Chat, true).read_until(HEARTBEAT).await;
    sleep(millis(100)).await;
    assert_eq!(upstream.received().len(), 1);
    drop(stream);

    assert!(waiting.text().await.unwrap().ends_with(&Api::Chat.answer_body("hi", true)));
}

#[tokio::test]
async fn a_raised_cap_lets_a_waiting_call_go() {
    let (gateway, _upstream, _stream) = blocked("timeouts.hold_headers = \"50ms\"").await;
    let (waiting, _) = gateway.hello(Api::Chat, true).read_until(HEARTBEAT).await;

    assert_eq!(gateway.put_budget("2").ask().await.status, 200);

    assert!(waiting.text().await.unwrap().ends_with("[DONE]\n\n"));
}

#[tokio::test]
async fn past_the_deadline_a_waiting_call_is_told_to_try_again() {
    let (gateway, upstream, _stream) = blocked("retry.deadline = \"200ms\"").await;
    let answer = gateway.hello(Api::Messages, false).ask().await;
    assert_eq!(answer.refusal(), (429, "budget_busy".into()));
    assert_eq!((answer.header("x-should-retry"), upstream.received().len()), (None, 1));
}

#[tokio::test]
async fn a_reservation_is_the_calls_limit_or_else_the_models_times_its_choices() {
    // At $10 a million, 100,000 tokens fill the cap.
    let cases = [
        ("", json!({"max_completion_tokens": 90_000}), 200),
        ("", json!({"max_tokens": 50_000, "n": 2}), 429),
        ("", json!({"max_tokens": 90_000, "service_tier": "fast"}), 429),
        ("", json!({}), 429),
        (", max_output_tokens = 8192", json!({}), 200),
    ];
    for (limit, mut request, status) in cases {
        let tiers = r#"tiers = [{ service = "priority", output = 20 }]"#;
        let config = format!(
            "retry.deadline = \"50ms\"\nprices.m = {{ input = 2, output = 10, {tiers}{limit} }}"
        );
        let replies =
            [Reply::stream().send(Api::Chat.delta("first")).hang(), Api::Chat.answer("hi", false)];
        let (gateway, _upstream) = rig_with(&config, replies).await;
        (request["model"], request["stream"]) = ("m".into(), true.into());
        let first = gateway.call(Api::Chat, &request).header("x-steadygate-budget-usd", "1");
        let _stream = first.read_until("first").await;

        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, status, "{request}");
    }
}

#[tokio::test]
async fn calls_that_were_in_flight_before_a_cap_count_against_it() {
    let endless = Reply::stream().send(Api::Chat.delta("first")).hang();
    let (gateway, _upstream) = rig_with("retry.deadline = \"50ms\"", [endless]).await;
    let _stream = gateway.hello(Api::Chat, true).read_until("first").await;
    assert_eq!(
        gateway.capped(Api::Chat, true, "1").ask().await.refusal(),
        (429, "budget_busy".into())
    );
}

#[tokio::test]
async fn the_dearest_rates_are_reserved_for() {
    let cached = json!({"input_tokens": 1, "cache_creation_input_tokens": 9999, "cache_creation": {"ephemeral_1h_input_tokens": 9999}, "output_tokens": 1});
    let reasoned = json!({"input_tokens": 10, "output_tokens": 1000, "output_tokens_details": {"thinking_tokens": 1000}});
    let config = "prices.m = { input = 2, output = 10, cache_write_1h = 4, reasoning = 35 }";
    for (usage, prompt_len, limit, answered) in [(cached, 40_000, 1, 3), (reasoned, 5, 1000, 3)] {
        let (gateway, upstream) =
            rig_with(config, [Api::Messages.answer_using("hi", false, &usage).after(millis(100))])
                .await;
        let mut request = Api::Messages.prompt(&"x".repeat(prompt_len), false);
        request["max_tokens"] = limit.into();
        let call = |_| {
            gateway.call(Api::Messages, &request).header("x-steadygate-budget-usd", "0.1").ask()
        };
        join_all((0..12).map(call)).await;
        assert_eq!(upstream.received().len(), answered, "{usage}");
    }
}

#[tokio::test]
async fn a_call_that_waits_on_a_keys_budget_hears_of_changes_to_the_key() {
    for (change, ending) in
        [("update alice --budget 100", "[DONE]"), ("revoke alice", "budget_exceeded")]
    {
        let upstream = upstream([
            Reply::stream().send(Api::Chat.delta("first")).hang(),
            Api::Chat.answer("hi", true),
        ]);
        let gateway = rig_keyed("timeouts.hold_headers = \"50ms\"", &upstream).await;
        let key = gateway.home.keys("create alice --budget 1").await;
        let _stream = gateway.hello(Api::Chat, true).bearer_auth(&key).read_until("first").await;
        let (waiting, _) =
            gateway.hello(Api::Chat, true).bearer_auth(&key).read_until(HEARTBEAT).await;

        gateway.home.keys(change).await;

        assert!(waiting.text().await.unwrap().contains(ending));
    }
}

#[tokio::test]
async fn calls_that_waited_reserve_as_much_as_the_answer_before_them_cost() {
    let dear = json!({"prompt_tokens": 25_000, "completion_tokens": 1});
    let (gateway, upstream) = rig_with(
        "budget.session_usd = 0.1",
        [Api::Chat.answer_using("hi", false, &dear).after(millis(300))],
    )
    .await;
    let first = tokio::spawn(gateway.hello(Api::Chat, false).send());
    eventually("the first call", async || upstream.received().len() == 1).await;

    join_all((0..12).map(|_| gateway.call(Api::Chat, &limited(Api::Chat, false, 1)).ask())).await;

    assert_eq!(
        (first.await.unwrap().unwrap().status().as_u16(), upstream.received().len()),
        (200, 2)
    );
}
