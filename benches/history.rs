//! What reads, budget checks and reports cost with ten million records, and with ten thousand. It
//! needs 6 GB in the temporary folder. Linux only. `cargo bench --bench history`
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;
#[path = "support/usage.rs"]
#[expect(dead_code, reason = "shared with the other benchmarks")]
mod usage;

use std::process::Stdio;
use std::time::Instant;

use jiff::Timestamp;
use support::{Api, Ask, Gateway, Home, healthy_upstream, history};
use tokio::io::AsyncReadExt;

const KEYS: u64 = 20;
const CALLS_A_SESSION: u64 = 50;
const YEAR_MS: u64 = 365 * 24 * 60 * 60 * 1000;
const SAMPLES: u64 = 200;

/// A store whose sessions are spread evenly over the last twelve months.
struct History {
    gateway: Gateway,
    sessions: u64,
    keys: Vec<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let upstream = healthy_upstream();
    let stores =
        [History::new(200, &upstream.url()).await, History::new(200_000, &upstream.url()).await];

    // In turns, so that both meet the same moods of the machine.
    let mut times: [[Vec<f64>; 2]; 2] = Default::default();
    for sample in 0..SAMPLES {
        for (index, store) in stores.iter().enumerate() {
            times[0][index].push(store.read_session(sample).await);
            times[1][index].push(store.call_under_budgets(sample).await);
        }
    }
    println!("| Median, ms | 10,000 records | 10,000,000 | Ratio |\n|---|---|---|---|");
    for (name, times) in
        ["Reading a session", "A call that must look up both its budgets"].into_iter().zip(times)
    {
        let [small, large] = times.map(median);
        println!("| {name} | {small:.2} | {large:.2} | {:.2} |", large / small);
    }

    let home = &stores[1].gateway.home;
    let month = Timestamp::now()
        .checked_sub(jiff::SignedDuration::from_hours(24 * 60))
        .unwrap()
        .strftime("%Y-%m");
    println!("\n| A month's `spend --by` | Median of five, s |\n|---|---|");
    for by in ["key", "model", "day", "tag:team", "session", "tag:task", "day,key,model,upstream"] {
        let mut seconds = Vec::new();
        for _ in 0..5 {
            let start = Instant::now();
            assert!(
                home.run(&format!("spend --month {month} --by {by}"))
                    .await
                    .stdout
                    .contains("total")
            );
            seconds.push(start.elapsed().as_secs_f64());
        }
        println!("| `{by}` | {:.2} |", median(seconds));
    }

    println!(
        "\n| `spend --requests --format csv` | Rows | Time, s | Peak memory, MiB |\n|---|---|---|---|"
    );
    export(home, "A month", &["--month", &month.to_string()]).await;
    export(home, "All", &[]).await;
}

impl History {
    /// A session has a call every 40 s, two of six models, and a tag of its own beside its team's.
    async fn new(sessions: u64, upstream: &str) -> Self {
        let (home, mut keys) = (Home::with_config("budget.session_usd = 1000"), Vec::new());
        for key in 0..KEYS {
            keys.push(home.keys(&format!("create key-{key} --budget 1000000")).await);
        }
        let start = Timestamp::now().as_millisecond().cast_unsigned() - YEAR_MS - 3_600_000;
        for first in (0..sessions).step_by(200) {
            let calls = format!(
                "WITH RECURSIVE n (i) AS (SELECT {from} UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {to})
                SELECT format('%036d', i), {start} + s * {gap} + i % {CALLS_A_SESSION} * 40000 AS started_at,
                    'key-' || (s % {KEYS}), format('%08x-session', s * 2654435761 % 4294967296),
                    json_object('task', '' || s, 'team', 'team-' || (s % 5)), 'model-' || ((s + i % 2) % 6), 'a',
                    3000000 + i % 1000, i % 97 = 0, iif(i % 10 = 0, 2000000, 0)
                FROM (SELECT i, i / {CALLS_A_SESSION} AS s FROM n)",
                from = first * CALLS_A_SESSION,
                to = (first + 200) * CALLS_A_SESSION,
                gap = YEAR_MS / sessions,
            );
            history::insert(&home, &calls);
        }
        Self { gateway: home.serve(upstream).await, sessions, keys }
    }

    /// Each sample is another session, so that none is in the gateway's memory.
    fn session(&self, sample: u64) -> (String, &str) {
        let number = sample * self.sessions / SAMPLES;
        let key = &self.keys[usize::try_from(number % KEYS).unwrap()];
        (format!("{:08x}-session", number * 2_654_435_761 % (1 << 32)), key)
    }

    async fn read_session(&self, sample: u64) -> f64 {
        let start = Instant::now();
        let answer = self
            .gateway
            .get(&format!("/admin/api/sessions/{}", self.session(sample).0))
            .ask()
            .await;
        assert_eq!(answer.json()["requests"], CALLS_A_SESSION);
        start.elapsed().as_secs_f64() * 1000.0
    }

    async fn call_under_budgets(&self, sample: u64) -> f64 {
        let ((session, key), start) = (self.session(sample), Instant::now());
        let call = self.gateway.post(
            &format!("/s/{session}{}", Api::Chat.path()),
            Api::Chat.prompt("hello", false).to_string(),
        );
        assert!(
            call.bearer_auth(key)
                .ask()
                .await
                .ours("session-spend-usd")
                .unwrap()
                .starts_with("0.15")
        );
        start.elapsed().as_secs_f64() * 1000.0
    }
}

async fn export(home: &Home, name: &str, args: &[&str]) {
    let (start, mut command) = (Instant::now(), home.command());
    let mut child = command
        .args(["spend", "--requests", "--format", "csv"])
        .args(args)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut output, mut buffer) = (child.stdout.take().unwrap(), vec![0; 1 << 16]);
    let (mut lines, mut peak) = (0, 0.0);
    while let len @ 1.. = output.read(&mut buffer).await.unwrap() {
        lines += memchr::memchr_iter(b'\n', &buffer[..len]).count();
        peak = usage::memory_if_alive(child.id().unwrap(), "VmHWM").unwrap_or(peak);
    }
    println!("| {name} | {} | {:.1} | {peak:.1} |", lines - 1, start.elapsed().as_secs_f64());
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
