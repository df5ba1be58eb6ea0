//! When the next attempt starts, when none does, and what the client is told.

use std::time::SystemTime;

use tokio::time::sleep;

use crate::support::*;

fn gap(upstream: &ScriptedUpstream) -> std::time::Duration {
    let received = upstream.received();
    received[1].at - received[0].at
}

#[tokio::test]
async fn a_524_a_reset_and_then_an_answer() {
    let api = Api::Chat;
    let (mut gateway, upstream) =
        rig([Reply::cloudflare(524), Reply::nothing().reset(), api.answer("hi", true)]).await;

    let answer = gateway.hello(api, true).ask().await;

    assert_eq!(answer.body, api.answer_body("hi", true));
    assert!(
        upstream.received().iter().all(|sent| sent.body == api.prompt("hello", true).to_string())
    );
    let attempts = &gateway.record().await["attempts"];
    assert_eq!(
        (&attempts[0]["status"], &attempts[0]["failure"]["class"]),
        (&json!(524), &json!("doubtful"))
    );
    assert_eq!((&attempts[2]["status"], &attempts[2]["failure"]), (&json!(200), &Value::Null));
    gateway.stop().await;
    let log = gateway.log();
    assert_eq!(
        log.lines().filter(|line| !line.contains("joined the fleet")).count(),
        5,
        "one for each retry and the call, and two for the stop: {log}"
    );
    assert!(log.contains("Cloudflare 524") && log.contains("cost=$0.003"), "{log}");
}

#[tokio::test]
async fn the_default_backoff_starts_at_200_ms() {
    let upstream = upstream([Reply::nothing(), Api::Chat.answer("hi", false)]);
    let home = Home::new();
    home.write("config.toml", "");
    home.serve(&upstream.url()).await.hello(Api::Chat, false).ask().await;
    assert!(gap(&upstream) >= millis(200));
}

#[tokio::test]
async fn retry_after_binds_in_each_of_its_forms() {
    let cases = [
        (429, "retry-after", "1", 1000),
        (503, "retry-after-ms", "300", 300),
        (529, "retry-after", "0.4", 400),
    ];
    for (status, header, value, at_least) in cases {
        let (gateway, upstream) =
            rig([Reply::status(status).header(header, value), Api::Chat.answer("hi", false)]).await;
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
        assert!(gap(&upstream) >= millis(at_least), "{status}");
    }
}

#[tokio::test]
async fn a_wait_that_would_pass_the_deadline_goes_straight_back_to_the_client() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + millis(3_600_000));
    for wait in ["601", "1e400", &in_an_hour] {
        let (gateway, upstream) = rig([Reply::status(429).header("retry-after", wait)]).await;
        let answer = gateway.hello(Api::Chat, true).ask().await;
        assert_eq!((answer.status, answer.header("retry-after")), (429, Some(wait)));
        assert_eq!(upstream.received().len(), 1);
    }
}

#[tokio::test]
async fn an_edges_page_becomes_a_json_error_without_its_retry_after() {
    for api in Api::ALL {
        let (gateway, _upstream) = rig([Reply::cloudflare(522)]).await;
        let answer = gateway.hello(api, true).ask().await;
        assert_eq!(answer.refusal(), (522, "upstream_error".into()));
        assert_eq!(
            (answer.header("retry-after"), answer.header("content-type")),
            (None, Some("application/json"))
        );
        assert!(
            answer.message().contains("Cloudflare 522") && answer.message().contains("8 attempts")
        );
    }
}

#[tokio::test]
async fn cloudflares_own_503_does_not_bind_but_an_origins_behind_it_does() {
    let origins = Reply::json(503, &Api::Chat.error("overloaded", "no"))
        .header("server", "cloudflare")
        .header("retry-after", "900");
    let (gateway, upstream) = rig([Reply::cloudflare(503), origins]).await;
    let answer = gateway.hello(Api::Chat, false).ask().await;
    assert_eq!((answer.header("retry-after"), upstream.received().len()), (Some("900"), 2));
}

#[tokio::test]
async fn when_524s_use_up_the_attempts_the_error_says_what_helps() {
    let (gateway, _upstream) = rig([Reply::cloudflare(524)]).await;
    let message = gateway.hello(Api::Messages, true).ask().await.message();
    assert!(message.contains("keep-alive") && message.contains("origin address"), "{message}");
}

#[tokio::test]
async fn no_attempt_starts_after_the_deadline() {
    let (gateway, upstream) =
        rig_with(r#"retry.deadline = "100ms""#, [Reply::status(503).after(millis(150))]).await;
    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 503);
    assert_eq!(upstream.received().len(), 1);
}

#[tokio::test]
async fn when_the_client_leaves_the_attempt_is_closed_and_no_other_starts() {
    for (api, streamed) in every_kind() {
        let (gateway, upstream) = rig([Reply::nothing().hang()]).await;
        let call = tokio::spawn(gateway.hello(api, streamed).send());
        eventually("the attempt", async || upstream.received().len() == 1).await;

        call.abort();

        eventually("its close", async || upstream.open_connections() == 0).await;
        let record = gateway.record().await;
        assert_eq!((&record["outcome"], &record["status"]), (&json!("abandoned"), &Value::Null));
        assert_ne!(record["possibly_billed_usd"], "0");
        sleep(millis(100)).await;
        assert_eq!(upstream.received().len(), 1);
    }
}

#[tokio::test]
async fn a_client_that_leaves_during_a_backoff_gets_no_further_attempt() {
    let (gateway, upstream) = rig([Reply::status(503).header("retry-after", "2")]).await;
    let call = tokio::spawn(gateway.hello(Api::Chat, true).send());
    eventually("the backoff", async || gateway.log().contains("retrying")).await;
    call.abort();
    sleep(millis(2300)).await;
    assert_eq!(upstream.received().len(), 1);
    assert_eq!(gateway.record().await["possibly_billed_usd"], "0");
}

#[tokio::test]
async fn a_call_outlasts_a_restart_of_the_upstream() {
    let port = closed_port();
    let home = Home::new();
    home.write("config.toml", "");
    let gateway = home.serve(&format!("http://{}", port.local_addr().unwrap())).await;
    let call = tokio::spawn(gateway.hello(Api::Chat, true).ask());
    eventually("a refusal", async || gateway.log().contains("retrying")).await;
    let _upstream =
        ScriptedUpstream::start_on(port, Script::of([Api::Chat.answer("hi", true)])).unwrap();
    assert_eq!(call.await.unwrap().body, Api::Chat.answer_body("hi", true));
}

#[tokio::test]
async fn a_request_of_the_largest_allowed_size_is_retried() {
    let (gateway, upstream) = rig([Reply::nothing(), Api::Chat.answer("hi", false)]).await;
    let (start, end) = (r#"{"model":"m","messages":[{"role":"tool","content":""#, r#""}]}"#);
    let body = [start, &"x".repeat((64 << 20) - start.len() - end.len()), end].concat();

    assert_eq!(gateway.post(Api::Chat.path(), body.clone()).ask().await.status, 200);

    assert_eq!(upstream.received().iter().filter(|sent| sent.body == body).count(), 2);
}
