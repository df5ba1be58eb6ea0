//! The early 200, and what fills silences.

use crate::support::*;

const QUICK: &str = r#"timeouts = { hold_headers = "50ms", heartbeat = "50ms" }"#;
const CODEX: (&str, &str) = ("originator", "codex_exec");
const QWEN: (&str, &str) = ("user-agent", "QwenCode/0.24.4 (linux; x64)");

fn late(reply: Reply) -> Reply {
    reply.after(millis(400))
}

#[tokio::test]
async fn a_waiting_client_gets_its_200_and_heartbeats_while_attempts_go_on() {
    for api in Api::ALL {
        let (gateway, _upstream) =
            rig_with(QUICK, [late(Reply::cloudflare(524)), api.answer("hi", true)]).await;

        let answer = gateway.call(api, &api.prompt("delete node_modules", true)).ask().await;

        assert!(answer.body.starts_with(&HEARTBEAT.repeat(2)), "{answer:?}");
        assert_eq!(answer.without_heartbeats(), api.answer_body("hi", true));
        assert_eq!(
            (answer.header("content-type"), answer.header("x-accel-buffering")),
            (Some("text/event-stream"), Some("no"))
        );
        assert_eq!((answer.ours("session"), answer.ours("rules")), (Some("s"), Some("cleanup")));
        assert_eq!((answer.ours("attempts"), answer.ours("upstream")), (None, None));
        assert_eq!(gateway.record().await["cost_usd"], "0.003");
    }
}

#[tokio::test]
async fn a_call_that_is_not_streamed_waits_for_its_real_status() {
    let (gateway, _upstream) = rig_with(QUICK, [late(Reply::status(401).send("who?"))]).await;
    let answer = gateway.hello(Api::Chat, false).ask().await;
    assert_eq!((answer.status, &answer.body[..]), (401, "who?"));
}

#[tokio::test]
async fn heartbeats_fall_between_events_only_and_do_not_hide_a_dead_upstream() {
    for api in Api::ALL {
        let (first, second) = (api.opening() + &api.delta("a"), api.delta("b"));
        let (half, rest) = second.split_at(20);
        let reply = Reply::stream()
            .send(first.clone() + half)
            .pause(millis(300))
            .send(rest.to_owned())
            .hang();
        let (gateway, _upstream) =
            rig_with(r#"timeouts = { heartbeat = "50ms", idle = "1s" }"#, [reply]).await;

        let answer = gateway.hello(api, true).ask().await;

        let (events, error) = answer.broken();
        assert!(
            events.starts_with(&(first.clone() + HEARTBEAT))
                && events.contains(&(second.clone() + HEARTBEAT))
        );
        assert_eq!(
            (events.replace(HEARTBEAT, ""), &error["code"]),
            (first + &second, &json!("upstream_timeout"))
        );
    }
}

#[tokio::test]
async fn agents_that_ignore_comments_get_data_even_beside_the_upstreams_comments() {
    let cases = [
        (Api::Responses, CODEX, "/type", json!("keepalive")),
        (Api::Chat, QWEN, "/choices/0/delta", json!({})),
    ];
    for (api, (name, value), pointer, expected) in cases {
        let begun = late(Reply::stream()).send(api.opening() + &api.delta("hi"));
        let pinging = (0..30).fold(begun, |reply, _| reply.pause(millis(10)).send(": ping\n\n"));
        let (gateway, _upstream) = rig_with(QUICK, [pinging.send(api.ending("hi"))]).await;

        let body =
            gateway.hello(api, true).header(name, value).ask().await.body.replace(": ping\n\n", "");

        let heartbeat = body.split_inclusive("\n\n").next().unwrap();
        let data: Value = serde_json::from_str(heartbeat.split_once("data: ").unwrap().1).unwrap();
        assert_eq!(data.pointer(pointer), Some(&expected));
        assert!(body.contains(&(api.delta("hi") + heartbeat)), "{body}");
        assert_eq!(body.replace(heartbeat, ""), api.answer_body("hi", true));
    }
}

#[tokio::test]
async fn a_failure_after_the_early_200_keeps_the_upstreams_type_code_and_message() {
    let error =
        |kind: &str, code: Value| json!({"type": kind, "code": code, "message": "its own words"});
    let too_long = error("invalid_request_error", json!("context_length_exceeded"));
    let cases = [
        (Reply::json(400, &json!({"error": too_long})), too_long.clone(), 1),
        (Reply::json(400, &too_long), too_long, 1),
        (
            Reply::json(429, &json!({"error": error("insufficient_quota", Value::Null)})),
            error("insufficient_quota", Value::Null),
            1,
        ),
        (
            Reply::json(503, &json!({"error": error("busy", json!(503))})),
            error("busy", json!(503)),
            8,
        ),
        (Reply::status(401).send("its own words"), error("authentication_error", Value::Null), 1),
    ];
    for api in Api::ALL {
        for (reply, expected, attempts) in &cases {
            let (gateway, upstream) =
                rig_with(r#"timeouts.hold_headers = "0s""#, [reply.clone().after(millis(20))])
                    .await;
            let answer = gateway.hello(api, true).ask().await;
            let (before, error) = answer.broken();
            assert_eq!(
                (answer.status, before.replace(HEARTBEAT, ""), upstream.received().len()),
                (200, String::new(), *attempts)
            );
            for field in ["type", "code", "message"] {
                assert_eq!(error[field], expected[field]);
            }
            assert_eq!(gateway.record().await["outcome"], "failed");
        }
    }
}

#[tokio::test]
async fn errors_reach_each_agent_in_the_form_that_it_acts_on() {
    let spent = Reply::json(429, &Api::Responses.error("insufficient_quota", "no"));
    let (gateway, _upstream) =
        rig_with(QUICK, [late(spent), Reply::stream().send(Api::Chat.delta("hi"))]).await;

    let answer = gateway.hello(Api::Responses, true).header(CODEX.0, CODEX.1).ask().await;
    let failed: Value = serde_json::from_str(
        answer.broken().0.rsplit_once("event: response.failed\ndata: ").unwrap().1,
    )
    .unwrap();
    assert_eq!(failed["response"]["error"]["code"], "insufficient_quota");

    let answer = gateway.hello(Api::Chat, true).header(QWEN.0, QWEN.1).ask().await;
    assert_eq!(answer.broken().1["code"], 503);
}

#[tokio::test]
async fn a_client_that_leaves_after_the_early_200_ends_the_attempts() {
    let (gateway, upstream) = rig_with(QUICK, [Reply::nothing().hang()]).await;
    gateway.hello(Api::Chat, true).read_until(&HEARTBEAT.repeat(3)).await;
    assert_eq!(gateway.record().await["outcome"], "abandoned");
    eventually("the attempt's close", async || upstream.open_connections() == 0).await;
    assert_eq!(upstream.received().len(), 1);
}

#[tokio::test]
async fn an_answer_that_is_no_stream_after_the_early_200_is_an_error_and_is_paid_for() {
    let (gateway, _upstream) = rig_with(QUICK, [late(Api::Chat.answer("hi", false))]).await;
    assert_eq!(
        gateway.hello(Api::Chat, true).ask().await.broken().1["code"],
        "upstream_not_streaming"
    );
    assert_eq!(gateway.record().await["cost_usd"], "0.003");
}

#[tokio::test]
async fn after_an_event_with_an_id_no_heartbeat_is_an_event_of_its_own() {
    for api in Api::ALL {
        let events = format!("id: 1\n{}{}", api.opening(), api.delta("hi"));
        let reply = Reply::stream().send(events.clone()).pause(millis(300)).send(api.ending("hi"));
        let (gateway, _upstream) = rig_with(r#"timeouts.heartbeat = "50ms""#, [reply]).await;

        let body = gateway.hello(api, true).ask().await.body;

        assert!(body.contains(": keep-alive\n") && !body.contains(HEARTBEAT), "{body}");
        assert_eq!(body.replace(": keep-alive\n", ""), events + &api.ending("hi"));
    }
}

#[tokio::test]
async fn a_translated_answer_is_a_stream_after_the_early_200_although_the_upstream_sent_none() {
    let replies = vec![late(Api::Chat.answer("hi", false))];
    let (gateway, _upstreams) = rig_several(QUICK, [(r#"dialects = ["chat"]"#, replies)]).await;

    let answer = gateway.hello(Api::Messages, true).ask().await;

    assert!(Api::Messages.has_ended(&answer.body), "{answer:?}");
    let record = gateway.record().await;
    assert_eq!([&record["outcome"], &record["cost_usd"]], ["ok", "0.003"]);
}
