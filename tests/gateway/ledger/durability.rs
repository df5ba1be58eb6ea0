//! What the store holds after a crash, and what it never holds.

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test]
async fn fifty_finished_calls_survive_sigterm_and_kill_9() {
    for signal in ["TERM", "INT", "KILL"] {
        let upstream = healthy_upstream();
        let mut gateway = Home::new().serve(&upstream.url()).await;
        // Every answer has the same id.
        join_all(
            every_kind().cycle().take(50).map(|(api, streamed)| gateway.hello(api, streamed).ask()),
        )
        .await;

        gateway.signal(signal).await;

        assert_eq!(gateway.exit().await.success(), signal != "KILL");
        let session = gateway.home.spend("--session s").await;
        assert_eq!((&session["requests"], &session["cost_usd"]), (&json!(50), &json!("0.15")));
    }
}

#[tokio::test]
async fn only_the_calls_of_a_dead_process_become_interrupted() {
    let api = Api::Messages;
    let upstream = upstream([Reply::stream().send(api.opening() + &api.delta("begun")).hang()]);
    let home = Home::new();
    let url = upstream.url();
    let (mut dying, mut living) = tokio::join!(home.serve(&url), home.serve(&url));
    let _streams = tokio::join!(
        dying.hello(api, true).read_until("begun"),
        living.hello(api, true).read_until("begun")
    );
    sleep(millis(1500)).await;
    assert_eq!(home.spend("").await["month"]["requests"], 0);

    dying.kill().await;

    let records = living.records().await;
    assert_eq!(records.len(), 1);
    assert_eq!(
        (&records[0]["outcome"], &records[0]["estimated"]),
        (&json!("interrupted"), &json!(true))
    );
    assert_eq!(records[0]["cost_usd"], "0.00202");
    living.kill().await;
    for _ in 0..2 {
        assert_eq!(home.spend("--session s").await["cost_usd"], "0.00404");
    }
}

#[tokio::test]
async fn a_call_that_dies_before_its_answer_is_possibly_billed() {
    let (mut gateway, upstream) = rig([Reply::nothing().hang()]).await;
    let _call = tokio::spawn(gateway.hello(Api::Chat, false).send());
    eventually("the attempt", async || upstream.received().len() == 1).await;
    sleep(millis(1500)).await;
    gateway.kill().await;

    let record = gateway.home.serve(&upstream.url()).await.record().await;
    assert_eq!((&record["outcome"], &record["cost_usd"]), (&json!("interrupted"), &json!("0")));
    assert_ne!(record["possibly_billed_usd"], "0");
}

#[tokio::test]
async fn prompts_answers_and_credentials_reach_neither_the_store_nor_the_log() {
    for (api, streamed) in every_kind() {
        let echo = Reply::json(503, &api.error("SECRET prompt", "bad key sk-SECRET"));
        let in_band = Reply::stream().send(api.error_event("server_error", "SECRET"));
        let upstream = upstream([
            echo,
            in_band,
            Reply::nothing(),
            api.answer("SECRET", streamed),
            Reply::status(404),
        ]);
        let mut gateway = Home::new().serve(&format!("{}?key=SECRET", upstream.url())).await;

        let call = gateway
            .post(&format!("{}?q=SECRET", api.path()), api.prompt("SECRET", streamed).to_string());
        assert_eq!(call.bearer_auth("sk-SECRET").ask().await.status, 200);
        gateway.get("/v1/SECRET").ask().await;
        gateway.post(api.path(), "\"SECRET\"").ask().await;
        gateway.stop().await;

        let (stored, log) = (gateway.home.stored_text(), gateway.log());
        assert!(stored.contains("server_error") && log.contains("server_error"));
        for text in [stored, log, gateway.banner.clone()] {
            assert!(!text.contains("SECRET"));
        }
    }
}

#[tokio::test]
async fn a_store_that_a_newer_version_has_migrated_still_opens() {
    let (mut gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    gateway.hello(Api::Chat, false).ask().await;
    gateway.stop().await;
    let newer = "ALTER TABLE requests ADD COLUMN later TEXT; PRAGMA user_version = 999";
    gateway.home.store().execute_batch(newer).unwrap();

    let answer = gateway.home.serve(&upstream.url()).await.hello(Api::Chat, false).ask().await;

    assert_eq!(answer.ours("session-spend-usd"), Some("0.006"));
}
