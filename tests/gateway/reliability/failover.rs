//! Several upstreams, when some of them fail.

use crate::support::*;

const API: Api = Api::Chat;
const SLOW_BACKOFF: &str = "retry.initial_backoff = \"1h\"\nretry.max_backoff = \"1h\"";

fn ok() -> Reply {
    API.answer("hi", true)
}

/// The upstream that answered a call in `session`, and the attempts that it took.
async fn route(gateway: &Gateway, session: &str) -> String {
    let answer = gateway
        .post(&format!("/s/{session}{}", API.path()), API.prompt(session, true).to_string())
        .ask()
        .await;
    format!("{} {}", answer.ours("upstream").unwrap(), answer.ours("attempts").unwrap())
}

#[tokio::test]
async fn the_first_time_round_needs_no_backoff() {
    for (api, streamed) in every_kind() {
        let (gateway, upstreams) = rig_several(
            SLOW_BACKOFF,
            [
                ("", vec![Reply::nothing()]),
                ("", vec![Reply::cloudflare(522)]),
                ("", vec![api.answer("hi", streamed)]),
            ],
        )
        .await;

        let answer = gateway.hello(api, streamed).ask().await;

        assert_eq!(
            (&answer.body, answer.ours("upstream")),
            (&api.answer_body("hi", streamed), Some("c"))
        );
        let attempts = gateway.record().await["attempts"].clone();
        assert_eq!([0, 1, 2].map(|at| attempts[at]["upstream"].clone()), ["a", "b", "c"]);
        assert_eq!(counts(&upstreams), [1, 1, 1]);
    }
}

#[tokio::test]
async fn attempts_go_round_and_are_counted_across_upstreams() {
    let (gateway, upstreams) =
        rig_several("", [("", vec![Reply::nothing()]), ("", vec![Reply::status(503)])]).await;
    assert_eq!((route(&gateway, "s").await, counts(&upstreams)), ("b 8".into(), [4, 4]));
}

#[tokio::test]
async fn a_final_error_ends_the_call_but_spent_quota_ends_only_its_upstream() {
    let api = Api::Responses;
    let spent = Reply::stream().send(api.opening() + &api.error_event("insufficient_quota", "no"));
    let backup = vec![Reply::nothing(), api.answer("hi", true)];
    let (gateway, upstreams) = rig_several(
        "",
        [("", vec![Reply::status(400), spent]), (r#"api_key_env = "KEY""#, backup)],
    )
    .await;

    assert_eq!((gateway.hello(api, true).ask().await.status, counts(&upstreams)), (400, [1, 0]));

    assert_eq!(gateway.hello(api, true).ask().await.body, api.answer_body("hi", true));
    assert_eq!(counts(&upstreams), [2, 2]);
}

#[tokio::test]
async fn a_session_stays_where_it_was_last_answered() {
    let (gateway, _upstreams) = rig_several(
        "",
        [("", vec![Reply::nothing(), ok()]), ("", vec![ok(), ok(), Reply::nothing()])],
    )
    .await;
    for (session, expected) in
        [("s", "b 2"), ("other", "a 1"), ("s", "b 1"), ("s", "a 2"), ("s", "a 1")]
    {
        assert_eq!(route(&gateway, session).await, expected);
    }
}

#[tokio::test]
async fn encrypted_reasoning_finds_its_way_back_to_the_upstream_that_wrote_it() {
    let api = Api::Responses;
    let unreadable = Reply::json(400, &api.error("invalid_encrypted_content", "no"));
    let (gateway, upstreams) =
        rig_several("", [("", vec![unreadable]), ("", vec![api.answer("hi", true)])]).await;
    assert_eq!((gateway.hello(api, true).ask().await.status, counts(&upstreams)), (200, [1, 1]));
}

#[tokio::test]
async fn five_failures_move_an_upstream_to_the_back_until_a_probe_succeeds() {
    let recovering = vec![Reply::nothing(); 5].into_iter().chain([ok()]).collect();
    let (gateway, _upstreams) = rig_several("", [("", recovering), ("", vec![ok()])]).await;
    for session in ["1", "2", "3", "4", "5"] {
        assert_eq!(route(&gateway, session).await, "b 2");
    }
    assert_eq!(route(&gateway, "6").await, "b 1");

    tokio::time::sleep(millis(5100)).await;

    for (session, expected) in [("6", "b 1"), ("probe", "a 1"), ("7", "a 1"), ("6", "b 1")] {
        assert_eq!(route(&gateway, session).await, expected);
    }
    eventually("the log", async || gateway.log().contains("breaker closed")).await;
}

#[tokio::test]
async fn an_open_breaker_never_refuses_a_call() {
    let failing = vec![Reply::nothing(); 8].into_iter().chain([ok()]).collect();
    let (gateway, _upstreams) =
        rig_several("", [("", failing), ("", vec![Reply::nothing()])]).await;
    for (session, expected) in [("1", "b 8"), ("2", "b 8"), ("3", "a 1")] {
        assert_eq!(route(&gateway, session).await, expected);
    }
}

#[tokio::test]
async fn retry_after_binds_the_upstream_that_sent_it_and_no_other() {
    let limited = |seconds| Reply::status(429).header("retry-after", seconds);
    let backup = vec![Reply::nothing(), ok(), ok(), limited("1000")];
    let (gateway, upstreams) = rig_several("", [("", vec![limited("1200")]), ("", backup)]).await;

    assert_eq!(route(&gateway, "1").await, "b 3");
    assert_eq!(route(&gateway, "2").await, "b 1");
    let answer = gateway.hello(API, true).ask().await;

    assert_eq!(
        (answer.status, answer.header("retry-after"), counts(&upstreams)),
        (429, Some("1000"), [1, 4])
    );
}

#[tokio::test]
async fn with_all_paused_the_shortest_pause_is_waited_out() {
    let limited = |seconds| Reply::status(429).header("retry-after", seconds);
    let (gateway, upstreams) =
        rig_several("", [("", vec![limited("0.3"), ok()]), ("", vec![limited("50")])]).await;
    assert_eq!(route(&gateway, "s").await, "a 3");
    let received = upstreams[0].received();
    assert!(received[1].at - received[0].at >= millis(300));
}

#[tokio::test]
async fn a_backup_that_cannot_answer_does_not_turn_a_hiccup_into_a_refusal() {
    let unknown_response = Reply::json(400, &API.error("previous_response_not_found", "no"));
    for refusal in [Reply::status(401), Reply::status(404), unknown_response] {
        let (gateway, upstreams) = rig_several(
            "",
            [("", vec![Reply::nothing(), Reply::nothing(), ok()]), ("", vec![refusal])],
        )
        .await;
        assert_eq!((route(&gateway, "s").await, counts(&upstreams)), ("a 4".into(), [3, 1]));
    }
}

#[tokio::test]
async fn a_dead_backup_leaves_an_attempt_for_the_upstream_that_asked_for_a_wait() {
    let limited = Reply::status(429).header("retry-after", "1");
    let (gateway, _upstreams) =
        rig_several("", [("", vec![limited, ok()]), ("", vec![Reply::status(503)])]).await;
    assert_eq!(gateway.hello(API, true).ask().await.ours("upstream"), Some("a"));
}

#[tokio::test]
async fn a_repeat_gets_past_an_upstream_whose_quota_is_spent() {
    let spent = Reply::json(429, &API.error("insufficient_quota", "no"));
    let recovering = vec![Reply::nothing(); 7].into_iter().chain([ok()]).collect();
    let (gateway, _upstreams) = rig_several("", [("", vec![spent]), ("", recovering)]).await;
    for status in [502, 200] {
        assert_eq!(gateway.hello(API, true).ask().await.status, status);
    }
}
