//! Upstreams that are down or limited for everybody, and agents that never retry.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use steadygate::internals::Received;
use tokio::net::TcpSocket;

use super::{Api, HEARTBEAT, Reply, Script, ScriptedUpstream};

const TEXT: &str = "the answer";

/// A port that stays taken while its upstream is stopped, and refuses connections meanwhile.
pub struct Port(TcpSocket);

impl Port {
    pub fn new() -> Self {
        Self(shared_socket(([127, 0, 0, 1], 0).into()))
    }

    pub fn serve(&self, script: &Arc<Script>) -> ScriptedUpstream {
        let socket = shared_socket(self.0.local_addr().unwrap());
        ScriptedUpstream::start_on(socket, Arc::clone(script)).unwrap()
    }
}

fn shared_socket(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

/// What a troubled upstream has seen.
#[derive(Debug, Default)]
pub struct Seen {
    pub attempts: usize,
    /// When each attempt arrived that it answered.
    pub accepted: Vec<Instant>,
}

/// It answers each request in `answer_takes`, unless `failure` has another reply for it.
pub fn troubled(
    answer_takes: Duration,
    failure: impl Fn(&Received, &Seen) -> Option<Reply> + Send + Sync + 'static,
) -> (Arc<Script>, Arc<Mutex<Seen>>) {
    let seen = Arc::new(Mutex::new(Seen::default()));
    let shared = Arc::clone(&seen);
    let script = Script::by(move |request| {
        let (api, mut seen) = (Api::of_target(&request.target).unwrap(), shared.lock().unwrap());
        seen.attempts += 1;
        failure(request, &seen).unwrap_or_else(|| {
            seen.accepted.push(request.at);
            if request.json()["stream"] == true {
                let begun = Reply::stream().send(api.opening() + &api.delta(TEXT));
                begun.pause(answer_takes).send(api.ending(TEXT))
            } else {
                api.answer(TEXT, false).after(answer_takes)
            }
        })
    });
    (script, seen)
}

/// Takes `calls` in any stretch of `time`, and turns away the rest. With the time that an answer
/// takes, that is a limit on calls at once.
pub fn at_most(calls: usize, time: Duration) -> impl Fn(&Received, &Seen) -> Option<Reply> {
    move |request, seen| {
        let oldest = seen.accepted.iter().rev().nth(calls - 1)?;
        let limited = Reply::json(429, &Api::Chat.error("rate_limit_exceeded", "slow down"));
        (request.at < *oldest + time).then_some(limited)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub has_lived: bool,
    pub first_answer: Option<Instant>,
    pub longest_call: Duration,
}

/// All start at once, in their own sessions and in every dialect, and stream their calls in turn.
/// A run dies of its first answer that is not exactly the upstream's.
pub async fn agents(address: &str, agents: usize, calls: usize) -> Vec<Run> {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = client.retry(reqwest::retry::never()).build().unwrap();
    let run = async |agent: usize| {
        let api = Api::ALL[agent % 3];
        let mut run = Run { has_lived: true, first_answer: None, longest_call: Duration::ZERO };
        for number in 0..calls {
            let call = client.post(format!("http://{address}{}", api.path()));
            let call = call.header("x-steadygate-session", format!("agent-{agent}"));
            let call = call.body(api.prompt(&format!("{agent}.{number}"), true).to_string());
            let started = Instant::now();
            let body = async { call.send().await?.text().await }.await.unwrap_or_default();
            run.longest_call = run.longest_call.max(started.elapsed());
            run.has_lived = body.replace(HEARTBEAT, "") == api.answer_body(TEXT, true);
            if !run.has_lived {
                break;
            }
            run.first_answer.get_or_insert_with(Instant::now);
        }
        run
    };
    join_all((0..agents).map(run)).await
}

pub fn deaths(runs: &[Run]) -> usize {
    runs.iter().filter(|run| !run.has_lived).count()
}
