//! How time and memory grow with a request's size and shape, and how near memory stays to
//! `limits.buffered` under clients that try to fill it. Linux only. `cargo bench --bench memory`
//!
//! `-- shapes` runs only the shapes. A number after it is their size in MB, and `chat`, `responses`
//! or `messages` leaves out the other dialects.
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

#[path = "support/shapes.rs"]
mod shapes;
#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;
#[path = "support/usage.rs"]
#[expect(dead_code, reason = "shared with the other benchmarks")]
mod usage;

use std::time::{Duration, Instant};

use async_compression::Level;
use async_compression::brotli::EncoderParams;
use async_compression::tokio::bufread::{BrotliEncoder, GzipEncoder, ZstdEncoder};
use async_compression::zstd::CParameter;
use bytes::Bytes;
use futures_util::future::join_all;
use shapes::SHAPES;
use support::{Api, Ask, Gateway, Home, Reply, Script, ScriptedUpstream, Value, json, millis};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

const BUFFERED_MIB: f64 = 256.0;
const CLIENTS: usize = 200;
const SHAPE_MEGABYTES: usize = 60;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    by_shape(&arguments).await;
    if arguments.iter().any(|it| it == "shapes") {
        return;
    }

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
    let home = Home::with_config(&format!("limits.buffered = \"{BUFFERED_MIB}MiB\""));
    let mut command = home.command();
    // A second thread would answer /healthz while the first is held up.
    command.args(["--upstream", &upstream.url()]).env("TOKIO_WORKER_THREADS", "1");
    let gateway = home.start(&mut command).await;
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

async fn by_shape(arguments: &[String]) {
    let megabytes = arguments.iter().find_map(|it| it.parse().ok()).unwrap_or(SHAPE_MEGABYTES);
    let is_named = |api: &Api| arguments.contains(&format!("{api:?}").to_lowercase());
    let mut apis = Api::ALL.to_vec();
    if apis.iter().any(is_named) {
        apis.retain(is_named);
    }
    println!(
        "| {megabytes} MB of… | Peak memory above idle, × its size | Time, ms | Slowest /healthz, × that time | Slowest small call, × that time |\n|---|---|---|---|---|"
    );
    for (name, shape) in SHAPES {
        let mut costs = Vec::new();
        for api in &apis {
            costs.push(cost_of(api.path(), &shape(*api, megabytes * 1_000_000), "identity").await);
        }
        print_worst(name, &costs);
    }

    let (name, shape) = SHAPES[0];
    let body = shape(Api::Messages, megabytes * 1_000_000);
    for encoding in ["gzip", "zstd", "br"] {
        let cost = cost_of(Api::Messages.path(), &body, encoding).await;
        print_worst(&format!("{name}, in {encoding}"), &[cost]);
    }
    let (name, shape) = SHAPES.into_iter().find(|it| it.0 == "tiny text blocks").unwrap();
    let body = shape(Api::Messages, megabytes * 1_000_000);
    for path in ["/v1/messages/count_tokens", "/v1/files"] {
        print_worst(&format!("{name}, to `{path}`"), &[cost_of(path, &body, "identity").await]);
    }
    let (name, shape) = SHAPES.into_iter().find(|it| it.0 == "commands of 100 KB").unwrap();
    let cost = cost_of(Api::Messages.path(), &shape(Api::Messages, 500_000), "identity").await;
    print_worst(&format!("{name}, but only 500 KB, which are read in place"), &[cost]);
    println!();
}

/// What one request takes of a gateway that has nothing else to do.
struct Cost {
    /// As a multiple of its decoded size.
    memory: f64,
    time: Duration,
    /// The longest that `/healthz` took meanwhile.
    health_wait: Duration,
    /// The same for a small call.
    call_wait: Duration,
}

async fn cost_of(path: &str, body: &str, encoding: &str) -> Cost {
    let api = Api::of_target(path).unwrap_or(Api::Messages);
    let sent = encoded(body.as_bytes(), encoding).await;
    let (gateway, _upstream, _) = idle_gateway(api.answer("hi", false)).await;
    // What any first call loads, such as the rules' vocabularies and the catalogue, is not this one's.
    let mut first = api.prompt("Delete the old logs.", false);
    first["model"] = "unpriced".into();
    gateway.call(api, &first).ask().await;
    std::fs::write(format!("/proc/{}/clear_refs", gateway.pid()), "5").unwrap();
    let idle = usage::memory(gateway.pid(), "VmRSS");

    // The tests' own client would give up on a gateway that stalls.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let url = |path| format!("http://{}{path}", gateway.address);
    let mut request = client.post(url(path)).header("content-type", "application/json").body(sent);
    if encoding != "identity" {
        request = request.header("content-encoding", encoding);
    }
    let (start, call) = (Instant::now(), tokio::spawn(request.send()));
    let longest_wait_for = async |probe: reqwest::RequestBuilder| {
        let mut longest = Duration::ZERO;
        while !call.is_finished() {
            let asked = Instant::now();
            probe.try_clone().unwrap().ask().await;
            longest = longest.max(asked.elapsed());
            sleep(millis(10)).await;
        }
        longest
    };
    let small_call = client.post(url(api.path())).body(api.prompt("hello", false).to_string());
    let (health_wait, call_wait) =
        tokio::join!(longest_wait_for(client.get(url("/healthz"))), longest_wait_for(small_call));
    let (time, status) = (start.elapsed(), call.await.unwrap().unwrap().status());
    assert!(status == 200 || (status == 400 && body.contains("[[[[")), "{status}");
    let mebibytes = f64::from(u32::try_from(body.len()).unwrap()) / f64::from(1 << 20);
    let memory = (usage::memory(gateway.pid(), "VmHWM") - idle) / mebibytes;
    Cost { memory, time, health_wait, call_wait }
}

/// With the largest window that the gateway takes.
async fn encoded(body: &[u8], encoding: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    let written = match encoding {
        "gzip" => GzipEncoder::new(body).read_to_end(&mut packed).await,
        "zstd" => {
            let window = [CParameter::window_log(27)];
            let mut encoder = ZstdEncoder::with_quality_and_params(body, Level::Fastest, &window);
            encoder.read_to_end(&mut packed).await
        }
        "br" => {
            let params = EncoderParams::default().quality(Level::Precise(2)).window_size(24);
            BrotliEncoder::with_params(body, params).read_to_end(&mut packed).await
        }
        _ => return body.to_vec(),
    };
    written.unwrap();
    packed
}

/// Each figure is that of the dialect in which it is highest.
fn print_worst(name: &str, costs: &[Cost]) {
    let worst = |figure: fn(&Cost) -> f64| costs.iter().map(figure).fold(0.0, f64::max);
    println!(
        "| {name} | {:.1} | {:.0} | {:.3} | {:.3} |",
        worst(|cost| cost.memory),
        worst(|cost| cost.time.as_secs_f64() * 1000.0),
        worst(|cost| cost.health_wait.div_duration_f64(cost.time)),
        worst(|cost| cost.call_wait.div_duration_f64(cost.time)),
    );
}
