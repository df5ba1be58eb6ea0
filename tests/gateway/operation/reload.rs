//! SIGHUP, and the log as JSON.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

async fn reload(gateway: &Gateway, config: &str) {
    let so_far = gateway.log().matches("reloaded").count();
    gateway.home.write("config.toml", config);
    gateway.signal("HUP").await;
    eventually("the reload", async || gateway.log().matches("reloaded").count() > so_far).await;
}

fn config(upstream: &ScriptedUpstream, rest: &str) -> String {
    format!(
        "prices.m = {{ input = 2, output = 10 }}\n[[upstreams]]\nurl = \"{}\"\n{rest}",
        upstream.url()
    )
}

async fn start(config: &str) -> Gateway {
    let home = Home::new();
    home.write("config.toml", config);
    home.write("key", "first-key");
    home.start(&mut home.command()).await
}

#[tokio::test]
async fn new_calls_get_the_new_file_while_a_stream_ends_under_the_old() {
    let api = Api::Chat;
    let slow = Reply::stream()
        .send(api.opening() + &api.delta("hi"))
        .pause(millis(1000))
        .send(api.ending("hi"));
    let (old, new, hook) = (upstream([slow]), healthy_upstream(), upstream([Reply::status(200)]));
    let gateway = start(&config(&old, "")).await;
    let (stream, begun) = gateway.hello(api, true).read_until("hi\"").await;

    let rest = format!(
        "[budget]\nsession_usd = 0.005\n[alerts]\nwebhook = \"{}\"\n[rules.greet]\npattern = \"hello\"\nnote = \"Be brief.\"",
        hook.url()
    );
    reload(&gateway, &config(&new, &rest).replace("input = 2", "input = 4")).await;

    assert_eq!(begun + &stream.text().await.unwrap(), api.answer_body("hi", true));
    let answer = gateway.hello(api, false).ask().await;
    assert_eq!(
        (answer.ours("rules"), answer.ours("session-spend-usd")),
        (Some("greet"), Some("0.008"))
    );
    assert_eq!(gateway.hello(api, false).ask().await.status, 402);
    eventually("the alerts", async || hook.received().len() == 2).await;
    assert_eq!(old.received().len(), 1);
}

#[tokio::test]
async fn a_key_file_is_read_again_and_an_upstreams_new_key_shuts_out_strangers() {
    let upstream = upstream([Api::Chat.answer("hi", false)]);
    let gateway = start(&config(&upstream, "")).await;
    let key = gateway.home.keys("create alice --rpm 2").await;
    let keyed = config(&upstream, "api_key_file = \"key\"");

    for (secret, expected) in [("first-key", 200), ("second-key", 200), ("third-key", 429)] {
        gateway.home.write("key", secret);
        reload(&gateway, &keyed).await;
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 401);
        assert_eq!(gateway.hello(Api::Chat, false).bearer_auth(&key).ask().await.status, expected);
    }
    let sent: Vec<String> = upstream
        .received()
        .iter()
        .map(|it| it.header("authorization").unwrap().to_owned())
        .collect();
    assert_eq!(sent, ["Bearer first-key", "Bearer second-key"]);
}

#[tokio::test]
async fn a_bad_file_changes_nothing() {
    let (old, new) = (healthy_upstream(), upstream([]));
    let gateway = start(&config(&old, "")).await;
    let faults = [
        ("typo = 1", "config.toml:4"),
        ("api_key_file = \"gone\"", "gone"),
        ("[tls]\ncert = \"key\"\nkey = \"key\"", "tls.cert"),
    ];
    for (fault, named) in faults {
        reload(&gateway, &config(&new, &format!("{fault}\n[budget]\nsession_usd = 0"))).await;
        assert!(gateway.log().lines().last().unwrap().contains(named), "{}", gateway.log());
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
        assert_eq!(gateway.metric("last_reload_failed").await.unwrap(), "1");
    }

    reload(&gateway, &format!("log_format = \"json\"\n{}", config(&old, ""))).await;
    assert!(gateway.log().contains("`log_format` changes only with a restart"));
    assert_eq!(gateway.metric("last_reload_failed").await.unwrap(), "0");
}

#[tokio::test]
async fn an_unchanged_upstream_keeps_its_open_breaker() {
    let upstream = upstream([Reply::status(503)]);
    let config =
        config(&upstream, "name = \"a\"\n[retry]\nmax_backoff = \"1ms\"\nmax_attempts = 5");
    let gateway = start(&config).await;
    gateway.hello(Api::Chat, false).ask().await;
    reload(&gateway, &config).await;
    assert_eq!(gateway.metric(r#"breaker_open{upstream="a"}"#).await.unwrap(), "1");
}

#[tokio::test]
async fn a_json_log_has_one_object_a_line_from_its_start_to_its_failure() {
    let (home, upstream) =
        (Home::new(), upstream([Reply::nothing(), Api::Chat.answer("hi", false)]));
    let serve = || {
        let mut serve = home.command();
        serve.args(["--log-format", "json", "--upstream", &upstream.url()]);
        serve
    };
    let mut child = serve().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut until = async |message: &str| loop {
        let line =
            tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
        let line: Value = serde_json::from_str(&line).unwrap();
        assert!(line["timestamp"].is_string() && line["level"].is_string(), "{line}");
        if line["message"].as_str().unwrap().starts_with(message) {
            return line;
        }
    };

    let address = until("listening").await["address"].as_str().unwrap().to_owned();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    client
        .post(format!("http://{address}/s/a%22b/v1/chat/completions"))
        .body(r#"{"model": "m"}"#)
        .ask()
        .await;
    assert!(until("retrying").await["wait_ms"].is_u64());
    let call = until("ok").await;
    assert_eq!(
        (&call["session"], &call["attempts"], &call["cost"]),
        (&json!("a\"b"), &json!(2), &json!("$0.003"))
    );

    let second = Home::finish(serve().args(["--listen", &address])).await;
    assert_eq!(serde_json::from_str::<Value>(&second.stderr).unwrap()["level"], "ERROR");
    child.start_kill().unwrap();
    assert!(child.wait_with_output().await.unwrap().stdout.is_empty() && !second.succeeded);
}
