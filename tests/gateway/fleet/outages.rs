//! Postgres down, slow, forgetful or fussy.

use super::wiretap::Wiretap;
use super::*;

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn nodes_stay_ready_and_enforce_what_they_last_knew_also_across_a_restart() {
    let (postgres, mut nodes, upstream) = pair("").await;
    let keys = async |args| nodes[0].home.keys(args).await;
    let (alice, bob, eve) = (
        keys("create alice").await,
        keys("create bob --budget 0.005").await,
        keys("create eve").await,
    );
    keys("revoke eve").await;
    nodes[0].capped(Api::Chat, false, "0.005").bearer_auth(&alice).ask().await;
    status(&nodes[0], &bob).await;
    settle(&nodes).await;

    postgres.act("stop").await;
    assert_eq!([status(&nodes[1], &alice).await, status(&nodes[1], &bob).await], [200, 200]);
    nodes[1].stop().await;
    assert!(nodes[1].log().contains("records wait in"), "{}", nodes[1].log());
    nodes[1] = nodes[1].home.serve(&upstream.url()).await;

    let node = &nodes[1];
    for (key, expected) in [(&*alice, 402), (&bob, 402), (&eve, 401), ("sk-steady-made-up", 401)] {
        assert_eq!(status(node, key).await, expected);
    }
    let readiness = node.readiness().await;
    let database = json!({"reachable": false, "unshipped_records": 4, "refused_records": 0});
    assert_eq!((&readiness["status"], &readiness["database"]), (&json!("degraded"), &database));
    assert_eq!(node.metric("unshipped_records").await.unwrap(), "4");
    assert_eq!(
        node.get("/admin/api/spend").ask().await.refusal(),
        (503, "store_unavailable".into())
    );
    let spend = node.home.run("spend").await;
    assert!(
        !spend.succeeded
            && spend.stdout.is_empty()
            && spend.stderr.contains("cannot use the database")
    );

    postgres.act("start").await;
    settle(&nodes).await;
    assert_eq!(nodes[1].readiness().await["status"], "ready");
    assert_eq!(nodes[0].home.spend("--by key").await["total"]["cost_usd"], "0.012");
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_new_node_starts_without_postgres_and_admits_that_it_knows_no_keys() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let key = Home::in_fleet(&postgres.url(), "").keys("create alice").await;
    postgres.act("stop").await;
    let nodes: [_; 1] = nodes(&postgres.url(), "", &upstream).await;

    assert_eq!([status(&nodes[0], "").await, status(&nodes[0], &key).await], [200, 503]);

    postgres.act("start").await;
    settle(&nodes).await;
    assert_eq!(status(&nodes[0], &key).await, 200);
    assert_eq!(nodes[0].home.spend("--by key").await["total"]["requests"], 2);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_postgres_that_hangs_holds_up_no_call_and_no_start() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let tap = Wiretap::before(&postgres).await;
    let [early] = nodes(&tap.url(), "", &upstream).await;
    tap.stall(true);
    let [late] = nodes(&tap.url(), "", &upstream).await;
    let nodes = [early, late];

    for (node, session) in nodes.iter().flat_map(|node| (0..20).map(move |session| (node, session)))
    {
        let answer = node
            .post(&format!("/s/{session}/v1/chat/completions"), r#"{"model": "m"}"#)
            .ask()
            .await;
        assert_eq!(answer.status, 200);
    }
    assert_eq!(nodes[0].readiness().await["database"]["unshipped_records"], 20);
    assert_eq!(nodes[0].get("/admin/api/spend").ask().await.status, 503);

    tap.stall(false);
    settle(&nodes).await;
    assert_eq!(nodes[0].home.spend("--by key").await["total"]["cost_usd"], "0.12");
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_bad_row_waits_aside_while_the_rest_go_on_and_counts_once_it_is_taken() {
    let (postgres, nodes, _upstream) = pair("").await;
    postgres.execute("ALTER TABLE requests ADD CONSTRAINT fussy CHECK (session <> '5')").await;
    postgres.act("stop").await;
    for session in 0..20 {
        nodes[0]
            .post(&format!("/s/{session}/v1/chat/completions"), r#"{"model": "m"}"#)
            .ask()
            .await;
    }
    postgres.act("start").await;
    settle(&nodes).await;

    assert_eq!(nodes[1].home.spend("--by key").await["total"]["requests"], 19);
    eventually("the metric", async || nodes[0].metric("refused_records").await.unwrap() == "1")
        .await;
    eventually("the log", async || nodes[0].log().contains("fussy")).await;

    postgres.execute("ALTER TABLE requests DROP CONSTRAINT fussy").await;
    eventually("the retry", async || {
        nodes[0].readiness().await["database"]["unshipped_records"] == 0
    })
    .await;
    assert_eq!(nodes[1].home.spend("--by key").await["total"]["requests"], 20);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_database_that_lost_its_latest_commits_gets_them_again() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let server = postgres.url() + "?dbname=template1";
    let [mut node] = nodes(&postgres.url(), "", &upstream).await;
    status(&node, "").await;
    node.stop().await;
    postgres::execute(&server, "CREATE DATABASE backup TEMPLATE postgres").await;
    let nodes = [node.home.serve(&upstream.url()).await];
    status(&nodes[0], "").await;
    settle(&nodes).await;

    postgres::execute(&server, "DROP DATABASE postgres WITH (FORCE)").await;
    postgres::execute(&server, "ALTER DATABASE backup RENAME TO postgres").await;

    settle(&nodes).await;
    assert_eq!(nodes[0].session().await["cost_usd"], "0.006");
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_run_goes_on_with_its_session_from_another_folder_and_reports_without_postgres() {
    let (postgres, nodes, upstream) = pair("").await;
    status(&nodes[0], "").await;
    settle(&nodes).await;
    let home = Home::in_fleet(&postgres.url(), "");
    let agent = r#"[ -z "$STEADYGATE_DATABASE_URL" ] && curl -s "$OPENAI_BASE_URL/chat/completions" -d '{"model": "m"}'"#;
    let run = async || {
        let mut run = home.command();
        run.env("PATH", "/usr/bin:/bin").args([
            "run",
            "--session",
            "s",
            "--upstream",
            &upstream.url(),
            "sh",
            "-c",
            agent,
        ]);
        Home::finish(&mut run).await
    };

    assert!(run().await.stderr.contains("spend: $0.006"));
    postgres.act("stop").await;
    let output = run().await;
    assert!(
        output.succeeded && output.stderr.contains("only what this data folder has"),
        "{output:?}"
    );
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn lost_commits_are_noticed_also_while_the_connection_stays_open_as_behind_a_pooler() {
    let postgres = Postgres::start().await;
    let upstream = healthy_upstream();
    let nodes: [_; 1] = nodes(&postgres.url(), "", &upstream).await;
    status(&nodes[0], "").await;
    settle(&nodes).await;

    let lose =
        "TRUNCATE requests, totals, sessions, shares; UPDATE nodes SET received = 0, confirmed = 0";
    postgres.execute(lose).await;
    status(&nodes[0], "").await;

    settle(&nodes).await;
    assert_eq!(nodes[0].session().await["cost_usd"], "0.006");
}
