//! What the dashboard says of upstreams, caps and old sessions must be so.

use regex::Regex;

use super::dashboard::{cookie, form, text, with_tokens};
use crate::diagnosis::{abandon, assert_has, call_in, puppet};
use crate::support::*;

const API: Api = Api::Chat;

#[tokio::test]
async fn an_upstream_that_hangs_or_rejects_every_call_is_trouble() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    gateway.hello(API, false).ask().await;
    for _ in 0..3 {
        abandon(&gateway, "left").await;
    }
    let overview = text(&gateway, "/admin/").await;
    assert_has(
        &overview,
        &[
            "Hanging Upstream",
            "Calls abandoned 3",
            "Needs a look 1 session",
            "left 3 abandoned calls",
        ],
    );

    for status in [401, 404] {
        for _ in 0..3 {
            gateway.hello(API, false).header("x-play", format!("status {status}")).ask().await;
        }
        let overview = text(&gateway, "/admin/").await;
        assert_has(
            &overview,
            &[
                "Rejecting Upstream",
                &format!("{status} (some_error) m s just now 3"),
                "s ended on a rejected call",
            ],
        );
        assert!(!overview.contains("Healthy"));
    }

    gateway.hello(API, false).ask().await;
    assert_has(&text(&gateway, "/admin/").await, &["Healthy", "Calls rejected 6"]);
}

#[tokio::test]
async fn an_upstream_that_is_passed_over_is_not_called_failing_for_good() {
    let first = [vec![Reply::status(503); 5], vec![API.answer("hi", false)]].concat();
    let (gateway, _upstreams) =
        rig_several("", [("", first), ("", vec![API.answer("hi", false)])]).await;
    let hello = async |session: &str| {
        call_in(&gateway, session, API, &API.prompt("hello", false)).ask().await
    };
    let mut sessions = 0;
    eventually("a failing upstream", async || {
        sessions += 1;
        hello(&sessions.to_string()).await;
        gateway.metric(r#"breaker_open{upstream="a"}"#).await.as_deref() == Some("1")
    })
    .await;

    hello("1").await;
    eventually("that it says so", async || {
        tokio::time::sleep(millis(200)).await;
        text(&gateway, "/admin/").await.contains(" a Not tried since")
    })
    .await;
    assert_eq!(hello("new").await.ours("upstream"), Some("a"));
    assert_has(&text(&gateway, "/admin/").await, &[" a Healthy", " b Healthy"]);
}

#[tokio::test]
async fn the_first_call_shows_at_once_and_help_stays_until_one_is_answered() {
    let upstream = puppet();
    let gateway = Home::new().serve(&upstream.url()).await;
    tokio::select! {
        answer = gateway.hello(API, false).header("x-play", "hang").send() => panic!("{answer:?}"),
        () = eventually("a live session", async || text(&gateway, "/admin/").await.contains(" s Live ")) => {}
    }

    gateway.hello(API, false).header("x-play", "status 401").ask().await;
    assert_has(&text(&gateway, "/admin/").await, &["Connect an agent", "401 (some_error)"]);
    gateway.hello(API, false).ask().await;
    assert!(!text(&gateway, "/admin/").await.contains("Connect an agent"));
}

#[tokio::test]
#[ignore = "needs curl: run tests/postgres/run"]
async fn the_welcome_pages_curl_works_as_it_is_pasted() {
    let script = Script::by(|request| match request.json()["model"].as_str() {
        _ if request.header("authorization") != Some(&format!("Bearer {KEY}")) => {
            Reply::status(401)
        }
        None => Reply::json(
            200,
            &json!({"object": "list", "data": [{"id": "listed"}, {"id": "other"}]}),
        ),
        Some("listed" | "it's") => API.answer("It works.", false),
        Some(_) => Reply::status(404),
    });
    let upstream = ScriptedUpstream::start(script).unwrap();

    let snippet = Regex::new(r#"(?s)id="curl">(.*?)</pre>"#).unwrap();
    for flags in [&[][..], &["--model", "it's"]] {
        let home = Home::new();
        let gateway =
            home.start(home.command().args(["--upstream", &upstream.url()]).args(flags)).await;
        let page = gateway.get("/admin/").ask().await.body;
        let curl = &snippet.captures(&page).unwrap()[1];
        let curl = curl.replace("&#34;", "\"").replace("&#39;", "'");

        let mut shell = tokio::process::Command::new("sh");
        let output =
            Home::finish(shell.args(["-c", &curl]).env("OPENAI_API_KEY", KEY).env("no_proxy", "*"))
                .await;
        assert!(output.stdout.contains("It works."), "{curl}\n{output:?}");
    }
}

#[tokio::test]
async fn a_cap_is_called_set_only_after_a_change_and_can_be_removed() {
    let (gateway, _upstream) = rig([API.answer("hi", false)]).await;
    gateway.capped(API, false, "9").ask().await;
    for saved in ["cap", "1", "0", ""] {
        assert!(
            !text(&gateway, &format!("/admin/sessions/s?saved={saved}"))
                .await
                .contains("cap is set")
        );
    }

    for (usd, said, cap) in
        [("5", "The cap is set", json!("5")), ("none", "cap is removed", Value::Null)]
    {
        let posted = form(&gateway, "/admin/sessions/s", &format!("usd={usd}")).ask().await;
        assert_has(&text(&gateway, posted.header("location").unwrap()).await, &[said]);
        assert_eq!(gateway.session().await["budget_usd"], cap);
    }
}

#[tokio::test]
async fn no_link_can_set_a_cap_and_no_other_gateway_takes_the_cookie() {
    let upstream = healthy_upstream();
    let (gateway, other) = (with_tokens(&upstream).await, with_tokens(&upstream).await);
    let page = gateway.get("/admin/sign-in?next=/admin/sessions/s&usd=1000").ask().await;
    assert!(page.status == 200 && !page.body.contains("1000"));
    let foreign = form(&gateway, "/admin/sessions/s", "usd=1000").header("accept", "text/html");
    assert_eq!(foreign.header("origin", "http://127.0.0.1:1").ask().await.status, 403);

    let (own, others) = (cookie(&gateway, "admin").await, cookie(&other, "admin").await);
    let (name, _) = own.split_once('=').unwrap();
    let (others_name, value) = others.split_once('=').unwrap();
    assert_ne!(name, others_name);
    for (cookies, status) in [(format!("{others}; {own}"), 200), (format!("{name}={value}"), 401)] {
        assert_eq!(
            gateway.get("/admin/api/keys").header("cookie", cookies).ask().await.status,
            status
        );
    }
}

#[tokio::test]
async fn a_pruned_session_says_so_and_keeps_its_trouble() {
    let upstream = healthy_upstream();
    let home = Home::on_sqlite("retention.requests = '1d'");
    home.keys("create alice").await;
    let mut record = history::answered("1", 1_700_000_000_000, "old");
    record["outcome"] = "broken".into();
    history::store(&home, vec![record]);

    let gateway = home.serve(&upstream.url()).await;
    eventually("pruning", async || home.number("SELECT count(*) FROM requests") == 0).await;
    let page = text(&gateway, "/admin/sessions/old").await;
    assert_has(
        &page,
        &["have been pruned, so which rules fired", "It ended on a call that failed."],
    );
    assert!(!page.contains("No rule fired"));
}

#[tokio::test]
async fn an_ambiguous_id_offers_its_owners_and_a_bad_query_gets_plain_words() {
    let (gateway, _upstream) = rig([API.answer("hi", false)]).await;
    let key = gateway.home.keys("create alice").await;
    gateway.hello(API, false).ask().await;
    gateway.hello(API, false).bearer_auth(key).ask().await;
    let page = gateway.get("/admin/sessions/s").ask().await.body;
    assert_has(&page, &["/admin/sessions/s?owner=alice", "/admin/sessions/s?owner=local"]);

    let cases = [
        ("?range=year", "range takes today, 24h"),
        ("spend?range=7d&range=24h", "each at most once"),
        ("sessions?page=-1", "page takes a whole number"),
        ("sessions/s?page=x", "page a whole number"),
        ("api/sessions?limit=x", "whole numbers for limit"),
    ];
    for (path, words) in cases {
        let answer =
            gateway.get(&format!("/admin/{path}")).header("accept", "text/html").ask().await;
        assert!(
            answer.status == 400
                && answer.body.contains(words)
                && !answer.body.contains("deserialize"),
            "{answer:?}"
        );
    }
}
