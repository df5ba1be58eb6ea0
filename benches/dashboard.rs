//! How long each page of the dashboard takes with a million records, and whether an open dashboard
//! slows calls. `cargo bench --bench dashboard`; add `-- postgres` for that store.
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;

use std::time::{Duration, Instant};

use support::postgres::Postgres;
use support::{Api, Ask, Gateway, Home, healthy_upstream, history, millis};
use tokio::time::sleep;

const SESSIONS: i64 = 100_000;
const RECORDS: i64 = 1_000_000;
const MONTH_MS: i64 = 30 * 24 * 60 * 60 * 1000;

const PAGES: [&str; 16] = [
    "",
    "?range=7d",
    "?range=24h",
    "spend?range=30d",
    "sessions",
    "sessions?trouble=on",
    "sessions?page=1000",
    "sessions?sort=cost&page=100",
    "sessions?q=abc",
    "sessions?key=key-3&to=2999-01-01",
    "sessions?tag=task%3D5",
    "sessions?tag=team%3Dteam-1",
    "sessions?model=model-1",
    "sessions?model=none",
    "sessions/long",
    "keys",
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let postgres = if std::env::args().any(|it| it == "postgres") {
        Some(Postgres::start().await)
    } else {
        None
    };
    let (mut home, upstream) = (Home::on_sqlite(""), healthy_upstream());
    fill(&home).await;
    home.database = postgres.as_ref().map(Postgres::url);
    let gateway = home.serve(&upstream.url()).await;
    while gateway.get("/admin/api/keys").ask().await.status != 200 {}
    if let Some(postgres) = &postgres {
        postgres.execute("VACUUM ANALYZE").await;
    }

    println!("| `/admin/…` | Median of 11, ms | Longest |\n|---|---|---|");
    for page in PAGES {
        let mut times = Vec::new();
        for _ in 0..11 {
            times.push(time(gateway.get(&format!("/admin/{page}"))).await);
        }
        times.sort();
        println!("| `{page}` | {} | {} |", times[5].as_millis(), times[10].as_millis());
    }

    // In turns, so that both meet the same moods of the machine.
    let mut times: [Vec<Duration>; 2] = Default::default();
    for round in 0..12 {
        tokio::select! {
            () = call_for_ever(&gateway, &mut times[round % 2]) => {}
            () = look(&gateway, round % 2 == 1) => {}
        }
    }
    println!("\n| A call, ms | Dashboard closed | Open | Ratio |\n|---|---|---|---|");
    for percentile in [50, 99] {
        let [closed, open] = times.each_mut().map(|times| {
            times.sort();
            times[times.len() * percentile / 100].as_secs_f64() * 1000.0
        });
        println!("| p{percentile} | {closed:.2} | {open:.2} | {:.2} |", open / closed);
    }
}

/// All in the last 30 days. A session has ten calls of two models, but one has every hundredth call of all.
async fn fill(home: &Home) {
    for key in 0..20 {
        home.keys(&format!("create key-{key} --budget 1000")).await;
    }
    let start = jiff::Timestamp::now().as_millisecond() - MONTH_MS;
    let calls = format!(
        "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {RECORDS})
        SELECT format('%036d', i), {start} + s * {gap} + i % 10 * 40000 - 400000 AS started_at, iif(is_long, 'local', 'key-' || (s % 20)),
            iif(is_long, 'long', format('%08x-session', s * 2654435761 % 4294967296)),
            json_object('task', '' || s, 'team', 'team-' || (s % 5)), 'model-' || ((s + i % 2) % 6), 'a',
            3000000 + s * 7919 % 900000, i % 97 = 0, iif(i % 11 = 0, 2000000, 0)
        FROM (SELECT i, i * {SESSIONS} / {RECORDS} AS s, i % 100 = 0 AS is_long FROM n)",
        gap = MONTH_MS / SESSIONS,
    );
    history::insert(home, &calls);
}

async fn time(request: reqwest::RequestBuilder) -> Duration {
    let start = Instant::now();
    assert_eq!(request.ask().await.status, 200);
    start.elapsed()
}

async fn call_for_ever(gateway: &Gateway, times: &mut Vec<Duration>) {
    loop {
        times.push(time(gateway.hello(Api::Chat, false)).await);
        sleep(millis(2)).await;
    }
}

/// An open page asks again after three seconds at the soonest.
async fn look(gateway: &Gateway, is_open: bool) {
    if is_open {
        time(gateway.get("/admin/")).await;
    }
    sleep(millis(3000)).await;
}
