//! Every route, with every kind of credential.

use reqwest::Method;

use crate::support::*;

const ADMIN_TOKEN: &str = "token-to-manage";
const READ_TOKEN: &str = "token-to-read";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Open,
    Upstream,
    /// Not even a key's holder reaches it with the upstream's own key.
    Barred,
    Read,
    Write,
    Reserved,
}

const ROUTES: [(&str, &str, Kind); 31] = [
    ("GET", "/healthz", Kind::Open),
    ("GET", "/readyz", Kind::Open),
    ("POST", "/v1/chat/completions", Kind::Upstream),
    ("POST", "/chat/completions", Kind::Upstream),
    ("POST", "/s/s/v1/chat/completions", Kind::Upstream),
    ("POST", "/v1/responses", Kind::Upstream),
    ("POST", "/v1/messages", Kind::Upstream),
    ("POST", "/v1/completions", Kind::Upstream),
    ("POST", "/v1/embeddings", Kind::Upstream),
    ("POST", "/v1/responses/compact", Kind::Upstream),
    ("POST", "/v1/messages/count_tokens", Kind::Upstream),
    ("POST", "/v1/responses/input_tokens", Kind::Upstream),
    ("GET", "/v1/models", Kind::Upstream),
    ("GET", "/key/info", Kind::Barred),
    ("GET", "/v1/responses/same", Kind::Barred),
    ("GET", "/s/s/admin/api/keys", Kind::Barred),
    ("GET", "/admin/api/sessions", Kind::Read),
    ("GET", "/admin/api/sessions/s?owner=alice", Kind::Read),
    ("GET", "/admin/api/sessions/s/requests?owner=alice", Kind::Read),
    ("GET", "/admin/api/spend?by=key", Kind::Read),
    ("GET", "/admin/api/spend?requests&format=csv", Kind::Read),
    ("GET", "/admin/api/keys", Kind::Read),
    ("PUT", "/admin/api/sessions/s/budget?owner=alice", Kind::Write),
    ("GET", "/admin/", Kind::Read),
    ("GET", "/admin/sessions?csv=sessions", Kind::Read),
    ("GET", "/admin/sessions/s?owner=alice", Kind::Read),
    ("GET", "/admin/keys", Kind::Read),
    ("GET", "/admin/api/openapi.json", Kind::Read),
    ("GET", "/admin/sign-in", Kind::Open),
    ("GET", "/admin/nothing", Kind::Reserved),
    ("GET", "/metrics", Kind::Read),
];

fn expected(kind: Kind, holder: &str) -> u16 {
    match (kind, holder) {
        (Kind::Open, _)
        | (Kind::Upstream, "bob")
        | (Kind::Read, "reader" | "admin")
        | (Kind::Write, "admin") => 200,
        (Kind::Barred, "bob") => 400,
        (Kind::Write, "reader") => 403,
        (Kind::Reserved, "reader" | "admin") => 404,
        _ => 401,
    }
}

#[tokio::test]
async fn each_credential_reaches_its_own_routes_and_no_secret_gets_anywhere() {
    for listen in ["127.0.0.1:0", "0.0.0.0:0"] {
        let upstream = upstream([Api::Responses.answer("hi", false).header("x-echo", KEY)]);
        let asked = upstream.lists_prices([Reply::status(404)]);
        let home = Home::with_config(&format!(
            "[[upstreams]]\nurl = \"{}\"\napi_key_env = \"KEY\"",
            upstream.url()
        ));
        let [alice, bob, revoked] = [
            home.keys("create alice").await,
            home.keys("create bob").await,
            home.keys("create eve").await,
        ];
        home.keys("revoke eve").await;
        let variables = [
            ("KEY", KEY),
            ("STEADYGATE_ADMIN_TOKEN", ADMIN_TOKEN),
            ("STEADYGATE_READ_TOKEN", READ_TOKEN),
            ("RUST_LOG", "trace"),
        ];
        let mut gateway =
            home.start(home.command().envs(variables).args(["--listen", listen])).await;
        gateway.hello(Api::Responses, false).bearer_auth(&alice).ask().await;

        let (mut said, mistyped) = (Vec::new(), format!("{alice}x"));
        let holders = [
            ("nobody", ""),
            ("guesser", "sk-guessed"),
            ("typist", &mistyped),
            ("eve", &revoked),
            ("bob", &bob),
            ("reader", READ_TOKEN),
            ("admin", ADMIN_TOKEN),
        ];
        for ((method, path, kind), (holder, secret)) in
            ROUTES.into_iter().flat_map(|route| holders.map(|holder| (route, holder)))
        {
            let body =
                if kind == Kind::Write { json!({"usd": 9}) } else { json!({"model": "alias"}) };
            let call =
                gateway.request(method.parse::<Method>().unwrap(), path).body(body.to_string());
            let reached = upstream.received().len();

            let answer =
                if secret.is_empty() { call } else { call.bearer_auth(secret) }.ask().await;

            assert_eq!(answer.status, expected(kind, holder), "{holder} at {path}: {answer:?}");
            assert_eq!(
                upstream.received().len() > reached,
                kind == Kind::Upstream && holder == "bob",
                "{holder} at {path}"
            );
            said.push(format!("{answer:?}"));
        }

        gateway.stop().await;
        let sent = format!("{:?}{:?}", upstream.received(), asked.received());
        let kept = [
            gateway.log(),
            home.stored_text(),
            home.keys("list --format json").await,
            said.concat(),
        ]
        .concat();
        for secret in [&alice, &bob, &revoked, "sk-guessed", ADMIN_TOKEN, READ_TOKEN] {
            assert!(!kept.contains(secret) && !sent.contains(secret), "{secret}");
        }
        assert!(sent.contains(KEY) && !kept.contains(KEY));
    }
}

#[tokio::test]
async fn another_owners_key_reaches_neither_a_session_nor_its_cap_nor_its_responses() {
    let upstream = healthy_upstream();
    let gateway = rig_keyed("", &upstream).await;
    let (alice, bob) =
        (gateway.home.keys("create alice").await, gateway.home.keys("create bob").await);
    gateway.hello(Api::Responses, false).bearer_auth(&alice).ask().await;
    let go_on = |key| {
        gateway
            .call(Api::Responses, &json!({"model": "m", "previous_response_id": "same"}))
            .bearer_auth(key)
            .ask()
    };

    assert_eq!(go_on(&bob).await.refusal(), (400, "not_allowed_with_upstream_key".into()));
    let capped = gateway.capped(Api::Chat, false, "0").bearer_auth(&bob).ask().await;
    assert!(capped.message().contains("spent $0 of $0"));

    assert_eq!(go_on(&alice).await.ours("session-spend-usd"), Some("0.006"));
}
