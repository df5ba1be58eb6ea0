//! What one Postgres takes from several nodes, and how far a fleet passes a cap. It needs the
//! programs of a Postgres server. Linux only. `cargo bench --bench fleet`
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

#[path = "support/family.rs"]
mod family;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use support::postgres::Postgres;
use support::{
    Api, Ask, Gateway, Home, ScriptedUpstream, eventually, history, json, millis, upstream,
};

const NODES: u32 = 3;
const BACKLOG: u32 = 100_000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!(
        "| {NODES} nodes ship {BACKLOG} records each | Records a second | Postgres's CPU a record, µs | Its disk a record, bytes |"
    );
    println!("|---|---|---|---|");
    for (name, sessions) in [
        ("Sessions of 50 calls, one after another", "i / 50"),
        ("Each record of a batch in another session", "i % 2000"),
    ] {
        let [rate, cpu, disk] = take_backlogs(sessions).await;
        println!("| {name} | {rate:.0} | {cpu:.0} | {disk:.0} |");
    }

    println!(
        "\n| Calls at once on each node | Each takes | Calls past the cap, in five sessions |\n|---|---|---|"
    );
    for (at_once, duration) in [(1, millis(2000)), (8, millis(2000)), (8, millis(100))] {
        println!("| {at_once} | {duration:?} | {:?} |", overshoots(at_once, duration).await);
    }
    println!(
        "\nA revoked key stops working on all nodes after, in 20 tries: {}",
        revocations().await
    );
}

async fn nodes(postgres: &Postgres, config: &str, upstream: &ScriptedUpstream) -> Vec<Gateway> {
    join_all(
        (0..NODES)
            .map(async |_| Home::in_fleet(&postgres.url(), config).serve(&upstream.url()).await),
    )
    .await
}

/// The outboxes fill while Postgres is down, so that no load competes for the cores.
async fn take_backlogs(session: &str) -> [f64; 3] {
    let (postgres, upstream) = (Postgres::start().await, upstream([]));
    let nodes = nodes(&postgres, "", &upstream).await;
    nodes[0].home.keys("create alice").await;
    postgres.act("stop").await;
    let now = jiff::Timestamp::now().as_millisecond();
    for (index, node) in nodes.iter().enumerate() {
        let calls = format!(
            "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {BACKLOG})
            SELECT format('%035d{index}', i), {now} + i AS started_at, 'alice', 'session-' || ({session}),
                json_object('team', 'infra'), 'model-' || (i % 2), 'a', 3000000, 0, 0 FROM n"
        );
        history::insert(&node.home, &calls);
    }
    postgres.act("start").await;
    let any = "SELECT count(*) FROM (SELECT FROM requests LIMIT 1) one";
    eventually("the first batch", async || postgres.number(any).await == 1).await;
    let (start, records) = (Instant::now(), f64::from(NODES * BACKLOG));
    for node in &nodes {
        while node.readiness().await["database"]["unshipped_records"] != 0 {
            tokio::time::sleep(millis(100)).await;
        }
    }
    let pid = std::fs::read_to_string(postgres.path("postmaster.pid")).unwrap();
    let pid = pid.lines().next().unwrap().parse().unwrap();
    let (seconds, cpu) = (start.elapsed().as_secs_f64(), family::usage(pid).cpu);
    assert_eq!(nodes[0].home.spend("--by key").await["total"]["requests"], NODES * BACKLOG);
    let disk =
        postgres.number("SELECT pg_database_size('postgres') / count(*) FROM requests").await;
    [records / seconds, cpu.as_secs_f64() * 1e6 / records, f64::from(u32::try_from(disk).unwrap())]
}

/// Every node calls for one session until it is refused. The cap is what 50 calls cost.
async fn overshoots(at_once: usize, duration: Duration) -> Vec<usize> {
    let (postgres, upstream) =
        (Postgres::start().await, upstream([Api::Chat.answer("hi", false).after(duration)]));
    let nodes = nodes(&postgres, "budget.session_usd = 0.15", &upstream).await;
    let body = json!({"model": "m", "max_tokens": 100, "messages": [{"role": "user", "content": "word".repeat(1000)}]});
    let spend = async |session: u64, node: &Gateway| {
        let call =
            || node.post(&format!("/s/{session}/v1/chat/completions"), body.to_string()).ask();
        let mut answered = 0;
        // So that the sessions meet the nodes' rounds at different moments.
        tokio::time::sleep(millis(session * 90)).await;
        while call().await.status == 200 {
            answered += 1;
        }
        answered
    };
    let overshoot = async |session| {
        let callers = nodes.iter().cycle().take(nodes.len() * at_once);
        join_all(callers.map(|node| spend(session, node))).await.into_iter().sum::<usize>() - 50
    };
    join_all((0..5).map(overshoot)).await
}

async fn revocations() -> String {
    let (postgres, upstream) = (Postgres::start().await, upstream([Api::Chat.answer("hi", false)]));
    let (nodes, laptop) =
        (nodes(&postgres, "", &upstream).await, Home::in_fleet(&postgres.url(), ""));
    let mut times = Vec::new();
    for round in 0..20 {
        let key = laptop.keys(&format!("create key-{round}")).await;
        let until = async |status| {
            let has_it = async |node: &Gateway| {
                node.hello(Api::Chat, false).bearer_auth(&key).ask().await.status == status
            };
            join_all(
                nodes.iter().map(|node| eventually("the change", async || has_it(node).await)),
            )
            .await;
        };
        until(200).await;
        tokio::time::sleep(millis(round * 23)).await;
        laptop.keys(&format!("revoke key-{round}")).await;
        let start = Instant::now();
        until(401).await;
        times.push(start.elapsed());
    }
    times.sort();
    format!("median {:.0?}, longest {:.0?}", times[10], times[19])
}
