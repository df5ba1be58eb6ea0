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
    home_with(include_bytes!("../stores/schema-2.db"))
}

/// Each of `reports` is a command and what it printed then.
async fn assert_reported_as_before_and_usable(home: &Home, reports: &str) {
    for line in reports.lines() {
        let then: Value = serde_json::from_str(line).unwrap();
        let now = home.run(&format!("{} --format json", then["command"].as_str().unwrap())).await;
        assert!(now.succeeded, "{now:?}");
        assert_kept(&then["output"], &serde_json::from_str(&now.stdout).unwrap());
    }

    let (upstream, key) = (healthy_upstream(), home.keys("create bob").await);
    let mut gateway = home.serve(&upstream.url()).await;
    assert_eq!(gateway.hello(Api::Chat, false).bearer_auth(key).ask().await.status, 200);
    gateway.stop().await;
    assert_eq!(home.spend("--by key").await["total"]["requests"], 6);
}

#[tokio::test]
async fn a_store_of_the_tenth_schema_opens_whole() {
    let home = home_with(include_bytes!("../stores/schema-10.db"));
    assert_reported_as_before_and_usable(&home, include_str!("../stores/schema-10.jsonl")).await;
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_fleets_store_of_the_first_schema_opens_whole() {
    let postgres = Postgres::start().await;
    postgres.execute(include_str!("../stores/postgres-1.sql")).await;
    let home = Home::in_fleet(&postgres.url(), "");
    assert_reported_as_before_and_usable(&home, include_str!("../stores/postgres-1.jsonl")).await;
}

async fn assert_whole(home: &Home) {
    for line in include_str!("../stores/schema-2.jsonl").lines() {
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
    sqlx::raw_sql(undo).execute(&mut home.store().await).await.unwrap();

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
