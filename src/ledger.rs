//! The durable record of every call, and the questions that it answers.
//!
//! A gateway's [`Ledger`] writes to the SQLite file in its data folder, which several processes may
//! share. Triggers keep the totals in the same transaction as the records, so the two cannot
//! disagree. In a fleet that file is also an outbox, and the [`Store`] that reports read is Postgres.

mod activity;
mod addresses;
mod caps;
mod claims;
mod commit;
mod evidence;
mod export;
mod filter;
mod fleet;
mod key;
mod keys;
pub mod labels;
mod local;
mod lookups;
pub mod owner;
mod presence;
mod prices;
mod queue;
mod reader;
mod record;
mod report;
mod reservations;
mod retention;
mod row;
mod rows;
mod search;
mod sessions;
mod sql;
mod store;
mod totals;
mod writer;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use activity::Increment;
use arc_swap::ArcSwap;
pub use caps::{CapChange, StoredCap};
use commit::Committer;
pub use evidence::Sighting;
pub use filter::Filter;
pub use fleet::{DatabaseUrl, Fleet, FleetHealth};
pub use key::{Key, KeyStatus, Period};
pub use keys::{KeyEdit, KeySummary, Secret};
pub use labels::Tags;
use local::Local;
pub use lookups::briefly;
pub use presence::listeners;
pub use queue::Health;
use queue::{Change, Reply};
use reader::Reader;
pub use record::{AttemptRecord, FailureRecord, Outcome, Record, Session, SessionSource};
pub use report::{Dimension, Report};
pub use reservations::{NoRoom, Reservation, Subject};
pub use retention::Retention;
pub use search::{Search, Sort};
pub use sessions::{Lookup, Page, SessionSummary};
pub use store::{Place, Store, StoreError};
pub use totals::Totals;
use writer::Writer;

use crate::money::Usd;

/// A gateway's hold on its store. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Ledger {
    local: Local,
    salt: Arc<ArcSwap<Vec<u8>>>,
    reader: Reader,
    writer: Arc<Writer>,
    fleet: Option<Arc<Fleet>>,
}

impl Ledger {
    /// For the gateway that listens at `address`.
    pub async fn open(place: Place<'_>, address: SocketAddr) -> Result<Self, StoreError> {
        let (local, presence) = Local::join(place.data_dir, address).await?;
        let salt = Arc::new(ArcSwap::from_pointee(local.salt().await?));
        let unopened = |cause| local::open_error(place.data_dir, io::Error::other(cause).into());
        let committer = Committer::open(&local, &presence.id).map_err(unopened)?;
        let reader = Reader::open(&local).map_err(unopened)?;
        let fleet = match place.database {
            Some(url) => Some(Fleet::join(url, local.clone(), Arc::clone(&salt)).await?),
            None => None,
        };
        Ok(Self { writer: Writer::start(committer, presence), reader, local, salt, fleet })
    }

    /// The store, once it has every answer whose ending this process has sent.
    pub async fn read(&self) -> sqlx::Result<Store> {
        self.writer.wait_for(None).await;
        // A store that cannot be written can still be read.
        let _ = self.local.close_interrupted().await;
        match &self.fleet {
            Some(fleet) => fleet.flush().await.map(|()| fleet.store()),
            None => Ok(self.local.store()),
        }
    }

    /// The data folder's, which in a fleet has only this node's calls.
    pub fn local_store(&self) -> Store {
        self.local.store()
    }

    pub fn fleet(&self) -> Option<&Fleet> {
        self.fleet.as_deref()
    }

    /// How long what was read of a key or a budget may be gone by. In a fleet, a change has spent
    /// most of its time on the way here.
    pub fn fresh_for(&self) -> Duration {
        Duration::from_millis(if self.fleet.is_some() { 250 } else { 1000 })
    }

    /// The same for every process on this store, and for every node that has reached its fleet.
    pub fn salt(&self) -> Arc<Vec<u8>> {
        self.salt.load_full()
    }

    /// Queues `record` and goes on.
    pub fn submit(&self, record: Record) {
        self.writer.submit(Change::Record { record, tells_spend: false });
    }

    /// Like [`Self::submit`]. It is durable by the time that any later record is.
    pub fn submit_evidence(&self, sighting: Sighting) {
        self.writer.submit(Change::Evidence(sighting));
    }

    /// Like [`Self::submit_evidence`], but waits for it, a second at most.
    pub async fn store_evidence(&self, sighting: Sighting) {
        self.writer.wait_for(Some(Change::Evidence(sighting))).await;
    }

    /// Queues `record` and waits, a second at most, until it is durable. With `tells_spend`, it
    /// gives what the session has then cost, if that is known.
    pub async fn settle(&self, record: Record, tells_spend: bool) -> Option<Usd> {
        match self.writer.wait_for(Some(Change::Record { record, tells_spend })).await? {
            Reply::SessionCost(cost) => Some(cost),
            Reply::NoRoom(_) => None,
        }
    }

    /// Like [`Self::submit`].
    pub fn submit_reservation(&self, reservation: Reservation) {
        self.writer.submit(Change::Reservation(reservation));
    }

    /// Waits, a second at most, to hear whether `reservation` has to be refused.
    pub async fn reserve(&self, reservation: Reservation) -> Option<NoRoom> {
        match self.writer.wait_for(Some(Change::Reservation(reservation))).await? {
            Reply::NoRoom(no_room) => Some(no_room),
            Reply::SessionCost(_) => None,
        }
    }

    /// Like [`Self::settle`], for a cap.
    pub async fn change_cap(&self, change: CapChange) {
        self.writer.wait_for(Some(Change::Cap(change))).await;
    }

    pub fn health(&self) -> Health {
        self.writer.health()
    }

    /// Writes and ships what is queued, and closes the store. Gives the number of records that were lost.
    pub async fn close(&self) -> u64 {
        self.writer.close().await;
        if let Some(fleet) = &self.fleet {
            fleet.leave().await;
        }
        self.reader.close().await;
        self.local.pool.close().await;
        let health = self.health();
        health.dropped_records + health.waiting_records as u64
    }
}
