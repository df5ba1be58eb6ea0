//! What nodes share.

use super::*;
use crate::support::talk::*;

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_conversation_that_alternates_is_one_session_with_one_cap_and_the_same_notes() {
    for api in Api::ALL {
        let (postgres, upstream) = (Postgres::start().await, upstream([api.answer("hi", false)]));
        let nodes: [_; 2] = nodes(&postgres.url(), "", &upstream).await;
        let (mut beats, mut sessions) =
            (vec![human("Delete the build folders, but keep data/.")], Vec::new());
        for turn in 0..5 {
            let call = nodes[turn % 2]
                .post(api.path(), request(api, &entries(api, &beats), false).to_string());
            let call =
                if turn == 0 { call.header("x-steadygate-budget-usd", "0.012") } else { call };
            let answer = call.bearer_auth("mine").ask().await;
            assert_eq!(answer.status, if turn < 4 { 200 } else { 402 }, "{answer:?}");
            assert_eq!(
                answer.ours("session-spend-usd"),
                Some(["0.003", "0.006", "0.009", "0.012", "0.012"][turn])
            );
            sessions.push(answer.ours("session").unwrap().to_owned());
            beats.push(shell("rm -r build").alone());
            settle(&nodes).await;
        }

        sessions.dedup();
        assert_eq!(sessions.len(), 1);
        let histories: Vec<Value> =
            upstream.received().iter().map(|it| it.json()[api.history_key()].clone()).collect();
        assert!(histories[0].to_string().contains("[Note: "));
        for pair in histories.windows(2) {
            assert!(pair[1].as_array().unwrap().starts_with(pair[0].as_array().unwrap()));
        }
        let path = format!("/admin/api/sessions/{}", sessions[0]);
        let session = nodes[0].get(&path).ask().await.json();
        assert_eq!(session, nodes[1].get(&path).ask().await.json());
        assert_eq!(
            (&session["cost_usd"], &session["work"]["destructive"]),
            (&json!("0.012"), &json!(4))
        );
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn the_operators_cap_beats_earlier_ones_and_otherwise_the_lowest_wins() {
    let (postgres, nodes, _upstream) = pair("").await;
    postgres.act("stop").await;
    nodes[0].capped(Api::Chat, false, "0.004").ask().await;
    nodes[1].capped(Api::Chat, false, "0.005").ask().await;
    postgres.act("start").await;
    settle(&nodes).await;
    assert_eq!(nodes[1].session().await["budget_usd"], "0.004");
    assert_eq!(status(&nodes[1], "").await, 402);

    nodes[0].put_budget("1").ask().await;
    settle(&nodes).await;
    assert_eq!(status(&nodes[1], "").await, 200);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn keys_and_their_budgets_hold_on_every_node() {
    let (postgres, nodes, _upstream) = pair("").await;
    let laptop = Home::in_fleet(&postgres.url(), "");
    let key = laptop.keys("create alice --budget 0.005").await;
    assert_eq!([status(&nodes[0], &key).await, status(&nodes[1], &key).await], [200, 200]);
    settle(&nodes).await;
    for node in &nodes {
        let elsewhere = node.post("/s/other/v1/chat/completions", r#"{"model": "m"}"#);
        assert_eq!(
            elsewhere.bearer_auth(&key).ask().await.refusal(),
            (402, "budget_exceeded".into())
        );
    }

    laptop.keys("update alice --budget 1").await;
    let rotated = laptop.keys("rotate alice").await;
    settle(&nodes).await;
    assert_eq!([status(&nodes[0], &key).await, status(&nodes[0], &rotated).await], [401, 200]);
    laptop.keys("revoke alice").await;
    settle(&nodes).await;
    assert_eq!([status(&nodes[0], &rotated).await, status(&nodes[1], &rotated).await], [401, 401]);
    assert!(laptop.keys("list").await.contains("$0.009") && !laptop.path("data").exists());
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_session_keeps_its_upstream_and_a_response_its_owner_on_another_node() {
    let (postgres, api) = (Postgres::start().await, Api::Responses);
    let upstreams = [
        upstream([Reply::nothing(), api.answer("hi", false)]),
        upstream([api.answer("hi", false)]),
    ];
    let tables = ["a", "b"].iter().zip(&upstreams).map(|(name, upstream)| {
        format!(
            "[[upstreams]]\nname = \"{name}\"\nurl = \"{}\"\napi_key_env = \"KEY\"\n",
            upstream.url()
        )
    });
    let config = format!("access.anonymous = true\n{}", tables.collect::<Vec<_>>().concat());
    let start = async || {
        let home = Home::in_fleet(&postgres.url(), &config);
        home.start(home.command().env("KEY", KEY).args(["--listen", "0.0.0.0:0"])).await
    };
    let nodes = [start().await, start().await];
    let go_on = |key| {
        let body = json!({"model": "m", "previous_response_id": "same"}).to_string();
        nodes[1].post("/s/other/v1/responses", body).bearer_auth(key).ask()
    };

    assert_eq!(
        nodes[0].hello(api, false).bearer_auth("mine").ask().await.ours("upstream"),
        Some("b")
    );

    assert_eq!(go_on("mine").await.ours("upstream"), Some("b"));
    assert_eq!(go_on("theirs").await.status, 400);
    assert_eq!(
        nodes[1].hello(api, false).bearer_auth("mine").ask().await.ours("upstream"),
        Some("b")
    );
    assert_eq!(
        nodes[1].hello(api, false).bearer_auth("theirs").ask().await.ours("upstream"),
        Some("a")
    );
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_subagents_subagent_on_another_node_is_in_the_roots_session() {
    let (_postgres, nodes, _upstream) = pair("").await;
    for (node, (id, parent)) in nodes.iter().zip([("child", "root"), ("grandchild", "child")]) {
        let call =
            node.post(Api::Chat.path(), r#"{"model": "m"}"#).header("x-opencode-session-id", id);
        assert_eq!(
            call.header("x-parent-session-id", parent).ask().await.ours("session"),
            Some("root")
        );
        settle(&nodes).await;
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn an_alert_is_sent_once_for_the_fleet() {
    let (postgres, hook) = (Postgres::start().await, upstream([Reply::status(200)]));
    let flaky = ScriptedUpstream::start(Script::by(|request| {
        if request.header("x-fail").is_some() {
            Reply::status(503)
        } else {
            Api::Chat.answer("hi", false)
        }
    }))
    .unwrap();
    let config = format!("alerts.webhook = \"{}\"\nbudget.session_usd = 0.006", hook.url());
    let mut nodes: [_; 2] = nodes(&postgres.url(), &config, &flaky).await;

    for node in &nodes {
        node.hello(Api::Chat, false).header("x-fail", "yes").ask().await;
    }
    for node in nodes.iter().chain(&nodes) {
        settle(&nodes).await;
        node.hello(Api::Chat, false).ask().await;
    }
    for node in &mut nodes {
        node.stop().await;
    }

    let mut alerts: Vec<String> = hook
        .received()
        .iter()
        .map(|it| format!("{} {}", it.json()["event"], it.json()["percent"]))
        .collect();
    alerts.sort();
    assert_eq!(
        alerts,
        [
            r#""breaker_closed" null"#,
            r#""breaker_opened" null"#,
            r#""budget" 100"#,
            r#""budget" 80"#
        ]
    );
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_pull_brings_only_what_changed_even_behind_a_slow_commit_and_old_sessions_are_asked_for()
{
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let laptop = Home::in_fleet(&postgres.url(), "");
    let key = laptop.keys("create alice").await;
    let history = "INSERT INTO sessions (session, owner, source, tags, first_at, last_at, unpriced_requests, cost, possibly_billed)
        SELECT 'old-' || n, 'local', 'header', '{}', 1, 1, 0, 9000000, 0 FROM generate_series(1, 20000) n;
        INSERT INTO session_budgets VALUES ('old-7', 'local', 9000000, 1, 1, 1)";
    postgres.execute(history).await;
    let mut slow = postgres.connect().await;
    sqlx::raw_sql("BEGIN; UPDATE keys SET revoked_at = 1").execute(&mut slow).await.unwrap();
    let tap = wiretap::Wiretap::before(&postgres).await;
    let nodes: [_; 1] = nodes(&tap.url(), "", &upstream).await;

    for session in 0..100 {
        nodes[0]
            .post(&format!("/s/{session}/v1/chat/completions"), r#"{"model": "m"}"#)
            .ask()
            .await;
    }
    settle(&nodes).await;
    tap.take_replies();
    settle(&nodes).await;
    assert!(!tap.take_replies().contains("own_cost\":"), "a session was pulled again");
    let pulled = nodes[0].home.number("SELECT count(*) FROM fleet_sessions");
    assert_eq!(pulled, 100);
    assert_eq!(
        nodes[0].post("/s/old-7/v1/chat/completions", r#"{"model": "m"}"#).ask().await.status,
        402
    );

    assert_eq!(status(&nodes[0], &key).await, 200);
    sqlx::raw_sql("COMMIT").execute(&mut slow).await.unwrap();
    settle(&nodes).await;
    assert_eq!(status(&nodes[0], &key).await, 401);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn the_longest_labels_fit() {
    let (_postgres, nodes, _upstream) = pair("").await;
    let noise = |len| (0..len).map(|_| fastrand::alphanumeric()).collect::<String>();
    fastrand::seed(1);
    let tags: Vec<String> = (0..32).map(|tag| format!("t{tag}={}", noise(250))).collect();
    let call = nodes[0].post(
        &format!("/s/{}/v1/chat/completions", noise(256)),
        json!({"model": noise(300) + "\0"}).to_string(),
    );
    call.header("x-steadygate-tags", tags.join(",")).ask().await;
    settle(&nodes).await;
    assert_eq!(
        nodes[1].home.spend(&format!("--by model --tag {}", tags[31])).await["total"]["requests"],
        1
    );
    assert_eq!(nodes[1].get("/admin/api/sessions/a%00b").ask().await.status, 404);
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_sessions_score_and_trouble_are_the_same_on_every_node() {
    let (_postgres, nodes, _upstream) = pair("").await;
    nodes[0].hello(Api::Chat, false).ask().await;
    settle(&nodes).await;
    assert_eq!(nodes[1].capped(Api::Chat, false, "0.001").ask().await.status, 402);

    for (node, score) in nodes.iter().zip([json!(-0.5), Value::Null]) {
        let put = node.request(reqwest::Method::PUT, "/admin/api/sessions/s/score");
        assert_eq!(put.body(json!({"score": score}).to_string()).ask().await.status, 200);
        settle(&nodes).await;
        for node in &nodes {
            let session = node.session().await;
            assert_eq!(
                [&session["score"], &session["trouble"]],
                [&score, &json!(["stopped_by_budget"])]
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_cap_that_one_node_has_raised_refuses_nothing_on_another() {
    let (_postgres, nodes, _upstream) = pair("").await;
    nodes[0].capped(Api::Chat, false, "0.003").ask().await;
    settle(&nodes).await;
    for cap in ["0.006", "0.009", "0.012", "0.015"] {
        assert_eq!(status(&nodes[0], "").await, 402);
        assert_eq!(nodes[1].put_budget(cap).ask().await.status, 200);
        assert_eq!(status(&nodes[0], "").await, 200);
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_clients_text_stays_text_in_postgres() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    postgres.execute("ALTER ROLE steadygate SET standard_conforming_strings = off").await;
    let nodes: [_; 1] = nodes(&postgres.url(), "", &upstream).await;
    let names =
        [r"'; DROP TABLE sessions; --", r"\'", r"a\", "$1 $2 $$", r"\x27 \u0027 ''", "é\"𝄞"];
    for name in names {
        let call = nodes[0].post(Api::Chat.path(), json!({"model": name}).to_string());
        call.header("x-steadygate-session", name.as_bytes()).ask().await;
    }

    for name in names {
        let in_url =
            percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        let calls = nodes[0].get(&format!("/admin/api/sessions/{in_url}/requests")).ask().await;
        let call = &calls.json()["requests"][0];
        assert_eq!([&call["session"], &call["model"]], [name; 2]);
    }
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_chain_of_stored_responses_that_alternates_is_one_session() {
    let postgres = Postgres::start().await;
    let upstream = crate::metering::conversations::varying_upstream();
    let nodes: [_; 2] = nodes(&postgres.url(), "", &upstream).await;

    let mut previous = Value::Null;
    let mut sessions = Vec::new();
    for (turn, words) in ["Fix the tests.", "Go on.", "And on.", "Once more."].iter().enumerate() {
        let request = json!({"model": "m", "input": words, "previous_response_id": previous});
        let answer = nodes[turn % 2].post(Api::Responses.path(), request.to_string()).ask().await;
        previous = answer.json()["id"].clone();
        sessions.push(answer.ours("session").unwrap().to_owned());
    }

    sessions.dedup();
    assert_eq!(sessions.len(), 1, "{sessions:?}");
}
