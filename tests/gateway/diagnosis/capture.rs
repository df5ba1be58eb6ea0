//! Captured requests and answers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{assert_has, puppet};
use crate::support::*;

fn files(home: &Home) -> Vec<(String, fs::Metadata)> {
    let entries = fs::read_dir(home.path("data/captures")).into_iter().flatten().flatten();
    entries
        .filter_map(|it| Some((fs::read_to_string(it.path()).ok()?, it.metadata().ok()?)))
        .collect()
}

async fn shown(home: &Home, flags: &str, answer: &Answer) -> String {
    let show = format!("show {flags} {}", answer.ours("request-id").unwrap());
    eventually("its capture", async || home.run(&show).await.succeeded).await;
    home.run(&show).await.stdout
}

#[tokio::test]
async fn it_is_off_unless_the_operator_turns_it_on() {
    let (mut gateway, _upstream) = rig([Reply::status(400)]).await;
    let answer = gateway.hello(Api::Chat, false).header("x-steadygate-capture", "all").ask().await;
    gateway.stop().await;

    assert!(!gateway.banner.contains("capture") && !gateway.home.path("data/captures").exists());
    for id in [answer.ours("request-id").unwrap(), "../../config"] {
        let output = gateway.home.run(&format!("show {id}")).await;
        assert!(!output.succeeded && output.stderr.contains("there is no capture"), "{output:?}");
    }
}

#[tokio::test]
async fn it_keeps_the_request_as_it_was_sent_and_each_attempts_answer() {
    for (api, streamed) in every_kind() {
        let replies = [
            Reply::json(503, &api.error("overloaded_error", "first \u{1b}[2J")),
            Reply::nothing(),
            api.answer("the last", streamed),
        ];
        let (gateway, upstream) = rig_with("capture.calls = 'all'", replies).await;
        let answer =
            gateway.call(api, &api.prompt("Delete the old log files, é.", streamed)).ask().await;
        assert_eq!(answer.without_heartbeats(), api.answer_body("the last", streamed));

        let body = shown(&gateway.home, "--body", &answer).await;
        assert!(body.contains("[Note: ") && body.as_bytes() == upstream.received()[2].body);
        let text = shown(&gateway.home, "", &answer).await;
        assert_has(
            &text,
            &[
                "Attempt 3",
                "HTTP 503",
                "first",
                "No answer came",
                "HTTP 200",
                api.answer_body("the last", streamed).trim(),
            ],
        );

        assert_has(&gateway.banner, &["capture    on", "all calls"]);
        let mode = |about: &fs::Metadata| about.permissions().mode() & 0o777;
        assert_eq!(mode(&fs::metadata(gateway.home.path("data/captures")).unwrap()), 0o700);
        assert_eq!(
            files(&gateway.home).iter().map(|(_, about)| mode(about)).collect::<Vec<_>>(),
            [0o600]
        );
        assert!(!(gateway.home.stored_text() + &gateway.log()).contains("old log files"));
    }
}

#[tokio::test]
async fn failed_keeps_only_calls_without_a_whole_answer() {
    let upstream = puppet();
    let mut gateway = Home::with_config("capture.calls = 'failed'").serve(&upstream.url()).await;
    gateway.hello(Api::Chat, true).ask().await;
    super::abandon(&gateway, "s").await;
    gateway.hello(Api::Chat, true).header("x-play", "cut").ask().await;
    let rejected = gateway.hello(Api::Chat, true).header("x-play", "reject n").ask().await;
    gateway.stop().await;

    assert_eq!(files(&gateway.home).len(), 3);
    assert_has(&shown(&gateway.home, "", &rejected).await, &["the secret plan"]);
    let hint = format!("steadygate show {}", rejected.ours("request-id").unwrap());
    assert_has(&gateway.home.run("why s").await.stdout, &[&hint]);
}

#[tokio::test]
async fn no_credential_is_kept_wherever_it_stands() {
    let secrets = [
        KEY,
        "clients-own-key",
        "odd-header-value",
        "in-the-query",
        "cookie-value",
        "mcp-servers-own",
    ];
    let echo = Script::by(|request| {
        let said = format!(
            "{} {:?} {}",
            request.target,
            request.header("authorization"),
            KEY.replace('/', r"\/")
        );
        let (start, end) = said.split_at(said.len() - 5);
        Reply::status(200)
            .header("set-cookie", "cookie-value")
            .header("x-request-id", KEY)
            .send(start.to_owned())
            .send(end.to_owned())
    });
    let upstream = ScriptedUpstream::start(echo).unwrap();
    let mut gateway = rig_keyed("capture.calls = 'all'", &upstream).await;
    let key = gateway.home.keys("create alice").await;

    let mut body = Api::Messages.prompt(&format!("env says {key} and clients-own-key"), false);
    body["mcp_servers"] = json!([
        {"authorization_token": "mcp-servers-own", "url": "https://me:mcp-servers-own@mcp.example/sse"},
        {"server_url": "https://mcp.example/sse?api_key=mcp-servers-own", "headers": {"X-Odd": "mcp-servers-own"}},
    ]);
    let harmless =
        json!({"headers": {"type": "object"}, "url": "https://images.example/a.png?size=2"});
    body["metadata"] = harmless.clone();
    let call = gateway.post("/v1/messages?api_key=in-the-query", body.to_string());
    let call = call.header("x-steadygate-key", &key).header("x-api-key", "clients-own-key");
    call.header("x-odd", "odd-header-value").header("cookie", "cookie-value").ask().await;
    gateway.stop().await;

    let [(file, _)] = &files(&gateway.home)[..] else { panic!("not one file") };
    assert_has(file, &["env says *** and ***", "/v1/messages?api_key=***"]);
    assert!(file.replace('\\', "").contains(&harmless.to_string()), "{file}");
    for secret in secrets.into_iter().chain([&*key, "AAAA"]) {
        assert!(!file.contains(secret), "{secret} in {file}");
    }
}

#[tokio::test]
async fn files_stay_within_max_size_and_go_after_keep_even_once_it_is_off() {
    let (api, upstream) = (Api::Chat, healthy_upstream());
    let home = Home::with_config("capture = { calls = 'all', max_size = '100KB' }");
    let mut gateway = home.serve(&upstream.url()).await;
    let first = gateway.hello(api, false).ask().await;
    let mut answers = Vec::new();
    for len in [20_000; 12].into_iter().chain([300_000]) {
        answers.push(gateway.call(api, &api.prompt(&"x ".repeat(len / 2), false)).ask().await);
    }
    gateway.stop().await;

    assert!(answers.iter().all(|answer| answer.status == 200));
    assert!(
        (60_000..=100_000)
            .contains(&files(&home).iter().map(|(_, about)| about.len()).sum::<u64>())
    );
    let show = async |answer: &Answer| {
        home.run(&format!("show --body {}", answer.ours("request-id").unwrap())).await
    };
    assert!(!show(&first).await.succeeded && show(&answers[11]).await.succeeded);
    assert_has(&show(&answers[12]).await.stderr, &["no room to capture all"]);

    home.write("config.toml", "capture.keep = '1s'");
    let _gateway = home.serve(&upstream.url()).await;
    eventually("an empty folder", async || files(&home).is_empty()).await;
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_fails_no_call() {
    let (mut gateway, _upstream) =
        rig_with("capture.calls = 'all'", [Api::Chat.answer("hi", false)]).await;
    gateway.home.write("data/captures", "a file is in the way");
    for _ in 0..3 {
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
    }
    gateway.stop().await;
    assert_eq!(gateway.log().matches("could not be captured").count(), 1);
}
