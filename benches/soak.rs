//! Holds 2,000 streams open, with faults and clients that leave, and checks that nothing leaks and
//! that the totals are the upstream's own. Linux only. `cargo bench --bench soak [-- SECONDS]`
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;
#[path = "support/usage.rs"]
mod usage;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use support::{
    Api, Ask, Gateway, Home, Reply, Script, ScriptedFault, ScriptedUpstream, eventually, millis,
};
use tokio::time::{Instant, sleep, sleep_until, timeout};

const STREAMS: u64 = 2000;
const FAILURE_RATE: f64 = 0.3;
const LEAVING_RATE: f64 = 0.1;

/// Calls, input tokens and output tokens.
type Count = (i64, i64, i64);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let length =
        Duration::from_secs(std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(600));
    let answered = Arc::new(Mutex::new(Count::default()));
    let upstream = flaky_upstream(Arc::clone(&answered));
    let home = Home::new();
    home.write(
        "config.toml",
        "timeouts.hold_headers = \"10s\"\nprices.m = { input = 2, output = 10 }",
    );
    let mut gateway = home.serve(&upstream.url()).await;
    let (pid, start) = (gateway.pid(), Instant::now());
    let idle_sockets = usage::sockets(pid);

    let watch = async {
        println!("| Seconds | Memory, MiB | Sockets |\n|---|---|---|");
        for tenth in 1..=10 {
            sleep_until(start + length * tenth / 10).await;
            println!(
                "| {} | {:.0} | {} |",
                start.elapsed().as_secs(),
                usage::memory(pid, "VmRSS"),
                usage::sockets(pid)
            );
        }
    };
    let (calls, ()) = tokio::join!(
        join_all((0..STREAMS).map(|seed| client(&gateway, seed, start + length))),
        watch
    );

    // Closing its sockets empties the gateway's pool, so that any which remains is a leak.
    drop(upstream);
    eventually("the sockets' close", async || usage::sockets(pid) == idle_sockets).await;
    gateway.stop().await;
    let outcomes = "SELECT outcome, count(*) FROM requests GROUP BY outcome";
    let outcomes: Vec<(String, u32)> = home.rows(outcomes);
    let completed = "SELECT count(*), sum(input_tokens), sum(output_tokens) FROM requests WHERE outcome = 'ok' AND session = 'stays'";
    let completed: Count = home.rows(completed).remove(0);
    let (calls, answered) = (calls.iter().sum::<u32>(), *answered.lock().unwrap());
    let log = gateway.log();
    let tasks_left: usize = log.rsplit_once("tasks_left=").unwrap().1.trim().parse().unwrap();

    println!("\n{calls} calls: {outcomes:?}");
    println!(
        "completed calls, input and output: {completed:?} metered, {answered:?} by the upstream"
    );
    println!("sockets: back to {idle_sockets}, as when idle; tasks left: {tasks_left}");
    assert_eq!(outcomes.iter().map(|(_, count)| count).sum::<u32>(), calls, "one record a call");
    assert_eq!(completed, answered);
    assert!(tasks_left <= 1, "only the connection pool's own task may be left");
}

/// Counts the proper answers that it gives to clients who stay.
fn flaky_upstream(answered: Arc<Mutex<Count>>) -> ScriptedUpstream {
    let random = Mutex::new(fastrand::Rng::with_seed(1));
    let script = Script::by(move |request| {
        let (api, mut random) = (Api::of_target(&request.target).unwrap(), random.lock().unwrap());
        if random.f64() < FAILURE_RATE {
            return ScriptedFault::pick(true, |below| random.usize(..below))
                .reply(api, true, "lost");
        }
        let (input, output) = (random.u32(1..50_000), random.u32(5..30));
        if request.header("x-client") == Some("stays") {
            let mut count = answered.lock().unwrap();
            *count = (count.0 + 1, count.1 + i64::from(input), count.2 + i64::from(output));
        }
        let opened = Reply::stream().send(api.opening());
        let paced =
            (0..output).fold(opened, |reply, _| reply.send(api.delta("word ")).pause(millis(1000)));
        paced.send(api.ending_using("", &api.usage(input.into(), output.into())))
    });
    ScriptedUpstream::start(script).unwrap()
}

/// Makes one call after another, each of 20 KB and on a connection of its own. Gives their number.
async fn client(gateway: &Gateway, seed: u64, end: Instant) -> u32 {
    let mut random = fastrand::Rng::with_seed(seed);
    sleep(millis(random.u64(..5000))).await;
    let mut calls = 0;
    while Instant::now() < end {
        calls += 1;
        let (api, leaves) = (Api::ALL[random.usize(..3)], random.f64() < LEAVING_RATE);
        let body = api.prompt(&format!("{seed} {calls} {}", "x".repeat(20_000)), true).to_string();
        let kind = if leaves { "leaves" } else { "stays" };
        let call = gateway.post(&format!("/s/{kind}{}", api.path()), body).header("x-client", kind);
        let call = call
            .header("connection", "close")
            .header("x-steadygate-commit", ["first-token", "complete"][random.usize(..2)]);
        let patience = if leaves { millis(random.u64(1000..10_000)) } else { Duration::MAX };
        let _ = timeout(patience, call.ask()).await;
    }
    calls
}
