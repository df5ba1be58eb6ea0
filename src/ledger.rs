//! The durable record of every call, and the queries on it.
//!
//! A gateway's [`Ledger`] appends each record to a [`journal`] file. A task then *folds* the journal:
//! it applies the new entries to the SQLite file in the data folder, which several processes may share.
//! The sums change in the same transaction as the records, by the rules in [`model::accounting`]. In a
//! fleet that file is also an outbox, and the [`Store`] that reports read is Postgres.

mod alert_claims;
pub mod edits;
mod fleet;
mod journal;
mod location;
mod lookups;
mod model;
pub mod queries;
mod retention;
mod store;

use std::collections::HashSet;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use alert_claims::AlertClaims;
use arc_swap::ArcSwap;
pub use fleet::{Fleet, FleetHealth};
use jiff::Timestamp;
pub use journal::StoreHealth;
use journal::entry::JournalEntry;
use journal::writer::Writer;
pub use location::StoreLocation;
pub use lookups::{ConversationQuery, Lookups, with_lookup_timeout};
pub use model::budget::caps::{CapChange, StoredBudget, StoredCap};
pub use model::budget::period::Period;
pub use model::budget::reservation::{
    FleetBalance, LeaseClaim, ReservationRefusal, SharedReservation,
};
pub use model::budget::scope::{BudgetScope, BudgetSubject, PeriodicBudget};
pub use model::change::{Change, ChangeAction, ChangeKind, ChangeSource};
pub use model::diagnosis::{BudgetKind, CacheMiss, CacheMissCause, Ending, StoppingBudget};
pub use model::evidence::SessionEvidence;
pub use model::key::{Key, KeyStatus};
pub use model::labels::{self, Tags};
pub use model::owner;
pub use model::record::{AttemptRecord, FailureRecord, Outcome, Record, Session, SessionSource};
pub use model::score::Score;
use model::score::ScoreChange;
pub use model::totals::{Totals, sum_if_known};
pub use model::trouble::Trouble;
use parking_lot::Mutex;
pub use queries::{
    BudgetSummary, Dimension, Filter, KeySummary, PageRange, Secret, SessionCount, SessionLookup,
    SessionSearch, SessionSort, SessionSummary, SpendIncrement, SpendReport,
};
pub use retention::Retention;
use store::data_folder::DataFolder;
pub use store::database::Store;
pub use store::error::{OpenError, QueryError, QueryResult};
use store::lookup_connection::LookupConnection;
use store::process_lock::ProcessLock;
pub use store::process_lock::listeners;
use store::sql::Sql;
pub use store::url::DatabaseUrl;
use tokio::time::timeout;

use crate::units::Age;

/// A gateway's handle for writing to its store and reading it. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub lookups: Lookups,
    pub alert_claims: AlertClaims,
    folder: DataFolder,
    writer: Arc<Writer>,
    fleet: Option<Arc<Fleet>>,
    salt: Arc<ArcSwap<Vec<u8>>>,
    /// `None` once it is closed.
    process_lock: Arc<Mutex<Option<ProcessLock>>>,
}

impl Ledger {
    /// Opens the ledger for the gateway that listens at `address`, and starts its writer.
    pub async fn open(location: StoreLocation<'_>, address: SocketAddr) -> Result<Self, OpenError> {
        let folder = location::with_journals_folded(DataFolder::create(location.data_dir)?).await?;
        let process_lock = folder.register_process(address)?;
        let failed = |cause| folder.error(cause);

        let salt = Arc::new(ArcSwap::from_pointee(folder.store().salt().await.map_err(failed)?));
        let connection = LookupConnection::open(&folder).map_err(failed)?;
        let fleet = match location.database {
            Some(url) => {
                Some(Fleet::join(url, folder.clone(), &process_lock.id, Arc::clone(&salt)).await?)
            }
            None => None,
        };
        let writer = Writer::start(&folder, &process_lock.id, fleet.is_some()).map_err(failed)?;

        Ok(Self {
            lookups: Lookups {
                folder: folder.clone(),
                connection,
                writer: Arc::clone(&writer),
                fleet: fleet.clone(),
            },
            alert_claims: AlertClaims { folder: folder.clone(), fleet: fleet.clone() },
            folder,
            writer,
            fleet,
            salt,
            process_lock: Arc::new(Mutex::new(Some(process_lock))),
        })
    }

    /// Folds all journals, ships the outbox in a fleet, and returns the store for reports. It then
    /// has every call that a process on this data folder has finished.
    pub async fn synced_store(&self) -> QueryResult<Store> {
        location::fold_journals(&self.folder).await?;
        match &self.fleet {
            Some(fleet) => fleet.flush().await.map(|()| fleet.store()),
            None => Ok(self.folder.store()),
        }
    }

    /// Ends the leases of this data folder's dead processes, once Postgres has what they spent.
    pub async fn release_dead_leases(&self) {
        let Some(fleet) = &self.fleet else { return };
        let holders = fleet.dead_holders().await;
        if !holders.is_empty() && self.synced_store().await.is_ok() {
            for holder in holders {
                fleet.delete_leases_of(&holder).await;
            }
        }
    }

    /// The data folder's, which in a fleet has only this node's calls.
    pub fn local_store(&self) -> Store {
        self.folder.store()
    }

    pub fn fleet(&self) -> Option<&Fleet> {
        self.fleet.as_deref()
    }

    /// How long a key or a budget that was read may be cached. It is shorter in a fleet, where a
    /// change has already taken time to get here.
    pub fn fresh_for(&self) -> Duration {
        Duration::from_millis(if self.fleet.is_some() { 250 } else { 1000 })
    }

    /// The same for every process on this store, and for every node that has reached its fleet.
    pub fn salt(&self) -> Arc<Vec<u8>> {
        self.salt.load_full()
    }

    /// Appends `record` to the journal. From then on it outlives the process.
    pub fn add_record(&self, record: Record) {
        self.writer.append(record.into());
    }

    /// Appends `evidence` to the journal. False if there was no room for it, so that it should be
    /// offered again.
    pub fn add_evidence(&self, evidence: SessionEvidence) -> bool {
        self.writer.append(JournalEntry::Evidence(evidence))
    }

    /// Waits, a second at most, until the store has all that this process has added.
    pub async fn wait_for_store(&self) {
        self.writer.wait_for_fold().await;
    }

    /// Waits, a second at most, until other processes can see the cap.
    pub async fn change_cap(&self, change: CapChange, logged: Change) {
        self.writer.append(JournalEntry::Cap(change));
        self.writer.append(JournalEntry::Change(logged));
        self.wait_for_store().await;
    }

    /// Folds and deletes this process's journal, and goes on in a new one.
    pub async fn replace_journal(&self) -> QueryResult<()> {
        self.writer.begin_new_file()?;
        location::fold_journals(&self.folder).await
    }

    /// Sets or removes a session's score. Waits, a second at most, until the store has it.
    pub async fn set_score(&self, session: &str, owner: &str, score: Option<Score>) {
        self.writer.append(JournalEntry::Score(ScoreChange {
            session: session.to_owned(),
            owner: owner.to_owned(),
            score,
            set_at: Timestamp::now().as_millisecond(),
        }));
        self.wait_for_store().await;
    }

    /// Writes `reservation` to the store, unless it does not fit. Waits a second at most, and no
    /// answer counts as no refusal.
    pub async fn reserve(&self, reservation: SharedReservation) -> Option<ReservationRefusal> {
        self.writer.reserve(reservation).await
    }

    /// Changes a reservation that the store has already.
    pub fn update_reservation(&self, reservation: SharedReservation) {
        self.writer.update_reservation(reservation);
    }

    /// The addresses from which an upstream has ever answered. Any other may simply be wrong.
    pub async fn answered_addresses(&self) -> QueryResult<HashSet<String>> {
        let origins = Sql::new("SELECT origin FROM answered_addresses").all(&self.folder).await?;
        Ok(origins.into_iter().collect())
    }

    pub fn add_answered_address(&self, origin: &str) {
        self.writer.append(JournalEntry::AnsweredAddress(origin.to_owned()));
    }

    /// Prunes records of this age now and then hourly, until it is dropped.
    pub fn keep_pruned(&self, age: Age) -> impl Future<Output = ()> + use<> {
        let stores = [self.folder.store()].into_iter().chain(self.fleet().map(Fleet::store));
        retention::keep_pruned(stores.collect(), age)
    }

    pub fn health(&self) -> StoreHealth {
        self.writer.health()
    }

    /// `None` outside a fleet.
    pub async fn fleet_health(&self) -> Option<FleetHealth> {
        let fleet = self.fleet()?;
        // So that the outbox has the latest records. A probe must not wait long for that.
        let _ = timeout(Duration::from_millis(200), self.wait_for_store()).await;
        Some(fleet.health().await)
    }

    /// Folds and ships what is left, and closes the store. Gives the number of records that were lost.
    pub async fn close(&self) -> u64 {
        let lost = self.writer.close().await;
        self.process_lock.lock().take();
        if let Err(cause) = location::fold_journals(&self.folder).await {
            let folder = self.folder.path.display();
            tracing::warn!(%cause, "records wait in {folder} until its store is next opened: keep that folder");
        }

        if let Some(fleet) = &self.fleet {
            fleet.leave().await;
        }
        self.lookups.connection.close().await;
        self.folder.pool.close().await;
        lost
    }
}

/// Puts calls of the past into a data folder's store, as tests and benchmarks need. Each record is
/// JSON as `spend --requests` prints it.
pub fn store_history(data_dir: &Path, records: Vec<serde_json::Value>) -> QueryResult<()> {
    let records: Result<_, _> = records.into_iter().map(serde_json::from_value).collect();
    let mut connection = store::sqlite::connect_for_hot_path(&DataFolder::store_path(data_dir))?;
    journal::fold::store_records(&mut connection, "gone", records.map_err(QueryError::decode)?)
}
