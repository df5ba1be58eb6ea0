//! `reconcile`

use super::*;

/// Noon on 13 January 2026.
const NOON: i64 = 1_768_305_600_000;

const SPEND_LOG: &str = "request_id,call_type,spend,startTime,model,model_group
a,acompletion,0.003,2026-01-13 12:00:00.120,openai/m,m
b,acompletion,0.0045,2026-01-13 12:00:00.250,openai/m,m
c-lost,acompletion,0.002,2026-01-13 12:00:01.000,openai/m,m
c,acompletion,0.003,2026-01-13 12:00:04.000,openai/m,m
stranger,acompletion,1.25,2026-01-13 12:30:00.000,openai/m,m
";

/// Three calls of $0.003. The last had an attempt before, which was possibly billed at $0.002.
async fn ledger() -> Home {
    let records = ["a", "b", "c"].map(|id| {
        let mut record = history::answered(&format!("our-{id}"), NOON, "s");
        record["first_token_ms"] = 100.into();
        record["attempts"][0]["upstream_ids"] = json!([id]);
        if id == "c" {
            let lost = json!({"upstream": "a", "start_ms": 0, "duration_ms": 1, "status": 504, "upstream_ids": ["c-lost"],
                "failure": {"class": "doubtful", "kind": "status", "possibly_billed": true}});
            record["attempts"].as_array_mut().unwrap().insert(0, lost);
            record["possibly_billed_usd"] = "0.002".into();
        }
        record
    });
    let home = Home::on_sqlite("");
    home.keys("create alice").await;
    history::store(&home, records.into());
    home
}

async fn reconcile(home: &Home, export: impl AsRef<[u8]>) -> Value {
    home.write("export", export);
    home.report("reconcile export").await
}

const AMOUNTS: [&str; 4] = ["export_usd", "ledger_usd", "explained_usd", "unexplained_usd"];

#[tokio::test]
async fn an_export_with_ids_is_compared_by_call() {
    let home = ledger().await;

    let result = reconcile(&home, SPEND_LOG).await;

    assert_eq!(
        columns(&result["calls"], &["id", "export_ids"]),
        json!([["our-b", ["b"]], ["our-c", ["c-lost", "c"]]])
    );
    let amounts = json!([["0.0045", "0.003", "0", "0.0015"], ["0.005", "0.003", "0.002", "0"]]);
    assert_eq!(columns(&result["calls"], &AMOUNTS), amounts);
    assert_eq!(
        columns(&result["days"], &["export_ids", "unexplained_usd"]),
        json!([[["stranger"], "1.25"]])
    );
    assert_eq!(
        columns(&json!([result["total"]]), &AMOUNTS),
        json!([["1.2625", "0.009", "0.002", "1.2515"]])
    );
    assert_has(
        &home.run("reconcile export").await.stdout,
        &["our-b", "explain $0.002, which leaves $1.2515"],
    );
}

#[tokio::test]
async fn each_providers_columns_are_read() {
    let exports = [
        (
            "OpenAI",
            "start_time,end_time,start_time_iso,amount_value,amount_currency,line_item
            1768262400,1768348800,2026-01-13T00:00:00+00:00,0.02,usd,\"m, input\"
            1768262400,1768348800,2026-01-13T00:00:00+00:00,0.01,usd,\"m, output\"
            1768348800,1768435200,2026-01-14T00:00:00+00:00,,,",
        ),
        (
            "Anthropic",
            "usage_date_utc,model,workspace,token_type,cost_usd
            2026-01-13,m,Default,input_no_cache,0.02
            2026-01-13,m,Default,output,0.01",
        ),
        (
            "OpenRouter",
            "generation_id,created_at,cost_total,model_permaslug,byok_usage_inference
            gen-1,2026-01-13 12:00:00.5,0.01,vendor/m,0.02",
        ),
        (
            "LiteLLM",
            r#"[{"request_id": "x", "spend": 3e-2, "startTime": "2026-01-13T12:00:00Z", "model": "m"}]"#,
        ),
    ];
    let home = ledger().await;
    for (provider, export) in exports {
        let result = reconcile(&home, export).await;
        assert_eq!(result["provider"], provider);
        let expected = json!([["0.03", "0.009", "0.002", "0.019"]]);
        assert_eq!(columns(&result["days"], &AMOUNTS), expected, "{provider}");
    }
}

#[tokio::test]
async fn a_file_as_a_spreadsheet_saves_it_gives_the_same_result() {
    let home = ledger().await;
    let expected = reconcile(&home, SPEND_LOG).await;
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(SPEND_LOG.replace(',', "\t").encode_utf16().collect::<Vec<_>>());
    let german = SPEND_LOG.replace(',', ";").replace('.', ",").replace("2026-01-13", "13.01.2026");
    let saved: [Vec<u8>; 8] = [
        format!("\u{feff}{}", SPEND_LOG.replace('\n', "\r\n")).into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
        german.into(),
        SPEND_LOG.replace("2026-01-13", "1/13/26").into(),
        SPEND_LOG.replace("request_id", "Request ID").replace("startTime", " START TIME ").into(),
        format!(
            "January's spend,,,\n,,,\n{}Total,,1.2625,,,\n",
            SPEND_LOG.replace('\n', "\n,,,\n\n")
        )
        .into(),
        SPEND_LOG.replace("0.0045", "4.50E-03").replace("1.25", "$1.25").into(),
        SPEND_LOG.replace('\n', "\r").into(),
    ];
    for file in saved {
        assert_eq!(reconcile(&home, &file).await, expected, "{}", String::from_utf8_lossy(&file));
    }
}

#[tokio::test]
async fn a_file_that_is_in_doubt_gets_a_message_that_names_the_cause() {
    let home = ledger().await;
    let cases = [
        (SPEND_LOG.replace("2026-01-13", "01/02/2026"), "--dates"),
        (SPEND_LOG.replace("0.0045", "n/a"), "line 3: spend"),
        (SPEND_LOG.replace("0.0045", "0,0045"), "line 3 has more cells"),
        (SPEND_LOG.replace("\nb,", "\na,"), "the same id"),
        (SPEND_LOG.replace("spend", "cost"), "startTime and spend"),
        ("start_time,amount_value,amount_currency\n1768262400,1,eur".to_owned(), "\"eur\""),
        ("request_id,spend,startTime\n".to_owned(), "no row"),
    ];
    for (file, cause) in cases {
        home.write("export", file);
        let output = home.run("reconcile export").await;
        assert!(!output.succeeded && output.stderr.contains(cause), "{cause}: {output:?}");
    }

    home.write("export", SPEND_LOG.replace("2026-01-13", "01/02/2026"));
    assert_eq!(home.report("reconcile export --dates day-first").await["first_day"], "2026-02-01");
}

#[tokio::test]
async fn a_message_has_the_line_that_an_editor_shows_and_tells_of_rounded_amounts() {
    let home = ledger().await;
    let export = "request_id,startTime,spend\n\na,2026-01-13,$0.00\n\nb,2026-01-13,$0.01\n";
    for line_break in ["\n", "\r\n", "\r"] {
        home.write("export", export.replace("$0.01", "n/a").replace('\n', line_break));
        assert_has(&home.run("reconcile export").await.stderr, &["line 5: spend"]);
    }
    home.write("export", export);
    assert_has(&home.run("reconcile export").await.stderr, &["whole cents"]);
}

#[tokio::test]
async fn every_attempt_keeps_its_upstreams_ids() {
    for (api, streamed) in every_kind() {
        let failure =
            Reply::status(503).header("x-litellm-call-id", "first").header("x-request-id", "r1");
        let answer = api.answer("hi", streamed).header("x-litellm-call-id", "second");
        let (gateway, _upstream) = rig([failure, answer]).await;
        gateway.hello(api, streamed).ask().await;

        let attempts = gateway.record().await["attempts"].take();
        assert_has(&attempts[0]["upstream_ids"].to_string(), &["first", "r1"]);
        assert_has(&attempts[1]["upstream_ids"].to_string(), &["second"]);
    }
}

#[tokio::test]
async fn days_without_calls_need_no_upstream_and_the_file_cannot_command_the_terminal() {
    let home = ledger().await;
    home.write("export", "usage_date_utc,model,cost_usd\n2026-02-20,\u{1b}[2Jm,0.125\n");

    let text = home.run("reconcile export --of-upstream a").await.stdout;

    assert_has(&text, &["[2Jm", "The export has $0.125, and the ledger $0"]);
    assert!(!text.contains('\u{1b}'));
}
