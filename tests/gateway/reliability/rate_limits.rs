//! Limits that an upstream enforces or a file sets, pools of keys, and shares of the sessions.

use std::time::Duration;

use futures_util::future::join_all;

use crate::support::trouble::{agents, at_most, deaths, troubled};
use crate::support::*;

const API: Api = Api::Chat;

fn ok() -> Reply {
    API.answer("hi", false)
}

fn in_session(gateway: &Gateway, session: &str) -> reqwest::RequestBuilder {
    gateway.post(&format!("/s/{session}{}", API.path()), API.prompt(session, false).to_string())
}

#[tokio::test]
async fn a_limit_is_found_and_waited_out_with_fewer_429s_than_calls() {
    for (answer_takes, calls, time) in [(300, 10, 300), (0, 40, 1500)] {
        let (script, seen) = troubled(millis(answer_takes), at_most(calls, millis(time)));
        let upstream = ScriptedUpstream::start(script).unwrap();
        let gateway = Home::with_defaults("").serve(&upstream.url()).await;

        assert_eq!(deaths(&agents(&gateway.address, 30, 4).await), 0);

        let attempts = seen.lock().unwrap().attempts;
        assert!((121..240).contains(&attempts), "{attempts} attempts for 120 calls");
    }
}

#[tokio::test]
async fn a_stated_wait_binds_in_every_form_and_also_calls_that_come_meanwhile() {
    let gemini = json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "no",
        "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "2s"}]}});
    let limits = [
        Reply::status(429).header("retry-after", "2"),
        Reply::status(429).header("llm_provider-retry-after", "2"),
        Reply::status(429).header("x-ratelimit-reset-requests", "2s"),
        Reply::status(429)
            .header("x-ratelimit-reset-tokens", "0m2.1s")
            .header("x-ratelimit-remaining-tokens", "0"),
        Reply::json(429, &gemini),
        Reply::json(429, &json!([gemini])),
        Reply::json(
            429,
            &json!({"error": {"type": "usage_limit_reached", "resets_in_seconds": 2}}),
        ),
    ];
    let cases = limits.map(async |limit| {
        let (gateway, upstream) = rig([limit.clone(), ok()]).await;
        let first = tokio::spawn(gateway.hello(API, false).ask());
        eventually("the 429", async || gateway.log().contains("retrying")).await;

        assert_eq!(
            (in_session(&gateway, "next").ask().await.status, first.await.unwrap().status),
            (200, 200)
        );

        let received = upstream.received();
        assert!(
            received.len() == 3 && received[1].at - received[0].at >= millis(2000),
            "{limit:?}"
        );
        assert!(gateway.record().await["queued_ms"].as_u64() >= Some(1900));
    });
    join_all(cases).await;
}

#[tokio::test]
async fn an_account_that_is_spent_for_an_hour_is_left_alone() {
    let spent = Reply::json(
        429,
        &json!({"error": {"type": "usage_limit_reached", "resets_in_seconds": 3600}}),
    );
    let (gateway, upstreams) = rig_several("", [("", vec![spent.clone()]), ("", vec![ok()])]).await;
    for session in ["1", "2", "3"] {
        assert_eq!(in_session(&gateway, session).ask().await.ours("upstream"), Some("b"));
    }
    assert_eq!(counts(&upstreams), [1, 3]);

    // Alone, each call fetches the refusal, and so notices when it is lifted early.
    let (gateway, _upstream) = rig([spent.clone(), spent, ok()]).await;
    for (session, status) in [("1", 429), ("2", 429), ("3", 200), ("4", 200)] {
        let answer = in_session(&gateway, session).ask().await;
        assert_eq!((answer.status, answer.ours("attempts")), (status, Some("1")));
    }
}

#[tokio::test]
async fn one_credentials_or_models_limit_slows_no_other() {
    let (script, _) = troubled(Duration::ZERO, |request, _| {
        let is_limited =
            request.header("authorization") == Some("Bearer a") && request.json()["model"] == "m";
        is_limited.then(|| Reply::status(429).header("retry-after", "300"))
    });
    let upstream = ScriptedUpstream::start(script).unwrap();
    let gateway = Home::with_defaults("").serve(&upstream.url()).await;
    let _limited = tokio::spawn(in_session(&gateway, "limited").bearer_auth("a").send());
    eventually("the 429", async || gateway.log().contains("retrying")).await;

    assert_eq!(gateway.hello(API, false).bearer_auth("b").ask().await.status, 200);
    assert_eq!(gateway.call(API, &json!({"model": "n"})).bearer_auth("a").ask().await.status, 200);
    assert!(gateway.records().await.iter().all(|record| record["queued_ms"] == 0));
}

#[tokio::test]
async fn a_permit_lasts_until_its_stream_ends_and_sessions_take_turns() {
    let open = Reply::stream().send(API.opening() + &API.delta("hi")).hang();
    let (gateway, [upstream]) =
        rig_several("", [("max_concurrent = 1", vec![open, Reply::status(200), ok()])]).await;
    let (stream, _) = gateway.hello(API, true).read_until("hi").await;
    let mut calls = Vec::new();
    for session in ["a", "a", "a", "a", "b", "c"] {
        calls.push(tokio::spawn(in_session(&gateway, session).ask()));
        let waiting = Some(calls.len().to_string());
        eventually("its place", async || {
            gateway.metric(r#"queued_calls{upstream="a"}"#).await == waiting
        })
        .await;
    }
    assert_eq!(gateway.get("/v1/models").ask().await.status, 200, "it runs no model");
    assert_eq!(upstream.received().len(), 2);

    drop(stream);

    assert!(join_all(calls).await.into_iter().all(|answer| answer.unwrap().status == 200));
    let sessions = upstream
        .received()
        .into_iter()
        .skip(2)
        .map(|it| it.json()["messages"][0]["content"].clone());
    assert_eq!(sessions.collect::<Vec<_>>(), ["a", "a", "b", "c", "a", "a"]);
}

#[tokio::test]
async fn a_queue_is_bounded_in_length_and_in_time() {
    let config = "limits.queued = 1\nretry.deadline = \"3s\"";
    let (gateway, [upstream]) =
        rig_several(config, [("max_concurrent = 1", vec![Reply::nothing().hang()])]).await;
    let _running = tokio::spawn(in_session(&gateway, "running").send());
    eventually("its attempt", async || upstream.received().len() == 1).await;
    let waiting = tokio::spawn(gateway.hello(API, false).ask());
    eventually("the line", async || {
        gateway.metric(r#"queued_calls{upstream="a"}"#).await.unwrap() == "1"
    })
    .await;

    assert_eq!(in_session(&gateway, "late").ask().await.refusal(), (503, "queue_full".into()));
    assert_eq!(waiting.await.unwrap().refusal(), (503, "queue_timeout".into()));

    let record = gateway.record().await;
    assert!(
        record["outcome"] == "failed" && record["queued_ms"].as_u64() >= Some(2900),
        "{record}"
    );
    assert_eq!(gateway.metric("lost_calls_total").await.unwrap(), "2");
}

#[tokio::test]
async fn a_call_that_waits_for_its_budget_keeps_nobody_from_the_upstream() {
    let replies = vec![Reply::nothing().hang(), ok()];
    let (gateway, [upstream]) = rig_several("", [("max_concurrent = 2", replies)]).await;
    let _reserving = tokio::spawn(gateway.capped(API, false, "0.001").send());
    eventually("its attempt", async || upstream.received().len() == 1).await;
    let _waiting = tokio::spawn(gateway.capped(API, false, "0.001").send());
    eventually("the second", async || gateway.metric("calls_in_flight").await.unwrap() == "2")
        .await;

    assert_eq!(in_session(&gateway, "other").ask().await.status, 200);
}

#[tokio::test]
async fn rpm_spaces_attempts_and_a_full_upstream_overflows_to_its_backup() {
    let (gateway, [upstream]) = rig_several("", [("rpm = 240", vec![ok()])]).await;
    let started = std::time::Instant::now();
    join_all((0..5).map(|_| gateway.hello(API, false).ask())).await;
    assert!(upstream.received()[4].at - started >= millis(990));

    let (gateway, _upstreams) = rig_several("", [("rpm = 1", vec![ok()]), ("", vec![ok()])]).await;
    for (session, expected) in [("1", "a"), ("2", "b")] {
        assert_eq!(in_session(&gateway, session).ask().await.ours("upstream"), Some(expected));
    }
}

#[tokio::test]
async fn priority_orders_upstreams_and_weight_shares_sessions_which_then_stay() {
    let settings = ["priority = 2", "priority = 1\nweight = 3", "priority = 1"];
    let (mut gateway, upstreams) = rig_several("", settings.map(|it| (it, vec![ok()]))).await;
    let route = async |gateway: &Gateway| {
        let calls = (0..120).map(|session| in_session(gateway, &session.to_string()).ask());
        let answers = join_all(calls).await;
        answers.iter().map(|answer| answer.ours("upstream").unwrap()).collect::<String>()
    };
    let first = route(&gateway).await;
    let [last_resort, heavy, light] = counts(&upstreams);
    assert!(last_resort == 0 && (78..=102).contains(&heavy), "{heavy} and {light}");

    gateway.stop().await;
    assert_eq!(route(&gateway.home.start(&mut gateway.home.command()).await).await, first);
}

#[tokio::test]
async fn a_limited_spent_or_revoked_key_of_a_pool_is_passed_over() {
    let upstream = ScriptedUpstream::start(Script::by(|request| {
        match request.header("authorization").unwrap() {
            "Bearer sk-limited" => Reply::status(429).header("retry-after", "50"),
            "Bearer sk-spent" => Reply::json(429, &API.error("insufficient_quota", "no")),
            "Bearer sk-revoked" => Reply::json(401, &API.error("invalid_api_key", "sk-revoked")),
            _ => ok(),
        }
    }))
    .unwrap();
    let keys = ["limited", "spent", "revoked", "good"];
    for setting in ["api_key_env", "api_key_file"] {
        let table = format!("[[upstreams]]\nurl = \"{}\"\n{setting} = {keys:?}", upstream.url());
        let home = Home::with_defaults(&format!("access.anonymous = true\n{table}"));
        for key in keys {
            home.write(key, format!("sk-{key}\n"));
        }
        let gateway =
            home.start(home.command().envs(keys.map(|key| (key, format!("sk-{key}"))))).await;

        for (session, attempts) in [("1", "4"), ("2", "1"), ("3", "1")] {
            let answer = in_session(&gateway, session).ask().await;
            assert_eq!((answer.status, answer.ours("attempts")), (200, Some(attempts)));
        }
        assert!(!gateway.log().contains("sk-"));
    }
}
