//! A single node that becomes one of a fleet.

use super::*;
use crate::support::talk::*;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// All that `spend`, `keys` and the admin API say.
async fn answers(node: &Gateway) -> Vec<String> {
    let mut answers = Vec::new();
    for path in [
        "sessions",
        "sessions/s/requests",
        "keys",
        "spend?by=day,session,model,tag:team",
        "spend?requests&format=csv",
    ] {
        answers.push(node.get(&format!("/admin/api/{path}")).ask().await.body);
    }
    for command in ["spend --format json", "spend --by key,month --format csv", "keys list"] {
        answers.push(node.home.run(command).await.stdout);
    }
    answers
}

async fn join(node: &mut Gateway, postgres: &Postgres, upstream: &ScriptedUpstream) {
    node.stop().await;
    node.home.database = Some(postgres.url());
    *node = node.home.serve(&upstream.url()).await;
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn it_brings_its_history_pruned_or_not_and_every_answer_stays_the_same() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let home = Home::on_sqlite("retention.requests = \"10d\"");
    let key = home.keys("create alice --budget 1 --tag team=infra").await;
    let now = jiff::Timestamp::now().as_millisecond();
    let past = format!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
        SELECT 'old-' || i, {now} - 1000000 - i * {step} AS started_at, iif(i % 2, 'alice', 'local'), 'Session-' || (i % 9),
            iif(i % 5, '{{}}', '{{\"team\":\"é\"}}'), 'm', 'a', nullif(i % 4, 0) * 1000, i % 3 = 0, i FROM n ORDER BY i DESC",
        step = DAY_MS / 30 + 1,
    );
    history::insert(&home, &past);
    let mut node = home.serve(&upstream.url()).await;
    let beats = [
        human("Fix it"),
        todo("Fix it", "in_progress").alone(),
        shell("cargo test").failed().alone(),
        todo("Fix it", "completed").alone(),
    ];
    let call = node.call(Api::Chat, &request(Api::Chat, &entries(Api::Chat, &beats), false));
    call.bearer_auth(&key).header("x-steadygate-budget-usd", "0.005").ask().await;
    eventually("pruning", async || node.log().contains("pruned")).await;
    assert_eq!(node.session().await["findings"][0]["kind"], "ended_on_failure");
    let before = answers(&node).await;

    for _ in 0..2 {
        join(&mut node, &postgres, &upstream).await;
        for (now, then) in answers(&node).await.iter().zip(&before) {
            now.split_inclusive(['}', '\n'])
                .zip(then.split_inclusive(['}', '\n']))
                .for_each(|(now, then)| assert_eq!(now, then));
            assert_eq!(now, then);
        }
        assert!(node.home.run("spend --requests").await.stderr.contains("have been pruned"));
    }

    let [other] = nodes(&postgres.url(), "", &upstream).await;
    assert_eq!([status(&other, &key).await, status(&other, &key).await], [200, 402]);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_cap_still_counts_the_stand_in_charges_of_pruned_calls() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let home = Home::on_sqlite("");
    let key = home.keys("create alice --budget 0.08").await;
    let mut node = home.serve(&upstream.url()).await;
    let unpriced = json!({"model": "unheard-of", "max_tokens": 1, "messages": [{"role": "user", "content": "hi"}]});
    for _ in 0..2 {
        assert_eq!(node.call(Api::Chat, &unpriced).bearer_auth(&key).ask().await.status, 200);
    }
    node.stop().await;
    let prune = "UPDATE store SET pruned_before = (SELECT max(started_at) + 1 FROM requests);
        DELETE FROM requests WHERE id = (SELECT min(id) FROM requests)";
    node.home.store().execute_batch(prune).unwrap();
    let before = node.home.run("keys list").await.stdout;
    assert!(before.contains("$0.06"), "{before}");

    node.home.database = Some(postgres.url());
    node = node.home.serve(&upstream.url()).await;
    eventually("the same spend", async || node.home.run("keys list").await.stdout == before).await;
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn the_keys_of_two_stores_both_work_and_a_revoked_one_stays_so() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let homes = [Home::on_sqlite(""), Home::on_sqlite("")];
    let mut keys = Vec::new();
    for (home, name) in homes.iter().flat_map(|home| [(home, "create ci"), (home, "create eve")]) {
        keys.push(home.keys(name).await);
    }
    homes[1].keys("revoke eve").await;
    let mut nodes = [homes[0].serve(&upstream.url()).await, homes[1].serve(&upstream.url()).await];
    for node in &mut nodes {
        join(node, &postgres, &upstream).await;
    }
    settle(&nodes).await;

    for node in &nodes {
        for (key, expected) in keys.iter().zip([200, 200, 200, 401]) {
            assert_eq!(status(node, key).await, expected);
        }
    }
    assert!(nodes[1].log().contains("a key of this name too"));
    let refused = homes[0].run("keys revoke ci").await;
    assert!(!refused.succeeded && refused.stderr.contains("--database-url"), "{refused:?}");
    assert!(homes[0].run("spend").await.stderr.contains("only one node's part"));
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_report_brings_nothing_from_a_folder_that_is_no_nodes() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let mut single = Home::on_sqlite("").serve(&upstream.url()).await;
    status(&single, "").await;
    single.home.database = Some(postgres.url());
    assert_eq!(single.home.spend("--by key").await["total"]["requests"], 0);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_node_trims_what_it_shipped_long_ago_and_keeps_its_own_history() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let [mut node] = nodes(&postgres.url(), "", &upstream).await;
    let calls = "SELECT 'before', 1000 AS started_at, 'local', 's', '{}', 'm', 'a', 1, 0, 0
        UNION ALL SELECT 'after', 9000, 'local', 's', '{}', 'm', 'a', 1, 0, 0";
    history::insert(&node.home, calls);
    node.home.store().execute_batch("UPDATE membership SET joined_at = 5000").unwrap();
    node.stop().await;

    let node = node.home.serve(&upstream.url()).await;
    let kept = || node.home.rows::<(String,)>("SELECT id FROM requests");
    eventually("the trim", async || kept() == [("before".to_owned(),)]).await;
    assert_eq!(node.records().await.len(), 2);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_first_start_that_fails_halfway_loses_no_history() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let mut first = Home::on_sqlite("").serve(&upstream.url()).await;
    join(&mut first, &postgres, &upstream).await;
    first.stop().await;
    let mut node = Home::on_sqlite("").serve(&upstream.url()).await;
    node.hello(Api::Chat, false).ask().await;
    node.stop().await;

    postgres.execute("ALTER TABLE requests RENAME TO hidden").await;
    node.home.database = Some(postgres.url());
    for _ in 0..2 {
        let output = node.home.run(&format!("--listen 0 --upstream {}", upstream.url())).await;
        assert!(!output.succeeded && output.stderr.contains("requests"), "{output:?}");
    }
    postgres.execute("ALTER TABLE hidden RENAME TO requests").await;

    let node = node.home.serve(&upstream.url()).await;
    assert_eq!(node.session().await["cost_usd"], "0.003");
    assert_eq!(postgres.number("SELECT count(*) FROM nodes").await, 2);
}
