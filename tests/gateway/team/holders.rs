//! What a key shows its holder.

use super::*;

/// Alice and Bob are one team. Each has a session `s`, and one of their own.
async fn team(upstream: &ScriptedUpstream) -> (Gateway, String) {
    let gateway = with_tokens(upstream).await;
    admin(&gateway, "PUT budgets/team=a", json!({"budget_usd": "10"})).await;
    admin(&gateway, "PUT budgets/team=others", json!({"budget_usd": "10"})).await;
    let alice = gateway.home.keys("create alice --budget 1 --tag team=a").await;
    let bob = gateway.home.keys("create bobby --tag team=a").await;
    for (key, session) in
        [(&alice, "s"), (&alice, "hers"), (&bob, "s"), (&bob, "s"), (&bob, "private")]
    {
        call(&gateway, key, session).ask().await;
    }
    (gateway, alice)
}

#[tokio::test]
async fn a_key_shows_its_terms_what_is_left_of_its_budgets_and_its_own_sessions() {
    let upstream = healthy_upstream();
    let (gateway, alice) = team(&upstream).await;
    let own = async |path: &str| {
        gateway.get(&format!("/admin/api/me{path}")).bearer_auth(&alice).ask().await
    };

    let me = own("").await.json();

    assert_eq!(me["key"], read(&gateway, "keys").await["keys"][0]);
    let budgets = json!([["alice", null, "0.994"], [null, "team=a", "9.985"]]);
    assert_eq!(columns(&me["budgets"], &["key", "tag", "left_usd"]), budgets);
    let sessions = json!([["hers", "alice", "0.003"], ["s", "alice", "0.003"]]);
    assert_eq!(columns(&me["sessions"], &["id", "owner", "cost_usd"]), sessions);
    assert_eq!(own("/sessions/s").await.json(), me["sessions"][1]);
    assert_eq!(
        columns(&own("/sessions/s/requests").await.json()["requests"], &["owner"]),
        json!([["alice"]])
    );
    assert_eq!(own("/sessions/private/why").await.status, 404);
}

#[tokio::test]
async fn neither_a_key_nor_its_cookie_reads_or_changes_what_is_anothers() {
    let upstream = healthy_upstream();
    let (gateway, alice) = team(&upstream).await;
    let cookie = cookie(&gateway, &alice).await;
    let before = read(&gateway, "changes").await;

    let description = read(&gateway, "openapi.json").await;
    let mut routes: Vec<(String, String)> = Vec::new();
    for (path, operations) in description["paths"].as_object().unwrap() {
        let verbs = operations.as_object().unwrap().keys();
        routes.extend(verbs.map(|verb| (verb.to_uppercase(), path.clone())));
    }
    let pages = "sessions sessions/{id} spend keys keys/{name} keys/{name}/rotate keys/{name}/revoke budgets changes me";
    for page in pages.split(' ') {
        routes.extend(["GET", "POST"].map(|verb| (verb.to_owned(), format!("/admin/{page}"))));
    }

    for (verb, route) in routes {
        for (session, query) in
            [("private", ""), ("s", ""), ("s", "?owner=bobby"), ("s", "?csv=calls")]
        {
            let path = route
                .replace("{id}", session)
                .replace("{name}", "bobby")
                .replace("{tag}", "team=a");
            let request = || {
                gateway
                    .request(verb.parse().unwrap(), &format!("{path}{query}"))
                    .body(r#"{"usd": "99"}"#)
            };
            for request in [request().bearer_auth(&alice), request().header("cookie", &cookie)] {
                let answer = request.ask().await;
                let is_own =
                    verb == "GET" && (route.contains("/me") || route == "/admin/sessions/{id}");
                assert!(is_own || answer.status >= 300, "{verb} {path}{query}: {answer:?}");
                let leaks =
                    ["bobby", "private", "team=others"].iter().any(|it| answer.body.contains(it));
                assert!(!leaks || answer.status >= 400, "{verb} {path}{query}: {answer:?}");
            }
        }
    }
    assert_eq!(read(&gateway, "changes").await, before);
}

#[tokio::test]
async fn signing_in_with_a_key_lasts_as_long_as_its_secret() {
    let upstream = numbering_upstream();
    let (gateway, alice) = team(&upstream).await;
    let cookie = cookie(&gateway, &alice).await;
    let page = async |path, cookie: &str| gateway.get(path).header("cookie", cookie).ask().await;

    assert_eq!(page("/admin/", &cookie).await.header("location"), Some("/admin/me"));
    assert_has(&page("/admin/me", &cookie).await.body, &["alice", "hers", "team=a"]);
    assert_eq!(page("/admin/sessions/s", &cookie).await.status, 200);
    assert!(!cookie.contains(&alice));
    assert_eq!(
        page(
            "/admin/api/me",
            &cookie.replace("alice", "bobby").replace(&hex::encode("alice"), &hex::encode("bobby"))
        )
        .await
        .status,
        401
    );

    gateway.home.keys("rotate alice").await;
    eventually("the cookie's end", async || page("/admin/api/me", &cookie).await.status == 401)
        .await;
    wait_for_key(&gateway, &alice, |answer| answer.status == 401).await;
    for token in ["admin", &alice] {
        assert_eq!(gateway.get("/admin/api/me").bearer_auth(token).ask().await.status, 401);
    }
}

#[tokio::test]
async fn without_tokens_the_cookie_of_a_revoked_key_is_dropped_and_not_sent_in_circles() {
    let upstream = healthy_upstream();
    let gateway = rig_keyed("", &upstream).await;
    let alice = gateway.home.keys("create alice").await;
    let cookie = cookie(&gateway, &alice).await;
    let sign_in = async || {
        let answer =
            gateway.get("/admin/sign-in?next=/admin/").header("cookie", &cookie).ask().await;
        answer.header("set-cookie").map(str::to_owned)
    };
    assert_eq!(sign_in().await, None);

    gateway.home.keys("revoke alice").await;

    eventually("the sign-out", async || sign_in().await.is_some_and(|it| it.contains("Max-Age=0")))
        .await;
}
