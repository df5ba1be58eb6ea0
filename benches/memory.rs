//! How time and memory grow with a request's size, and how near memory stays to `limits.buffered`
//! under clients that try to fill it. Linux only. `cargo bench --bench memory`
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;
#[path = "support/usage.rs"]
#[expect(dead_code, reason = "shared with the other benchmarks")]
mod usage;

use std::time::Instant;

use async_compression::tokio::bufread::ZstdEncoder;
use bytes::Bytes;
use futures_util::future::join_all;
use support::{Api, Ask, Gateway, Home, Reply, Script, ScriptedUpstream, Value, json, millis};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

const BUFFERED_MIB: f64 = 256.0;
const CLIENTS: usize = 200;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!("| Request | Median time, ms | Peak memory above idle, MiB |\n|---|---|---|");
    let (small, large) = (by_size(2).await, by_size(20).await);
    println!(
        "\nTen times the size takes {:.1} times the time and {:.1} times the memory.\n",
        large.0 / small.0,
        large.1 / small.1
    );

    println!(
        "| {CLIENTS} clients that… | Peak memory above idle, as a multiple of limits.buffered |\n|---|---|"
    );
    let (large, small) =
        (agent_request(20), Bytes::from(Api::Chat.prompt("hello", true).to_string()));
    let mut packed = Vec::new();
    ZstdEncoder::new(&large[..]).read_to_end(&mut packed).await.unwrap();
    let silent = Reply::nothing().hang();
    let long = Reply::stream()
        .send(Api::Chat.delta(&"x".repeat(10_000)).repeat(2000))
        .send(Api::Chat.ending(""));
    let whole = Reply::status(200).send(Api::Chat.answer_body(&"x".repeat(20_000_000), false));

    crowd("send all but the last byte of 20 MB", &silent, "", &large, 1).await;
    crowd("send 20 MB to a silent upstream", &silent, "", &large, 0).await;
    crowd("send the same, compressed", &silent, "content-encoding: zstd\r\n", &packed.into(), 0)
        .await;
    crowd("read nothing of a 20 MB stream", &long, "", &small, 0).await;
    crowd(
        "read nothing of it under `complete`",
        &long,
        "x-steadygate-commit: complete\r\n",
        &small,
        0,
    )
    .await;
    crowd("read nothing of a 20 MB answer that is not streamed", &whole, "", &small, 0).await;
}

/// A cleanup request, which gets a note, and then tool results of 10 KB each.
fn agent_request(megabytes: usize) -> Bytes {
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "a \"line\" of {output}\n".repeat(417)});
    let history = [json!({"role": "user", "content": "Delete the old logs."})]
        .into_iter()
        .chain(vec![result; megabytes * 100]);
    Api::Chat.request(&history.collect::<Value>(), true).to_string().into()
}

/// A gateway that has settled after its start, and its memory then.
async fn idle_gateway(reply: Reply) -> (Gateway, ScriptedUpstream, f64) {
    let upstream = ScriptedUpstream::start(Script::by(move |_| reply.clone())).unwrap();
    let gateway = Home::with_config(&format!("limits.buffered = \"{BUFFERED_MIB}MiB\""))
        .serve(&upstream.url())
        .await;
    sleep(millis(500)).await;
    // Forgets the start's own peak.
    std::fs::write(format!("/proc/{}/clear_refs", gateway.pid()), "5").unwrap();
    let idle = usage::memory(gateway.pid(), "VmRSS");
    (gateway, upstream, idle)
}

async fn by_size(megabytes: usize) -> (f64, f64) {
    let (gateway, _upstream, idle) = idle_gateway(Api::Chat.answer("hi", true)).await;
    let (body, mut times) = (agent_request(megabytes), Vec::new());
    for _ in 0..21 {
        let start = Instant::now();
        assert_eq!(
            gateway.post(Api::Chat.path(), body.clone()).ask().await.ours("rules"),
            Some("cleanup")
        );
        times.push(start.elapsed());
    }
    times.sort();
    let (time, memory) =
        (times[10].as_secs_f64() * 1000.0, usage::memory(gateway.pid(), "VmHWM") - idle);
    println!("| {megabytes} MB | {time:.1} | {memory:.1} |");
    (time, memory)
}

/// All clients send `body` but for `withheld` bytes, and then neither send nor read.
async fn crowd(name: &str, reply: &Reply, headers: &str, body: &Bytes, withheld: usize) {
    let (gateway, _upstream, idle) = idle_gateway(reply.clone()).await;
    let head = format!(
        "POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\n{headers}content-length: {}\r\n\r\n",
        body.len()
    );
    let client = async |_| {
        let mut socket = gateway.raw(&head).await;
        let _ = timeout(millis(10_000), socket.write_all(&body[..body.len() - withheld])).await;
        socket
    };
    let _sockets = join_all((0..CLIENTS).map(client)).await;
    sleep(millis(5000)).await;
    println!("| {name} | {:.2} |", (usage::memory(gateway.pid(), "VmHWM") - idle) / BUFFERED_MIB);
}
