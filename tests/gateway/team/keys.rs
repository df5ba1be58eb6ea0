//! Keys through the API and the dashboard, and the log of changes.

use super::*;

#[tokio::test]
async fn a_key_is_made_changed_rotated_and_revoked_through_the_api() {
    let upstream = numbering_upstream();
    let gateway = with_tokens(&upstream).await;
    let terms = json!({"name": "alice", "budget_usd": "0.003", "period": "week", "models": ["m"],
        "rpm": 6000, "tags": {"team": "infra"}, "expires_at": "2999-01-01T00:00:00Z"});

    let mut made = admin(&gateway, "POST keys", terms.clone()).await;
    let secret = made.as_object_mut().unwrap().remove("key").unwrap().as_str().unwrap().to_owned();
    assert!(terms.as_object().unwrap().iter().all(|(name, value)| made[name] == *value), "{made}");
    assert_eq!(gateway.home.report("keys list").await["keys"], json!([made]));
    assert_eq!([status(&gateway, &secret).await, status(&gateway, &secret).await], [200, 402]);

    let changed = admin(&gateway, "PATCH keys/alice", json!({"budget_usd": 1, "rpm": null})).await;
    let kept = columns(&json!([changed]), &["budget_usd", "rpm", "models", "spend_usd"]);
    assert_eq!(kept, json!([["1", null, ["m"], "0.003"]]));
    eventually("the raise", async || status(&gateway, &secret).await == 200).await;

    let rotate = async |body| {
        let rotated = admin(&gateway, "POST keys/alice/rotate", body).await;
        rotated["key"].as_str().unwrap().to_owned()
    };
    let rotated_once = rotate(json!({"grace": "1h"})).await;
    assert_eq!(
        [status(&gateway, &secret).await, status(&gateway, &rotated_once).await],
        [200, 200]
    );
    let third = rotate(Value::Null).await;
    for retired in [&secret, &rotated_once] {
        wait_for_key(&gateway, retired, |answer| answer.status == 401).await;
    }
    assert_eq!(status(&gateway, &third).await, 200);

    assert_eq!(admin(&gateway, "DELETE keys/alice", Value::Null).await["status"], "revoked");
    wait_for_key(&gateway, &third, |answer| answer.status == 401).await;
    let change_log = read(&gateway, "changes").await;
    let stored = [gateway.home.stored_text(), gateway.log(), change_log.to_string()].concat();
    assert!([secret, rotated_once, third].iter().all(|it| !stored.contains(it)));
}

#[tokio::test]
async fn bad_terms_are_refused_by_their_cause_and_change_nothing() {
    let upstream = healthy_upstream();
    let gateway = with_tokens(&upstream).await;
    make_key(&gateway, json!({"name": "alice", "budget_usd": "5"})).await;
    gateway.home.keys("create gone").await;
    gateway.home.keys("revoke gone").await;
    let before = [read(&gateway, "keys").await, read(&gateway, "changes").await];

    let invalid = [
        ("POST keys", json!({}), "name"),
        ("POST keys", json!({"name": "local"}), "name"),
        ("POST keys", json!({"name": "a b"}), "name"),
        ("POST keys", json!({"name": "bob", "max_budget": 5}), "max_budget"),
        ("PATCH keys/alice", json!({"budget_usd": "-1"}), "budget_usd"),
        ("PATCH keys/alice", json!({"budget_usd": "9", "period": "year"}), "period"),
        ("PATCH keys/alice", json!({"budget_usd": "9", "models": [""]}), "models"),
        ("PATCH keys/alice", json!({"rpm": 0}), "rpm"),
        ("PATCH keys/alice", json!({"tags": {"team": "a,b=c"}}), "tags"),
        ("PATCH keys/alice", json!({"expires_at": "soon"}), "expires_at"),
        ("PATCH keys/alice", json!({"name": "bob"}), "renamed"),
        ("POST keys/alice/rotate", json!({"grace": "long"}), "grace"),
    ];
    for (route, body, cause) in invalid {
        let answer = api_request(&gateway, route, &body).bearer_auth("admin").ask().await;
        assert_eq!(answer.refusal(), (400, "invalid_terms".into()), "{body}");
        assert_has(&answer.message(), &[cause]);
    }

    let refused = [
        ("POST keys", "admin", 409, "key_exists"),
        ("PATCH keys/gone", "admin", 409, "key_revoked"),
        ("PATCH keys/nobody", "admin", 404, "key_not_found"),
        ("POST keys/nobody/forget", "admin", 404, "key_not_found"),
        ("DELETE keys/alice", "reader", 403, "read_only_token"),
    ];
    for (route, token, status, code) in refused {
        let request = api_request(&gateway, route, &json!({"name": "alice"}));
        assert_eq!(request.bearer_auth(token).ask().await.refusal(), (status, code.into()));
    }
    assert_eq!([read(&gateway, "keys").await, read(&gateway, "changes").await], before);
}

#[tokio::test]
async fn of_many_who_make_one_key_at_once_only_one_gets_a_secret() {
    let upstream = healthy_upstream();
    let gateway = with_tokens(&upstream).await;
    let make = |_| api_request(&gateway, "POST keys", &json!({"name": "a"})).bearer_auth("admin");

    let mut answers = futures_util::future::join_all((0..6).map(make).map(Ask::ask)).await;

    answers.sort_by_key(|answer| answer.status);
    let statuses: Vec<u16> = answers.iter().map(|answer| answer.status).collect();
    assert_eq!(statuses, [201, 409, 409, 409, 409, 409]);
    assert_eq!(status(&gateway, answers[0].json()["key"].as_str().unwrap()).await, 200);
}

#[tokio::test]
async fn each_change_is_listed_with_its_time_and_the_way_by_which_it_came() {
    let upstream = healthy_upstream();
    let gateway = with_tokens(&upstream).await;
    let (started, cookie) = (jiff::Timestamp::now(), cookie(&gateway, "admin").await);
    let post = async |path, fields| {
        assert_eq!(form(&gateway, path, fields).header("cookie", &cookie).ask().await.status, 303);
    };

    gateway.home.keys("create alice --budget 5").await;
    admin(&gateway, "PATCH keys/alice", json!({"budget_usd": "8", "period": "month"})).await;
    admin(&gateway, "PATCH keys/alice", json!({"budget_usd": "8"})).await;
    post("/admin/keys/alice/revoke", "").await;
    post("/admin/budgets", "tag=team%3Da&budget=%2440&period=week").await;
    assert!(gateway.home.run("budgets remove team=a").await.succeeded);
    gateway.capped(Api::Chat, false, "2").ask().await;
    gateway.put_budget("3").bearer_auth("admin").ask().await;

    let changes = read(&gateway, "changes").await["changes"].take();
    let expected = json!([
        ["api", "cap", "s", "set", {"budget_usd": "3"}],
        ["header", "cap", "s", "set", {"budget_usd": "2"}],
        ["cli", "budget", "team=a", "removed", {"budget_usd": null, "period": null}],
        ["dashboard", "budget", "team=a", "set", {"budget_usd": "40", "period": "week"}],
        ["dashboard", "key", "alice", "revoked", {}],
        ["api", "key", "alice", "updated", {"budget_usd": "8"}],
        ["cli", "key", "alice", "created", {"budget_usd": "5", "period": "month"}],
    ]);
    assert_eq!(columns(&changes, &["via", "kind", "name", "action", "after"]), expected);
    assert_eq!(changes[5]["before"], json!({"budget_usd": "5"}));
    let first: jiff::Timestamp = changes[6]["at"].as_str().unwrap().parse().unwrap();
    assert!(started.as_millisecond() <= first.as_millisecond() && first < jiff::Timestamp::now());

    assert_eq!(gateway.home.report("changes").await["changes"], changes);
    let page = read(&gateway, "changes?kind=key&limit=1&offset=1").await;
    assert_eq!(page, json!({"changes": [changes[5]], "next_offset": 2}));
}
