//! A node's connection to its fleet's Postgres. A task ships the outbox and pulls what has changed.
//!
//! No call needs Postgres. A call that needs a row which this node lacks asks for it with a short
//! timeout, and does not ask at all while Postgres is known to be unreachable.

mod join;
mod leases;
mod outbox;
mod pull;
mod pulled_tables;
mod pushed_tables;
mod records;
mod ship;
mod sync_loop;
mod trim;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use futures_util::future;
pub use pulled_tables::CallLink;
use serde::Serialize;
pub use ship::ship_leftovers;
use sqlx::PgPool;
use sync_loop::{SyncLoop, SyncStatus};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::model::budget::reservation::{FleetBalance, LeaseClaim};
use super::model::budget::scope::BudgetScope;
use super::store::data_folder::DataFolder;
use super::store::database::Store;
use super::store::error::{OpenError, QueryError, QueryResult};
use super::store::postgres::{self, close};
use super::store::process_lock;
use super::store::sql::Sql;
use super::store::url::DatabaseUrl;

/// How long a call waits for Postgres.
const MAX_CALL_WAIT: Duration = Duration::from_millis(250);

/// How long a start, a read of the admin API or an alert waits for it.
const MAX_WAIT: Duration = Duration::from_secs(3);

/// How long a shutdown waits for the outbox to empty.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(10);

/// This node's connections to Postgres, and the task that keeps the two in step.
#[derive(Debug)]
pub struct Fleet {
    pool: PgPool,
    folder: DataFolder,
    node: String,
    /// This node and process, in the table of leases.
    holder: String,
    status: watch::Sender<SyncStatus>,
    /// Starts a round before its time.
    wake: Arc<Notify>,
    stopping: CancellationToken,
    task: TaskTracker,
}

/// The state of a node's sync with Postgres, as `/readyz` shows it.
#[derive(Debug, Serialize)]
pub struct FleetHealth {
    pub reachable: bool,
    /// All that waits in the outbox: records, and also caps and evidence.
    pub unshipped_records: u64,
    /// Those of them that Postgres would not take.
    pub refused_records: u64,
}

impl Fleet {
    /// How long a call near its cap waits for a lease.
    pub const MAX_LEASE_WAIT: Duration = Duration::from_secs(2);

    /// Makes the folder a node, and starts its sync task. Fails for a misconfigured Postgres only
    /// if the folder has never pulled from a fleet.
    pub(super) async fn join(
        url: &DatabaseUrl,
        folder: DataFolder,
        process: &str,
        salt: Arc<ArcSwap<Vec<u8>>>,
    ) -> Result<Arc<Self>, OpenError> {
        let failed = |cause| folder.error(cause);
        let was_enrolled = join::membership(&folder).await.map_err(failed)?.is_some();
        let membership = join::enrol(&folder).await.map_err(failed)?;
        let has_ever_pulled = membership.cursor.is_some();
        let status = watch::Sender::new(SyncStatus { has_ever_pulled, ..SyncStatus::default() });
        let pool = postgres::pool(url);
        let wake = Arc::<Notify>::default();
        let stopping = CancellationToken::new();
        let task = TaskTracker::new();

        let sync_loop = SyncLoop {
            url: url.clone(),
            folder: folder.clone(),
            salt,
            status: status.clone(),
            wake: Arc::clone(&wake),
        };
        let work =
            future::join(sync_loop.run(), trim::keep_trimmed(folder.clone(), membership.joined_at));
        task.spawn(stopping.clone().run_until_cancelled_owned(work));
        let holder = format!("{}/{process}", membership.node);
        let fleet = Arc::new(Self {
            pool,
            folder,
            node: membership.node,
            holder,
            status,
            wake,
            stopping,
            task,
        });

        fleet.wait(MAX_WAIT, |status| status.pulled.is_some() || status.last_error.is_some()).await;

        let last_error = fleet.status.borrow().last_error.clone();
        if let Some(cause) =
            last_error.filter(|it| !has_ever_pulled && postgres::is_misconfiguration(it))
        {
            fleet.stop().await;
            let is_registered = fleet.status.borrow().is_registered;
            if !was_enrolled && !is_registered {
                // It was never a node, and must not go on filling an outbox.
                let _ = join::withdraw(&fleet.folder).await;
            }
            return Err(url.error(&cause));
        }
        Ok(fleet)
    }

    pub async fn health(&self) -> FleetHealth {
        let (unshipped_records, refused_records) =
            outbox::len(&self.folder).await.unwrap_or_default();
        FleetHealth { reachable: self.is_reachable(), unshipped_records, refused_records }
    }

    /// False until the node has had its keys for the first time.
    pub fn has_ever_pulled(&self) -> bool {
        self.status.borrow().has_ever_pulled
    }

    /// Waits until the folder has what Postgres has now.
    pub async fn wait_for_pull(&self) {
        let now = Instant::now();
        if self.is_responsive() {
            self.wake.notify_one();
            self.wait(MAX_CALL_WAIT * 4, |it| it.pulled > Some(now) || it.last_error.is_some())
                .await;
        }
    }

    /// Fetches a session that has not changed for as long as this node has been pulling.
    pub async fn fetch_session(&self, id: &str, owner: &str) {
        let fetch = pull::session(&self.pool, &self.node, id, owner);
        if let Some(fetched) = self.query_if_responsive(MAX_CALL_WAIT, fetch).await {
            // Failing this, the session is pulled once this call has been shipped.
            let _ = pull::store_rows(&self.folder, fetched).await;
        }
    }

    pub fn is_reachable(&self) -> bool {
        self.status.borrow().is_reachable()
    }

    /// Claims these parts of budgets for this process. `None` if Postgres does not answer soon.
    pub async fn claim(&self, claims: &[(BudgetScope, LeaseClaim)]) -> Option<Vec<FleetBalance>> {
        let claimed =
            self.is_reachable().then(|| leases::claim(&self.pool, &self.holder, claims))?;
        timeout(Self::MAX_LEASE_WAIT, claimed).await.ok()?.ok()
    }

    pub async fn delete_expired_leases(&self) {
        self.execute(leases::delete(None)).await;
    }

    /// The holders of leases that ran on this node's data folder, and have died.
    pub(super) async fn dead_holders(&self) -> Vec<String> {
        let holders = leases::holders_on(&self.node).all::<String>(&self.pool);
        let mut holders = self.query_if_responsive(MAX_WAIT, holders).await.unwrap_or_default();
        holders.retain(|holder| {
            let process = holder.rsplit('/').next().unwrap_or_default();
            process_lock::is_dead(&self.folder.path, process)
        });
        holders
    }

    pub(super) async fn delete_leases_of(&self, holder: &str) {
        self.execute(leases::delete(Some(holder))).await;
    }

    /// Waits, however long it takes, for a round that ships all that the folder has now.
    pub async fn wait_until_shipped(&self) {
        let now = Instant::now();
        let _ = self.status.subscribe().wait_for(|status| status.shipped > Some(now)).await;
    }

    pub(super) async fn follow(&self, link: CallLink, id: &str, owner: &str) -> Option<String> {
        let CallLink { from, to, max_wait } = link;
        let start = Instant::now();
        let target = format!("SELECT {to} FROM requests WHERE {from} = $1 AND owner = $2 LIMIT 1");
        loop {
            let target = Sql::new(&target).bind(id).bind(owner).optional(&self.pool);
            match self.query_if_responsive(MAX_CALL_WAIT, target).await? {
                None if start.elapsed() < max_wait => sleep(sync_loop::SHIP_EVERY / 2).await,
                target => return target,
            }
        }
    }

    /// Gives the number of rows that it changed, if Postgres said.
    pub(super) async fn execute(&self, change: Sql) -> Option<u64> {
        timeout(MAX_WAIT, self.is_reachable().then(|| change.execute(&self.pool))?).await.ok()?.ok()
    }

    pub(super) fn store(&self) -> Store {
        Store::Postgres(self.pool.clone())
    }

    /// Waits until Postgres has all that the folder has now.
    pub(super) async fn flush(&self) -> QueryResult<()> {
        self.flush_within(MAX_WAIT).await
    }

    pub(super) async fn leave(&self) {
        let flushed = self.flush_within(SHUTDOWN_WAIT).await;
        if flushed.is_ok() {
            self.delete_leases_of(&self.holder).await;
        }
        self.stop().await;
        if let waiting @ 1.. = self.health().await.unshipped_records {
            let cause = flushed.err().map(|cause| cause.to_string());
            let folder = self.folder.path.display();
            tracing::error!(
                waiting,
                cause,
                "records wait in {folder} for the next start: keep that folder"
            );
        }
    }

    async fn flush_within(&self, max_wait: Duration) -> QueryResult<()> {
        let now = Instant::now();
        self.wake.notify_one();
        self.wait(max_wait, |it| it.shipped > Some(now) || it.failed > Some(now)).await;

        let problem = match &*self.status.borrow() {
            status if status.shipped > Some(now) => return Ok(()),
            SyncStatus { last_error: Some(cause), .. } => cause.to_string(),
            _ => "Postgres has not yet taken all of this node's records".to_owned(),
        };
        Err(QueryError::NotShipped(problem))
    }

    async fn stop(&self) {
        self.stopping.cancel();
        self.task.close();
        self.task.wait().await;
        close(&self.pool).await;
    }

    fn is_responsive(&self) -> bool {
        let status = self.status.borrow();
        status.is_reachable() && status.slow_until < Some(Instant::now())
    }

    /// Runs `question` with a timeout, unless Postgres is unreachable or slow. One timeout marks it
    /// as slow for a while, so that the next calls do not wait.
    async fn query_if_responsive<T>(
        &self,
        max_wait: Duration,
        question: impl Future<Output = QueryResult<T>>,
    ) -> Option<T> {
        let answer = timeout(max_wait, self.is_responsive().then_some(question)?).await;
        if answer.is_err() {
            self.status.send_modify(|status| status.slow_until = Some(Instant::now() + MAX_WAIT));
        }
        answer.ok()?.ok()
    }

    async fn wait(&self, max_wait: Duration, is_over: impl FnMut(&SyncStatus) -> bool) {
        let _ = timeout(max_wait, self.status.subscribe().wait_for(is_over)).await;
    }
}
