//! What the tests and benchmarks share.

mod answer;
pub mod history;
mod home;
pub mod nginx;
pub mod postgres;
mod process;
pub mod trouble;

use std::time::Duration;

pub use answer::{Answer, Ask, HEARTBEAT};
pub use home::{Home, Output};
pub use process::Gateway;
pub use serde_json::{Value, json};
pub use steadygate::internals::{
    Api, Reply, Script, ScriptedFault, ScriptedUpstream, ToolUse, talk,
};

/// Short waits, counts that end a call soon, and a price for model `m` at which the usual answer costs $0.003.
pub const BASE_CONFIG: &str = r#"
retry.max_attempts = 8
retry.max_doubtful_attempts = 4
retry.initial_backoff = "2ms"
retry.max_backoff = "2ms"
prices.m = { input = 2, output = 10, cache_read = 0.2, cache_write = 2.5, cache_write_1h = 4 }
"#;

pub const KEY: &str = "sk-test/AAAA";

/// How long a test waits for something that should happen at once.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A 524 that comes late enough for the model to have run.
pub fn slow_524() -> Reply {
    Reply::cloudflare(524).after(millis(2050))
}

pub fn upstream(replies: impl IntoIterator<Item = Reply>) -> ScriptedUpstream {
    ScriptedUpstream::start(Script::of(replies)).unwrap()
}

/// An upstream that answers every call properly, in its dialect.
pub fn healthy_upstream() -> ScriptedUpstream {
    ScriptedUpstream::start(Script::by(|request| {
        Api::of_target(&request.target).unwrap().answer("hi", request.json()["stream"] == true)
    }))
    .unwrap()
}

/// A gateway on a fresh store, before an upstream that gives `replies`.
pub async fn rig(replies: impl IntoIterator<Item = Reply>) -> (Gateway, ScriptedUpstream) {
    rig_with("", replies).await
}

pub async fn rig_with(
    config: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Gateway, ScriptedUpstream) {
    let upstream = upstream(replies);
    (Home::with_config(config).serve(&upstream.url()).await, upstream)
}

/// A gateway before upstreams named `a`, `b`, …, each with its extra settings and its replies.
/// The variable `KEY` holds [`KEY`].
pub async fn rig_several<const N: usize>(
    config: &str,
    upstreams: [(&str, Vec<Reply>); N],
) -> (Gateway, [ScriptedUpstream; N]) {
    let mut tables = vec![format!("{config}\naccess.anonymous = true")];
    let mut names = 'a'..;
    let upstreams = upstreams.map(|(settings, replies)| {
        let (name, upstream) = (names.next().unwrap(), upstream(replies));
        tables.push(format!(
            "[[upstreams]]\nname = \"{name}\"\nurl = \"{}\"\n{settings}",
            upstream.url()
        ));
        upstream
    });
    let home = Home::with_config(&tables.join("\n"));
    (home.start(home.command().env("KEY", KEY)).await, upstreams)
}

/// A gateway that needs keys, before an upstream whose own key is [`KEY`].
pub async fn rig_keyed(config: &str, upstream: &ScriptedUpstream) -> Gateway {
    let table =
        format!("[[upstreams]]\nname = \"a\"\nurl = \"{}\"\napi_key_env = \"KEY\"", upstream.url());
    let home = Home::with_config(&format!("{config}\n{table}"));
    home.start(home.command().env("KEY", KEY)).await
}

/// Exactly, from an amount in JSON. Unknown counts as nothing.
pub fn nanos(amount: &Value) -> i64 {
    let dollars: rust_decimal::Decimal = amount.as_str().unwrap_or("0").parse().unwrap();
    (dollars * rust_decimal::Decimal::from(1_000_000_000)).try_into().unwrap()
}

/// How many requests each has had.
pub fn counts<const N: usize>(upstreams: &[ScriptedUpstream; N]) -> [usize; N] {
    upstreams.each_ref().map(|upstream| upstream.received().len())
}

/// Each dialect, streamed and not.
pub fn every_kind() -> impl Iterator<Item = (Api, bool)> + Clone {
    Api::ALL.into_iter().flat_map(|api| [(api, true), (api, false)])
}

pub fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !holds().await {
            tokio::time::sleep(millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap_or_else(|_| panic!("never happened: {what}"));
}

/// A port that refuses connections, and that no other test can take meanwhile.
pub fn closed_port() -> tokio::net::TcpSocket {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}
