//! `steadygate spend`

use crate::support::*;

/// Session `a`: two priced calls. `b`: one unpriced. `c`: one unpriced and one estimated.
async fn spent() -> Gateway {
    let api = Api::Chat;
    let mut replies = vec![api.answer("hi", false); 4];
    replies.push(api.answer_using("hi", false, &json!({"prompt_tokens": 6495})));
    let (gateway, _upstream) = rig(replies).await;
    for (session, model) in [("a", "m"), ("a", "m"), ("b", "alias"), ("c", "alias"), ("c", "m")] {
        gateway
            .post(&format!("/s/{session}{}", api.path()), json!({"model": model}).to_string())
            .ask()
            .await;
    }
    gateway
}

#[tokio::test]
async fn a_line_marks_what_is_not_exact_and_never_shows_unknown_as_zero() {
    let gateway = spent().await;
    let cases = [
        ("--session a", "spend: $0.006\n"),
        ("--session b", "spend: unknown (1 unpriced)\n"),
        ("--session c", "spend: $0.013 (1 unpriced, 1 estimated)\n"),
        ("--by model", "spend: $0.019 (2 unpriced, 1 estimated)\n"),
    ];
    for (args, line) in cases {
        assert_eq!(gateway.home.run(&format!("spend --format line {args}")).await.stdout, line);
    }
}

#[tokio::test]
async fn a_sessions_json_is_the_admin_apis() {
    let gateway = spent().await;
    let session = gateway.home.spend("--session b").await;
    assert_eq!(session, gateway.get("/admin/api/sessions/b").ask().await.json());
    let expected = json!({"id": "b", "owner": "local", "requests": 1, "cost_usd": null, "possibly_billed_usd": "0", "unpriced_requests": 1,
        "estimated_requests": 0, "tokens": {"input": 1000, "cache_read": 0, "cache_write": 0, "output": 100}});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(session.get(field), Some(value), "{field}");
    }
}

#[tokio::test]
async fn groupings_share_one_total_with_no_gateway_running() {
    let mut gateway = spent().await;
    gateway.stop().await;
    let cases = [
        ("model", json!([["alias", null], ["m", "0.019"]])),
        ("session", json!([["a", "0.006"], ["b", null], ["c", "0.013"]])),
    ];
    for (by, expected) in cases {
        let report = gateway.home.spend(&format!("--by {by}")).await;
        let rows: Value = report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row[by], row["cost_usd"]]))
            .collect();
        assert_eq!((rows, &report["total"]["cost_usd"]), (expected, &json!("0.019")));
    }
    assert_eq!(
        gateway.home.spend("--by model,session --session c").await["rows"]
            .as_array()
            .unwrap()
            .len(),
        2
    );

    let table = gateway.home.run("spend --by model").await.stdout;
    let words: Vec<String> =
        table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        words[1..4],
        [
            "alias 2 2000 0 0 200 unknown 0 2 $0",
            "m 3 8495 0 0 201 $0.019 1 0 $0",
            "total 5 10495 0 0 401 $0.019 1 2 $0"
        ]
    );
    let store = if gateway.home.database.is_some() {
        "postgres://steadygate:***@"
    } else {
        "steadygate.db"
    };
    assert!(
        table.contains("[prices]") && table.contains("UTC") && table.contains(store),
        "{table}"
    );
}

#[tokio::test]
async fn a_call_belongs_to_the_local_day_on_which_it_started() {
    let gateway = spent().await;
    // 2020-01-31 23:45 UTC
    let earlier =
        "SELECT 'early', 1580514300000 AS started_at, 'local', 'a', '{}', 'm', 'a', 6000000, 0, 0";
    history::insert(&gateway.home, earlier);

    for (zone, day) in [("UTC", "2020-01-31"), ("EAST-5:45", "2020-02-01")] {
        let output = Home::finish(
            gateway
                .home
                .command()
                .env("TZ", zone)
                .args(["spend", "--by", "day", "--format", "json"]),
        )
        .await;
        let first = &serde_json::from_str::<Value>(&output.stdout).unwrap()["rows"][0];
        assert_eq!((&first["day"], &first["cost_usd"]), (&json!(day), &json!("0.006")));
    }
    let current = gateway.home.spend("").await;
    assert_eq!(
        (&current["today"]["cost_usd"], &current["month"]["requests"]),
        (&json!("0.019"), &json!(5))
    );
    let table = gateway.home.run("spend").await.stdout;
    assert!(table.contains("today") && table.contains("this month"), "{table}");
}

#[tokio::test]
async fn a_missing_store_or_session_is_said_so() {
    let home = Home::on_sqlite("");
    let output = home.run("spend --format line").await;
    assert_eq!((output.succeeded, &output.stdout[..]), (true, "spend: $0\n"));
    assert!(output.stderr.contains("no store") && !home.path("data").exists());

    let output = home.run("spend --session typo").await;
    assert!(
        !output.succeeded && output.stdout.is_empty() && output.stderr.contains("\"typo\""),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_line_does_not_say_nothing_was_spent_when_something_may_have_been() {
    let (gateway, _upstream) = rig([Reply::cloudflare(520)]).await;
    gateway.hello(Api::Chat, true).ask().await;
    let line = gateway.home.run("spend --session s --format line").await.stdout;
    assert_eq!(line, "spend: $0 (<$0.001 possibly billed)\n");
}

#[tokio::test]
async fn a_store_that_cannot_be_written_is_still_read() {
    let mut gateway = spent().await;
    // Root may write anywhere, but not even root can lock a folder as a file.
    std::fs::remove_file(gateway.home.path("data/start.lock")).unwrap();
    std::fs::create_dir(gateway.home.path("data/start.lock")).unwrap();
    assert_eq!(gateway.home.spend("--session a").await["cost_usd"], "0.006");
    gateway.stop().await;
    assert_eq!(gateway.home.spend("--session a").await["cost_usd"], "0.006");
}
