//! The task that ships and pulls, whatever happens to Postgres.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use sqlx::PgConnection;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use super::pull::Puller;
use super::ship::Shipper;
use super::{join, outbox};
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::postgres;
use crate::ledger::store::url::DatabaseUrl;

pub const SHIP_EVERY: Duration = Duration::from_millis(200);
const PULL_EVERY: Duration = Duration::from_millis(400);
const RECONNECT_EVERY: Duration = Duration::from_secs(1);
const RETRY_REFUSED_EVERY: Duration = Duration::from_secs(5);

/// The shortest pause between rounds. Clients can cause wake-ups, for example with a wrong key.
const MIN_PAUSE: Duration = Duration::from_millis(20);

/// How the sync with Postgres is going. Each time is the start of the last round that did so.
#[derive(Debug, Default)]
pub struct SyncStatus {
    pub has_ever_pulled: bool,
    /// A handshake has succeeded, so Postgres knows this node.
    pub is_registered: bool,
    pub pulled: Option<Instant>,
    /// It left the outbox empty.
    pub shipped: Option<Instant>,
    pub failed: Option<Instant>,
    /// Why, until a round succeeds again.
    pub last_error: Option<Arc<QueryError>>,
    /// Calls do not ask Postgres before this.
    pub slow_until: Option<Instant>,
}

impl SyncStatus {
    pub fn is_reachable(&self) -> bool {
        self.pulled.is_some() && self.last_error.is_none()
    }
}

/// Ships and pulls in rounds, on one connection after another.
pub struct SyncLoop {
    pub url: DatabaseUrl,
    pub folder: DataFolder,
    pub salt: Arc<ArcSwap<Vec<u8>>>,
    pub status: watch::Sender<SyncStatus>,
    pub wake: Arc<Notify>,
}

impl SyncLoop {
    pub async fn run(self) {
        loop {
            let start = Instant::now();
            let Err(cause) = self.run_on_one_connection().await;
            let had_worked = self.status.borrow().last_error.is_none();
            if had_worked {
                let problem = match cause {
                    QueryError::Sqlite(_) => {
                        "the data folder fails, so Postgres counts as out of reach"
                    }
                    _ => "Postgres is out of reach",
                };
                let cause = cause.to_string();
                tracing::warn!(
                    cause,
                    "{problem}: calls go on, and their records wait in the data folder"
                );
            }
            self.status.send_modify(|it| {
                it.failed = Some(start);
                it.last_error = Some(Arc::new(cause));
            });
            // A connection that had worked may only have met a restart.
            self.pause(if had_worked { MIN_PAUSE } else { RECONNECT_EVERY }).await;
        }
    }

    async fn run_on_one_connection(&self) -> QueryResult<Infallible> {
        let mut start = Instant::now();
        let postgres = &mut postgres::connect(&self.url).await?;
        let (membership, salt) = join::handshake(&self.folder, postgres).await?;
        self.salt.store(Arc::new(salt));
        self.status.send_modify(|status| status.is_registered = true);

        let mut puller =
            Puller::new(self.folder.clone(), membership.node.clone(), membership.cursor, postgres)
                .await?;
        let mut shipper = Shipper::new(self.folder.clone(), membership.node, membership.shipped);

        let mut pull_at = start;
        let mut retry_at = start;
        loop {
            let has_more = if start >= retry_at {
                shipper.check_received(postgres).await?;
                self.ship_with_refused(&mut shipper, &mut retry_at, postgres).await?
            } else {
                shipper.ship_batch(postgres).await?
            };

            let is_pull_due = start >= pull_at;
            if is_pull_due {
                puller.pull(postgres).await?;
                pull_at = start + PULL_EVERY;
            }

            self.status.send_modify(|status| {
                if status.last_error.take().is_some() {
                    tracing::info!("Postgres is within reach again");
                }
                status.has_ever_pulled = true;
                status.shipped = status.shipped.max(Some(start).filter(|_| !has_more));
                status.pulled = status.pulled.max(Some(start).filter(|_| is_pull_due));
            });

            if !has_more && self.pause(SHIP_EVERY).await {
                pull_at = start;
            }
            start = Instant::now();
        }
    }

    /// Gives some of the refused entries another try, and goes on at once while that helps.
    async fn ship_with_refused(
        &self,
        shipper: &mut Shipper,
        retry_at: &mut Instant,
        postgres: &mut PgConnection,
    ) -> QueryResult<bool> {
        let (_, before) = outbox::len(&self.folder).await?;
        if before > 0 {
            outbox::retry_refused(&self.folder).await?;
        }
        let has_more = shipper.ship_batch(postgres).await?;
        let (_, refused) = outbox::len(&self.folder).await?;
        if refused >= before {
            *retry_at = Instant::now() + RETRY_REFUSED_EVERY;
        }

        if let Some(cause) = shipper.refusal.take() {
            tracing::error!(
                refused,
                cause,
                "Postgres refuses some records: they stay in the data folder, and the rest go on"
            );
        }
        Ok(has_more)
    }

    /// True if a wake-up ended it early.
    async fn pause(&self, pause: Duration) -> bool {
        sleep(MIN_PAUSE).await;
        timeout(pause.saturating_sub(MIN_PAUSE), self.wake.notified()).await.is_ok()
    }
}
