//! `steadygate keys`, against a running gateway.

use tokio::time::sleep;

use crate::support::*;

async fn keyed() -> (Gateway, ScriptedUpstream) {
    let upstream = healthy_upstream();
    (rig_keyed("", &upstream).await, upstream)
}

/// The status and the error's code, if any.
async fn try_key(gateway: &Gateway, key: &str) -> String {
    let (status, code) = gateway.hello(Api::Chat, false).bearer_auth(key).ask().await.refusal();
    format!("{status} {code}").trim().to_owned()
}

/// As long as a change may take.
async fn let_it_take_effect() {
    sleep(millis(1100)).await;
}

#[tokio::test]
async fn a_key_works_at_once_in_each_header_and_owns_its_sessions() {
    let (gateway, _upstream) = keyed().await;
    let (alice, bob) = (
        gateway.home.keys("create alice --tag team=infra").await,
        gateway.home.keys("create bob").await,
    );
    assert!(
        alice.starts_with("sk-steady-") && !alice.contains(char::is_whitespace) && alice != bob
    );

    for header in ["x-api-key", "x-steadygate-key"] {
        let call = gateway.hello(Api::Messages, true).header(header, &alice);
        assert_eq!(call.header("x-steadygate-tags", "team=web,task=1").ask().await.status, 200);
    }
    // Neither a page nor a proxy can make up a key.
    let from_afar = gateway
        .hello(Api::Chat, false)
        .bearer_auth(&bob)
        .header("via", "1.1 proxy")
        .header("host", "gate.example");
    assert_eq!(from_afar.ask().await.ours("session-spend-usd"), Some("0.003"));

    assert_eq!(
        gateway.get("/admin/api/sessions/s").ask().await.refusal(),
        (409, "session_ambiguous".into())
    );
    let record = &gateway.home.spend("--key alice --requests").await["requests"][0];
    assert_eq!(
        json!([record["key"], record["owner"], record["tags"]]),
        json!(["alice", "alice", {"team": "infra", "task": "1"}])
    );
    assert_eq!(gateway.home.spend("--session s --key alice").await["cost_usd"], "0.006");
}

#[tokio::test]
async fn rotating_changes_only_the_secret_and_revoking_ends_every_secret() {
    let (gateway, _upstream) = keyed().await;
    let first = gateway.home.keys("create alice --budget 5").await;
    assert_eq!(try_key(&gateway, &first).await, "200");
    let second = gateway.home.keys("rotate alice").await;
    let third = gateway.home.keys("rotate alice --grace 24h").await;
    let_it_take_effect().await;
    for (key, expected) in [(&first, "401 key_revoked"), (&second, "200"), (&third, "200")] {
        assert_eq!(try_key(&gateway, key).await, expected);
    }
    let listed = &gateway.get("/admin/api/keys").ask().await.json()["keys"][0];
    assert_eq!(json!([listed["budget_usd"], listed["spend_usd"]]), json!(["5", "0.009"]));

    gateway.home.keys("revoke alice").await;
    let_it_take_effect().await;
    assert_eq!(try_key(&gateway, &third).await, "401 key_revoked");
    assert!(!gateway.home.run("keys rotate alice").await.succeeded);
    let fourth = gateway.home.keys("create alice").await;
    let_it_take_effect().await;
    for (key, expected) in
        [(&second, "401 key_revoked"), (&third, "401 key_revoked"), (&fourth, "200")]
    {
        assert_eq!(try_key(&gateway, key).await, expected);
    }
}

#[tokio::test]
async fn a_keys_budget_binds_all_its_sessions_until_it_is_raised() {
    let (mut gateway, _upstream) = keyed().await;
    let key = gateway.home.keys("create alice --budget $0.005").await;
    for session in ["a", "b"] {
        gateway
            .post(&format!("/s/{session}/v1/messages"), r#"{"model": "m"}"#)
            .bearer_auth(&key)
            .ask()
            .await;
    }
    gateway.kill().await;
    let gateway = gateway.home.start(gateway.home.command().env("KEY", KEY)).await;

    let refused = gateway.capped(Api::Chat, false, "100").bearer_auth(&key).ask().await;

    assert_eq!(refused.refusal(), (402, "budget_exceeded".into()));
    assert!(refused.message().contains("keys update alice --budget"));
    gateway.home.keys("update alice --budget none").await;
    let_it_take_effect().await;
    assert_eq!(try_key(&gateway, &key).await, "200");
}

#[tokio::test]
async fn a_key_is_held_to_its_models_wherever_one_is_named() {
    let models =
        Reply::json(200, &json!({"data": [{"id": "m"}, {"id": "gpt-4o"}, {"id": "dear"}]}));
    let upstream = upstream([models, Api::Chat.answer("hi", false)]);
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice --models m,gpt-*").await;

    let listing = gateway.get("/v1/models").bearer_auth(&key).ask().await.json();
    assert_eq!(listing["data"], json!([{"id": "m"}, {"id": "gpt-4o"}]));
    let refused = [
        json!({"model": "dear"}),
        json!({}),
        json!({"model": "gpt-4o,dear"}),
        json!({"model": "m", "fallbacks": ["dear"]}),
        json!({"model": "m", "context_window_fallbacks": [{"m": ["dear"]}]}),
        json!({"model": "m", "content_policy_fallbacks": [{"m": ["dear"]}]}),
        json!({"model": "m", "deployment_id": "dear"}),
        json!({"model": "m", "Model": "dear"}),
        json!({"model": "m", "modelId": "dear"}),
        json!({"model": "m", "custom_llm_provider": "dear"}),
        json!({"model": format!("gpt-{},dear", " ".repeat(300))}),
        json!({"model": "m", "extra_body": {"model": "dear"}}),
        json!({"model": "m", "router_settings_override": {}}),
        json!({"model": "m", "tools": [1, {"type": "advisor_20260301", "model": "dear"}]}),
    ];
    for body in refused {
        for path in ["/v1/responses", "/v1/embeddings", "/v1/messages/count_tokens"] {
            let answer = gateway.post(path, body.to_string()).bearer_auth(&key).ask().await;
            assert_eq!(answer.refusal(), (403, "model_not_allowed".into()), "{path} {body}");
        }
    }
    for path in ["/v1/chat/completions", "/v1/messages", "/v1/messages/count_tokens"] {
        let call = |query: &str| gateway.post(&format!("{path}{query}"), r#"{"model": "m"}"#);
        let calls = [
            call("?model=dear"),
            call("?a=1&%6Dodel=dear"),
            call("").header("azureml-model-deployment", "dear"),
        ];
        for call in calls {
            let answer = call.bearer_auth(&key).ask().await;
            assert_eq!(answer.refusal(), (403, "model_not_allowed".into()), "{path}");
        }
    }
    assert_eq!(upstream.received().len(), 1);

    let tools = json!([{"model": "gpt-4o"}, {"function": {"parameters": {"model": "car"}}}]);
    let harmless = json!({"model": "m", "deployment_id": null, "tools": tools});
    let call = gateway.post("/v1/chat/completions?api-version=1", harmless.to_string());
    assert_eq!(call.bearer_auth(&key).ask().await.status, 200);

    let packed = crate::relay::proxy::compressed("gzip", r#"{"model": "dear"}"#).await;
    for path in ["/v1/messages/count_tokens", "/v1/audio/speech"] {
        let call = gateway.post(path, packed.clone()).header("content-encoding", "gzip");
        assert_eq!(call.bearer_auth(&key).ask().await.refusal(), (403, "model_not_allowed".into()));
    }
    assert_eq!(try_key(&gateway, &key).await, "200");
}

#[tokio::test]
async fn a_key_is_held_to_its_rate_and_its_expiry() {
    let (gateway, _upstream) = keyed().await;
    let (slow, brief) = (
        gateway.home.keys("create slow --rpm 2").await,
        gateway.home.keys("create brief --expires 1s").await,
    );
    for _ in 0..2 {
        assert_eq!(try_key(&gateway, &slow).await, "200");
    }
    let refused = gateway.hello(Api::Chat, false).bearer_auth(&slow).ask().await;
    assert_eq!(refused.refusal(), (429, "rate_limit_exceeded".into()));
    assert!((1..=30).contains(&refused.header("retry-after").unwrap().parse::<u8>().unwrap()));
    let_it_take_effect().await;
    assert_eq!(try_key(&gateway, &brief).await, "401 key_expired");

    gateway.home.keys("update slow --rpm 100").await;
    gateway.home.keys("update brief --expires never").await;
    let_it_take_effect().await;
    assert_eq!([try_key(&gateway, &slow).await, try_key(&gateway, &brief).await], ["200", "200"]);
}

#[tokio::test]
async fn beside_a_forwarded_credential_a_key_only_names_the_caller() {
    let (gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let key = gateway.home.keys("create alice").await;

    gateway
        .hello(Api::Chat, false)
        .bearer_auth("mine")
        .header("x-steadygate-key", &key)
        .ask()
        .await;
    gateway
        .hello(Api::Chat, false)
        .bearer_auth(&key)
        .header("x-copy", format!("key={key}"))
        .ask()
        .await;

    let sent = upstream.received();
    assert_eq!(
        [
            sent[0].header("authorization"),
            sent[1].header("authorization"),
            sent[1].header("x-copy")
        ],
        [Some("Bearer mine"), None, None]
    );
    assert_eq!(gateway.session().await["owner"], "alice");
    assert_eq!(try_key(&gateway, &format!("{key}x")).await, "401 key_invalid");
    assert_eq!(
        gateway.get(&format!("/v1/models?key={key}")).ask().await.refusal(),
        (401, "key_misused".into())
    );
}

#[tokio::test]
async fn an_update_leaves_what_it_does_not_name_and_a_mistake_changes_nothing() {
    let home = Home::new();
    home.keys("create a --budget 5 --period day --models m --rpm 9 --tag team=x --tag old=1 --expires 2100-01-01").await;
    home.keys("update a --budget 7.50 --tag old=,new=2").await;
    let mistakes = [
        ("create a", "already"),
        ("create local", "choose another"),
        ("create =sum", "letters"),
        ("create b --budget lots", "$5.00"),
        ("create b --rpm 0", "above zero"),
        ("update a --models none", "every model"),
        ("create b --tag team", "NAME=VALUE"),
        ("update a --budget 1 --expires soon", "7d"),
        ("update a", "what to change"),
        ("update b --rpm 1", "no key named"),
        ("revoke b", "no key named"),
    ];
    for (args, cause) in mistakes {
        let output = home.run(&format!("keys {args}")).await;
        assert!(
            !output.succeeded && output.stdout.is_empty() && output.stderr.contains(cause),
            "{output:?}"
        );
    }
    let table = home.keys("list").await;
    let rows: Vec<String> = table
        .lines()
        .skip(1)
        .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(rows, ["a active day $0 $7.5 9 m new=2,team=x 2100-01-01T00:00:00Z"]);
}

#[tokio::test]
async fn a_mangled_key_in_our_own_header_is_refused_where_keys_are_optional() {
    let (gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let key = gateway.home.keys("create alice").await;
    let showing = |key: &str| gateway.hello(Api::Chat, false).header("x-steadygate-key", key).ask();

    assert_eq!(showing(&key[1..]).await.refusal(), (401, "key_invalid".into()));
    assert!(upstream.received().is_empty());
    assert_eq!(showing("").await.status, 200);
}
