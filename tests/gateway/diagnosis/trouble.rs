//! `sessions` and `why`.

use super::{abandon, assert_has, call_in, puppet};
use crate::support::talk::*;
use crate::support::*;

const API: Api = Api::Chat;

async fn play(gateway: &Gateway, session: &str, plays: &[&str]) {
    for play in plays {
        let call = call_in(gateway, session, API, &API.prompt("hello", *play == "cut"));
        call.header("x-play", *play).ask().await;
        tokio::time::sleep(millis(2)).await;
    }
}

#[tokio::test]
async fn each_kind_of_trouble_is_listed_with_its_reason_and_the_worst_first() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    play(&gateway, "fine", &["", "status 400", ""]).await;
    play(&gateway, "lost", &["cut", ""]).await;
    play(&gateway, "failed", &["", "status 503"]).await;
    play(&gateway, "rejected", &["", "status 404"]).await;
    abandon(&gateway, "abandoned").await;
    for _ in 0..2 {
        let call = call_in(&gateway, "capped", API, &API.prompt("hello", false));
        call.header("x-steadygate-budget-usd", "0.001").ask().await;
    }
    let looping: Vec<_> =
        [human("Build it.")].into_iter().chain(vec![shell("make").failed().alone(); 5]).collect();
    let idle = [
        human("Do it."),
        todo("Fix it", "in_progress").alone(),
        todo("Fix it", "completed").alone(),
    ];
    for (session, turns) in [("looped", &looping[..]), ("finding", &idle)] {
        call_in(&gateway, session, API, &request(API, &entries(API, turns), false)).ask().await;
    }
    for _ in 0..3 {
        play(&gateway, "uncached", &["usage 9000 0"]).await;
    }

    let listed = gateway.home.report("sessions --trouble").await;
    let found: Vec<_> = listed["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["id"], it["trouble"]]))
        .collect();
    let expected = json!([
        ["capped", ["stopped_by_budget"]],
        ["failed", ["last_call_failed"]],
        ["rejected", ["last_call_rejected"]],
        ["looped", ["looped"]],
        ["lost", ["lost_calls"]],
        ["abandoned", ["abandoned_calls"]],
        ["finding", ["finding"]],
        ["uncached", ["poor_cache"]],
    ]);
    assert_eq!(json!(found), expected);
    assert_eq!(
        gateway.get("/admin/api/sessions?trouble=true").ask().await.json()["sessions"],
        listed["sessions"]
    );
    assert_eq!(gateway.home.report("sessions").await["sessions"].as_array().unwrap().len(), 9);

    let table = gateway.home.run("sessions --trouble").await.stdout;
    assert_has(
        &table,
        &["stopped by a budget", "1 lost call", "finding: null_step", "8 sessions need a look"],
    );
    let csv = gateway.home.run("sessions --trouble --session lost --format csv").await.stdout;
    assert!(csv.ends_with(",lost_calls\r\n") && csv.lines().count() == 2, "{csv}");
    assert_eq!(
        gateway.home.run("sessions --trouble --session fine --format line").await.stdout,
        "0 sessions need a look, spend: $0\n"
    );

    // A session that goes on is out of trouble.
    play(&gateway, "rejected", &[""]).await;
    assert_eq!(gateway.home.report("why rejected").await["trouble"], json!([]));
}

#[tokio::test]
async fn a_title_that_is_made_afterwards_does_not_hide_how_the_work_ended() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    play(&gateway, "s", &["status 400"]).await;
    gateway
        .call(API, &API.prompt("Generate a title for this conversation:\nhello", false))
        .ask()
        .await;

    let why = gateway.home.report("why s").await;
    assert_eq!((&why["ending"], &why["error"]["status"]), (&json!("rejected"), &json!(400)));
}

#[tokio::test]
async fn a_rejection_keeps_its_names_and_nothing_that_could_quote() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    for (api, streamed) in every_kind() {
        for (param, kept) in
            [("messages[3].content", true), ("sk-abc123", false), ("plan:9f8e7d", false)]
        {
            gateway.hello(api, streamed).header("x-play", format!("reject {param}")).ask().await;
            let attempt = &gateway.record().await["attempts"][0];
            let names = ["type", "code", "param"].map(|name| &attempt["failure"][name]);
            assert_eq!(
                json!([attempt["status"], names]),
                json!([400, ["invalid_request_error", "bad_value", kept.then_some(param)]])
            );
        }
    }

    gateway.hello(API, false).header("x-play", "reject top_k").ask().await;
    let told = gateway.home.run("why s").await.stdout;
    assert_has(
        &told,
        &[
            "ended on a rejected call: 400 (invalid_request_error, bad_value, about top_k)",
            "Next: Correct `top_k`",
        ],
    );
    assert!(!(gateway.home.stored_text() + &told).contains("secret plan"));
}

#[tokio::test]
async fn time_is_split_between_the_model_retries_the_queue_and_the_agent() {
    let (gateway, _upstream) = rig([]).await;
    let attempt = |start: u32, duration: u32, has_failed: bool| {
        let failure = json!({"class": "transient", "kind": "closed", "possibly_billed": false});
        json!({"upstream": "a", "start_ms": start * 1000, "duration_ms": duration * 1000, "failure": has_failed.then_some(failure)})
    };
    // The second call is a subagent's, beside the first one's answer.
    let calls = [
        (0, 20, vec![attempt(2, 1, true), attempt(7, 13, false)]),
        (15, 24, vec![attempt(1, 8, false)]),
        (84, 90, vec![attempt(0, 6, false)]),
    ];
    let records = calls.map(|(start, end, attempts): (i64, i64, _)| {
        let mut record =
            history::answered(&start.to_string(), 1_700_000_000_000 + start * 1000, "s");
        record["ended_at"] = json!(jiff::Timestamp::from_second(1_700_000_000 + end).unwrap());
        record["attempts"] = attempts.into();
        record
    });
    history::store(&gateway.home, records.into());

    let why = gateway.get("/admin/api/sessions/s/why").ask().await.json();
    let time = json!({"total_ms": 90_000, "model_ms": 23_000, "retries_ms": 5000, "queue_ms": 2000, "agent_ms": 60_000});
    assert_eq!((&why["time"], &why["rescued_requests"]), (&time, &json!(1)));
    assert_eq!(why, gateway.home.report("why s").await);

    let sentence = "It took 90 s: 60 s on the agent's own tools or its user, 23 s on the model, 5.0 s on failed attempts and retries and 2.0 s in the gateway and its queue.";
    assert_has(
        &gateway.home.run("why s").await.stdout,
        &[sentence, "Its 3 calls to m cost $0.009.", "nothing needs doing"],
    );
    assert_has(
        &gateway.get("/admin/sessions/s").ask().await.body.replace("&#39;", "'"),
        &[sentence],
    );
}

#[tokio::test]
async fn it_names_the_budget_that_stopped_a_session_and_the_way_on() {
    let upstream = puppet();
    let gateway = Home::with_config("budget.session_usd = 0.005").serve(&upstream.url()).await;
    let key = gateway.home.keys("create alice --budget 0.002").await;
    for _ in 0..3 {
        let call = |session| call_in(&gateway, session, API, &API.prompt("hello", false));
        call("by-key").bearer_auth(&key).ask().await;
        call("by-header").header("x-steadygate-budget-usd", "0.001").ask().await;
        call("by-default").ask().await;
    }

    let cases = [
        (
            "by-key",
            "key",
            ["the budget of key alice, $0.002", "steadygate keys update alice --budget USD"],
        ),
        (
            "by-header",
            "header",
            [
                "$0.001 that its client sets in the header x-steadygate-budget-usd",
                "raise the header",
            ],
        ),
        (
            "by-default",
            "session",
            ["a cap of $0.005", "PUT /admin/api/sessions/by-default/budget?owner=local"],
        ),
    ];
    for (session, kind, said) in cases {
        assert_has(&gateway.home.run(&format!("why {session}")).await.stdout, &said);
        assert_has(&gateway.get(&format!("/admin/sessions/{session}")).ask().await.body, &said);
        assert_eq!(
            gateway.home.report(&format!("why {session}")).await["last_call"]["stopped_by"]["budget"],
            kind
        );
    }

    let unknown = gateway.home.run("why nobody").await;
    assert!(!unknown.succeeded && unknown.stderr.contains("there is no session"), "{unknown:?}");
}

#[tokio::test]
async fn a_filtered_list_has_the_totals_that_spend_gives_in_their_order() {
    let (gateway, _upstream) = rig([]).await;
    history::insert_random(&gateway.home, 1, 1_700_000_000_000, 400);
    let filters =
        ["", "--model m1", "--tag team=a", "--since 2023-11-12T10:07 --until 2023-11-14T03:52:11"];
    for (index, one) in filters.iter().enumerate() {
        for other in filters[index + 1..].iter().chain(&["", "--owner local"]) {
            let spend = gateway.home.spend(&format!("--by session {one} {other}")).await;
            let mut expected = spend["rows"].as_array().unwrap().clone();
            expected.sort_by_key(|row| std::cmp::Reverse(nanos(&row["cost_usd"])));
            let listed = gateway.home.report(&format!("sessions --sort cost {one} {other}")).await;

            let figures = |row: &Value, id: &str| {
                json!([row[id], row["owner"], row["requests"], row["cost_usd"], row["tokens"]])
            };
            let listed: Vec<_> =
                listed["sessions"].as_array().unwrap().iter().map(|it| figures(it, "id")).collect();
            assert!(listed.len() > 3);
            assert_eq!(
                listed,
                expected.iter().map(|it| figures(it, "session")).collect::<Vec<_>>(),
                "{one} {other}"
            );
        }
    }
}
