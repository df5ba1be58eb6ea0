//! Records go by way of a journal, so that no trouble with the store loses one or holds up a call.

use std::fs;

use futures_util::future::join_all;

use crate::support::*;

/// Until it is dropped.
fn lock_store(home: &Home) -> rusqlite::Connection {
    let other_writer = home.store();
    other_writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    other_writer
}

/// A home whose dead gateway has left three calls in its journal alone.
async fn home_with_a_journal() -> Home {
    let upstream = healthy_upstream();
    let mut gateway = Home::on_sqlite("").serve(&upstream.url()).await;
    let _lock = lock_store(&gateway.home);
    for _ in 0..3 {
        gateway.hello(Api::Chat, false).ask().await;
    }
    gateway.kill().await;
    gateway.home.clone()
}

fn edit_journal(home: &Home, edit: impl FnOnce(&str) -> String) {
    let [journal] = &home.journals()[..] else { panic!("not one journal") };
    fs::write(journal, edit(&fs::read_to_string(journal).unwrap())).unwrap();
}

#[tokio::test]
async fn calls_end_while_another_program_has_locked_the_store_and_no_stop_loses_them() {
    let cases = ["TERM", "KILL"].map(async |signal| {
        let upstream = healthy_upstream();
        let mut gateway = Home::on_sqlite("").serve(&upstream.url()).await;
        let lock = lock_store(&gateway.home);

        let calls = every_kind().cycle().take(90).map(async |(api, streamed)| {
            let answer = gateway.hello(api, streamed).ask().await;
            assert_eq!(answer.body, api.answer_body("hi", streamed));
        });
        join_all(calls).await;
        gateway.signal(signal).await;
        assert_eq!(gateway.exit().await.success(), signal == "TERM");
        assert_eq!(gateway.home.number("SELECT count(*) FROM requests"), 0);
        drop(lock);

        for _ in 0..2 {
            let session = gateway.home.spend("--session s").await;
            assert_eq!((&session["requests"], &session["cost_usd"]), (&json!(90), &json!("0.27")));
        }
        assert!(gateway.home.journals().is_empty());
    });
    join_all(cases).await;
}

#[tokio::test]
async fn a_report_fails_sooner_than_leave_out_what_is_in_a_journal() {
    let home = home_with_a_journal().await;
    let _lock = lock_store(&home);
    let output = home.run("spend").await;
    assert!(!output.succeeded && output.stderr.contains("database is locked"), "{output:?}");
}

#[tokio::test]
async fn another_process_shows_what_a_living_one_has_not_yet_folded() {
    let upstream = healthy_upstream();
    let home = Home::on_sqlite("");
    let (frozen, other) = (home.serve(&upstream.url()).await, home.serve(&upstream.url()).await);
    let lock = lock_store(&home);
    frozen.hello(Api::Chat, false).ask().await;
    frozen.signal("STOP").await;
    drop(lock);

    assert_eq!(other.session().await["requests"], 1);
    assert_eq!(home.spend("--session s").await["requests"], 1);

    frozen.signal("CONT").await;
    frozen.hello(Api::Chat, false).ask().await;
    assert_eq!(frozen.session().await["cost_usd"], "0.006");
}

#[tokio::test]
async fn a_torn_tail_is_dropped() {
    let home = home_with_a_journal().await;
    edit_journal(&home, |text| text[..text.len() - 20].to_owned());

    assert_eq!(home.spend("--session s").await["requests"], 2);
    assert_eq!(home.run("spend").await.stderr, "");
    assert!(home.journals().is_empty());
}

#[tokio::test]
async fn a_damaged_record_costs_only_itself_and_reports_say_so() {
    let home = home_with_a_journal().await;
    edit_journal(&home, |text| text.replacen("\"0.003\"", "\"0.009\"", 1));

    assert_eq!(home.spend("--session s").await["cost_usd"], "0.006");
    assert!(home.run("spend").await.stderr.contains("rejected_entries has 1"));
}

#[tokio::test]
async fn a_record_that_the_store_rejects_blocks_none_and_is_tried_again_at_a_start() {
    let upstream = healthy_upstream();
    let mut gateway = Home::on_sqlite("").serve(&upstream.url()).await;
    let reject = "CREATE TRIGGER reject BEFORE INSERT ON totals WHEN NEW.session = 'bad'
        BEGIN SELECT RAISE(ABORT, 'not this one'); END";
    gateway.home.store().execute_batch(reject).unwrap();

    for session in ["s", "bad", "s"] {
        gateway.post(&format!("/s/{session}/v1/chat/completions"), r#"{"model": "m"}"#).ask().await;
    }

    eventually("the rejection", async || gateway.readiness().await["status"] == "degraded").await;
    assert_eq!(gateway.readiness().await["store"]["rejected_records"], 1);
    assert_eq!(gateway.home.spend("--requests").await["requests"].as_array().unwrap().len(), 2);
    gateway.stop().await;

    gateway.home.store().execute_batch("DROP TRIGGER reject").unwrap();
    let gateway = gateway.home.serve(&upstream.url()).await;
    assert_eq!(gateway.home.spend("--session bad").await["cost_usd"], "0.003");
    assert_eq!(gateway.readiness().await["status"], "ready");
}

#[tokio::test]
async fn each_call_counts_once_however_many_fold_and_folded_files_are_deleted() {
    let upstream = healthy_upstream();
    let mut gateway = Home::on_sqlite("").serve(&upstream.url()).await;
    let first_journal = gateway.home.journals();
    // Records of 8 KB, so that they fill more than one file.
    let tags: Vec<String> = (0..32).map(|n| format!("t{n}={}", "x".repeat(240))).collect();

    let call = async |_| {
        for _ in 0..75 {
            let call = gateway.hello(Api::Chat, false).header("x-steadygate-tags", tags.join(","));
            assert_eq!(call.ask().await.status, 200);
        }
    };
    let report = async |_| {
        for _ in 0..5 {
            gateway.home.spend("").await;
        }
    };
    tokio::join!(join_all((0..8).map(call)), join_all((0..2).map(report)));

    let session = gateway.session().await;
    assert_eq!((&session["requests"], &session["cost_usd"]), (&json!(600), &json!("1.8")));
    assert!(!first_journal[0].exists());
    gateway.stop().await;
    assert!(gateway.home.journals().is_empty());
}

#[tokio::test]
async fn an_estimate_does_not_take_the_place_of_a_record_that_was_rejected() {
    let api = Api::Chat;
    let begun = Reply::stream().send(api.opening() + &api.delta("begun"));
    let upstream = upstream([begun.pause(millis(1800)).send(api.ending(""))]);
    let mut gateway = Home::on_sqlite("").serve(&upstream.url()).await;
    let reject = "CREATE TRIGGER reject BEFORE INSERT ON requests
        WHEN NEW.outcome NOT IN ('running', 'interrupted') BEGIN SELECT RAISE(ABORT, 'no'); END";
    gateway.home.store().execute_batch(reject).unwrap();

    gateway.hello(api, true).ask().await;
    eventually("the rejection", async || gateway.readiness().await["status"] == "degraded").await;
    assert_eq!(gateway.home.number("SELECT count(*) FROM requests WHERE outcome = 'running'"), 1);
    gateway.kill().await;
    assert!(gateway.home.run("spend").await.stderr.contains("rejected_entries has 1"));

    gateway.home.store().execute_batch("DROP TRIGGER reject").unwrap();
    let record = gateway.home.serve(&upstream.url()).await.record().await;
    assert_eq!((&record["estimated"], &record["cost_usd"]), (&json!(false), &json!("0.003")));
}

#[tokio::test]
async fn a_processs_files_are_folded_in_order_however_long_the_first_is() {
    let home = home_with_a_journal().await;
    let [first] = &home.journals()[..] else { panic!("not one journal") };
    let text = fs::read_to_string(first).unwrap();
    let records: Vec<&str> = text.lines().filter(|line| line.contains(r#"{"record":"#)).collect();
    let checkpoint = |cost: &str| {
        let mut entry: Value = serde_json::from_str(&records[1][9..]).unwrap();
        entry["record"]["record"]["outcome"] = json!("running");
        entry["record"]["record"]["cost_usd"] = json!(cost);
        format!("{:08x} {entry}\n", crc32fast::hash(entry.to_string().as_bytes()))
    };

    // More than one transaction folds, and all of it one call.
    let filler = format!("{}\n", records[0]).repeat((3 << 19) / records[0].len());
    fs::write(first, filler + &checkpoint("1")).unwrap();
    fs::write(first.to_str().unwrap().replace("-000000", "-000001"), checkpoint("2")).unwrap();

    assert_eq!(home.spend("--session s").await["cost_usd"], "2.003");
}
