//! One run of a load against one gateway.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::contenders::Contender;
use crate::loads::{self, Load, Template};
use crate::support::millis;

pub const UNDER_LOAD: Duration = Duration::from_secs(2);
const ONE_AT_A_TIME: Duration = Duration::from_millis(500);

pub struct Run {
    pub cpu_us: f64,
    pub rate: f64,
    /// Of a whole call, or of each paced event.
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

pub async fn run(contender: &Contender, load: Load) -> Run {
    let load = contender.kind.version_of(load);
    let template = load.request();
    let (calls_before, cpu_before, start) =
        (contender.calls.get(), contender.cpu(), Instant::now());
    let callers = (0..load.connections())
        .map(|caller| call_until(start + UNDER_LOAD, contender, load, &template, caller));
    let mut times: Vec<Duration> = join_all(callers).await.concat();
    let calls = f64::from(contender.calls.get() - calls_before);
    let seconds = start.elapsed().as_secs_f64();
    // Work that a gateway has put off counts too.
    tokio::time::sleep(millis(400)).await;
    let cpu = contender.cpu().saturating_sub(cpu_before);

    // At full load, a call's time is mostly its wait in line.
    if load != Load::Paced {
        times = call_until(Instant::now() + ONE_AT_A_TIME, contender, load, &template, 0).await;
        tokio::time::sleep(millis(300)).await;
    }
    times.sort();
    let [p50_ms, p99_ms, max_ms] = [50, 99, 100]
        .map(|percent| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1000.0);
    Run { cpu_us: cpu.as_secs_f64() * 1e6 / calls, rate: calls / seconds, p50_ms, p99_ms, max_ms }
}

/// Gives the time of each call, or the delay of each paced event.
pub async fn call_until(
    end: Instant,
    contender: &Contender,
    load: Load,
    template: &Template,
    caller: usize,
) -> Vec<Duration> {
    if load == Load::Paced {
        // Real streams do not keep time with each other.
        tokio::time::sleep(millis(caller as u64 * 7)).await;
    }
    let mut times = Vec::new();
    loop {
        let session = (load != Load::Strangers).then_some(caller);
        let call = contender.call(load.client(), template.fill(contender.calls.get()), session);
        let start = Instant::now();
        let mut response = call.send().await.unwrap();
        let has_note = response.headers().contains_key("x-steadygate-rules");

        let mut answer = Vec::new();
        while let Some(chunk) = response.chunk().await.unwrap() {
            if load == Load::Paced {
                times.extend(loads::delays(&chunk));
            }
            answer.extend_from_slice(&chunk);
        }
        times.extend((load != Load::Paced).then(|| start.elapsed()));

        assert!(load.is_whole(&answer), "{}", String::from_utf8_lossy(&answer));
        assert_eq!(has_note, load.gets_note() && contender.kind.is_steadygate());
        if Instant::now() >= end {
            return times;
        }
    }
}
