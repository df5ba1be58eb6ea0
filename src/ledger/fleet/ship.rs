//! Ships the outbox, a batch at a time.

use std::ops::RangeInclusive;

use sqlx::PgConnection;

use super::postgres::{self, blames_rows, step};
use super::url::DatabaseUrl;
use super::{cargo, join, outbox};
use crate::ledger::local::Local;
use crate::ledger::sql::Sql;

pub struct Shipper {
    pub local: Local,
    pub node: String,
    /// The last entry that was struck off, until Postgres has been told.
    unconfirmed: Option<i64>,
    /// Why Postgres last refused a row.
    pub refusal: Option<String>,
}

impl Shipper {
    /// `shipped` is the last entry that has been struck off.
    pub fn new(local: Local, node: String, shipped: i64) -> Self {
        Self { local, node, unconfirmed: Some(shipped), refusal: None }
    }

    /// True if more is waiting.
    pub async fn ship_batch(&mut self, postgres: &mut PgConnection) -> sqlx::Result<bool> {
        let next = outbox::next(&self.local).await?;
        if let Some((entries, _)) = &next {
            self.send_all_but_refused(entries.clone(), postgres).await?;
        }
        let last = next.as_ref().map(|(entries, _)| *entries.end());
        if last.or(self.unconfirmed).is_some() {
            let note = "UPDATE nodes SET received = greatest(received, $2), confirmed = greatest(confirmed, $3) WHERE node = $1";
            step(
                Sql::new(note).bind(&self.node).bind(last).bind(self.unconfirmed).execute(postgres),
            )
            .await?;
        }
        if let Some(last) = last {
            outbox::strike_off(&self.local, last).await?;
        }
        self.unconfirmed = last;
        Ok(next.is_some_and(|(_, has_more)| has_more))
    }

    /// Halves a batch that is refused until the rows at fault stand alone.
    async fn send_all_but_refused(
        &mut self,
        entries: RangeInclusive<i64>,
        postgres: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let mut parts = vec![entries];
        while let Some(part) = parts.pop() {
            let Err(cause) = self.send(&part, postgres).await else { continue };
            let (first, last) = part.into_inner();
            if !blames_rows(&cause) {
                return Err(cause);
            } else if first == last {
                outbox::set_aside(&self.local, first).await?;
                self.refusal = Some(postgres::describe(&cause));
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
    ) -> sqlx::Result<()> {
        for cargo in &cargo::OUTBOX {
            cargo.send(cargo.named_by(entries), &self.local, &self.node, postgres).await?;
        }
        Ok(())
    }
}

/// For a folder whose node may have died. It joins no fleet that does not know it.
pub async fn leftovers(local: &Local, url: &DatabaseUrl) -> sqlx::Result<()> {
    let Some(membership) = join::membership(local).await? else { return Ok(()) };
    if outbox::next(local).await?.is_none() {
        return Ok(());
    }
    let mut postgres = postgres::connect(url).await?;
    if join::received(&membership.node, &mut postgres).await? >= Some(membership.shipped) {
        let mut shipper = Shipper::new(local.clone(), membership.node, membership.shipped);
        while shipper.ship_batch(&mut postgres).await? {}
    }
    Ok(())
}
