//! Dates, zones, formats and retention, from the command line and the admin API.

use crate::support::*;

/// A dollar a call: on 31 October 2025 at 22:30 and 23:30 UTC, on 15 November, and an hour ago.
async fn with_history(config: &str) -> Gateway {
    let (gateway, _upstream) = rig_with(config, []).await;
    let calls = r#"SELECT column1, unixepoch(column1) * 1000 AS started_at, 'local', 's', '{"team":"infra"}', 'm', 'a',
        1000000000, 0, 0 FROM (VALUES ('2025-10-31 22:30'), ('2025-10-31 23:30'), ('2025-11-15 12:07'), (datetime('now', '-1 hour')))"#;
    history::insert(&gateway.home, calls);
    gateway
}

#[tokio::test]
async fn bounds_are_dates_times_months_or_ages_in_the_zone_asked_for() {
    let gateway = with_history("").await;
    let cases = [
        ("--month 2025-11", "1"),
        ("--month 2025-11 --tz Europe/Berlin", "2"),
        ("--month 2025-11 --tz +02:00", "3"),
        ("--month 2025-10 --tz -08:00", "2"),
        ("--until 2025-11-15", "2"),
        ("--since 2025-11-15T12:07", "2"),
        ("--since 2025-10-31T23:30:00.001Z --until 2025-11-15T13:07+01:00", "0"),
        ("--since 7d", "1"),
        ("--since 30m", "0"),
        ("--since yesterday", "1"),
        ("--until 2026-01-01 --session s --model m --tag team=infra", "3"),
        ("--by day --tag team=infra --tag task=1", "0"),
    ];
    for (args, cost) in cases {
        let printed = gateway.home.spend(args).await;
        assert_eq!(printed["total"]["cost_usd"], cost, "{args}");
        let query =
            args.replace('+', "%2B").replace(" --", "&").replace("--", "").replace(' ', "=");
        let served = gateway.get(&format!("/admin/api/spend?{query}")).ask().await.json();
        assert_eq!(
            (&served["rows"], &served["timezone"]),
            (&printed["rows"], &printed["timezone"]),
            "{query}"
        );
    }
    let table = gateway.home.run("spend --by key --month 2025-11 --tz Europe/Berlin").await.stdout;
    assert!(
        table.contains("from 2025-11-01 00:00 until 2025-12-01 00:00. Days are in Europe/Berlin"),
        "{table}"
    );
}

#[tokio::test]
async fn a_question_that_makes_no_sense_is_an_error_and_not_a_zero() {
    let gateway = with_history("").await;
    let cases = [
        ("by=team", "tag:NAME"),
        ("since=2025", "2026-11-30"),
        ("since=2025-02-30", "2026-11-30"),
        ("month=11", "2026-11"),
        ("tz=Mars/Olympus", "Europe/Berlin"),
        ("tag=infra", "NAME=VALUE"),
        ("format=xml", "csv"),
        ("key=nobody", "no key named"),
        ("owner=nobody", "no key named"),
        ("key=sk-steady-0123", "like that secret"),
        ("since=2025-11-01&until=2025-11-01", "exclusive"),
        ("month=2025-11&since=7d", "leave those out"),
        ("requests&by=day", "cannot be grouped"),
        ("sinse=7d", "since"),
    ];
    for (query, cause) in cases {
        let output = gateway.home.run(&format!("spend --{}", query.replace('&', " --"))).await;
        assert!(
            !output.succeeded && output.stdout.is_empty() && output.stderr.contains(cause),
            "{output:?}"
        );
        let answer = gateway.get(&format!("/admin/api/spend?{query}")).ask().await;
        assert!(
            matches!(answer.status, 400 | 404) && answer.message().contains(cause),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn csv_keeps_clients_text_as_text_and_leaves_unknown_empty() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let names = ["=1+1", "+1", "-1", "@SUM(A1)", r#"a,"b"#, "x;=1", "équipe"];
    for name in names {
        let call = gateway.post(Api::Chat.path(), json!({"model": name}).to_string());
        call.header("x-steadygate-session", name.as_bytes()).ask().await;
    }
    let expected = ["'+1", "'-1", "'=1+1", "'@SUM(A1)", r#"a,"b"#, "x;'=1", "équipe"];
    for (args, query) in [("--by session,model", "by=session,model"), ("--requests", "requests")] {
        let text = gateway.home.run(&format!("spend {args} --format csv")).await.stdout;
        assert_eq!(
            text,
            gateway.get(&format!("/admin/api/spend?{query}&format=csv")).ask().await.body
        );
        assert!(text.starts_with('\u{feff}') && text.ends_with("\r\n"));

        let rows: Vec<std::collections::HashMap<String, String>> =
            csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
        for column in ["session", "model"] {
            let mut cells: Vec<&str> = rows.iter().map(|row| &*row[column]).collect();
            cells.sort_unstable();
            assert_eq!(cells, expected);
        }
        assert!(rows.iter().all(|row| row["cost_usd"].is_empty() && row["output_tokens"] == "100"));
    }
}

#[tokio::test]
async fn a_long_list_has_each_call_once_and_in_order_in_every_format() {
    let (gateway, _upstream) = rig([]).await;
    let calls = "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 1299)
        SELECT format('%04d', i), 1760000000000 + i / 700 AS started_at, 'local', 's', '{}', 'm', 'a', 1, 0, 0 FROM n";
    history::insert(&gateway.home, calls);

    let listed = gateway.home.spend("--requests").await;
    let ids = listed["requests"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
    assert!(ids.eq((0..1300).map(|id| format!("{id:04}"))));
    for (format, lines) in [("csv", 1301), ("table", 1303), ("line", 1)] {
        let output =
            gateway.home.run(&format!("spend --requests --session s --format {format}")).await;
        assert_eq!((output.stdout.lines().count(), &*output.stderr), (lines, ""));
    }
    assert_eq!(gateway.home.spend("--requests --model none").await, json!({"requests": []}));
}

#[tokio::test]
async fn pruning_takes_records_and_says_so_and_frees_no_budget() {
    let (mut gateway, upstream) =
        rig_with("retention.requests = \"1s\"", [Api::Chat.answer("hi", false)]).await;
    let key = gateway.home.keys("create alice --budget 0.001").await;
    gateway.capped(Api::Chat, false, "0.002").bearer_auth(&key).ask().await;
    let session = gateway.session().await;

    eventually("pruning", async || gateway.records().await.is_empty()).await;

    assert_eq!(gateway.session().await, session);
    assert!(gateway.home.run("spend --requests").await.stderr.contains("have been pruned"));
    gateway.stop().await;
    let gateway = gateway.home.serve(&upstream.url()).await;
    let other_session =
        gateway.post(Api::Chat.path(), r#"{"model": "m"}"#).bearer_auth(&key).ask().await;
    assert!(other_session.message().contains("spent $0.003 of $0.001"));
    assert_eq!(gateway.home.spend("--session s").await["budget_usd"], "0.002");
}
