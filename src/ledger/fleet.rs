//! A node's tie to its fleet's Postgres. A task ships the outbox and pulls what has changed.
//!
//! No call needs Postgres. One that meets something new to this node asks for it, waits a moment at
//! most, and does not ask at all while Postgres is known to be away.

mod cargo;
mod feeds;
mod join;
mod outbox;
mod postgres;
mod pull;
mod rounds;
mod ship;
mod trim;
mod url;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
pub use feeds::Link;
use futures_util::future;
pub use postgres::{close, open};
use rounds::{Rounds, Standing};
use serde::Serialize;
use sqlx::PgPool;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use url::DatabaseUrl;

use super::local::{Local, open_error};
use super::sql::Sql;
use super::store::{Store, StoreError};

/// What a call waits for Postgres.
const MAX_CALLS_WAIT: Duration = Duration::from_millis(250);

/// What a start, a read of the admin API or an alert waits.
const MAX_WAIT: Duration = Duration::from_secs(3);

/// What a stop waits for the outbox to empty.
const LAST_CALL: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Fleet {
    pool: PgPool,
    local: Local,
    node: String,
    standing: watch::Sender<Standing>,
    /// Starts a round before its time.
    nudge: Arc<Notify>,
    leaving: CancellationToken,
    task: TaskTracker,
}

#[derive(Debug, Serialize)]
pub struct FleetHealth {
    pub reachable: bool,
    /// All that waits in the outbox: records, and also caps and evidence.
    pub unshipped_records: u64,
    /// Those of them that Postgres would not take.
    pub refused_records: u64,
}

impl Fleet {
    /// Fails only for a folder that has never been in a fleet, on an answer that no wait will mend.
    pub(super) async fn join(
        url: &DatabaseUrl,
        local: Local,
        salt: Arc<ArcSwap<Vec<u8>>>,
    ) -> Result<Arc<Self>, StoreError> {
        let membership =
            join::enrol(&local).await.map_err(|cause| open_error(&local.data_dir, cause))?;
        let has_ever_pulled = membership.cursor.is_some();
        let standing = watch::Sender::new(Standing { has_ever_pulled, ..Standing::default() });
        let (pool, nudge) = (postgres::pool(url), Arc::<Notify>::default());
        let (leaving, task) = (CancellationToken::new(), TaskTracker::new());
        let rounds = Rounds {
            url: url.clone(),
            local: local.clone(),
            salt,
            standing: standing.clone(),
            nudge: Arc::clone(&nudge),
        };
        let work =
            future::join(rounds.run(), trim::keep_trimmed(local.clone(), membership.joined_at));
        task.spawn(leaving.clone().run_until_cancelled_owned(work));
        let fleet =
            Arc::new(Self { pool, local, node: membership.node, standing, nudge, leaving, task });

        fleet
            .wait(MAX_WAIT, |standing| standing.pulled.is_some() || standing.trouble.is_some())
            .await;
        let trouble = fleet.standing.borrow().trouble.clone();
        if let Some(cause) =
            trouble.filter(|it| !has_ever_pulled && postgres::is_set_up_wrongly(it))
        {
            fleet.stop().await;
            // It was never a node, and must not go on filling an outbox.
            let _ = join::withdraw(&fleet.local).await;
            return Err(url.error(&cause));
        }
        Ok(fleet)
    }

    pub async fn health(&self) -> FleetHealth {
        let (unshipped_records, refused_records) =
            outbox::len(&self.local).await.unwrap_or_default();
        FleetHealth {
            reachable: self.standing.borrow().is_reachable(),
            unshipped_records,
            refused_records,
        }
    }

    /// False until the node has had its keys for the first time.
    pub fn has_ever_pulled(&self) -> bool {
        self.standing.borrow().has_ever_pulled
    }

    /// Waits until the folder has what Postgres has now.
    pub async fn catch_up(&self) {
        let now = Instant::now();
        if self.is_quick() {
            self.nudge.notify_one();
            self.wait(MAX_CALLS_WAIT * 4, |it| it.pulled > Some(now) || it.trouble.is_some()).await;
        }
    }

    /// Fetches a session that has not changed for as long as this node has been pulling.
    pub async fn recall(&self, id: &str, owner: &str) {
        let fetch = pull::session(&self.pool, &self.node, id, owner);
        if let Some(fetched) = self.ask(MAX_CALLS_WAIT, fetch).await {
            // Failing this, the session is pulled once this call has been shipped.
            let _ = pull::keep(&self.local, fetched).await;
        }
    }

    pub(super) async fn follow(&self, link: Link, id: &str, owner: &str) -> Option<String> {
        let (Link { from, to, patience }, start) = (link, Instant::now());
        let target = format!("SELECT {to} FROM requests WHERE {from} = $1 AND owner = $2 LIMIT 1");
        loop {
            let target = Sql::new(&target).bind(id).bind(owner).optional(&self.pool);
            match self.ask(MAX_CALLS_WAIT, target).await? {
                None if start.elapsed() < patience => sleep(rounds::SHIP_EVERY / 2).await,
                target => return target,
            }
        }
    }

    /// Gives the number of rows that it changed, if Postgres said.
    pub(super) async fn execute(&self, change: Sql) -> Option<u64> {
        let is_reachable = self.standing.borrow().is_reachable();
        timeout(MAX_WAIT, is_reachable.then(|| change.execute(&self.pool))?).await.ok()?.ok()
    }

    pub(super) fn store(&self) -> Store {
        Store::Postgres(self.pool.clone())
    }

    /// Waits until Postgres has all that the folder has now.
    pub(super) async fn flush(&self) -> sqlx::Result<()> {
        self.flush_within(MAX_WAIT).await
    }

    pub(super) async fn leave(&self) {
        let flushed = self.flush_within(LAST_CALL).await;
        self.stop().await;
        if let waiting @ 1.. = self.health().await.unshipped_records {
            let (cause, folder) =
                (flushed.err().map(|cause| cause.to_string()), self.local.data_dir.display());
            tracing::error!(
                waiting,
                cause,
                "records wait in {folder} for the next start: keep that folder"
            );
        }
    }

    async fn flush_within(&self, patience: Duration) -> sqlx::Result<()> {
        let now = Instant::now();
        self.nudge.notify_one();
        self.wait(patience, |it| it.shipped > Some(now) || it.failed > Some(now)).await;
        let problem = match &*self.standing.borrow() {
            standing if standing.shipped > Some(now) => return Ok(()),
            Standing { trouble: Some(cause), .. } => postgres::describe(cause),
            _ => "Postgres has not yet taken all of this node's records".to_owned(),
        };
        Err(sqlx::Error::InvalidArgument(problem))
    }

    async fn stop(&self) {
        self.leaving.cancel();
        self.task.close();
        self.task.wait().await;
        close(&self.pool).await;
    }

    fn is_quick(&self) -> bool {
        let standing = self.standing.borrow();
        standing.is_reachable() && standing.slow_until < Some(Instant::now())
    }

    /// One call's wait in vain spares those that follow.
    async fn ask<T>(
        &self,
        patience: Duration,
        question: impl Future<Output = sqlx::Result<T>>,
    ) -> Option<T> {
        let answer = timeout(patience, self.is_quick().then_some(question)?).await;
        if answer.is_err() {
            self.standing
                .send_modify(|standing| standing.slow_until = Some(Instant::now() + MAX_WAIT));
        }
        answer.ok()?.ok()
    }

    async fn wait(&self, patience: Duration, is_over: impl FnMut(&Standing) -> bool) {
        let _ = timeout(patience, self.standing.subscribe().wait_for(is_over)).await;
    }
}

/// Ships what a node left in `data_dir`, if it can. A folder that is no node's stays out of the fleet.
pub(super) async fn ship_leftovers(data_dir: &Path, url: &DatabaseUrl) {
    if let Ok(local) = Local::open(data_dir).await {
        // Whoever may not write to the folder still gets a report.
        let _ = ship::leftovers(&local, url).await;
        local.pool.close().await;
    }
}
