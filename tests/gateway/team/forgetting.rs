//! `keys forget`

use std::fs;

use super::*;
use crate::support::postgres;
use crate::support::talk::*;

const TRACES: [&str; 3] = ["mallory", "secret-project", "her-laptop"];

/// All that the data folder holds, captures included, and all that Postgres does.
pub async fn all_that_is_kept(home: &Home) -> String {
    let captures = fs::read_dir(home.path("data/captures")).into_iter().flatten().flatten();
    let captures: String = captures.filter_map(|it| fs::read_to_string(it.path()).ok()).collect();
    let shared = match &home.database {
        Some(url) => postgres::dump(url).await,
        None => String::new(),
    };
    [home.stored_text(), captures, shared].concat()
}

async fn is_erased(home: &Home) -> bool {
    let kept = all_that_is_kept(home).await;
    !TRACES.iter().any(|trace| kept.contains(trace))
}

async fn with_mallory(upstream: &ScriptedUpstream) -> (Gateway, String) {
    let home = Home::with_config("capture.calls = \"all\"");
    assert!(home.run("budgets set team=a 5").await.succeeded);
    let key = home.keys("create mallory --budget 1 --tag team=a --tag host=her-laptop").await;
    (serve_with_tokens(&home, upstream).await, key)
}

#[tokio::test]
async fn a_persons_name_sessions_tags_and_captures_go_and_the_amounts_stay() {
    let upstream = numbering_upstream();
    let (gateway, key) = with_mallory(&upstream).await;
    let (home, api) = (&gateway.home, Api::Chat);
    let beats = [human("Delete the build folders."), shell("rm -r build").alone()];
    let work = gateway.post(api.path(), request(api, &entries(api, &beats), false).to_string());
    let work = work.header("x-steadygate-session", "secret-project").bearer_auth(&key);
    work.header("x-steadygate-budget-usd", "0.002").ask().await;
    assert_eq!(call(&gateway, &key, "secret-project").ask().await.status, 402);
    admin(&gateway, "PUT sessions/secret-project/score", json!({"score": 1})).await;
    call(&gateway, &key, "s").ask().await;
    let bob = home.keys("create bob --tag team=a").await;
    let bobs_call = call(&gateway, &bob, "s").ask().await;
    let total = home.spend("--by key").await["total"].take();
    assert!(!is_erased(home).await);

    home.keys("forget mallory").await;

    wait_for_key(&gateway, &key, |answer| answer.status == 401).await;
    eventually("the erasure", async || is_erased(home).await).await;
    for by in ["key", "session", "model", "day", "tag:team"] {
        assert_eq!(home.spend(&format!("--by {by}")).await["total"], total, "{by}");
    }
    let owners = columns(&home.spend("--by owner").await["rows"], &["owner", "cost_usd"]);
    assert_eq!(owners, json!([["(forgotten)", "0.006"], ["bob", "0.003"]]));
    assert_eq!(read(&gateway, "budgets").await["budgets"][0]["spend_usd"], "0.009");
    assert_eq!(columns(&read(&gateway, "keys").await["keys"], &["name"]), json!([["bob"]]));
    assert!(home.run(&format!("show {}", bobs_call.ours("request-id").unwrap())).await.succeeded);
    let logged = read(&gateway, "changes?limit=1").await["changes"].take();
    assert_eq!(columns(&logged, &["action", "name"]), json!([["forgotten", "(forgotten)"]]));
}

#[tokio::test]
async fn a_call_that_ends_afterwards_is_counted_and_erased_too() {
    let upstream = upstream([Api::Chat.answer("hi", false).after(millis(1500))]);
    let (gateway, key) = with_mallory(&upstream).await;

    let forget = async {
        eventually("the call", async || upstream.received().len() == 1).await;
        admin(&gateway, "POST keys/mallory/forget", Value::Null).await;
    };
    let (answer, ()) = tokio::join!(call(&gateway, &key, "secret-project").ask(), forget);

    assert_eq!(answer.status, 200);
    eventually("the erasure", async || is_erased(&gateway.home).await).await;
    let rows = gateway.home.spend("--by owner").await["rows"].take();
    assert_eq!(columns(&rows, &["owner", "cost_usd"]), json!([["(forgotten)", "0.003"]]));
}

#[tokio::test]
async fn it_works_without_a_gateway_and_a_new_key_of_that_name_starts_empty() {
    let upstream = healthy_upstream();
    let (mut gateway, old_key) = with_mallory(&upstream).await;
    call(&gateway, &old_key, "secret-project").ask().await;
    gateway.stop().await;
    let home = gateway.home;

    home.keys("forget mallory").await;
    // A node's own folder is for the node to erase.
    assert!(home.database.is_some() || is_erased(&home).await);
    let new_key = home.keys("create mallory --budget 0.006").await;
    let gateway = serve_with_tokens(&home, &upstream).await;

    wait_for_key(&gateway, &old_key, |answer| answer.status == 401).await;
    assert_eq!([status(&gateway, &new_key).await, status(&gateway, &new_key).await], [200, 200]);
    tokio::time::sleep(millis(600)).await;
    let rows = home.spend("--by owner").await["rows"].take();
    let expected = json!([["(forgotten)", "0.003"], ["mallory", "0.006"]]);
    assert_eq!(columns(&rows, &["owner", "cost_usd"]), expected);
    eventually("the erasure", async || !all_that_is_kept(&home).await.contains("secret-project"))
        .await;
}

#[tokio::test]
async fn a_late_call_is_not_charged_to_the_next_holder_of_the_name() {
    let answer = Api::Chat.answer("hi", false);
    let upstream = upstream([answer.clone().after(millis(2500)), answer]);
    let (gateway, old_key) = with_mallory(&upstream).await;
    let home = &gateway.home;

    let hand_name_on = async {
        eventually("the call", async || upstream.received().len() == 1).await;
        admin(&gateway, "POST keys/mallory/forget", Value::Null).await;
        let key = home.keys("create mallory --budget 0.008").await;
        wait_for_key(&gateway, &key, |answer| answer.status == 200).await;
        assert_eq!([status(&gateway, &key).await, status(&gateway, &key).await], [200, 200]);
        key
    };
    let (_, key) = tokio::join!(call(&gateway, &old_key, "secret-project").ask(), hand_name_on);

    eventually("the erasure", async || !all_that_is_kept(home).await.contains("secret-project"))
        .await;
    let rows = home.spend("--by key").await["rows"].take();
    let expected = json!([["(forgotten)", "0.003"], ["mallory", "0.006"]]);
    assert_eq!(columns(&rows, &["key", "cost_usd"]), expected);
    eventually("the room in its budget", async || status(&gateway, &key).await == 200).await;
    assert_eq!(status(&gateway, &key).await, 402);
}

#[tokio::test]
async fn a_capture_that_is_written_after_the_erasure_goes_too() {
    let upstream = numbering_upstream();
    let (gateway, key) = with_mallory(&upstream).await;
    let home = &gateway.home;
    call(&gateway, &key, "secret-project").ask().await;
    let find_capture = || {
        let mut files =
            fs::read_dir(home.path("data/captures")).ok()?.flatten().map(|it| it.path());
        let path = files.find(|path| path.extension().is_some_and(|it| it == "json"))?;
        let bytes = fs::read(&path).ok()?;
        serde_json::from_slice::<Value>(&bytes).is_ok().then_some((path, bytes))
    };
    eventually("the capture", async || find_capture().is_some()).await;
    let (path, bytes) = find_capture().unwrap();
    admin(&gateway, "POST keys/mallory/forget", Value::Null).await;
    eventually("the erasure", async || is_erased(home).await).await;

    fs::write(&path, bytes).unwrap();

    eventually("the next sweep", async || !path.exists()).await;
}

#[tokio::test]
async fn a_forgotten_key_does_not_work_again_when_the_store_cannot_be_read() {
    let upstream = healthy_upstream();
    let home = Home::on_sqlite("");
    let key = home.keys("create mallory").await;
    let gateway = serve_with_tokens(&home, &upstream).await;
    let status = async || call(&gateway, &key, "s").ask().await.status;
    assert_eq!(status().await, 200);

    home.keys("forget mallory").await;
    eventually("the refusal", async || status().await == 401).await;
    let store = home.store();
    store.busy_timeout(std::time::Duration::from_secs(10)).unwrap();
    store.execute_batch("ALTER TABLE key_secrets RENAME TO unreadable").unwrap();

    assert_eq!(status().await, 503);
}

#[tokio::test]
async fn an_entry_that_the_store_rejected_goes_too() {
    let upstream = healthy_upstream();
    let home = Home::on_sqlite("");
    let key = home.keys("create mallory").await;
    let reject =
        "CREATE TRIGGER reject BEFORE INSERT ON requests BEGIN SELECT RAISE(ABORT, 'no'); END";
    home.store().execute_batch(reject).unwrap();
    let mut gateway = serve_with_tokens(&home, &upstream).await;
    call(&gateway, &key, "secret-project").ask().await;
    gateway.stop().await;
    assert_eq!(home.number("SELECT count(*) FROM rejected_entries"), 1);

    home.keys("forget mallory").await;

    assert!(is_erased(&home).await);
}
