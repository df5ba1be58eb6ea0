//! Several nodes on a real Postgres. `cargo test` leaves these out, and `tests/postgres/run` runs them.

mod chaos;
mod connecting;
mod joining;
mod leases;
mod outages;
mod pooler;
mod restarts;
mod sharing;
mod wiretap;

use crate::support::postgres::Postgres;
use crate::support::*;

/// Each with a data folder of its own. They start at once, so they also migrate at once.
async fn nodes<const N: usize>(
    database: &str,
    config: &str,
    upstream: &ScriptedUpstream,
) -> [Gateway; N] {
    let start = async |_| Home::in_fleet(database, config).serve(&upstream.url()).await;
    let started = futures_util::future::join_all((0..N).map(start)).await;
    started.try_into().unwrap_or_else(|_| panic!("not {N} nodes"))
}

async fn pair(config: &str) -> (Postgres, [Gateway; 2], ScriptedUpstream) {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let nodes = nodes(&postgres.url(), config, &upstream).await;
    (postgres, nodes, upstream)
}

/// Waits until each node knows all that the others have done so far.
pub async fn settle<const N: usize>(nodes: &[Gateway; N]) {
    // A read ships the node's outbox, and starts a pull.
    for node in nodes.iter().chain(nodes).chain(nodes) {
        let read = || node.get("/admin/api/keys").bearer_auth("admin").ask();
        eventually("a read", async || read().await.status == 200).await;
    }
    // What a node has read of a key or a budget holds for a quarter of a second.
    tokio::time::sleep(millis(260)).await;
}

async fn status(node: &Gateway, key: &str) -> u16 {
    node.hello(Api::Chat, false).bearer_auth(key).ask().await.status
}
