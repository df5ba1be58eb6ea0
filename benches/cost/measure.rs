//! One run against one gateway.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use crate::contenders::{Contender, Kind};
use crate::family::usage;
use crate::loads::{Load, Template, conversation};
use crate::support::{Api, Reply, Script, millis};
use crate::upstream::Upstream;

const UNDER_LOAD: Duration = Duration::from_secs(3);
const ONE_AT_A_TIME: Duration = Duration::from_secs(1);

pub struct Run {
    pub cpu_us: f64,
    pub rate: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

pub struct Held {
    pub idle_kib: f64,
    pub kib_each: f64,
}

pub async fn run(contender: &Contender, load: Load) -> Run {
    let load = contender.kind.version_of(load);
    let (template, cpu_before, start) = (load.template(), contender.cpu(), Instant::now());
    let callers = (0..load.connections())
        .map(|caller| call_until(start + UNDER_LOAD, contender, load, &template, caller));
    let mut times: Vec<Duration> = join_all(callers).await.concat();
    let (calls, seconds) =
        (f64::from(u32::try_from(times.len()).unwrap()), start.elapsed().as_secs_f64());
    // Work that a gateway has put off counts too.
    tokio::time::sleep(millis(300)).await;
    let cpu = contender.cpu().saturating_sub(cpu_before);

    // At full load, a call's time is mostly its wait in line.
    if load != Load::Paced {
        times = call_until(Instant::now() + ONE_AT_A_TIME, contender, load, &template, 0).await;
    }
    times.sort();
    let [p50_ms, p99_ms] =
        [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1000.0);
    Run { cpu_us: cpu.as_secs_f64() * 1e6 / calls, rate: calls / seconds, p50_ms, p99_ms }
}

async fn call_until(
    end: Instant,
    contender: &Contender,
    load: Load,
    template: &Template,
    caller: usize,
) -> Vec<Duration> {
    if load == Load::Paced {
        // Real streams do not keep time with each other.
        tokio::time::sleep(Duration::from_micros(caller as u64 * 200)).await;
    }
    let mut times = Vec::new();
    while Instant::now() < end {
        let session = (load != Load::Strangers).then_some(caller);
        let (call, start) = (
            contender.call(load.client(), template.body(contender.calls.get()), session),
            Instant::now(),
        );
        let response = call.send().await.unwrap();
        let has_note = response.headers().contains_key("x-steadygate-rules");
        let answer = response.bytes().await.unwrap();
        times.push(start.elapsed());
        assert!(load.is_whole(&answer), "{}", String::from_utf8_lossy(&answer));
        assert_eq!(
            has_note,
            matches!(load, Load::Agent | Load::Translated(_)) && contender.kind == Kind::Steadygate
        );
    }
    times
}

/// Opens the streams 50 at a time, and keeps each waiting for its ending.
pub async fn hold_streams(kind: Kind, streams: u32, cores: &str) -> Held {
    let (api, hold) =
        (Api::Chat, Duration::from_secs(if kind.is_a_peer() || streams > 1000 { 40 } else { 6 }));
    let reply =
        Reply::stream().send(api.opening() + &api.delta("begun")).pause(hold).send(api.ending(""));
    let upstream = Upstream::start(Script::by(move |_| reply.clone()));
    let contender = Contender::start(kind, &upstream, cores).await;
    tokio::time::sleep(millis(1000)).await;
    let (body, idle_kib) =
        (Bytes::from(conversation(api, 100_000).to_string()), usage(contender.pid()).resident_kib);

    let start = Instant::now();
    let open = async |session| {
        let mut response =
            contender.call(api, body.clone(), Some(session as usize)).send().await.unwrap();
        assert!(response.chunk().await.unwrap().is_some() && response.status() == 200);
        response
    };
    let responses: Vec<_> = stream::iter(0..streams).map(open).buffer_unordered(50).collect().await;
    tokio::time::sleep(millis(2000)).await;
    let kib_each = (usage(contender.pid()).resident_kib - idle_kib) / f64::from(streams);
    assert!(start.elapsed() < hold, "the first stream had ended before the last was open");

    if kind == Kind::Steadygate {
        for response in responses {
            assert!(api.has_ended(&response.text().await.unwrap()));
        }
        contender.assert_all_metered().await;
    }
    Held { idle_kib, kib_each }
}
