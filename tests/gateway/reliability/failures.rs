//! The failure table, row by row, in each dialect, streamed and not.

use crate::support::*;

const TRANSIENT: usize = 8;
const DOUBTFUL: usize = 4;
const FINAL: usize = 1;

const SHORT_TIMEOUT: &str = r#"timeouts = { first_token = "1s", idle = "1s" }"#;

fn status(api: Api, status: u16, code: &str) -> Reply {
    Reply::json(status, &api.error(code, "no"))
}

fn in_band(api: Api, streamed: bool, code: &str) -> Reply {
    if streamed {
        Reply::stream().send(api.opening()).send(api.error_event(code, "no"))
    } else {
        Reply::json(200, &api.error(code, "no"))
    }
}

/// A 200 that has not reached its first token.
fn begun(api: Api, streamed: bool) -> Reply {
    if streamed {
        Reply::stream().send(api.opening())
    } else {
        Reply::status(200).header("content-type", "application/json").send("{\"id\":")
    }
}

/// Each failure, its kind in the record, and the attempts that it gets.
fn table(api: Api, streamed: bool) -> Vec<(Reply, &'static str, usize)> {
    let empty = if streamed { Reply::stream() } else { Reply::status(200) };
    let mut rows = vec![
        (Reply::nothing(), "closed", TRANSIENT),
        (Reply::nothing().reset(), "closed", TRANSIENT),
        (empty, "empty", TRANSIENT),
        (begun(api, streamed).close(), "cut", TRANSIENT),
        (begun(api, streamed).pause(millis(20)).reset(), "cut", TRANSIENT),
        (begun(api, streamed), if streamed { "cut" } else { "unreadable" }, TRANSIENT),
        (in_band(api, streamed, "overloaded_error"), "in_band", TRANSIENT),
        (in_band(api, streamed, "server_error"), "in_band", TRANSIENT),
        (in_band(api, streamed, "rate_limit_exceeded"), "in_band", TRANSIENT),
        (in_band(api, streamed, "unheard_of"), "in_band", DOUBTFUL),
        (in_band(api, streamed, "invalid_request_error"), "in_band", FINAL),
        (in_band(api, streamed, "context_length_exceeded"), "in_band", FINAL),
        (in_band(api, streamed, "insufficient_quota"), "in_band", FINAL),
        (status(api, 429, "insufficient_quota"), "status", FINAL),
        (status(api, 429, "enforced_spend_limit_reached"), "status", FINAL),
        (status(api, 503, "budget_exceeded"), "status", FINAL),
    ];
    let statuses: [(&[u16], _); 3] = [
        (&[408, 429, 502, 503, 529], TRANSIENT),
        (&[500, 504], DOUBTFUL),
        (&[307, 400, 401, 402, 403, 409, 413, 422, 501], FINAL),
    ];
    for (codes, attempts) in statuses {
        rows.extend(
            codes.iter().map(|code| (status(api, *code, "some_error"), "status", attempts)),
        );
    }
    // A 404 that is about no model leads to the other dialects.
    rows.push((status(api, 404, "model_not_found"), "status", FINAL));
    for (codes, attempts) in
        [(&[520, 521, 522, 523, 527, 530][..], TRANSIENT), (&[524, 525, 526], DOUBTFUL)]
    {
        rows.extend(codes.iter().map(|code| (Reply::cloudflare(*code), "status", attempts)));
    }
    rows
}

#[tokio::test]
async fn a_failure_that_passes_is_never_seen() {
    for (api, streamed) in every_kind() {
        let rows = table(api, streamed).into_iter().filter(|(_, _, attempts)| *attempts > FINAL);
        let rows: Vec<_> = rows.collect();
        let script =
            rows.iter().flat_map(|(failure, ..)| [failure.clone(), api.answer("hi", streamed)]);
        let (gateway, _upstream) = rig(script).await;

        for (failure, kind, _) in &rows {
            let answer = gateway.hello(api, streamed).ask().await;
            assert_eq!(answer.body, api.answer_body("hi", streamed), "{failure:?}");
            assert_eq!((answer.status, answer.ours("attempts")), (200, Some("2")));
            let record = gateway.record().await;
            assert_eq!(record["attempts"][0]["failure"]["kind"], *kind, "{failure:?}");
            assert_eq!((&record["outcome"], &record["cost_usd"]), (&json!("ok"), &json!("0.003")));
        }
    }
}

#[tokio::test]
async fn a_failure_that_lasts_gets_the_attempts_of_its_class_and_then_shows() {
    let cases = every_kind().map(async |(api, streamed)| {
        let rows = table(api, streamed);
        let (gateway, upstream) =
            rig(rows.iter().flat_map(|(failure, _, attempts)| vec![failure.clone(); *attempts]))
                .await;

        let mut sent = 0;
        for (row, (failure, _, attempts)) in rows.iter().enumerate() {
            let call = gateway.call(api, &api.prompt(&format!("row {row}"), streamed));
            let answer = call.ask().await;
            sent += attempts;
            assert_eq!(upstream.received().len(), sent, "{api:?} {failure:?}");
            if answer.status == 200 {
                assert!(streamed && *attempts == FINAL, "{answer:?}");
                let last_data = answer.body.rsplit_once("data: ").unwrap().1;
                assert_eq!(
                    serde_json::from_str::<Value>(last_data).unwrap()["error"]["message"],
                    "no"
                );
            } else {
                assert!(answer.json()["error"]["message"].is_string(), "{answer:?}");
            }
            let record = gateway.record().await;
            assert_eq!((&record["outcome"], &record["cost_usd"]), (&json!("failed"), &json!("0")));
        }
    });
    futures_util::future::join_all(cases).await;
}

#[tokio::test]
async fn silence_before_the_answer_is_a_doubtful_timeout() {
    let cases = every_kind().map(async |(api, streamed)| {
        let keep_alive = if streamed { ": ping\n\n" } else { "\n" };
        let start = if streamed { Reply::stream() } else { Reply::status(200) };
        let only_keep_alives =
            (0..100).fold(start, |reply, _| reply.send(keep_alive).pause(millis(100)));
        let silences = [
            Reply::nothing().hang(),
            begun(api, streamed).hang(),
            only_keep_alives,
            Reply::nothing().hang(),
        ];
        let (gateway, upstream) = rig_with(SHORT_TIMEOUT, silences).await;

        let answer = gateway.hello(api, streamed).ask().await;

        assert_eq!(answer.refusal(), (504, "upstream_timeout".into()));
        assert_eq!(upstream.received().len(), DOUBTFUL);
        let attempts = &gateway.record().await["attempts"];
        let second = if streamed { "first_token_timeout" } else { "idle_timeout" };
        assert_eq!(attempts[1]["failure"]["kind"], second);
        assert_eq!(attempts[2]["failure"]["kind"], "first_token_timeout");
    });
    futures_util::future::join_all(cases).await;
}

/// Checks that each kind of call makes all its attempts, and that each fails as `kind`.
async fn assert_unreachable(gateway: &Gateway, kind: &str, words: &str) {
    for (api, streamed) in every_kind() {
        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(answer.refusal(), (502, "upstream_unreachable".into()));
        assert_eq!(answer.json()["type"] == "error", api == Api::Messages);
        assert!(answer.message().contains(words), "{answer:?}");
        let record = gateway.record().await;
        assert_eq!(record["attempts"].as_array().unwrap().len(), TRANSIENT);
        assert_eq!(record["attempts"][0]["failure"]["kind"], kind);
        assert_eq!(record["possibly_billed_usd"], "0");
    }
}

#[tokio::test]
async fn a_refused_connection_is_transient() {
    let closed = closed_port();
    let gateway = Home::new().serve(&format!("http://{}", closed.local_addr().unwrap())).await;
    assert_unreachable(&gateway, "connect", "Connection refused").await;
}

#[tokio::test]
async fn a_name_that_does_not_resolve_is_transient() {
    // No label may be this long, so the resolver refuses it without asking any server.
    let name = format!("{}.invalid", "a".repeat(70));
    let home = Home::new();
    let gateway = home
        .start(
            home.command().env("NO_PROXY", &name).args(["--upstream", &format!("http://{name}")]),
        )
        .await;
    assert_unreachable(&gateway, "dns", "failed to lookup address").await;
}

#[tokio::test]
async fn a_connection_that_is_never_set_up_is_transient() {
    // It takes the TCP connection and never answers the TLS greeting.
    let silent = closed_port().listen(100).unwrap();
    let url = format!("https://{}", silent.local_addr().unwrap());
    let gateway = Home::with_config(r#"timeouts.connect = "50ms""#).serve(&url).await;
    assert_unreachable(&gateway, "connect_timeout", "timeout while connecting").await;
}

#[tokio::test]
async fn errors_in_the_forms_of_other_upstreams_are_retried_too() {
    let chat_streams = [
        r#"data: {"choices":[{"delta":{},"finish_reason":"error"}],"error":{"code":502,"message":"x"}}"#,
        r#"data: {"choices":[{"delta":{},"finish_reason":"insufficient_system_resource"}]}"#,
        r#"data: {"error":{"code":"500","type":"None","message":"x"}}"#,
        r#"data: {"choices":[{"delta":{},"finish_reason":"abort"}]}"#,
        r#"data: {"error":{"type":"overloaded_error","message":"retry_budget_exceeded"}}"#,
        r#"data: {"error":"overloaded"}"#,
        r#"error: {"code":503,"message":"Loading model"}"#,
        "data: [DONE]",
    ];
    let stream = |api: Api, event: &str| {
        (api, true, Reply::stream().send(api.opening() + event + "\n\ndata: [DONE]\n\n"))
    };
    let others = [
        stream(
            Api::Responses,
            "event: error\ndata: {\"type\":\"error\",\"code\":\"server_error\",\"message\":\"x\"}",
        ),
        stream(Api::Messages, r#"data: {"error":{"code":"529","message":"x"}}"#),
        (
            Api::Chat,
            false,
            Reply::json(200, &json!({"choices": [{"error": {"code": 502, "message": "x"}}]})),
        ),
        (
            Api::Chat,
            false,
            Reply::json(200, &json!({"object": "error", "code": 503, "message": "x"})),
        ),
        (Api::Responses, false, Reply::json(200, &json!({"status": "failed", "error": null}))),
        (
            Api::Chat,
            true,
            Reply::status(200).header("content-type", "text/html").send("<html>Welcome</html>"),
        ),
    ];
    for (api, streamed, failure) in
        chat_streams.map(|event| stream(Api::Chat, event)).into_iter().chain(others)
    {
        let (gateway, _upstream) =
            rig(vec![failure.clone(); 7].into_iter().chain([api.answer("hi", streamed)])).await;
        assert_eq!(
            gateway.hello(api, streamed).ask().await.body,
            api.answer_body("hi", streamed),
            "{failure:?}"
        );
    }
}
