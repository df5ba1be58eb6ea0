//! Three nodes under load, while everything that can fail does.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::wiretap::Wiretap;
use super::*;

/// The id of the call, if its answer arrived to the very end.
async fn whole_answer(client: &reqwest::Client, address: &str, number: usize) -> Option<String> {
    let (api, streamed) = every_kind().nth(number % 6)?;
    let url = format!("http://{address}/s/{}{}", number % 7, api.path());
    let response =
        client.post(url).body(api.prompt("hello", streamed).to_string()).send().await.ok()?;
    let id = response.headers()["x-steadygate-request-id"].to_str().unwrap().to_owned();
    let (mut response, mut body) = (response, Vec::new());
    while let Ok(Some(piece)) = response.chunk().await {
        body.extend(piece);
    }
    (body == api.answer_body("hi", streamed).as_bytes()).then_some(id)
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn every_answer_whose_ending_was_sent_is_in_the_total_exactly_once() {
    let postgres = Postgres::start().await;
    // Some calls last long enough to be shipped as running first.
    let upstream = ScriptedUpstream::start(Script::by(|request| {
        let answer =
            Api::of_target(&request.target).unwrap().answer("hi", request.json()["stream"] == true);
        answer.after(millis(
            if request.target.contains("messages") && request.json()["stream"] == true {
                900
            } else {
                10
            },
        ))
    }))
    .unwrap();
    let tap = Wiretap::before(&postgres).await;
    let mut nodes: [_; 3] = nodes(&tap.url(), "", &upstream).await;
    let addresses = Mutex::new(nodes.each_ref().map(|node| node.address.clone()));
    let (answered, is_over) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();

    let load = futures_util::future::join_all((0..12).map(async |worker| {
        for number in (worker..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            let address = addresses.lock().unwrap()[(number + number / 6) % 3].clone();
            let id = whole_answer(&client, &address, number).await;
            answered.lock().unwrap().extend(id);
        }
    }));
    let more_answers = async || {
        let so_far = answered.lock().unwrap().len();
        eventually("more answers", async || answered.lock().unwrap().len() > so_far + 50).await;
    };
    let mut kill = async |index: usize| {
        nodes[index].kill().await;
        more_answers().await;
        nodes[index] = nodes[index].home.serve(&upstream.url()).await;
        addresses.lock().unwrap()[index].clone_from(&nodes[index].address);
    };
    let faults = async {
        more_answers().await;
        tap.cut_after_a_commit().await;
        kill(0).await;
        postgres.act("crash").await;
        kill(1).await;
        postgres.act("start").await;
        tap.cut_after_a_commit().await;
        kill(2).await;
        postgres.act("stop").await;
        more_answers().await;
        postgres.act("start").await;
        tap.cut_after_a_commit().await;
        more_answers().await;
        is_over.store(true, Ordering::Relaxed);
    };
    tokio::join!(load, faults);
    settle(&nodes).await;

    let laptop = Home::in_fleet(&postgres.url(), "");
    let listing = laptop.spend("--requests").await;
    let records = listing["requests"].as_array().unwrap();
    let whole = records.iter().filter(|it| it["outcome"] == "ok" && it["cost_usd"] == "0.003");
    let whole: HashSet<&str> = whole.map(|it| it["id"].as_str().unwrap()).collect();
    for id in answered.lock().unwrap().iter() {
        assert!(whole.contains(&**id), "{id} is missing");
    }
    let total = &laptop.spend("--by session").await["total"];
    let cost: i64 = records.iter().map(|it| nanos(&it["cost_usd"])).sum();
    assert_eq!((&total["requests"], nanos(&total["cost_usd"])), (&json!(records.len()), cost));
    assert_eq!(postgres.number("SELECT sum(cost)::bigint FROM sessions").await, cost);
    assert_eq!(postgres.number("SELECT count(*) FROM requests WHERE outcome = 'running'").await, 0);
    let kept: i64 = nodes.iter().map(|it| it.home.number("SELECT count(*) FROM requests")).sum();
    assert_eq!(total["requests"], kept);
}
