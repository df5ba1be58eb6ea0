//! Outages on default settings, and never being worse than no gateway. Long ones are simulated on a
//! paused clock, beside the loop that retries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::support::trouble::{Port, agents, deaths, troubled};
use crate::support::*;

const API: Api = Api::Chat;

fn numbered(gateway: &Gateway, number: usize) -> reqwest::RequestBuilder {
    gateway.call(API, &API.prompt(&format!("call {number}"), true))
}

#[tokio::test]
async fn agents_wait_out_an_outage_in_line_and_with_heartbeats() {
    let failures =
        [Reply::status(503), Reply::status(500), Reply::cloudflare(522), Reply::nothing().reset()];
    let cases = failures.map(async |failure| {
        let is_down = Arc::new(AtomicBool::new(false));
        let (down, reply) = (Arc::clone(&is_down), failure.clone());
        let (script, seen) = troubled(Duration::ZERO, move |_, _| {
            down.load(Ordering::Relaxed).then(|| reply.clone())
        });
        let upstream = ScriptedUpstream::start(script).unwrap();
        let gateway =
            Home::with_defaults(r#"timeouts.hold_headers = "1s""#).serve(&upstream.url()).await;
        gateway.hello(API, false).ask().await;
        is_down.store(true, Ordering::Relaxed);
        let (queued, started) =
            (format!(r#"queued_calls{{upstream="{}"}}"#, upstream.address), Instant::now());

        let outage = async {
            eventually("the line", async || {
                gateway.metric(&queued).await.unwrap().parse::<u8>().unwrap() >= 28
            })
            .await;
            sleep(millis(3000)).await;
            let page = gateway.get("/admin/?csv=upstreams").ask().await.body;
            assert!(page.contains("Failing") && !page.trim().ends_with(",0"), "{page}");
            is_down.store(false, Ordering::Relaxed);
            usize::try_from(started.elapsed().as_secs() + 1).unwrap()
        };
        let (runs, seconds) = tokio::join!(agents(&gateway.address, 30, 1), outage);

        let attempts = seen.lock().unwrap().attempts - 1;
        assert_eq!(deaths(&runs), 0, "{failure:?}");
        assert!(
            attempts <= 2 * 30 + 5 * seconds,
            "{attempts} attempts in {seconds} s of {failure:?}"
        );
        let records = gateway.home.spend("--requests").await;
        let mut waits = records["requests"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["session"] != "s")
            .map(|it| it["queued_ms"].as_u64().unwrap());
        assert!(waits.all(|ms| ms >= 2000), "{records}");
        assert_eq!(gateway.metric(&queued).await.unwrap(), "0");
        assert!(
            gateway.metric("queued_seconds_total").await.unwrap().parse::<f64>().unwrap() >= 60.0
        );
    });
    join_all(cases).await;
}

#[tokio::test]
async fn an_address_is_waited_for_only_once_it_has_answered_on_this_store() {
    let (port, (script, _)) = (Port::new(), troubled(Duration::ZERO, |_, _| None));
    let upstream = port.serve(&script);
    let (url, home) = (upstream.url(), Home::with_defaults(""));
    let mut first = home.serve(&url).await;
    first.hello(API, false).ask().await;
    first.stop().await;
    drop(upstream);
    let (knowing, fresh) = (home.serve(&url).await, Home::with_defaults("").serve(&url).await);

    let waiting = tokio::spawn(knowing.hello(API, false).ask());
    for answer in join_all((0..40).map(|number| numbered(&fresh, number).ask())).await {
        assert_eq!(
            (answer.refusal(), answer.header("x-should-retry")),
            ((502, "upstream_unreachable".into()), None)
        );
        assert!(answer.message().contains("Connection refused"), "{answer:?}");
    }
    sleep(millis(4000)).await;
    let _upstream = port.serve(&script);

    assert_eq!(waiting.await.unwrap().status, 200);
}

#[tokio::test]
async fn a_web_site_in_place_of_an_api_is_no_outage() {
    let cases = [true, false].map(async |streamed| {
        let page =
            Reply::status(200).header("content-type", "text/html").send("<html>Welcome</html>");
        let upstream = upstream([page]);
        let gateway = Home::with_defaults("").serve(&upstream.url()).await;
        assert_eq!(gateway.hello(API, streamed).ask().await.status, 502);
        assert!(upstream.received().len() < 8);
    });
    join_all(cases).await;
}

#[tokio::test]
async fn a_request_that_fails_while_others_are_answered_ends_after_four_attempts() {
    let (script, _) = troubled(Duration::ZERO, |request, _| {
        (request.json()["messages"][0]["content"] == "call 0")
            .then(|| Reply::status(500).send("no"))
    });
    let upstream = ScriptedUpstream::start(script).unwrap();
    let gateway = Home::with_defaults("").serve(&upstream.url()).await;

    let at_fault = tokio::spawn(numbered(&gateway, 0).ask());
    while !at_fault.is_finished() {
        assert_eq!(numbered(&gateway, 1).ask().await.ours("attempts"), Some("1"));
    }

    let answer = at_fault.await.unwrap();
    assert_eq!((answer.status, answer.header("x-should-retry")), (500, None));
    assert!(matches!(answer.ours("attempts"), Some("4" | "5")), "{answer:?}");
}

#[tokio::test]
async fn one_models_outage_holds_up_no_other() {
    let (script, _) = troubled(Duration::ZERO, |request, _| {
        (request.json()["model"] == "m").then(|| Reply::status(503))
    });
    let upstream = ScriptedUpstream::start(script).unwrap();
    let gateway = Home::with_defaults("prices.other = { input = 1, output = 1 }")
        .serve(&upstream.url())
        .await;
    let _stuck: Vec<_> =
        (0..20).map(|number| tokio::spawn(numbered(&gateway, number).send())).collect();
    eventually("the outage", async || gateway.log().matches("retrying").count() >= 20).await;

    let other = || gateway.call(API, &json!({"model": "other"})).ask();
    other().await;
    sleep(millis(2000)).await;
    assert!(
        join_all((0..5).map(|_| other())).await.iter().all(|it| it.ours("attempts") == Some("1"))
    );

    assert_eq!(
        gateway
            .metric(&format!(r#"breaker_open{{upstream="{}"}}"#, upstream.address))
            .await
            .unwrap(),
        "0"
    );
}

#[tokio::test]
async fn attempts_that_may_be_billed_are_eight_and_span_the_deadline() {
    let upstream = upstream([Reply::nothing()]);
    let config = "retry = { deadline = \"8s\", initial_backoff = \"5ms\" }";
    let gateway = Home::with_defaults(config).serve(&upstream.url()).await;

    let answer = gateway.hello(API, false).ask().await;

    let received = upstream.received();
    assert_eq!((received.len(), answer.header("x-should-retry")), (8, Some("false")));
    assert!(received[7].at - received[0].at >= millis(4000));
}

#[tokio::test]
async fn a_timeout_that_comes_at_once_costs_nothing_and_is_not_counted() {
    let timeouts = [Reply::cloudflare(524), Reply::status(504)].into_iter().cycle().take(12);
    let upstream = upstream(timeouts.chain([API.answer("hi", true)]));
    let gateway = Home::with_defaults(r#"retry.max_backoff = "2ms""#).serve(&upstream.url()).await;
    assert_eq!(gateway.hello(API, true).ask().await.ours("attempts"), Some("13"));
    assert_eq!(gateway.record().await["possibly_billed_usd"], "0");
}

#[tokio::test]
async fn repeats_of_a_body_that_was_given_up_on_get_one_attempt_each() {
    let (gateway, _upstream) = rig([Reply::nothing()]).await;
    for (number, attempts) in [(1, "8"), (1, "1"), (1, "1"), (2, "8"), (1, "1")] {
        assert_eq!(numbered(&gateway, number).ask().await.ours("attempts"), Some(attempts));
    }
}

#[tokio::test]
async fn a_final_error_is_no_giving_up() {
    let (gateway, _upstream) =
        rig([Reply::status(401), Reply::nothing(), API.answer("hi", true)]).await;
    assert_eq!(numbered(&gateway, 1).ask().await.status, 401);
    assert_eq!(numbered(&gateway, 1).ask().await.status, 200);
}

#[tokio::test]
async fn a_client_keeps_its_own_retries_unless_the_billed_attempts_are_used_up() {
    let cases = [
        ("", Reply::nothing(), Some("false")),
        ("", Reply::cloudflare(524), None),
        ("", Reply::status(500).send("broken"), None),
        (r#"retry.deadline = "0s""#, Reply::nothing(), None),
        ("retry.max_attempts = 7", Reply::nothing(), None),
        ("", Reply::status(503), None),
        ("", Reply::status(400), None),
        ("", Reply::status(429).header("retry-after", "1000"), None),
    ];
    for (config, reply, expected) in cases {
        let (gateway, _upstream) = rig_with(config, [reply.clone()]).await;
        assert_eq!(
            numbered(&gateway, 1).ask().await.header("x-should-retry"),
            expected,
            "{reply:?}"
        );
    }
}
