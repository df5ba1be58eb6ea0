//! Trouble that hits everybody at once, met by agents that never retry.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::support::trouble::{Port, Run, agents, at_most, deaths, troubled};
use crate::support::{Gateway, Home, Reply, ScriptedUpstream, millis};

const AGENTS: usize = 200;
const CALLS_IN_A_RUN: usize = 5;
const ANSWER_TAKES: Duration = Duration::from_secs(1);

pub async fn outages() {
    println!(
        "| Agents | Outage | For | Runs that die | Without a gateway | Last answered after its end | Failed attempts | Allowed |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let kinds = [
        ("503", Some(Reply::status(503))),
        ("500", Some(Reply::status(500))),
        ("522", Some(Reply::cloudflare(522))),
        ("resets", Some(Reply::nothing().reset())),
        ("a restart", None),
    ];
    let mut cases: Vec<_> = [3, 30, 300]
        .into_iter()
        .flat_map(|seconds| kinds.iter().map(move |kind| (AGENTS, kind, seconds)))
        .collect();
    cases.push((1, &kinds[2], 300));
    // They mostly wait, so they run side by side, each with its own gateway and upstream.
    let rows = (0..).zip(cases).map(async |(index, (count, (name, failure), seconds))| {
        sleep(Duration::from_secs(2) * index).await;
        let row = outage(count, failure.clone(), seconds).await;
        format!("| {count} | {name} | {seconds} s | {row} |")
    });
    println!("{}\n", join_all(rows).await.join("\n"));
}

/// Without a `failure`, the upstream stops listening.
async fn outage(count: usize, failure: Option<Reply>, seconds: u64) -> String {
    let (ends, is_restart) = (Arc::new(OnceLock::new()), failure.is_none());
    let outage_ends = Arc::clone(&ends);
    let (script, seen) = troubled(ANSWER_TAKES, move |request, _| {
        failure.clone().filter(|_| outage_ends.get().is_some_and(|end| request.at < *end))
    });
    let port = Port::new();
    let upstream = port.serve(&script);
    let (gateway, directly) = (start(&upstream).await, upstream.address.to_string());
    assert_eq!(deaths(&agents(&gateway.address, 1, 1).await), 0);

    let end = *ends.get_or_init(|| Instant::now() + Duration::from_secs(seconds));
    let upstream = Some(upstream).filter(|_| !is_restart);
    // The task that listens ends only once it is next polled.
    sleep(millis(10)).await;
    let deaths_directly = deaths(&agents(&directly, count, CALLS_IN_A_RUN).await);
    let attempts_before = seen.lock().unwrap().attempts - 1;
    let restart = async {
        tokio::time::sleep_until(end.into()).await;
        upstream.unwrap_or_else(|| port.serve(&script))
    };
    let (runs, _upstream) = tokio::join!(agents(&gateway.address, count, CALLS_IN_A_RUN), restart);

    let last_answer = runs.iter().filter_map(|run| run.first_answer).max().unwrap_or(end);
    let seen = seen.lock().unwrap();
    let failed = seen.attempts - seen.accepted.len() - attempts_before;
    format!(
        "{} | {deaths_directly} | {:.1} s | {} | {}",
        deaths(&runs),
        (last_answer - end).as_secs_f64(),
        if is_restart { "none arrive".to_owned() } else { failed.to_string() },
        count as u64 + 5 * seconds,
    )
}

pub async fn limits() {
    println!(
        "| The upstream allows | Calls | Runs that die | Without a gateway | Time | Ideal | 429s |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (name, allowed, window) in
        [("50 calls at once", 50, ANSWER_TAKES), ("100 calls in 5 s", 100, millis(5000))]
    {
        for calls in [1, CALLS_IN_A_RUN] {
            let limited = || {
                let (script, seen) = troubled(ANSWER_TAKES, at_most(allowed, window));
                (ScriptedUpstream::start(script).unwrap(), seen)
            };
            let deaths_directly =
                deaths(&agents(&limited().0.address.to_string(), AGENTS, calls).await);
            let (upstream, seen) = limited();
            let gateway = start(&upstream).await;

            let started = Instant::now();
            let runs = agents(&gateway.address, AGENTS, calls).await;

            let rounds = u32::try_from(AGENTS * calls / allowed).unwrap();
            let seen = seen.lock().unwrap();
            println!(
                "| {name} | {} | {} | {deaths_directly} | {:.1} s | {} s | {} |",
                AGENTS * calls,
                deaths(&runs),
                started.elapsed().as_secs_f64(),
                (window * (rounds - 1) + ANSWER_TAKES).as_secs(),
                seen.attempts - seen.accepted.len(),
            );
        }
    }
    println!();
}

pub async fn stalls() {
    let (calls, random) = (25, Mutex::new(fastrand::Rng::with_seed(1)));
    let (script, seen) = troubled(ANSWER_TAKES, move |_, _| {
        (random.lock().unwrap().f64() < 0.02).then(|| Reply::nothing().hang())
    });
    let upstream = ScriptedUpstream::start(script).unwrap();
    let gateway = start(&upstream).await;

    let runs: Vec<Run> = agents(&gateway.address, AGENTS, calls).await;

    let longest = runs.iter().map(|run| run.longest_call).max().unwrap();
    println!(
        "| Attempts that stall | Calls | Runs that die | Longest call | Hedges |\n|---|---|---|---|---|"
    );
    println!(
        "| 2% | {} | {} | {:.1} s | {} |\n",
        AGENTS * calls,
        deaths(&runs),
        longest.as_secs_f64(),
        seen.lock().unwrap().attempts - AGENTS * calls
    );
}

async fn start(upstream: &ScriptedUpstream) -> Gateway {
    Home::with_defaults("").serve(&upstream.url()).await
}
