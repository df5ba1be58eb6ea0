//! Which session a call belongs to, and whose that is.

use crate::support::*;

fn chat(history: &Value) -> String {
    Api::Chat.request(history, false).to_string()
}

fn hello() -> String {
    Api::Chat.prompt("hello", false).to_string()
}

#[tokio::test]
async fn the_header_beats_the_prefix_and_the_record_says_which() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let by_prefix = gateway.post("/s/a%2Fb%20%C3%A9/v1/chat/completions", hello()).ask().await;
    let by_header = gateway
        .post("/s/other/v1/chat/completions", hello())
        .header("x-steadygate-session", "s")
        .ask()
        .await;

    assert_eq!((by_prefix.ours("session"), by_header.ours("session")), (Some("a/b é"), Some("s")));
    assert_eq!(
        gateway.get("/admin/api/sessions/a%2Fb%20%C3%A9").ask().await.json()["source"],
        "prefix"
    );
    assert_eq!(gateway.record().await["session_source"], "header");
}

#[tokio::test]
async fn a_fingerprint_follows_the_credential_and_the_first_human_text_across_a_restart() {
    let (mut gateway, upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let session = async |gateway: &Gateway, key: &str, history: Value| {
        let answer = gateway.post(Api::Chat.path(), chat(&history)).bearer_auth(key).ask().await;
        answer.ours("session").unwrap().to_owned()
    };
    let opening = json!([{"role": "user", "content": [
        {"type": "text", "text": "<system-reminder>It is Monday.</system-reminder>"}, {"type": "text", "text": "Fix it."}]}]);
    let later = json!([
        {"role": "user", "content": "I am not sharing any files that you can edit yet."}, {"role": "assistant", "content": "Ok."},
        {"role": "user", "content": "Fix it.  "}, {"role": "assistant", "content": "Done."}, {"role": "user", "content": "More."}]);

    let first = session(&gateway, "k1", opening.clone()).await;
    assert_eq!(session(&gateway, "k1", later.clone()).await, first);
    assert_ne!(session(&gateway, "k2", opening).await, first);
    assert_ne!(
        session(&gateway, "k1", json!([{"role": "user", "content": "Other."}])).await,
        first
    );

    let title =
        |words: &str| json!([{"role": "user", "content": format!("<session>{words}</session>")}]);
    assert_ne!(
        session(&gateway, "k1", title("a")).await,
        session(&gateway, "k1", title("b")).await
    );

    gateway.stop().await;
    // As if it had begun in an earlier hour, when it would have been given another id.
    let rename = "UPDATE sessions SET session = 'earlier' WHERE session = ?";
    gateway.home.store().execute(rename, [&first]).unwrap();
    let restarted = gateway.home.serve(&upstream.url()).await;
    assert_eq!(session(&restarted, "k1", later).await, "earlier");
}

#[tokio::test]
async fn beyond_loopback_each_credential_owns_its_sessions() {
    let (home, upstream) = (Home::new(), healthy_upstream());
    let mut command = home.command();
    command.env("STEADYGATE_ADMIN_TOKEN", "admin").args([
        "--listen",
        "0.0.0.0:0",
        "--upstream",
        &upstream.url(),
    ]);
    let gateway = home.start(&mut command).await;
    let admin = async |path: &str| {
        gateway.get(&format!("/admin/api/{path}")).bearer_auth("admin").ask().await
    };

    gateway.hello(Api::Chat, false).bearer_auth("key-a").ask().await;
    let same = gateway.hello(Api::Messages, false).header("x-api-key", "key-a").ask().await;
    let other = gateway.hello(Api::Chat, false).bearer_auth("key-b").ask().await;

    assert_eq!(
        (same.ours("session-spend-usd"), other.ours("session-spend-usd")),
        (Some("0.006"), Some("0.003"))
    );
    let sessions = admin("sessions").await.json()["sessions"].clone();
    let (ambiguous, in_terminal) = (admin("sessions/s").await, home.run("spend --session s").await);
    assert_eq!(
        (ambiguous.refusal(), in_terminal.succeeded),
        ((409, "session_ambiguous".into()), false)
    );
    assert_eq!(sessions.as_array().unwrap().len(), 2);
    for session in sessions.as_array().unwrap() {
        let owner = session["owner"].as_str().unwrap();
        assert!(ambiguous.message().contains(owner) && in_terminal.stderr.contains(owner));
        assert_eq!(admin(&format!("sessions/s?owner={owner}")).await.json(), *session);
        assert_eq!(home.spend(&format!("--session s --owner {owner}")).await, *session);
    }
    assert!(gateway.log().contains("unencrypted"));
}

#[tokio::test]
async fn tags_are_recorded() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    gateway
        .hello(Api::Chat, false)
        .header("x-steadygate-tags", "team = infra, task=a=42,")
        .ask()
        .await;
    let tags = json!({"team": "infra", "task": "a=42"});
    assert_eq!((&gateway.record().await["tags"], &gateway.session().await["tags"]), (&tags, &tags));
}

#[tokio::test]
async fn a_session_or_tag_that_cannot_be_read_is_refused() {
    let (gateway, upstream) = rig([]).await;
    let call = |path: &str| gateway.post(&format!("{path}/v1/chat/completions"), hello());
    let cases = [
        (call("/s/"), "invalid_session"),
        (call("/s/a%0Ab"), "invalid_session"),
        (call("/s/%FF"), "invalid_session"),
        (call("").header("x-steadygate-session", "x".repeat(257)), "invalid_session"),
        (call("").header("x-steadygate-tags", "team"), "invalid_header"),
        (call("").header("x-steadygate-tags", "=a"), "invalid_header"),
    ];
    for (call, code) in cases {
        assert_eq!(call.ask().await.refusal(), (400, code.into()));
    }
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn clients_text_stays_text() {
    let (mut gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let id = "'); DROP TABLE requests; --";
    let body = json!({"model": "a\nERROR forged\u{1b}[2J", "messages": []}).to_string();
    gateway.post(Api::Chat.path(), body).header("x-steadygate-session", id).ask().await;
    gateway.stop().await;

    let row = &gateway.home.spend("--by session,model").await["rows"][0];
    assert_eq!(
        (&row["session"], &row["model"]),
        (&json!(id), &json!("a\u{fffd}ERROR forged\u{fffd}[2J"))
    );
    let lines = gateway.log().lines().filter(|line| !line.contains("joined the fleet")).count();
    assert_eq!(lines, 3, "one for the call, and two for the stop");
}

#[tokio::test]
async fn the_id_that_an_agent_sends_is_its_session_unless_one_is_named() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let user_id = json!({"device_id": "d", "session_id": "s"}).to_string();
    let cases: [(&[(&str, &str)], Value); 10] = [
        (&[("x-claude-code-session-id", "s"), ("x-claude-code-agent-id", "sub")], json!({})),
        (
            &[("session-id", "s"), ("thread-id", "sub"), ("x-codex-parent-thread-id", "other")],
            json!({}),
        ),
        (&[("x-opencode-session-id", "s")], json!({"prompt_cache_key": "other"})),
        (&[("session_id", "s")], json!({})),
        (&[("x-session-id", " "), ("x-session-affinity", "s")], json!({})),
        (&[], json!({"metadata": {"user_id": user_id}})),
        (&[], json!({"client_metadata": {"session_id": "s"}})),
        (
            &[],
            json!({"metadata": {"user_id": "someone"}, "session_id": "s", "prompt_cache_key": "other"}),
        ),
        (&[], json!({"session_id": "s"})),
        (&[("x-steadygate-session", "s"), ("session-id", "other")], json!({})),
    ];
    for (headers, body) in cases {
        let call = gateway.post(Api::Chat.path(), body.to_string());
        let answer =
            headers.iter().fold(call, |call, (name, value)| call.header(*name, *value)).ask().await;
        assert_eq!(answer.ours("session"), Some("s"), "{headers:?} {body}");
    }
    let sources: Vec<Value> =
        gateway.records().await.iter().map(|it| it["session_source"].clone()).collect();
    assert_eq!(sources, [vec!["agent"; 9], vec!["header"]].concat());
}

#[tokio::test]
async fn subagents_at_any_depth_spend_their_roots_budget_also_after_a_restart() {
    let (mut gateway, upstream) =
        rig_with("budget.session_usd = 0.009", [Api::Chat.answer("hi", false)]).await;
    let call = |gateway: &Gateway, id: &str, parent: &str| {
        let call = gateway.post(Api::Chat.path(), Api::Chat.prompt("hello", false).to_string());
        call.header("x-session-id", id).header("x-parent-session-id", parent).ask()
    };
    for (id, parent) in [("s", ""), ("child", "s"), ("grandchild", "child")] {
        assert_eq!(call(&gateway, id, parent).await.ours("session"), Some("s"));
    }
    assert_eq!(gateway.record().await["subagent"], "grandchild");
    gateway.stop().await;

    let answer = call(&gateway.home.serve(&upstream.url()).await, "youngest", "grandchild").await;

    assert_eq!((answer.ours("session"), answer.status), (Some("s"), 402));
}
