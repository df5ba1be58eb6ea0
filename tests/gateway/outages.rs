//! Never worse than no gateway.

use futures_util::{StreamExt, stream};

use crate::support::*;

fn numbered(gateway: &Gateway, number: usize) -> reqwest::RequestBuilder {
    gateway.call(Api::Chat, &Api::Chat.prompt(&format!("call {number}"), true))
}

#[tokio::test]
async fn a_total_outage_draws_about_twice_the_incoming_rate() {
    let (gateway, upstream) = rig([Reply::status(503).after(millis(5))]).await;
    let calls =
        stream::iter(0..600).map(|number| numbered(&gateway, number).ask()).buffer_unordered(40);
    assert!(calls.all(async |answer| answer.status == 503).await);
    let attempts = upstream.received().len();
    assert!((1100..=1260).contains(&attempts), "{attempts} attempts for 600 calls");
}

#[tokio::test]
async fn one_owners_outage_leaves_anothers_retries_alone() {
    let upstream = ScriptedUpstream::start(Script::by(|request| {
        let is_stuck = request.json()["messages"][0]["content"] == "call 0";
        Reply::status(503).after(millis(if is_stuck { 100 } else { 0 }))
    }))
    .unwrap();
    let home = Home::with_config("retry.max_attempts = 1000");
    let gateway = home
        .start(home.command().args(["--listen", "0.0.0.0:0", "--upstream", &upstream.url()]))
        .await;
    let attempts = |answer: Answer| answer.ours("attempts").unwrap().parse::<usize>().unwrap();
    // It uses up its owner's budget, and then holds the floor.
    let _stuck = tokio::spawn(numbered(&gateway, 0).bearer_auth("a").send());
    eventually("an empty budget", async || gateway.log().contains("attempt=30 ")).await;

    assert!(attempts(numbered(&gateway, 1).bearer_auth("a").ask().await) <= 2);
    assert_eq!(attempts(numbered(&gateway, 2).bearer_auth("b").ask().await), 1000);
}

#[tokio::test]
async fn repeats_of_a_body_that_was_given_up_on_get_one_attempt_each() {
    let (gateway, _upstream) = rig([Reply::nothing()]).await;
    for (number, attempts) in [(1, "8"), (1, "1"), (1, "1"), (2, "8"), (1, "1")] {
        assert_eq!(numbered(&gateway, number).ask().await.ours("attempts"), Some(attempts));
    }
}

#[tokio::test]
async fn a_final_error_is_no_giving_up() {
    let (gateway, _upstream) =
        rig([Reply::status(401), Reply::nothing(), Api::Chat.answer("hi", true)]).await;
    assert_eq!(numbered(&gateway, 1).ask().await.status, 401);
    assert_eq!(numbered(&gateway, 1).ask().await.status, 200);
}

#[tokio::test]
async fn x_should_retry_is_false_only_when_the_doubtful_attempts_or_the_deadline_ran_out() {
    let cases = [
        ("", Reply::cloudflare(524), Some("false")),
        ("", Reply::status(500).send("broken"), Some("false")),
        (r#"retry.deadline = "0s""#, Reply::nothing(), Some("false")),
        ("", Reply::nothing(), None),
        ("", Reply::status(503), None),
        ("", Reply::status(400), None),
        ("", Reply::status(429).header("retry-after", "100"), None),
    ];
    for (config, reply, expected) in cases {
        let (gateway, _upstream) = rig_with(config, [reply.clone()]).await;
        assert_eq!(
            numbered(&gateway, 1).ask().await.header("x-should-retry"),
            expected,
            "{reply:?}"
        );
    }
}
