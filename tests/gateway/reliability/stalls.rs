//! Slow is not dead, and a stall is not waited for.

use std::time::Duration;

use crate::support::trouble::{agents, deaths, troubled};
use crate::support::*;

const HEDGING: &str = r#"retry.hedge_after = "300ms""#;

fn kinds(record: &Value) -> Value {
    record["attempts"].as_array().unwrap().iter().map(|it| it["failure"]["kind"].clone()).collect()
}

#[tokio::test]
async fn a_stream_that_sends_nothing_gets_a_second_attempt_and_is_closed_and_counted() {
    for (api, stall) in
        Api::ALL.into_iter().zip([Reply::nothing(), Reply::stream(), Reply::nothing()])
    {
        let (gateway, upstream) = rig_with(HEDGING, [stall.hang(), api.answer("hi", true)]).await;

        let answer = gateway.hello(api, true).ask().await;

        assert_eq!(
            (&answer.body, answer.ours("attempts")),
            (&api.answer_body("hi", true), Some("2"))
        );
        let record = gateway.record().await;
        assert_eq!(kinds(&record), json!(["stalled", null]));
        assert_eq!([&record["cost_usd"], &record["possibly_billed_usd"]], ["0.003", "0.003"]);
        assert_eq!(gateway.metric("rescues_total").await.unwrap(), "1");
        eventually("its close", async || upstream.open_connections() == 1).await;
    }
}

#[tokio::test]
async fn the_first_attempt_may_still_win_and_a_hedge_may_fail() {
    let (api, config) = (Api::Chat, r#"retry.hedge_after = "1s""#);
    let late = api.answer("first", true).after(millis(1600));
    let cases = [(Reply::nothing().hang(), "outrun", "0.003"), (Reply::status(400), "status", "0")];
    for (hedge, kind, possibly_billed) in cases {
        let (gateway, _upstreams) =
            rig_several(config, [("", vec![late.clone()]), ("", vec![hedge])]).await;

        let answer = gateway.hello(api, true).ask().await;

        assert_eq!(
            (&answer.body, answer.ours("upstream")),
            (&api.answer_body("first", true), Some("a"))
        );
        let record = gateway.record().await;
        assert_eq!(
            (kinds(&record), &record["possibly_billed_usd"]),
            (json!([kind, null]), &json!(possibly_billed))
        );
    }
}

#[tokio::test]
async fn an_upstream_that_hangs_for_everybody_moves_to_the_back() {
    let (api, hanging) = (Api::Chat, vec![Reply::nothing().hang()]);
    let (gateway, upstreams) =
        rig_several(HEDGING, [("", hanging), ("", vec![api.answer("hi", true)])]).await;
    for session in 0..6 {
        gateway
            .post(&format!("/s/{session}{}", api.path()), api.prompt("hello", true).to_string())
            .ask()
            .await;
    }
    assert_eq!(counts(&upstreams), [5, 6]);
}

#[tokio::test]
async fn hedges_stop_at_four_attempts() {
    let (gateway, upstream) =
        rig_with(r#"retry.hedge_after = "50ms""#, [Reply::nothing().hang()]).await;
    let call = tokio::spawn(gateway.hello(Api::Chat, true).send());
    eventually("the hedges", async || upstream.received().len() == 4).await;
    tokio::time::sleep(millis(500)).await;
    call.abort();
    assert_eq!(
        (kinds(&gateway.record().await), upstream.received().len()),
        (json!([null, null, null, null]), 4)
    );
}

#[tokio::test]
async fn no_hedge_starts_beside_signs_of_life_or_past_a_limit_or_a_budget() {
    let api = Api::Messages;
    let late = |streamed| api.answer("hi", streamed).after(millis(1500));
    let alive =
        Reply::stream().send(": ping\n\n").pause(millis(1500)).send(api.answer_body("hi", true));
    let (streamed, mut with_tools) = (api.prompt("hello", true), api.prompt("hello", true));
    with_tools["mcp_servers"] = json!([{"name": "shop"}]);
    let cases = [
        ("", "", alive, streamed.clone()),
        ("", "", late(false), api.prompt("hello", false)),
        ("", "", late(true), with_tools),
        ("", "max_concurrent = 1", late(true), streamed.clone()),
        ("retry.max_attempts = 1", "", late(true), streamed.clone()),
        ("budget.session_usd = 0.005", "", late(true), streamed),
    ];
    let cases = cases.map(async |(config, settings, reply, request)| {
        let (gateway, upstreams) =
            rig_several(&format!("{HEDGING}\n{config}"), [(settings, vec![reply])]).await;
        assert_eq!(
            (gateway.call(api, &request).ask().await.status, counts(&upstreams)),
            (200, [1]),
            "{config}{settings}{request}"
        );
    });
    futures_util::future::join_all(cases).await;
}

#[tokio::test]
async fn by_default_a_stall_is_hedged_after_ten_seconds_once_the_usual_time_is_known() {
    let (script, seen) =
        troubled(Duration::ZERO, |_, seen| (seen.attempts == 6).then(|| Reply::nothing().hang()));
    let upstream = ScriptedUpstream::start(script).unwrap();
    let gateway = Home::with_defaults("").serve(&upstream.url()).await;

    let runs = agents(&gateway.address, 1, 6).await;

    assert_eq!((deaths(&runs), seen.lock().unwrap().attempts), (0, 7));
    assert!(runs[0].longest_call >= Duration::from_secs(10));
}

#[tokio::test]
async fn hidden_reasoning_in_mid_answer_is_no_silence() {
    let thinking = [
        (
            Api::Messages,
            json!({"type": "content_block_start", "index": 1, "content_block": {"type": "thinking", "thinking": ""}}),
        ),
        (
            Api::Responses,
            json!({"type": "response.output_item.added", "output_index": 1, "item": {"type": "reasoning", "summary": []}}),
        ),
    ];
    for (api, thinking) in thinking {
        let events = api.opening() + &api.delta("hi") + &api.events(&[thinking]);
        let reply = Reply::stream().send(events.clone()).pause(millis(700)).send(api.ending("hi"));
        for commit in ["first-token", "complete"] {
            let (gateway, _upstream) =
                rig_with(r#"timeouts.idle = "200ms""#, [reply.clone(), Reply::status(400)]).await;
            let answer = gateway.hello(api, true).header("x-steadygate-commit", commit).ask().await;
            assert_eq!(answer.body, events.clone() + &api.ending("hi"));
        }
    }
}
