//! Clients and answers that are too large, too deep or too slow. Each refusal names its limit.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::support::*;

fn head(len: usize) -> String {
    format!(
        "POST /s/s/v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len}\r\n\r\n"
    )
}

fn of_size(kibibytes: usize, streamed: bool) -> Value {
    Api::Chat.prompt(&"x".repeat(kibibytes << 10), streamed)
}

async fn response_on(mut socket: TcpStream) -> String {
    let mut response = String::new();
    timeout(PATIENCE, socket.read_to_string(&mut response)).await.unwrap().unwrap();
    response
}

#[tokio::test]
async fn a_client_that_sends_slowly_gets_a_408_and_an_idle_one_is_just_closed() {
    let (gateway, upstream) = rig_with(r#"limits.read_request = "300ms""#, []).await;
    for start in [head(100) + "{", "POST /v1/messages HTTP/1.1\r\nhost: loc".to_owned()] {
        let response = response_on(gateway.raw(&start).await).await;
        assert!(
            response.starts_with("HTTP/1.1 408") && response.contains("limits.read_request"),
            "{response}"
        );
    }
    assert_eq!(response_on(gateway.raw("").await).await, "");
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn the_limit_on_sending_does_not_touch_a_slow_answer() {
    let (gateway, _upstream) = rig_with(
        r#"limits.read_request = "500ms""#,
        [Api::Chat.answer("hi", true).after(millis(1200))],
    )
    .await;
    assert_eq!(gateway.hello(Api::Chat, true).ask().await.body, Api::Chat.answer_body("hi", true));
}

#[tokio::test]
async fn deep_nesting_is_refused() {
    let (gateway, upstream) = rig([]).await;
    for api in Api::ALL {
        let body = format!(
            r#"{{"{}":{}{}}}"#,
            api.history_key(),
            "[".repeat(1_000_000),
            "]".repeat(1_000_000)
        );
        let answer = gateway.post(api.path(), body).ask().await;
        assert_eq!(answer.refusal(), (400, "nesting_too_deep".into()));
        assert!(answer.message().contains("512"));
    }
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn a_deeply_nested_answer_passes() {
    let nested = format!(r#"{{"id":"a","x":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
    for api in Api::ALL {
        let events = format!("{}data: {nested}\n\n{}", api.delta("hi"), api.ending("hi"));
        let (gateway, _upstream) =
            rig([Reply::stream().send(events.clone()), Reply::status(200).send(nested.clone())])
                .await;
        assert!(gateway.hello(api, true).ask().await.body == events);
        assert!(gateway.hello(api, false).ask().await.body == nested);
    }
}

#[tokio::test]
async fn requests_count_against_the_buffers_until_they_commit() {
    let committed = Reply::stream().send(Api::Chat.delta("begun")).hang();
    let script = [committed, Reply::nothing().hang(), Api::Chat.answer("hi", false)];
    let (gateway, upstream) = rig_with(r#"limits.buffered = "1MiB""#, script).await;
    let call = |kibibytes| gateway.call(Api::Chat, &of_size(kibibytes, false));
    let _stream = gateway.call(Api::Chat, &of_size(700, true)).read_until("begun").await;
    let waiting = tokio::spawn(call(700).send());
    eventually("the second call", async || upstream.received().len() == 2).await;

    let packed = crate::relay::proxy::compressed("gzip", &of_size(700, false).to_string()).await;
    for call in
        [call(700), gateway.post(Api::Chat.path(), packed).header("content-encoding", "gzip")]
    {
        let answer = call.ask().await;
        assert_eq!(answer.refusal(), (503, "gateway_busy".into()));
        assert!(answer.message().contains("limits.buffered") && answer.message().contains("1 MiB"));
    }
    assert_eq!(call(200).ask().await.status, 200);
    assert!(call(1100).ask().await.message().contains("limits.buffered"));

    waiting.abort();
    eventually("room again", async || call(1000).ask().await.status == 200).await;
}

#[tokio::test]
async fn a_client_that_only_announces_a_body_takes_no_room() {
    let (gateway, _upstream) =
        rig_with(r#"limits.buffered = "1MiB""#, [Api::Chat.answer("hi", false)]).await;
    let mut idle = gateway.raw(&head(1000 << 10)).await;
    let status = async || gateway.call(Api::Chat, &of_size(500, false)).ask().await.status;
    assert_eq!(status().await, 200);

    idle.write_all(&vec![b' '; 900 << 10]).await.unwrap();
    // It only asks for room, since taking some could crowd out the bytes that are awaited.
    let asking = head(500 << 10).replace("host:", "expect: 100-continue\r\nhost:");
    let is_refused = async || {
        let mut status_line = [0; 12];
        gateway.raw(&asking).await.read_exact(&mut status_line).await.unwrap();
        &status_line == b"HTTP/1.1 503"
    };
    eventually("its bytes to count", is_refused).await;
    drop(idle);
    eventually("room again", async || status().await == 200).await;
}

#[tokio::test]
async fn an_answer_that_is_not_streamed_and_has_no_room_is_refused_once() {
    let huge = Api::Chat.answer_body(&"x".repeat(3 << 20), false);
    let packed = Reply::status(200)
        .header("content-encoding", "zstd")
        .send(crate::relay::proxy::compressed("zstd", &huge).await);
    for (limit, status, code) in
        [("held_answer", 502, "answer_too_large"), ("buffered", 503, "gateway_busy")]
    {
        let (gateway, upstream) =
            rig_with(&format!("limits.{limit} = \"1MiB\""), [packed.clone()]).await;
        let answer = gateway.hello(Api::Chat, false).ask().await;
        assert_eq!((answer.refusal(), upstream.received().len()), ((status, code.into()), 1));
        assert!(answer.message().contains(&format!("limits.{limit}")));
        assert_ne!(gateway.record().await["possibly_billed_usd"], "0");
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_is_dropped_and_frees_its_upstream() {
    let endless = (0..64)
        .fold(Reply::stream(), |reply, _| reply.send(Api::Chat.delta(&"x".repeat(1 << 19))))
        .hang();
    let (gateway, upstream) = rig_with(r#"limits.stalled_client = "300ms""#, [endless]).await;
    let body = Api::Chat.prompt("hello", true).to_string();

    let _stalled = gateway.raw(&(head(body.len()) + &body)).await;

    assert_eq!(gateway.record().await["outcome"], "abandoned");
    eventually("the upstream's close", async || upstream.open_connections() == 0).await;
    eventually("the log", async || gateway.log().contains("limits.stalled_client")).await;
}

#[tokio::test]
async fn connections_beyond_the_limit_on_open_files_are_refused_and_the_store_keeps_its_own() {
    let api = Api::Chat;
    let upstream = upstream([Reply::stream().send(api.opening() + &api.delta("hi")).hang()]);
    let (home, mut limited) = (Home::new(), tokio::process::Command::new("sh"));
    let usual = home.command();
    limited.args(["-c", r#"ulimit -n 196 && exec "$@""#, "sh"]).arg(usual.as_std().get_program());
    limited.args(["--upstream", &upstream.url()]).current_dir(home.path("")).kill_on_drop(true);
    limited
        .env_clear()
        .envs(usual.as_std().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut gateway = home.start(&mut limited).await;

    let mut streams = Vec::new();
    for _ in 0..50 {
        streams.push(gateway.hello(api, true).read_until("hi").await);
    }
    for _ in 0..200 {
        assert_eq!(
            gateway.hello(api, true).ask().await.refusal(),
            (503, "too_many_connections".into())
        );
    }
    drop(streams);

    eventually("room", async || gateway.get("/healthz").ask().await.status == 200).await;
    gateway.stop().await;
    assert_eq!(home.spend("--session s").await["requests"], 50);
    assert!(!gateway.log().contains("ERROR"), "{}", gateway.log());
}
