//! The official SDKs, with their own retries off. `tests/sdks/run` installs them and runs these.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::process::Command;

use crate::support::*;
use crate::translation::mocks::{Said, name_of, rejection};

const TEXT: &str = "whole answer €";

/// Fails three times before each answer. The model's name says how that answer is to break, or
/// that it has ids and a pause for heartbeats.
fn faulty_upstream() -> ScriptedUpstream {
    let attempts = AtomicUsize::new(0);
    ScriptedUpstream::start(Script::by(move |request| {
        let (api, body) = (Api::of_target(&request.target).unwrap(), request.json());
        let opened = Reply::stream().send(api.opening());
        let begun = opened.clone().send(api.delta("part")).pause(millis(20));
        match (attempts.fetch_add(1, Ordering::Relaxed) % 4, body["model"].as_str().unwrap()) {
            (0, _) => Reply::nothing(),
            (1, _) => Reply::cloudflare(522),
            (2, _) => opened.send(api.error_event("overloaded_error", "busy")),
            (_, "ends-early") => begun,
            (_, "resets") => begun.send("data: {\"half").reset(),
            (_, "errs") => {
                begun.send(api.error_event("server_error", "it broke")).send("data: [DONE]\n\n")
            }
            (_, "has-ids") => Reply::stream()
                .send(format!("id: 1\n{}", api.opening() + &api.delta(TEXT)))
                .pause(millis(200))
                .send(api.ending(TEXT)),
            _ => api.answer(TEXT, body["stream"] == true),
        }
    }))
    .unwrap()
}

async fn run_client(program: &str, script: &str, gateway: &Gateway) {
    let mut client = Command::new(program);
    client.arg(format!("{}/tests/sdks/{script}", env!("CARGO_MANIFEST_DIR")));
    client.args([&format!("http://{}/s/s", gateway.address), TEXT]).env("NO_PROXY", "127.0.0.1");

    let output = Home::finish(&mut client).await;
    assert!(output.succeeded, "{}{}", output.stdout, output.stderr);
}

/// Runs a client, which makes `whole` calls that succeed and `broken` ones that must raise.
async fn drive(program: &str, script: &str, whole: usize, broken: usize) {
    let upstream = faulty_upstream();
    let gateway =
        Home::with_config("timeouts.heartbeat = \"40ms\"\nretry.commit = \"first-token\"")
            .serve(&upstream.url())
            .await;

    run_client(program, script, &gateway).await;

    let records = gateway.records().await;
    let count = |outcome| records.iter().filter(|record| record["outcome"] == outcome).count();
    assert_eq!((count("ok"), count("broken"), records.len()), (whole, broken, whole + broken));
    assert!(records.iter().all(|record| record["attempts"].as_array().unwrap().len() == 4));
}

#[tokio::test]
#[ignore = "needs the SDKs: run tests/sdks/run"]
async fn the_python_sdks_get_whole_answers_and_raise_on_broken_ones() {
    drive("python3", "client.py", 15, 18).await;
}

#[tokio::test]
#[ignore = "needs the SDKs: run tests/sdks/run"]
async fn the_node_sdk_gets_whole_answers_and_raises_on_broken_ones() {
    drive("node", "client.mjs", 10, 12).await;
}

/// Runs a client, which holds a tool loop across each pair of dialects.
async fn drive_translated(program: &str, script: &str) {
    let upstream = ScriptedUpstream::start(Script::by(|request| {
        let api = Api::of_target(&request.target).unwrap();
        let body = request.json().to_string();
        let has_results = body.contains("\"ok\"");
        let lacks_reasoning =
            (has_results && !body.contains("a thought")).then(|| "no reasoning".to_owned());
        if let Some(problem) = rejection(api, request).or(lacks_reasoning) {
            return Reply::json(400, &api.error("invalid_request_error", &problem));
        }

        let first = Said::text("Reading \"both\" €").thinking("a thought");
        let first =
            first.calling("c1", "read", json!({"path": "a\n"})).calling("c2", "read", json!({}));
        let said = if has_results { Said::text("Done.") } else { first };
        Said { tokens: [1000, 400, 100], ..said }.reply(api, true)
    }));
    let upstream = upstream.unwrap();
    let tables = Api::ALL.map(name_of).map(|name| {
        format!("[[upstreams]]\nname = '{name}'\nurl = '{}'\nserves = ['{name}']\ndialects = ['{name}']\n", upstream.url())
    });
    let home = Home::with_config(&tables.concat());
    let gateway = home.start(&mut home.command()).await;

    run_client(program, script, &gateway).await;

    assert_eq!(gateway.records().await.len(), 12);
}

#[tokio::test]
#[ignore = "needs the SDKs: run tests/sdks/run"]
async fn the_stream_helpers_assemble_the_same_answer_from_every_pair_of_dialects() {
    drive_translated("python3", "translated.py").await;
    drive_translated("node", "translated.mjs").await;
}

#[tokio::test]
#[ignore = "needs the SDKs: run tests/sdks/run"]
async fn the_media_routes_are_retried_on_an_upstreams_key_and_priced_by_the_catalogue() {
    let usage = json!({"input_tokens": 50, "output_tokens": 1000, "input_tokens_details": {"text_tokens": 50, "image_tokens": 0}});
    let image =
        Reply::json(200, &json!({"created": 1, "data": [{"b64_json": "AA=="}], "usage": usage}));
    let answers = [
        image.clone(),
        image,
        Reply::status(200).header("content-type", "audio/mpeg").send("ID3"),
        Reply::json(200, &json!({"text": TEXT, "usage": {"type": "duration", "seconds": 90}})),
        Reply::json(200, &json!({"results": []})),
    ];
    let replies = answers.into_iter().flat_map(|answer| [Reply::cloudflare(521), answer]).collect();
    let (gateway, _upstreams) = rig_several("", [("api_key_env = \"KEY\"", replies)]).await;

    run_client("python3", "media.py", &gateway).await;

    let costs: Vec<Value> =
        gateway.records().await.iter().map(|it| it["cost_usd"].clone()).collect();
    assert_eq!(costs, ["0.04025", "0.04025", "0.015", "0.009"]);
}
