//! Bytes, headers and routes.

use async_compression::tokio::write::{BrotliEncoder, GzipEncoder, ZstdEncoder};
use reqwest::Method;
use tokio::io::AsyncWriteExt;

use crate::support::*;

/// `text` in `encoding`: what a flush after it gives, and then the rest.
async fn compress(encoding: &str, text: &str) -> (Vec<u8>, Vec<u8>) {
    macro_rules! with {
        ($encoder:ident) => {{
            let mut encoder = $encoder::new(Vec::new());
            encoder.write_all(text.as_bytes()).await.unwrap();
            encoder.flush().await.unwrap();
            let flushed = std::mem::take(encoder.get_mut());
            encoder.shutdown().await.unwrap();
            (flushed, encoder.into_inner())
        }};
    }
    match encoding {
        "gzip" => with!(GzipEncoder),
        "zstd" => with!(ZstdEncoder),
        _ => with!(BrotliEncoder),
    }
}

pub async fn compressed(encoding: &str, text: &str) -> Vec<u8> {
    let (flushed, rest) = compress(encoding, text).await;
    [flushed, rest].concat()
}

#[tokio::test]
async fn bytes_and_headers_pass_both_ways() {
    for (api, streamed) in every_kind() {
        let reply = api
            .answer("hi", streamed)
            .header("x-request-id", "req_1")
            .header("keep-alive", "timeout=5")
            .header("x-steadygate-cost-usd", "9");
        let (gateway, upstream) = rig([reply]).await;
        let body = api.prompt("h\u{e9}llo", streamed).to_string().replacen(
            '{',
            "{ \"x\" : 1.10,\n\"\\u0079\":[], ",
            1,
        );

        let call = gateway.post(&format!("{}?beta=true", api.path()), body.clone());
        let call = call
            .bearer_auth("sk-1")
            .header("x-custom", "a")
            .header("x-custom", "b")
            .header("accept-encoding", "gzip");
        let answer = call
            .header("connection", "x-hop")
            .header("x-hop", "1")
            .header("x-steadygate-session", "s")
            .ask()
            .await;

        let sent = &upstream.received()[0];
        assert_eq!(
            (&sent.body[..], &sent.target),
            (body.as_bytes(), &format!("{}?beta=true", api.path()))
        );
        assert_eq!(sent.header("authorization"), Some("Bearer sk-1"));
        assert_eq!(sent.header("host"), Some(&*upstream.address.to_string()));
        assert_eq!(sent.header("accept-encoding"), Some("identity"));
        assert_eq!(sent.headers.iter().filter(|(name, _)| name == "x-custom").count(), 2);
        assert_eq!((sent.header("x-hop"), sent.header("x-steadygate-session")), (None, None));

        assert_eq!(answer.body, api.answer_body("hi", streamed));
        assert_eq!(
            (answer.header("x-request-id"), answer.header("keep-alive")),
            (Some("req_1"), None)
        );
        assert_eq!(
            (answer.ours("session"), answer.ours("attempts"), answer.ours("rules")),
            (Some("s"), Some("1"), None)
        );
        assert_eq!(answer.ours("upstream"), Some(&*upstream.address.to_string()));
        let cost = (!streamed).then_some("0.003");
        assert_eq!((answer.ours("cost-usd"), answer.ours("session-spend-usd")), (cost, cost));
        let record = gateway.record().await;
        assert_eq!(
            (record["id"].as_str(), &record["upstream_request_id"]),
            (answer.ours("request-id"), &json!("req_1"))
        );
    }
}

#[tokio::test]
async fn asking_for_usage_is_the_only_edit_and_its_chunk_is_hidden() {
    let (gateway, upstream) = rig([Api::Chat.answer("hi", true)]).await;
    let body =
        r#"{"model":"m","stream":true,"schema":{"properties":{"why":{},"answer":{}}},"x":1.10"#;

    let answer = gateway.post("/s/s/v1/chat/completions", format!("{body}}}")).ask().await;

    let sent = &upstream.received()[0];
    assert_eq!(sent.body, format!(r#"{body},"stream_options":{{"include_usage":true}}}}"#));
    assert_eq!(sent.header("transfer-encoding"), None);
    let whole = Api::Chat.answer_body("hi", true);
    let expected: String =
        whole.split_inclusive("\n\n").filter(|event| !event.contains("usage")).collect();
    assert_eq!(answer.body, expected);
    assert_eq!(gateway.record().await["cost_usd"], "0.003");
}

#[tokio::test]
async fn an_upstreams_error_keeps_its_status_and_body() {
    let body = "{ \"error\": {\"message\": \"prompt is too long\"} }\n";
    let (gateway, _upstream) = rig([Reply::status(400).header("x-why", "z").send(body)]).await;
    for (api, streamed) in every_kind() {
        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(
            (answer.status, &answer.body[..], answer.header("x-why")),
            (400, body, Some("z"))
        );
    }
}

#[tokio::test]
async fn understood_paths_work_in_every_spelling_on_one_connection() {
    let upstream = upstream([Api::Chat.answer("hi", true)]);
    let gateway =
        Home::new().serve(&format!("http://{}/openai/v2/?api-version=1", upstream.address)).await;
    let paths = [
        "/v1/chat/completions",
        "/chat/completions",
        "/s/a/chat/completions",
        "//v1//chat/completions/",
    ];
    for path in paths {
        let answer = gateway
            .post(&format!("{path}?q=2"), Api::Chat.prompt("hello", true).to_string())
            .ask()
            .await;
        assert!(answer.ours("session").is_some(), "{path}");
    }
    assert!(
        upstream
            .received()
            .iter()
            .all(|sent| sent.target == "/openai/v2/chat/completions?api-version=1&q=2")
    );
    assert_eq!(upstream.connections(), 1);
}

#[tokio::test]
async fn unknown_routes_pass_as_they_are_and_the_free_ones_leave_no_record() {
    let upstream = upstream([Reply::status(201).header("content-encoding", "x-own").send("made")]);
    let gateway = Home::new().serve(&format!("http://{}/api/v1", upstream.address)).await;
    let routes = [
        (Method::GET, "/v1/models?a=%20b", "/api/v1/models?a=%20b", ""),
        (
            Method::POST,
            "/s/a/v1/messages/count_tokens",
            "/api/v1/messages/count_tokens",
            "not JSON",
        ),
        (Method::DELETE, "/v1/responses", "/api/v1/responses", ""),
        (Method::PUT, "/key/info", "/key/info", "x"),
        (Method::GET, "/v1beta/x", "/v1beta/x", ""),
    ];
    for (method, path, target, body) in routes {
        let answer = gateway
            .request(method.clone(), path)
            .body(body)
            .header("accept-encoding", "x-own")
            .ask()
            .await;
        assert_eq!(
            (answer.status, &answer.body[..], answer.header("content-encoding")),
            (201, "made", Some("x-own"))
        );
        let sent = upstream.received().pop().unwrap();
        assert_eq!(
            (&sent.method[..], &sent.target[..], &sent.body[..]),
            (method.as_str(), target, body.as_bytes())
        );
        assert_eq!(sent.header("accept-encoding"), Some("x-own"));
    }
    let month = &gateway.home.spend("").await["month"];
    assert_eq!(json!([month["requests"], month["unpriced_requests"]]), json!([1, 1]), "the PUT");
}

#[tokio::test]
async fn an_unknown_route_is_repeated_only_when_that_is_safe() {
    let cases = [
        (Method::GET, Reply::nothing(), 200),
        (Method::GET, Reply::status(503), 200),
        (Method::POST, Reply::cloudflare(521), 200),
        (Method::POST, Reply::nothing(), 502),
        (Method::POST, Reply::cloudflare(520), 520),
        (Method::POST, Reply::status(503), 503),
    ];
    for (method, failure, status) in cases {
        let (gateway, _upstream) = rig([failure, Reply::status(200)]).await;
        assert_eq!(gateway.request(method, "/v1/files").ask().await.status, status);
    }
}

#[tokio::test]
async fn a_cut_answer_on_an_unknown_route_breaks_the_clients_connection() {
    let (gateway, _upstream) =
        rig([Reply::status(200).send("part").pause(millis(50)).close()]).await;
    assert!(gateway.get("/v1/files/1").send().await.unwrap().bytes().await.is_err());
}

#[tokio::test]
async fn a_websocket_upgrade_gets_426() {
    let (gateway, upstream) = rig([]).await;
    let answer = gateway
        .get("/v1/responses")
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .ask()
        .await;
    assert_eq!(answer.refusal(), (426, "websocket_unsupported".into()));
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn malformed_json_is_a_400_in_the_callers_dialect_that_quotes_nothing() {
    let (gateway, upstream) = rig([]).await;
    for api in Api::ALL {
        for body in [&b""[..], b"{\"model\":", b"{} x", b"\"secret\"", b"[]", b"{\"a\":\"\xff\"}"] {
            let answer = gateway.post(api.path(), body).ask().await;
            assert_eq!(answer.refusal(), (400, "invalid_json".into()));
            assert_eq!(answer.json()["error"]["type"], "invalid_request_error");
            assert_eq!(answer.json()["type"] == "error", api == Api::Messages);
            assert!(answer.ours("request-id").is_some() && !answer.body.contains("secret"));
        }
    }
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn a_request_over_the_limit_gets_a_413_that_names_it() {
    let (gateway, upstream) = rig_with(r#"limits.request = "1MiB""#, []).await;
    let body = Api::Chat.prompt(&"x".repeat(8 << 20), false).to_string();
    let chunked =
        reqwest::Body::wrap_stream(futures_util::stream::iter([std::io::Result::Ok(body.clone())]));
    let calls = [
        gateway.post("/v1/messages", body.clone()),
        gateway.post("/v1/files", body.clone()),
        gateway.post("/v1/responses", chunked),
        gateway
            .post("/v1/chat/completions", compressed("zstd", &body).await)
            .header("content-encoding", "zstd"),
    ];
    for call in calls {
        let answer = call.ask().await;
        assert_eq!(answer.refusal(), (413, "request_too_large".into()));
        assert!(answer.message().contains("1 MiB") && answer.message().contains("limits.request"));
    }
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn a_compressed_request_is_decoded_noted_and_metered() {
    let (gateway, upstream) = rig([Api::Responses.answer("hi", false)]).await;
    for (encoding, input) in [("zstd", "hi"), ("gzip", "hi"), ("zstd", "delete node_modules")] {
        let body = json!({"model": "m", "input": input}).to_string();
        let answer = gateway
            .post("/v1/responses", compressed(encoding, &body).await)
            .header("content-encoding", encoding)
            .ask()
            .await;
        assert_eq!(answer.ours("cost-usd"), Some("0.003"));
        let sent = upstream.received().pop().unwrap();
        assert_eq!(sent.header("content-encoding"), None);
        assert!(sent.json()["input"].as_str().unwrap().ends_with(input));
        assert_eq!(sent.body == body, input == "hi");
    }
    let sent_as =
        |encoding| gateway.post("/v1/responses", "{}").header("content-encoding", encoding).ask();
    assert_eq!(sent_as("gzip").await.refusal(), (400, "unreadable_body".into()));
    assert_eq!(sent_as("lzma").await.refusal(), (415, "unsupported_encoding".into()));
}

#[tokio::test]
async fn an_answer_that_is_compressed_anyway_is_decoded_as_it_arrives() {
    for encoding in ["gzip", "zstd", "br"] {
        let start = |streamed| {
            if streamed { Reply::stream() } else { Reply::status(200) }
                .header("content-encoding", encoding)
        };
        for (api, streamed) in every_kind() {
            let body = api.answer_body("hi", streamed);
            let (unfinished, _) = compress(encoding, &(api.opening() + &api.delta("early"))).await;
            let whole = start(streamed).send(compressed(encoding, &body).await);
            let (gateway, _upstream) = rig([whole, start(true).send(unfinished).hang()]).await;

            let answer = gateway.hello(api, streamed).ask().await;
            assert_eq!((&answer.body, answer.header("content-encoding")), (&body, None));
            let record = gateway.record().await;
            assert_eq!(
                (&record["cost_usd"], &record["estimated"]),
                (&json!("0.003"), &json!(false))
            );
            gateway.hello(api, true).read_until("early").await;
        }
    }
}

#[tokio::test]
async fn health_routes_answer_without_the_upstream() {
    let (gateway, upstream) = rig([]).await;
    assert_eq!(gateway.get("/healthz").ask().await.json()["status"], "ok");
    assert_eq!(gateway.get("/readyz").ask().await.json()["status"], "ready");
    assert!(upstream.received().is_empty());
}
