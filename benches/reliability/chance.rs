//! Answers delivered and attempts used as more and more attempts fail, each by itself.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};

use crate::support::{Api, HEARTBEAT, Home, Script, ScriptedFault, ScriptedUpstream, Value};

const CONCURRENCY: usize = 500;
const CALLS_IN_A_RUN: usize = 50;
const TEXT: &str = "the answer";

#[derive(Clone, Copy)]
struct Row {
    failure_rate: f64,
    /// Whether cuts in mid-answer are among the failures.
    with_cuts: bool,
    /// `None`: no gateway.
    commit: Option<&'static str>,
}

pub async fn table(requests: usize) {
    println!(
        "{requests} different requests a row, {CONCURRENCY} at a time; one in five is not streamed\n"
    );
    println!(
        "| Failing | Cuts in the mix | Gateway | Delivered | 50-call runs whole | Attempts a call |"
    );
    println!("|---|---|---|---|---|---|");
    for percent in [0, 10, 30, 60] {
        for (with_cuts, commit) in [
            (false, None),
            (false, Some("auto")),
            (true, None),
            (true, Some("auto")),
            (true, Some("complete")),
        ] {
            let (whole, attempts) = measure(
                Row { failure_rate: f64::from(percent) / 100.0, with_cuts, commit },
                requests,
            )
            .await;
            let delivered = whole.iter().filter(|is_whole| **is_whole).count();
            let runs = whole.chunks(CALLS_IN_A_RUN);
            println!(
                "| {percent}% | {} | {} | {:.3}% | {} of {} | {:.2} |",
                if with_cuts { "yes" } else { "no" },
                commit.unwrap_or("none"),
                100.0 * delivered as f64 / requests as f64,
                runs.clone().filter(|run| !run.contains(&false)).count(),
                runs.count(),
                attempts as f64 / requests as f64,
            );
        }
    }
}

/// Whether each answer arrived whole, and how many attempts the upstream saw.
async fn measure(row: Row, requests: usize) -> (Vec<bool>, usize) {
    let attempts = Arc::new(AtomicUsize::new(0));
    let (counted, random) = (Arc::clone(&attempts), Mutex::new(fastrand::Rng::with_seed(1)));
    let upstream = ScriptedUpstream::start(Script::by(move |request| {
        counted.fetch_add(1, Ordering::Relaxed);
        let (api, streamed) =
            (Api::of_target(&request.target).unwrap(), request.json()["stream"] == true);
        let mut random = random.lock().unwrap();
        if random.f64() < row.failure_rate {
            ScriptedFault::pick(row.with_cuts, |below| random.usize(..below))
                .reply(api, streamed, "the")
        } else {
            api.answer(TEXT, streamed)
        }
    }))
    .unwrap();
    let setting =
        row.commit.filter(|it| *it != "auto").map(|it| format!("retry.commit = \"{it}\""));
    let home = Home::with_defaults(&setting.unwrap_or_default());
    let gateway = home.serve(&upstream.url()).await;
    let address =
        if row.commit.is_some() { gateway.address.clone() } else { upstream.address.to_string() };
    let client =
        reqwest::Client::builder().no_proxy().retry(reqwest::retry::never()).build().unwrap();

    let is_whole = async |number: usize| {
        let (api, streamed) = (Api::ALL[number % 3], !number.is_multiple_of(5));
        let call = client.post(format!("http://{address}{}", api.path()));
        let call = call.body(api.prompt(&format!("request {number}"), streamed).to_string());
        let Ok(response) = call.send().await else { return false };
        let (body, expected) =
            (response.text().await.unwrap_or_default(), api.answer_body(TEXT, streamed));
        if streamed {
            body.replace(HEARTBEAT, "") == expected
        } else {
            serde_json::from_str::<Value>(&body).ok() == serde_json::from_str(&expected).ok()
        }
    };
    let numbered = stream::iter(0..requests).map(async |number| (number, is_whole(number).await));
    let mut whole: Vec<_> = numbered.buffer_unordered(CONCURRENCY).collect().await;
    whole.sort_unstable();
    (whole.into_iter().map(|(_, is_whole)| is_whole).collect(), attempts.load(Ordering::Relaxed))
}
