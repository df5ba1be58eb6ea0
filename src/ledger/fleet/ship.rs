//! Ships the outbox, a batch at a time.

use std::ops::RangeInclusive;

use sqlx::PgConnection;

use super::{join, outbox, pushed_tables};
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::postgres::{self, with_timeout};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::url::DatabaseUrl;

const UNIQUE_VIOLATION: &str = "23505";

/// Sends the outbox's rows to Postgres, and removes their entries.
pub struct Shipper {
    pub folder: DataFolder,
    pub node: String,
    /// The last entry that Postgres is known to have had.
    received: i64,
    /// The last entry that was removed, until Postgres has been told.
    unconfirmed: Option<i64>,
    /// Why Postgres last refused a row.
    pub refusal: Option<String>,
}

impl Shipper {
    /// `shipped` is the last entry that has been removed.
    pub fn new(folder: DataFolder, node: String, shipped: i64) -> Self {
        Self { folder, node, received: shipped, unconfirmed: Some(shipped), refusal: None }
    }

    /// True if more is waiting.
    pub async fn ship_batch(&mut self, postgres: &mut PgConnection) -> QueryResult<bool> {
        let next = outbox::next(&self.folder).await?;
        if let Some((entries, _)) = &next {
            self.send_all_but_refused(entries.clone(), postgres).await?;
        }

        let last = next.as_ref().map(|(entries, _)| *entries.end());
        if last.or(self.unconfirmed).is_some() {
            let note = Sql::new(
                "UPDATE nodes SET received = greatest(received, $2), confirmed = greatest(confirmed, $3)
                WHERE node = $1 AND received >= $4",
            );
            let note = note.bind(&self.node).bind(last).bind(self.unconfirmed).bind(self.received);
            if with_timeout(note.execute(postgres)).await? == 0 {
                return Err(went_back());
            }
            self.received = self.received.max(last.unwrap_or_default());
        }

        if let Some(last) = last {
            outbox::remove_shipped(&self.folder, last).await?;
        }
        self.unconfirmed = last;
        Ok(next.is_some_and(|(_, has_more)| has_more))
    }

    /// Fails if Postgres has lost entries. Behind a pooler, another server can take its place while
    /// the connection stays open.
    pub async fn check_received(&self, postgres: &mut PgConnection) -> QueryResult<()> {
        let has_all = join::received(&self.node, postgres).await? >= Some(self.received);
        if has_all { Ok(()) } else { Err(went_back()) }
    }

    /// Halves a batch that is refused until the rows at fault stand alone.
    async fn send_all_but_refused(
        &mut self,
        entries: RangeInclusive<i64>,
        postgres: &mut PgConnection,
    ) -> QueryResult<()> {
        let mut parts = vec![entries];
        while let Some(part) = parts.pop() {
            let Err(cause) = self.send(&part, postgres).await else { continue };
            let (first, last) = part.into_inner();
            if !cause.is_caused_by_data() {
                return Err(cause);
            } else if first == last {
                outbox::set_aside(&self.folder, first).await?;
                self.refusal = Some(cause.to_string());
            } else {
                let middle = first.midpoint(last);
                parts.extend([middle + 1..=last, first..=middle]);
            }
        }
        Ok(())
    }

    async fn send(
        &self,
        entries: &RangeInclusive<i64>,
        postgres: &mut PgConnection,
    ) -> QueryResult<()> {
        for table in &pushed_tables::OUTBOX {
            let rows = table.rows_for_entries(entries);
            match table.send(&rows, &self.folder, &self.node, postgres).await {
                // A batch that this node had given up on got there first.
                Err(cause) if cause.has_postgres_code(&[UNIQUE_VIOLATION]) => {
                    table.send(&rows, &self.folder, &self.node, postgres).await?;
                }
                sent => sent?,
            }
        }
        Ok(())
    }
}

/// Ends the connection, so that the next one's handshake sends the entries again.
fn went_back() -> QueryError {
    QueryError::NotShipped("Postgres has gone back to an earlier state".to_owned())
}

/// Ships the outbox of a folder whose node may have died. It does nothing if the fleet does not
/// know the node.
pub async fn ship_leftovers(folder: &DataFolder, url: &DatabaseUrl) -> QueryResult<()> {
    let Some(membership) = join::membership(folder).await? else { return Ok(()) };
    if outbox::next(folder).await?.is_none() {
        return Ok(());
    }
    let mut postgres = postgres::connect(url).await?;
    if join::received(&membership.node, &mut postgres).await? >= Some(membership.shipped) {
        let mut shipper = Shipper::new(folder.clone(), membership.node, membership.shipped);
        while shipper.ship_batch(&mut postgres).await? {}
    }
    Ok(())
}
