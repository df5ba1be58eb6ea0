//! The addresses from which an upstream has ever answered. Any other may simply be wrong.

use std::collections::HashSet;

use super::Ledger;
use super::queue::Change;
use super::sql::Sql;

impl Ledger {
    pub async fn answered_addresses(&self) -> sqlx::Result<HashSet<String>> {
        let origins = Sql::new("SELECT origin FROM answered_addresses").all(&self.local).await?;
        Ok(origins.into_iter().collect())
    }

    pub fn keep_answered_address(&self, origin: &str) {
        self.writer.submit(Change::AnsweredAddress(origin.to_owned()));
    }
}
