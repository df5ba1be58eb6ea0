//! The admin API, and who may read it.

use reqwest::Method;

use crate::support::*;

const ROUTES: [&str; 3] =
    ["/admin/api/sessions", "/admin/api/sessions/s", "/admin/api/sessions/s/requests"];

async fn gateway_with(listen: &str, variables: &[(&str, &str)]) -> (Gateway, ScriptedUpstream) {
    let (home, upstream) = (Home::new(), upstream([Api::Chat.answer("hi", false)]));
    let mut command = home.command();
    let gateway = home
        .start(command.envs(variables.iter().copied()).args([
            "--listen",
            listen,
            "--upstream",
            &upstream.url(),
        ]))
        .await;
    gateway.hello(Api::Chat, false).ask().await;
    (gateway, upstream)
}

#[tokio::test]
async fn without_a_token_it_answers_only_programs_on_this_machine() {
    let (gateway, _upstream) = gateway_with("127.0.0.1:0", &[("STEADYGATE_ADMIN_TOKEN", "")]).await;
    let own_origin = format!("http://{}", gateway.address);
    for route in ROUTES {
        for (name, value) in [("host", "localhost:1"), ("host", "[::1]"), ("origin", &own_origin)] {
            assert_eq!(gateway.get(route).header(name, value).ask().await.status, 200, "{value}");
        }
        let foreign = [
            ("host", "evil.example"),
            ("host", "127.0.0.1.evil.example"),
            ("origin", "https://evil.example"),
            ("origin", "null"),
            ("sec-fetch-site", "cross-site"),
            ("x-forwarded-for", "203.0.113.1"),
            ("forwarded", "for=203.0.113.1"),
            ("via", "1.1 proxy"),
        ];
        for (name, value) in foreign {
            assert_eq!(
                gateway.get(route).header(name, value).ask().await.refusal(),
                (403, "not_local".into()),
                "{value}"
            );
        }
    }
}

#[tokio::test]
async fn without_a_token_it_is_closed_beyond_loopback() {
    let (gateway, _upstream) = gateway_with("0.0.0.0:0", &[]).await;
    for route in ROUTES {
        assert_eq!(gateway.get(route).ask().await.refusal(), (403, "admin_disabled".into()));
    }
    assert_eq!(gateway.get("/healthz").ask().await.status, 200);
}

#[tokio::test]
async fn with_tokens_it_needs_one_and_neither_goes_upstream() {
    let tokens = [("STEADYGATE_ADMIN_TOKEN", "to-manage"), ("STEADYGATE_READ_TOKEN", "to-read")];
    let (gateway, upstream) = gateway_with("127.0.0.1:0", &tokens).await;
    for route in ROUTES {
        for call in [
            gateway.get(route),
            gateway.get(route).bearer_auth("to-manag"),
            gateway.get(route).bearer_auth(""),
        ] {
            assert_eq!(call.ask().await.refusal(), (401, "admin_token_required".into()));
        }
    }
    for (_, token) in tokens {
        for route in ROUTES {
            assert_eq!(
                gateway
                    .get(route)
                    .bearer_auth(token)
                    .header("host", "gate.example")
                    .ask()
                    .await
                    .status,
                200
            );
        }
        for route in ["/admin/nothing", "/admin/api/nothing"] {
            assert_eq!(
                gateway.get(route).bearer_auth(token).ask().await.refusal(),
                (404, "not_found".into())
            );
        }
        for call in [
            gateway.get("/v1/models").bearer_auth(token),
            gateway.hello(Api::Messages, true).header("x-api-key", token),
            gateway.hello(Api::Chat, true).header("x-custom", token),
            gateway.get(&format!("/v1/files?a=b&key={}", token.replace('-', "%2D"))),
        ] {
            assert_eq!(call.ask().await.refusal(), (401, "admin_token_misused".into()));
        }
    }
    assert_eq!(upstream.received().len(), 1);
}

#[tokio::test]
async fn sessions_and_requests_come_in_pages() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let mut ids = Vec::new();
    for session in ["a", "b", "s", "s", "s"] {
        let answer = gateway
            .post(
                &format!("/s/{session}/chat/completions"),
                Api::Chat.prompt("hello", false).to_string(),
            )
            .ask()
            .await;
        ids.push(json!(answer.ours("request-id")));
        tokio::time::sleep(millis(2)).await;
    }
    let page = async |path: &str, list: &str| {
        let page = gateway.get(&format!("/admin/api/{path}")).ask().await.json();
        (
            page[list].as_array().unwrap().iter().map(|row| row["id"].clone()).collect::<Vec<_>>(),
            page["next_offset"].as_u64(),
        )
    };

    assert_eq!(page("sessions?limit=2", "sessions").await, (vec![json!("s"), json!("b")], Some(2)));
    assert_eq!(page("sessions?limit=2&offset=2", "sessions").await, (vec![json!("a")], None));
    assert_eq!(
        page("sessions/s/requests?limit=2", "requests").await,
        (ids[2..4].to_vec(), Some(2))
    );
    assert_eq!(page("sessions/s/requests?offset=2", "requests").await, (ids[4..].to_vec(), None));
    assert_eq!(
        gateway.get("/admin/api/sessions/nobody").ask().await.refusal(),
        (404, "session_not_found".into())
    );
    for query in ["limit=0", "limit=x", "ownr=a"] {
        assert_eq!(
            gateway.get(&format!("/admin/api/sessions?{query}")).ask().await.refusal(),
            (400, "invalid_query".into())
        );
    }
}

#[tokio::test]
async fn a_session_id_that_is_no_text_gets_an_error_in_json() {
    let (gateway, _upstream) = gateway_with("127.0.0.1:0", &[]).await;
    for (method, below) in [(Method::GET, ""), (Method::GET, "/requests"), (Method::PUT, "/budget")]
    {
        let answer =
            gateway.request(method, &format!("/admin/api/sessions/%ff{below}")).ask().await;
        assert_eq!(answer.refusal(), (400, "invalid_query".into()));
        assert!(answer.message().contains("UTF-8"));
    }
}
