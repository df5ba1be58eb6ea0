//! Spend that no answer's usage shows at once: after the client left, in further answers, in
//! attempts that failed, and in other processes.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn the_usage_is_read_after_a_client_that_left_when_the_text_was_over() {
    for api in Api::ALL {
        let text_done = api.events(&[json!({"type": "response.output_text.done", "text": "hi"})]);
        let ending =
            if api == Api::Responses { text_done } else { String::new() } + &api.ending("hi");
        let (last_seen, usage) = ending.split_at(ending.find("\n\n").unwrap() + 2);
        let reply = Reply::stream()
            .send(api.opening() + &api.delta("hi") + last_seen)
            .pause(millis(300))
            .send(usage.to_owned());
        let (mut gateway, _upstream) = rig([reply]).await;

        drop(gateway.hello(api, true).read_until(last_seen).await);
        // As `run` does when its agent has gone.
        tokio::time::sleep(millis(100)).await;
        gateway.stop().await;

        let record = &gateway.home.spend("--requests").await["requests"][0];
        assert_eq!(
            json!([record["cost_usd"], record["estimated"]]),
            json!(["0.003", false]),
            "{api:?}"
        );
    }
}

#[tokio::test]
async fn all_but_one_of_a_calls_answers_must_fit_in_the_cap() {
    let (gateway, upstream) =
        rig_with("budget.session_usd = 1", [Api::Chat.answer("hi", false)]).await;
    // At $10 a million, each may cost $0.10.
    let cases = [
        (json!({"n": 10}), 200),
        (json!({"n": 100}), 402),
        (json!({"best_of": 20}), 402),
        (json!({"n": 4, "prompt": ["a", "b", "c", "d"]}), 402),
        (json!({"prompt": vec![7; 100]}), 200),
    ];
    for (mut request, status) in cases {
        (request["model"], request["max_tokens"]) = ("m".into(), 10_000.into());
        let answer = gateway.post("/s/s/v1/completions", request.to_string()).ask().await;
        assert_eq!(answer.status, status, "{request}");
        assert!(status == 200 || answer.message().contains("several answers"));
    }
    assert_eq!(upstream.received().len(), 2);
    assert_eq!(gateway.call(Api::Chat, &json!({"model": "m", "n": 2})).ask().await.status, 200);
}

#[tokio::test]
async fn a_run_of_nothing_but_timeouts_meets_its_cap() {
    let upstream = upstream([Reply::status(504).after(millis(2050))]);
    let config = "budget.session_usd = 0.1\nretry.max_backoff = \"200ms\"";
    let gateway = Home::with_defaults(config).serve(&upstream.url()).await;

    let answer =
        gateway.call(Api::Messages, &json!({"model": "m", "max_tokens": 8000})).ask().await;

    // 4,096 tokens, and then the limit.
    assert_eq!((answer.refusal(), upstream.received().len()), ((402, "budget_exceeded".into()), 2));
    assert_eq!(nanos(&gateway.session().await["possibly_billed_usd"]) / 1_000_000, 120);
}

#[tokio::test]
async fn a_failed_attempt_is_charged_with_the_sessions_cache_share_and_then_as_the_answer_says() {
    for (api, streamed) in every_kind() {
        // $0.0228 a call, of which $0.0218 is the prompt. Without the cache that would be $0.20.
        let answer = api.answer_using("hi", streamed, &api.usage_with_cache(100_000, 99_000, 100));
        // One that comes at once, on a pooled connection, counts as never sent.
        let reset = || Reply::nothing().after(millis(300)).reset();
        let replies = [answer.clone(), reset(), reset(), reset(), answer];
        let (gateway, _upstream) = rig_with("budget.session_usd = 0.15", replies).await;
        let request = api.prompt(&"word ".repeat(90_000), streamed);

        for _ in 0..2 {
            assert_eq!(gateway.call(api, &request).ask().await.status, 200);
        }

        let session = gateway.session().await;
        assert_eq!(
            json!([session["cost_usd"], session["possibly_billed_usd"]]),
            json!(["0.0456", "0.0654"])
        );
    }
}

#[tokio::test]
async fn processes_on_one_store_keep_to_one_cap() {
    for is_keys in [false, true] {
        let api = Api::Chat;
        let upstream =
            upstream([api.answer_using("hi", false, &api.usage(10, 1000)).after(millis(200))]);
        let home = Home::with_config(if is_keys { "" } else { "budget.session_usd = 0.045" });
        let key =
            if is_keys { home.keys("create alice --budget 0.045").await } else { String::new() };
        let mut gateways = Vec::new();
        for _ in 0..4 {
            gateways.push(home.serve(&upstream.url()).await);
        }
        let request = json!({"model": "m", "max_tokens": 1000});

        let calls = gateways
            .iter()
            .cycle()
            .take(16)
            .map(|it| it.call(api, &request).bearer_auth(&key).ask());
        let answers = join_all(calls).await;

        let count = |status| answers.iter().filter(|answer| answer.status == status).count();
        assert_eq!((count(200), count(402), upstream.received().len()), (5, 11, 5));
    }
}

#[tokio::test]
async fn a_dead_process_reserves_nothing() {
    let endless = Reply::stream().send(Api::Chat.delta("first")).hang();
    let config = "budget.session_usd = 1\nretry.deadline = \"200ms\"";
    let (mut first, upstream) = rig_with(config, [endless, Api::Chat.answer("hi", false)]).await;
    let second = first.home.serve(&upstream.url()).await;
    let _stream = first.hello(Api::Chat, true).read_until("first").await;
    assert_eq!(second.hello(Api::Chat, false).ask().await.refusal(), (429, "budget_busy".into()));

    first.kill().await;

    assert_eq!(second.hello(Api::Chat, false).ask().await.status, 200);
}
