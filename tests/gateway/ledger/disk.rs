//! A disk that takes no more. A limit on file size stands in for it, which only Linux can set from outside.
#![cfg(target_os = "linux")]

use crate::support::*;

/// Beyond the log's end, and before that of SQLite's own.
const FULL: u64 = 32 << 10;

/// A gateway that can write neither its store nor its journal. Session `s` has had no call.
async fn on_a_full_disk(home: Home, upstream: &ScriptedUpstream) -> Gateway {
    let gateway =
        home.start(home.command().args(["--log-level=warn", "--upstream", &upstream.url()])).await;
    while std::fs::metadata(&home.journals()[0]).unwrap().len() < FULL {
        gateway.post("/s/earlier/v1/chat/completions", r#"{"model": "m"}"#).ask().await;
    }
    let stored = || home.number("SELECT sum(folded) FROM journals").cast_unsigned();
    eventually("the fold", async || stored() >= FULL).await;
    // A fold may take in a record that came after it began. The gateway counts that one as waiting
    // until its next fold, which a report makes it run.
    assert_eq!(gateway.get("/admin/api/sessions/earlier").ask().await.status, 200);
    limit_files(&gateway, FULL);
    gateway
}

fn limit_files(gateway: &Gateway, size: u64) {
    rlimit::prlimit(
        gateway.pid().cast_signed(),
        rlimit::Resource::FSIZE,
        Some((size, rlimit::INFINITY)),
        None,
    )
    .unwrap();
}

#[tokio::test]
async fn traffic_goes_on_and_the_records_wait_until_there_is_room_again() {
    let upstream = healthy_upstream();
    let gateway = on_a_full_disk(Home::on_sqlite(""), &upstream).await;

    for ((api, streamed), calls) in every_kind().zip(1..) {
        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(answer.body, api.answer_body("hi", streamed));
        let spend = answer.ours("session-spend-usd").map(|usd| nanos(&json!(usd)));
        assert_eq!(spend, (!streamed).then_some(3_000_000 * calls));
    }

    let store = json!({"writable": false, "waiting_records": 6, "dropped_records": 0});
    assert_eq!(gateway.readiness().await, json!({"status": "degraded", "store": store}));
    assert_eq!(gateway.metric("waiting_records").await.unwrap(), "6");
    assert_eq!(gateway.metric("store_writable").await.unwrap(), "0");
    eventually("the log", async || gateway.log().contains("the journal cannot be written")).await;

    limit_files(&gateway, rlimit::INFINITY);

    eventually("recovery", async || gateway.readiness().await["status"] == "ready").await;
    assert_eq!(gateway.session().await["cost_usd"], "0.018");
}

#[tokio::test]
async fn stopping_on_a_full_disk_says_what_was_lost() {
    let upstream = healthy_upstream();
    let mut gateway = on_a_full_disk(Home::new(), &upstream).await;
    gateway.hello(Api::Chat, false).ask().await;
    gateway.signal("TERM").await;
    assert!(!gateway.exit().await.success());
    assert!(gateway.log().contains("records lost: 1"), "{}", gateway.log());
}

#[tokio::test]
async fn budgets_go_on_from_memory_and_a_cap_is_stored_once_there_is_room() {
    let upstream = healthy_upstream();
    let gateway = on_a_full_disk(Home::new(), &upstream).await;

    assert_eq!(gateway.capped(Api::Chat, false, "0.005").ask().await.status, 200);
    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
    tokio::time::sleep(millis(1100)).await;
    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 402);

    limit_files(&gateway, rlimit::INFINITY);
    eventually("recovery", async || gateway.readiness().await["status"] == "ready").await;
    assert_eq!(gateway.home.spend("--session s").await["budget_usd"], "0.005");
}
