//! How closely a fleet keeps a cap, and what that costs.

use futures_util::future::join_all;

use super::wiretap::Wiretap;
use super::*;

/// In session `s` and with tag `team=a`.
async fn tagged_status(node: &Gateway, key: &str) -> u16 {
    let call = node.hello(Api::Chat, false).header("x-steadygate-tags", "team=a");
    call.bearer_auth(key).ask().await.status
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn each_kind_of_cap_is_reached_and_passed_by_one_call_a_node_at_most() {
    let postgres = Postgres::start().await;
    let laptop = Home::in_fleet(&postgres.url(), "");
    // Each is for 100 calls more than what it has had by then.
    let kinds = [
        ("keys update k0 --budget 0.3", ""),
        ("spend", "budget.session_usd = 0.3"),
        ("budgets set team=a 0.9", ""),
    ];
    for (number, (command, config)) in kinds.into_iter().enumerate() {
        let key = laptop.keys(&format!("create k{number}")).await;
        assert!(laptop.run(command).await.succeeded);
        let before = nanos(&laptop.spend("--by key").await["total"]["cost_usd"]) / 3_000_000;
        let upstream = upstream([Api::Chat.answer("hi", false)]);
        let mut nodes: [_; 3] = nodes(&postgres.url(), config, &upstream).await;

        let agent = async |node| while tagged_status(node, &key).await == 200 {};
        join_all(nodes.iter().cycle().take(24).map(agent)).await;

        let fitting = if number == 2 { 300 - usize::try_from(before).unwrap() } else { 100 };
        let answered = upstream.received().len();
        assert!((fitting..=fitting + 3).contains(&answered), "{command}: {answered} of {fitting}");
        for node in &mut nodes {
            node.stop().await;
        }
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn far_from_a_cap_no_call_waits_for_postgres() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let laptop = Home::in_fleet(&postgres.url(), "");
    let key = laptop.keys("create alice --budget 5000").await;
    assert!(laptop.run("budgets set team=a 5000").await.succeeded);
    let config = "budget.session_usd = 5000\nlog_level = \"debug\"";
    let nodes: [_; 2] = nodes(&postgres.url(), config, &upstream).await;
    let has_waited = |node: &Gateway| node.log().contains("waits for room in a budget");

    for node in nodes.iter().cycle().take(60) {
        assert_eq!(tagged_status(node, &key).await, 200);
    }
    nodes[1].capped(Api::Chat, false, "0.2").bearer_auth(&key).ask().await;

    eventually("a wait near the cap", async || has_waited(&nodes[1])).await;
    assert!(!has_waited(&nodes[0]));
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn while_postgres_hangs_each_node_spends_what_was_left_and_no_more() {
    let (postgres, upstream) = (Postgres::start().await, upstream([Api::Chat.answer("hi", false)]));
    let laptop = Home::in_fleet(&postgres.url(), "");
    assert!(laptop.run("budgets set team=a 0.03").await.succeeded);
    let tap = Wiretap::before(&postgres).await;
    let nodes: [_; 2] = nodes(&tap.url(), "", &upstream).await;
    for node in nodes.iter().chain(&nodes) {
        assert_eq!(tagged_status(node, "").await, 200);
    }
    settle(&nodes).await;

    tap.stall(true);
    join_all(nodes.iter().map(async |node| while tagged_status(node, "").await == 200 {})).await;
    assert_eq!(upstream.received().len(), 4 + 2 * 6);

    tap.stall(false);
    settle(&nodes).await;
    assert_eq!(laptop.report("budgets list").await["budgets"][0]["spend_usd"], "0.048");
}
