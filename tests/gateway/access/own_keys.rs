//! An upstream with its own key: what reaches it, and that the key reaches nobody.

use tokio::io::AsyncReadExt;

use crate::support::*;

const KEYED: &str = r#"api_key_env = "KEY""#;
const REFUSED: &str = "not_allowed_with_upstream_key";

async fn keyed(replies: Vec<Reply>) -> (Gateway, ScriptedUpstream) {
    let (gateway, [upstream]) = rig_several("", [(KEYED, replies)]).await;
    (gateway, upstream)
}

#[tokio::test]
async fn its_key_replaces_all_that_speaks_for_the_client() {
    let clients = [
        "authorization",
        "x-api-key",
        "api-key",
        "cookie",
        "openai-organization",
        "openai-project",
        "x-litellm-tags",
        "x-steadygate-session",
    ];
    let bearer = format!("Bearer {KEY}");
    for (api, header, value) in [
        (Api::Chat, "authorization", &*bearer),
        (Api::Responses, "authorization", &bearer),
        (Api::Messages, "x-api-key", KEY),
    ] {
        let reply = api
            .answer("hi", true)
            .header("x-litellm-key-spend", "9")
            .header("x-litellm-call-id", "c");
        let (gateway, upstream) = keyed(vec![reply]).await;

        let call =
            clients.iter().fold(gateway.hello(api, true), |call, name| call.header(*name, "mine"));
        let answer = call.header("anthropic-version", "1").ask().await;

        let sent = &upstream.received()[0];
        assert_eq!(
            (sent.header(header), sent.header("anthropic-version")),
            (Some(value), Some("1"))
        );
        assert!(!format!("{:?}", sent.headers).contains("mine"), "{sent:?}");
        assert_eq!(
            (answer.header("x-litellm-key-spend"), answer.header("x-litellm-call-id")),
            (None, Some("c"))
        );
        assert!(gateway.log().contains("access.anonymous"));
    }
}

#[tokio::test]
async fn a_key_can_come_from_a_file_and_go_in_any_header() {
    let upstream = upstream([Api::Chat.answer("hi", false)]);
    let table = format!(
        "[[upstreams]]\nurl = \"{}\"\napi_key_file = \"key.txt\"\nkey_header = \"Api-Key\"",
        upstream.url()
    );
    let home = Home::with_config(&format!("access.anonymous = true\n{table}"));
    home.write("key.txt", format!("\u{feff}{KEY}\r\n"));

    home.start(&mut home.command()).await.hello(Api::Chat, false).ask().await;

    let sent = &upstream.received()[0];
    assert_eq!((sent.header("api-key"), sent.header("authorization")), (Some(KEY), None));
    let checked = home.run("check").await;
    assert!(checked.succeeded && !checked.stdout.contains("AAAA"));
}

#[tokio::test]
async fn the_key_is_in_nothing_that_a_client_the_log_or_the_store_gets() {
    for api in Api::ALL {
        let echo = format!("bad key {KEY}");
        let (error, event) = (
            api.error("authentication_error", &echo),
            api.error_event("authentication_error", &echo),
        );
        let replies = vec![
            Reply::json(401, &error).header("x-request-id", &echo),
            Reply::status(401).send(error.to_string().replace('/', r"\/")),
            Reply::status(401)
                .header("content-encoding", "gzip")
                .send(crate::relay::proxy::compressed("gzip", &echo).await),
            Reply::json(200, &error),
            Reply::stream().send(event.clone()),
            Reply::stream().send(api.delta("hi")).pause(millis(20)).send(event.clone()),
            Reply::json(401, &error).after(millis(900)),
            Reply::stream().send(event).after(millis(900)),
        ];
        let (mut gateway, [_upstream]) =
            rig_several(r#"timeouts.hold_headers = "500ms""#, [(KEYED, replies.clone())]).await;

        for reply in &replies {
            let answer = gateway.hello(api, true).ask().await;
            assert!(
                answer.body.contains("bad key ***") && !format!("{answer:?}").contains("AAAA"),
                "{reply:?} gave {answer:?}"
            );
        }
        gateway.stop().await;
        assert!(!(gateway.log() + &gateway.home.stored_text() + &gateway.banner).contains("AAAA"));
    }
}

#[tokio::test]
async fn only_the_understood_routes_the_models_and_token_counting_reach_it() {
    let (gateway, [upstream]) = rig_several(
        "",
        [(
            &format!("{KEYED}\nmodels = {{ m = \"real\" }}"),
            vec![Reply::json(200, &json!({"data": []}))],
        )],
    )
    .await;
    let refused = [
        gateway.get("/key/info"),
        gateway.get("/v1/responses/resp_1"),
        gateway.get("/v1/models/x"),
        gateway.get("/v1/messages/count_tokens"),
        gateway.post("/v1/models", "{}"),
        gateway.post("/v1/files", "{}"),
        gateway.post("/v1/messages/batches", r#"{"model":"m"}"#),
        gateway.post("/v1/messages/count_tokens", "not JSON"),
        gateway.post("/v1/responses/input_tokens", r#"{"conversation":"c"}"#),
    ];
    for call in refused {
        assert_eq!(call.ask().await.refusal(), (400, REFUSED.into()));
    }
    for path in [
        "/v1/models/../../key/info",
        "/v1/models/%2e%2E/files",
        "/v1/./models",
        "/v1/models/..%2ffiles",
    ] {
        let mut socket = gateway
            .raw(&format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n"))
            .await;
        let mut response = String::new();
        socket.read_to_string(&mut response).await.unwrap();
        assert!(response.starts_with("HTTP/1.1 400") && response.contains("`..`"), "{response}");
    }
    assert!(upstream.received().is_empty());

    gateway.get("/v1/models").ask().await;
    gateway.post("/v1/messages/count_tokens?beta=true", r#"{"model":"m"}"#).ask().await;

    let received = upstream.received();
    assert_eq!(received[0].header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(
        (received[1].header("x-api-key"), &received[1].json()["model"]),
        (Some(KEY), &json!("real"))
    );
}

#[tokio::test]
async fn a_request_that_is_unfit_for_it_is_refused_or_goes_to_a_keyless_upstream() {
    let ok = || vec![Api::Responses.answer("hi", false)];
    let (alone, upstream) = keyed(ok()).await;
    let (with_keyless, upstreams) = rig_several("", [(KEYED, ok()), ("", ok())]).await;
    let unfit = [
        r#""background":true"#,
        r#""conversation":{"id":"c"}"#,
        r#""previous_response_id":"someone-elses""#,
        r#""model":"dear""#,
        r#""x":1,"\u0078":2"#,
        r#""Model":"dear""#,
    ];
    for members in unfit {
        let body = format!(r#"{{{members},"model":"m"}}"#);
        assert_eq!(
            alone.post("/v1/responses", body.clone()).ask().await.refusal(),
            (400, REFUSED.into()),
            "{members}"
        );
        assert_eq!(with_keyless.post("/v1/responses", body).ask().await.status, 200);
    }
    assert_eq!((upstream.received().len(), counts(&upstreams)), (0, [0, unfit.len()]));
    let fit = r#"{"model":"m","background":false,"conversation":null,"previous_response_id":null}"#;
    assert_eq!(alone.post("/v1/responses", fit).ask().await.status, 200);
}

#[tokio::test]
async fn a_response_can_be_continued_only_by_its_owner_and_where_it_was_made() {
    let api = Api::Responses;
    for streamed in [true, false] {
        let (mut first, _upstreams) = rig_several(
            "",
            [(KEYED, vec![Reply::nothing()]), (KEYED, vec![api.answer("hi", streamed)])],
        )
        .await;
        let home = first.home.clone();
        let start = async || {
            home.start(home.command().env("KEY", KEY).args(["--listen", "0.0.0.0:0"])).await
        };
        first.stop().await;
        start().await.hello(api, streamed).bearer_auth("mine").ask().await;

        let restarted = start().await;
        let go_on = |key| {
            restarted
                .call(api, &json!({"model": "m", "previous_response_id": "same"}))
                .bearer_auth(key)
                .ask()
        };

        assert_eq!(go_on("theirs").await.refusal(), (400, REFUSED.into()));
        let answer = go_on("mine").await;
        assert_eq!(
            (answer.status, answer.ours("upstream"), answer.ours("attempts")),
            (200, Some("b"), Some("1"))
        );
    }
}

#[tokio::test]
async fn no_web_page_can_spend_it_whatever_credential_it_makes_up() {
    let (gateway, upstream) = keyed(vec![Api::Chat.answer("hi", false)]).await;
    let foreign = [
        ("origin", "https://evil.example"),
        ("host", "evil.example:7171"),
        ("x-forwarded-for", "203.0.113.1"),
    ];
    for (name, value) in foreign {
        for call in [
            gateway.hello(Api::Chat, false),
            gateway.hello(Api::Chat, false).bearer_auth("made-up"),
            gateway.get("/v1/models"),
        ] {
            assert_eq!(call.header(name, value).ask().await.refusal(), (403, "not_local".into()));
        }
    }
    let home = &gateway.home;
    let open = home.start(home.command().env("KEY", KEY).args(["--listen", "0.0.0.0:0"])).await;
    let rebound = || open.hello(Api::Chat, false).header("host", "evil.example");
    assert_eq!(rebound().header("origin", "http://evil.example").ask().await.status, 403);
    assert!(upstream.received().is_empty());
    assert_eq!(rebound().ask().await.status, 200);
}

#[tokio::test]
async fn without_an_own_key_the_guard_stops_only_calls_that_bring_no_credential() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let proxied = || gateway.hello(Api::Chat, false).header("host", "gate.example");
    assert_eq!(proxied().ask().await.refusal(), (403, "not_local".into()));
    assert_eq!(proxied().bearer_auth("mine").ask().await.status, 200);
}

#[tokio::test]
async fn an_agents_warm_up_is_no_refusal_and_uses_none_of_a_keys_rate() {
    let (gateway, upstream) = keyed(vec![Api::Messages.answer("hi", false)]).await;
    let key = gateway.home.keys("create cy --rpm 1").await;

    let warm_up =
        gateway.request(http::Method::HEAD, "/s/s/api/hello").bearer_auth(&key).ask().await;
    let call = gateway.hello(Api::Messages, false).bearer_auth(&key).ask().await;

    assert_eq!((warm_up.status, call.status, upstream.received().len()), (200, 200, 1));
    assert!(!gateway.log().contains(REFUSED));
}
