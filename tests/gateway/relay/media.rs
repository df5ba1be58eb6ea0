//! Images, speech, transcription, moderation and rerank.

use reqwest::{Method, RequestBuilder};

use crate::support::*;

const PRICES: &str = "
prices.painter = { input = 0, output = 0, per_image = 0.04 }
prices.speaker = { input = 0, output = 0, per_million_characters = 15 }
prices.listener = { input = 0, output = 0, per_minute = 0.006 }
prices.ranker = { input = 0, output = 0, per_query = 0.002 }";

fn form(gateway: &Gateway, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
    let part = |(name, value): &(&str, &str)| {
        format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let body = fields.iter().map(part).collect::<String>() + "--b--\r\n";
    let request = gateway.request(Method::POST, &format!("/s/s/v1/{path}"));
    request.header("content-type", "multipart/form-data; boundary=b").body(body)
}

fn post(gateway: &Gateway, path: &str, body: &Value) -> RequestBuilder {
    gateway.post(&format!("/s/s/v1/{path}"), body.to_string())
}

/// A request to each kind of route.
fn requests(gateway: &Gateway, models: [&str; 5]) -> [RequestBuilder; 5] {
    [
        post(
            gateway,
            "images/generations",
            &json!({"model": models[0], "prompt": "a cat", "n": 2}),
        ),
        form(gateway, "images/edits", &[("image", "PNG"), ("model", models[1])]),
        post(gateway, "audio/speech", &json!({"model": models[2], "input": "Grüß dich!"})),
        form(gateway, "audio/transcriptions", &[("model", models[3]), ("file", "RIFF")]),
        post(gateway, "rerank", &json!({"model": models[4], "query": "q", "documents": ["a"]})),
    ]
}

fn answers() -> [Reply; 5] {
    [
        Reply::json(200, &json!({"data": [{"url": "a"}, {"url": "b"}]})),
        Reply::json(
            200,
            &json!({"data": [{"url": "a"}], "usage": {"input_tokens": 1000, "output_tokens": 100}}),
        ),
        Reply::status(200).header("content-type", "audio/mpeg").send("ID3").send("sound"),
        Reply::json(200, &json!({"text": "hi", "usage": {"type": "duration", "seconds": 30}})),
        Reply::json(200, &json!({"results": [], "meta": {"billed_units": {"search_units": 3}}})),
    ]
}

#[tokio::test]
async fn each_is_retried_on_the_upstreams_key_and_metered_by_what_it_is_billed_for() {
    let upstream = upstream(answers().into_iter().flat_map(|it| [Reply::cloudflare(521), it]));
    let gateway = rig_keyed(PRICES, &upstream).await;
    let key = gateway.home.keys("create alice --budget 9").await;

    for request in requests(&gateway, ["painter", "m", "speaker", "listener", "ranker"]) {
        let sent = request.try_clone().unwrap().build().unwrap();
        let answer = request.bearer_auth(&key).ask().await;
        assert_eq!((answer.status, answer.ours("attempts")), (200, Some("2")), "{answer:?}");
        let received = upstream.received().pop().unwrap();
        assert_eq!(received.body, sent.body().unwrap().as_bytes().unwrap());
        assert_eq!(received.header("authorization"), Some(&*format!("Bearer {KEY}")));
    }

    let records = gateway.records().await;
    let costs: Vec<_> = records.iter().map(|it| &it["cost_usd"]).collect();
    assert_eq!(costs, ["0.08", "0.003", "0.00015", "0.003", "0.006"]);
    assert!(records.iter().all(|it| it["estimated"] == false));
}

#[tokio::test]
async fn a_model_without_a_price_is_unknown_and_still_stopped_by_a_budget() {
    for at in 0..5 {
        let (gateway, upstream) = rig([answers()[at].clone()]).await;
        let request = || {
            let request = requests(&gateway, ["new"; 5]).into_iter().nth(at).unwrap();
            request.header("x-steadygate-budget-usd", "0.0001").ask()
        };
        if at == 0 {
            // Only one of its two images may pass the cap.
            assert_eq!((request().await.status, upstream.received().len()), (402, 0));
            continue;
        }
        assert_eq!([request().await.status, request().await.status], [200, 402], "{at}");
        assert_eq!(gateway.records().await[0]["cost_usd"], Value::Null);
    }
}

#[tokio::test]
async fn a_budget_counts_the_images_however_their_number_is_written() {
    let upstream = upstream([answers()[0].clone()]);
    let gateway = rig_keyed(PRICES, &upstream).await;
    let key = gateway.home.keys("create alice --budget 0.1").await;
    let generate =
        |n| gateway.post("/v1/images/generations", format!(r#"{{"model": "painter", "n": {n}}}"#));
    let edit = form(&gateway, "images/edits", &[("model", "painter"), ("n", "1"), ("n", "10")]);

    for request in ["10.0", "1e1", r#""10""#, r#""1_0""#].map(generate).into_iter().chain([edit]) {
        assert!((400..500).contains(&request.bearer_auth(&key).ask().await.status));
    }
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn a_transcript_that_tells_no_length_is_an_estimate() {
    let (gateway, _upstream) =
        rig_with(PRICES, [Reply::status(200).header("content-type", "text/plain").send("hi")])
            .await;
    let fields = [("model", "listener"), ("file", &*"x".repeat(239_000))];

    assert_eq!(form(&gateway, "audio/translations", &fields).ask().await.body, "hi");

    let record = gateway.record().await;
    assert_eq!([&record["cost_usd"], &record["estimated_because"]], ["0.006", "no_usage"]);
}

#[tokio::test]
async fn a_keys_models_hold_in_json_and_in_forms() {
    let upstream = upstream([Reply::json(200, &json!({"results": []}))]);
    let gateway = rig_keyed(PRICES, &upstream).await;
    let key = gateway.home.keys("create alice --models listener").await;
    let transcribe = |fields| form(&gateway, "audio/transcriptions", fields);
    let others = [
        transcribe(&[("file", "RIFF")]),
        transcribe(&[("model", "listener"), ("model", "other")]),
        transcribe(&[("model", "listener"), ("MODEL", "other")]),
        transcribe(&[("model", "listener"), ("fallbacks", "other")]),
        form(&gateway, "audio/transcriptions?model=other", &[("model", "listener")]),
        post(&gateway, "moderations", &json!({"model": "other", "input": "a"})),
        post(
            &gateway,
            "images/generations",
            &json!({"model": "listener", "deployment_id": "other"}),
        ),
    ];

    for request in requests(&gateway, ["other"; 5]).into_iter().chain(others) {
        let answer = request.bearer_auth(&key).ask().await;
        assert_eq!(answer.status, 403, "{answer:?}");
    }

    assert_eq!(upstream.received().len(), 0);
    assert_eq!(transcribe(&[("model", "listener")]).bearer_auth(&key).ask().await.status, 200);
}

#[tokio::test]
async fn openais_moderation_is_retried_and_free() {
    let upstream = upstream([Reply::status(503), Reply::json(200, &json!({"results": []}))]);
    let gateway = rig_keyed("", &upstream).await;
    let key = gateway.home.keys("create alice --budget 0").await;

    let answer = post(&gateway, "moderations", &json!({"input": "a"})).bearer_auth(key).ask().await;

    assert_eq!((answer.status, upstream.received().len()), (200, 2));
    assert_eq!(gateway.home.spend("--by key").await["total"]["requests"], 0);
}

#[tokio::test]
async fn an_answer_that_breaks_is_retried_or_never_looks_whole() {
    let half = Reply::status(200).header("content-type", "application/json").send(r#"{"data": [{"#);
    let audio = Reply::status(200)
        .header("content-type", "audio/mpeg")
        .send("ID3")
        .pause(millis(50))
        .close();
    let events =
        Reply::stream().send("data: {\"type\": \"transcript.text.delta\"}\n\n").pause(millis(50));
    let (gateway, _upstream) = rig_with(PRICES, [half, answers()[0].clone(), audio, events]).await;
    let [image, _, speech, transcript, _] =
        requests(&gateway, ["painter", "", "speaker", "listener", ""]);

    assert_eq!(image.ask().await.json()["data"][1]["url"], "b");
    for request in [speech, transcript] {
        assert!(request.send().await.unwrap().bytes().await.is_err());
    }

    let records = gateway.records().await;
    assert_eq!(
        records.iter().map(|it| &it["outcome"]).collect::<Vec<_>>(),
        ["ok", "broken", "broken"]
    );
    assert_eq!(records[0]["possibly_billed_usd"], "0.08");
}

#[tokio::test]
async fn empty_audio_is_retried() {
    let audio = || Reply::status(200).header("content-type", "audio/mpeg");
    let (gateway, _upstream) = rig_with(PRICES, [audio(), audio().send("ID3")]).await;
    let speech = post(&gateway, "audio/speech", &json!({"model": "speaker", "input": "hi"}));

    let answer = speech.header("x-steadygate-commit", "complete").ask().await;

    assert_eq!((&*answer.body, answer.ours("attempts")), ("ID3", Some("2")));
}

#[tokio::test]
async fn a_held_stream_that_ends_in_a_refusal_gives_its_reason_and_is_not_sent_again() {
    let error = json!({"type": "error", "error": {"type": "invalid_request_error", "code": "moderation_blocked", "message": "no"}});
    let (gateway, upstream) =
        rig_with(PRICES, [Reply::stream().send(format!("data: {error}\n\n"))]).await;
    let image = post(&gateway, "images/generations", &json!({"model": "painter", "stream": true}));

    let answer = image.header("x-steadygate-commit", "complete").ask().await;

    assert!(answer.body.contains("moderation_blocked"), "{answer:?}");
    assert_eq!(upstream.received().len(), 1);
}

#[tokio::test]
async fn a_call_that_outlasts_the_shutdown_is_told_so() {
    for path in ["images/generations", "batches"] {
        let (gateway, upstream) =
            rig_with(r#"timeouts.shutdown = "0s""#, [Reply::nothing().hang()]).await;
        let waiting = tokio::spawn(post(&gateway, path, &json!({"model": "painter"})).ask());
        eventually("the call", async || upstream.received().len() == 1).await;

        gateway.signal("TERM").await;

        assert_eq!(waiting.await.unwrap().refusal(), (503, "gateway_stopping".into()));
    }
}
