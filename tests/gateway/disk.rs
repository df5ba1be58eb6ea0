//! A disk that takes no more. A limit on file size stands in for it, which only Linux can set from outside.
#![cfg(target_os = "linux")]

use crate::support::*;

/// Beyond the log's end, and before that of the store's journal.
const FULL: u64 = 32 << 10;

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
    let gateway = Home::on_sqlite("").serve(&upstream.url()).await;
    limit_files(&gateway, FULL);

    for (api, streamed) in every_kind() {
        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(
            (&answer.body, answer.ours("session-spend-usd")),
            (&api.answer_body("hi", streamed), None)
        );
    }

    let store = json!({"writable": false, "waiting_records": 6, "dropped_records": 0});
    assert_eq!(gateway.readiness().await, json!({"status": "degraded", "store": store}));
    assert_eq!(gateway.metric("waiting_records").await.unwrap(), "6");
    assert_eq!(gateway.metric("store_writable").await.unwrap(), "0");
    eventually("the log", async || gateway.log().contains("the store cannot be written")).await;

    limit_files(&gateway, rlimit::INFINITY);

    eventually("recovery", async || gateway.readiness().await["status"] == "ready").await;
    assert_eq!(gateway.session().await["cost_usd"], "0.018");
}

#[tokio::test]
async fn stopping_on_a_full_disk_says_what_was_lost() {
    let (mut gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    limit_files(&gateway, FULL);
    gateway.hello(Api::Chat, false).ask().await;
    gateway.signal("TERM").await;
    assert!(!gateway.exit().await.success());
    assert!(gateway.log().contains("records lost: 1"), "{}", gateway.log());
}

#[tokio::test]
async fn budgets_go_on_from_memory_and_a_cap_is_stored_once_there_is_room() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    limit_files(&gateway, FULL);

    assert_eq!(gateway.capped(Api::Chat, false, "0.005").ask().await.status, 200);
    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
    tokio::time::sleep(millis(1100)).await;
    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 402);

    limit_files(&gateway, rlimit::INFINITY);
    eventually("recovery", async || gateway.readiness().await["status"] == "ready").await;
    assert_eq!(gateway.home.spend("--session s").await["budget_usd"], "0.005");
}
