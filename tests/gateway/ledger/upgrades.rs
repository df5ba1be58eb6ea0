//! Stores that earlier builds wrote. `tests/stores/` has each beside what its build reported.

use std::fs;

use crate::support::postgres::Postgres;
use crate::support::*;

/// Everything that was reported is reported still.
fn assert_kept(then: &Value, now: &Value) {
    match (then, now) {
        (Value::Object(fields), _) => fields.iter().for_each(|(field, then)| {
            assert_kept(then, now.get(field).unwrap_or_else(|| panic!("no {field} in {now}")));
        }),
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now));
        }
        _ => assert_eq!(now, then),
    }
}

fn home_with(store: &[u8]) -> Home {
    let home = Home::on_sqlite("");
    fs::create_dir(home.path("data")).unwrap();
    home.write("data/steadygate.db", store);
    home
}

fn restored() -> Home {
    home_with(include_bytes!("../../stores/schema-2.db"))
}

/// Each of `reports` is a command and what it printed then.
async fn assert_reported_as_before(home: &Home, reports: &str) {
    for line in reports.lines() {
        let then: Value = serde_json::from_str(line).unwrap();
        let now = home.run(&format!("{} --format json", then["command"].as_str().unwrap())).await;
        assert!(now.succeeded, "{now:?}");
        assert_kept(&then["output"], &serde_json::from_str(&now.stdout).unwrap());
    }
}

/// An upgrade works out from the records how each session has fared.
async fn assert_endings_are_known(home: &Home) {
    let records = home.spend("--requests").await;
    let listed = home.report("sessions").await;
    let sessions = listed["sessions"].as_array().unwrap();
    assert!(!sessions.is_empty());
    for session in sessions {
        let is_own =
            |it: &&Value| it["session"] == session["id"] && it["owner"] == session["owner"];
        let own: Vec<_> = records["requests"].as_array().unwrap().iter().filter(is_own).collect();
        let ending = match own.last().map(|it| it["outcome"].as_str().unwrap()) {
            Some("ok") => Some("answered"),
            Some("refused") => Some("budget"),
            other => other,
        };
        assert_eq!(session["ending"].as_str(), ending, "{session}");
    }
}

async fn assert_reported_as_before_and_usable(home: &Home, reports: &str) {
    assert_reported_as_before(home, reports).await;
    assert_endings_are_known(home).await;

    let (upstream, key) = (healthy_upstream(), home.keys("create bob").await);
    let mut gateway = home.serve(&upstream.url()).await;
    assert_eq!(gateway.hello(Api::Chat, false).bearer_auth(key).ask().await.status, 200);
    gateway.stop().await;
    assert_eq!(home.spend("--by key").await["total"]["requests"], 6);
}

#[tokio::test]
async fn a_store_of_the_tenth_schema_opens_whole() {
    let home = home_with(include_bytes!("../../stores/schema-10.db"));
    assert_reported_as_before_and_usable(&home, include_str!("../../stores/schema-10.jsonl")).await;
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_fleets_store_of_the_first_schema_opens_whole() {
    let postgres = Postgres::start().await;
    postgres.execute(include_str!("../../stores/postgres-1.sql")).await;
    let home = Home::in_fleet(&postgres.url(), "");
    assert_reported_as_before_and_usable(&home, include_str!("../../stores/postgres-1.jsonl"))
        .await;
}

const PRUNED: &[u8] = include_bytes!("../../stores/schema-10-pruned.db");
const PRUNED_REPORTS: &str = include_str!("../../stores/schema-10-pruned.jsonl");

#[tokio::test]
async fn pruned_sums_caps_keys_alert_marks_and_price_lists_are_kept() {
    let home = home_with(PRUNED);
    let tables = || {
        [
            "SELECT id FROM alerts",
            "SELECT seller || prices FROM price_lists",
            "SELECT model || cost FROM reported_costs",
            "SELECT concat_ws(' ', name, day, spend, unpriced_requests) FROM key_days",
        ]
        .map(|query| home.rows::<(String,)>(query))
    };
    let before = tables();
    assert!(before.iter().all(|rows| !rows.is_empty()));

    assert_reported_as_before(&home, PRUNED_REPORTS).await;
    assert_endings_are_known(&home).await;
    assert_eq!(tables(), before);

    let upstream = healthy_upstream();
    let gateway = home.serve(&upstream.url()).await;
    let call =
        |session| gateway.post(&format!("/s/{session}/v1/chat/completions"), r#"{"model": "m"}"#);
    assert_eq!(call("capped").ask().await.status, 402);
    // $0.006, and $0.0042 possibly billed, of calls that have no record any more.
    let refusal = call("old-0").header("x-steadygate-budget-usd", "0.01").ask().await;
    assert!(refusal.message().contains("has spent $0.0102 of"), "{}", refusal.message());
    for (key, status) in include_str!("../../stores/schema-10-pruned.keys").lines().zip([200, 401])
    {
        assert_eq!(call("s").bearer_auth(key).ask().await.status, status);
    }
}

#[tokio::test]
async fn no_store_is_upgraded_while_an_older_process_has_it() {
    let home = home_with(PRUNED);
    let assert_refused = async |cause: &str| {
        let output = home.run("spend").await;
        assert!(!output.succeeded && output.stderr.contains(cause), "{output:?}");
        assert_eq!(home.number("SELECT max(version) FROM _sqlx_migrations"), 10);
    };

    fs::create_dir(home.path("data/processes")).unwrap();
    home.write("data/processes/older", "127.0.0.1:4000");
    let older_gateway = fs::File::open(home.path("data/processes/older")).unwrap();
    older_gateway.lock().unwrap();
    assert_refused("an older steadygate is running on it at 127.0.0.1:4000").await;
    older_gateway.unlock().unwrap();

    let older_report = home.store();
    older_report.table_exists(None, "requests").unwrap();
    assert_refused("another program has it open").await;
    drop(older_report);

    assert_reported_as_before(&home, PRUNED_REPORTS).await;
}

#[tokio::test]
async fn an_upgrade_that_is_killed_midway_runs_again() {
    let home = home_with(PRUNED);
    // The kernel kills it when it has written 36 KiB.
    let mut limited = tokio::process::Command::new("bash");
    limited.args(["-c", r#"ulimit -c 0 -f 36; exec "$0" spend --data-dir "$1""#]).env_clear();
    limited.arg(env!("CARGO_BIN_EXE_steadygate")).arg(home.path("data")).env("HOME", home.path(""));
    assert_eq!(limited.output().await.unwrap().status.code(), None);
    assert!(fs::metadata(home.path("data/steadygate.db-wal")).unwrap().len() > 0);

    assert_reported_as_before(&home, PRUNED_REPORTS).await;
}

/// The node's folder is from after it had served six more calls, which the upgraded database refused.
#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn an_older_nodes_records_are_refused_and_arrive_once_it_is_upgraded() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    postgres.execute(include_str!("../../stores/postgres-1-pruned.sql")).await;
    let reader = Home::in_fleet(&postgres.url(), "");
    assert_reported_as_before(&reader, include_str!("../../stores/postgres-1-pruned.jsonl")).await;

    let older_nodes_batch = sqlx::raw_sql("SELECT receive_requests('older', '[]')");
    let refusal = older_nodes_batch.execute(&mut postgres.connect().await).await.unwrap_err();
    assert_eq!(refusal.as_database_error().unwrap().code().unwrap(), "P0001");

    let mut node = home_with(include_bytes!("../../stores/schema-10-node.db"));
    node.database = Some(postgres.url());
    let _node = node.serve(&upstream.url()).await;
    let total = async || reader.spend("--by key").await["total"].clone();
    eventually("the records", async || total().await["requests"] == 25).await;
    assert_eq!(total().await["cost_usd"], "0.0535");
}

async fn assert_whole(home: &Home) {
    for line in include_str!("../../stores/schema-2.jsonl").lines() {
        let then: Value = serde_json::from_str(line).unwrap();
        let id = then["session"]["id"].as_str().unwrap();
        assert_kept(&then["session"], &home.spend(&format!("--session {id}")).await);
        let now = home.spend(&format!("--session {id} --requests")).await;
        assert_kept(&then["requests"], &now["requests"]);
    }
    let crashed = home.spend("--session crashed --requests").await;
    assert_eq!(crashed["requests"][0]["outcome"], "interrupted");
    assert_eq!(home.spend("--by key").await["total"]["cost_usd"], "0.010962");
}

#[tokio::test]
async fn a_store_of_the_second_schema_opens_whole() {
    assert_whole(&restored()).await;
}

#[tokio::test]
async fn a_store_of_the_first_schema_opens_with_all_that_it_had() {
    let home = restored();
    let undo = "DROP INDEX requests_by_response; ALTER TABLE requests DROP COLUMN response_id;
        ALTER TABLE requests DROP COLUMN upstream_model; DELETE FROM _sqlx_migrations WHERE version > 1";
    home.store().execute_batch(undo).unwrap();

    let mut expected = restored().spend("--requests").await;
    expected["requests"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|it| it["response_id"] = Value::Null);
    assert_eq!(home.spend("--requests").await, expected);
}

#[tokio::test]
async fn what_it_had_spent_counts_against_a_new_cap() {
    let upstream = healthy_upstream();
    let gateway = restored().serve(&upstream.url()).await;
    // $0.00828, and $0.00264 possibly billed.
    let call = |cap| {
        let call = gateway.post("/s/priced/v1/chat/completions", r#"{"model": "m"}"#);
        call.header("x-steadygate-budget-usd", cap).ask()
    };
    assert!(call("0.01092").await.message().contains("has spent $0.01092 of"));
}

#[tokio::test]
async fn what_a_tag_had_spent_this_month_counts_against_a_new_budget() {
    let home = home_with(include_bytes!("../../stores/schema-10.db"));
    let now = jiff::Timestamp::now().as_millisecond();
    let rewrite = format!(
        "UPDATE totals SET quarter = {}, tags = '{{\"team\":\"a\"}}', upstream = upstream || quarter || tags",
        now - now % 900_000
    );
    home.store().execute_batch(&rewrite).unwrap();
    let spent = home.number("SELECT sum(cost + possibly_billed) FROM totals");

    assert!(home.run("budgets set team=a 5").await.succeeded);

    assert!(spent > 0);
    assert_eq!(nanos(&home.report("budgets list").await["budgets"][0]["spend_usd"]), spent);
}
