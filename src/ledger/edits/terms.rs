//! Changes to keys, and to the budgets of tags.

use jiff::Timestamp;
use serde_json::json;

use crate::ledger::model::budget::period::Period;
use crate::ledger::model::budget::scope::PeriodicBudget;
use crate::ledger::model::change::Change;
use crate::ledger::model::key::Key;
use crate::ledger::queries::keys::COLUMNS;
use crate::ledger::store::database::{Store, Transaction};
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::changes;
use crate::money::Usd;

/// A transaction that changes a key or a budget, and shuts out all others that do.
pub struct TermsEdit(Transaction);

impl TermsEdit {
    pub async fn begin(store: &Store) -> QueryResult<Self> {
        let mut edit = store.begin().await?;
        if store.is_postgres() {
            Sql::new("LOCK TABLE keys IN SHARE ROW EXCLUSIVE MODE").execute(&mut edit).await?;
        }
        Ok(Self(edit))
    }

    pub async fn find_key(&mut self, name: &str) -> QueryResult<Option<Key>> {
        let key = Sql::new("SELECT * FROM keys WHERE name = $1").bind(name);
        key.optional(&mut self.0).await
    }

    pub async fn save_key(&mut self, key: &Key) -> QueryResult<()> {
        let values = "($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let save = format!(
            "INSERT INTO keys ({COLUMNS}) VALUES {values} ON CONFLICT (name) DO UPDATE SET ({COLUMNS}) = {values}"
        );
        let save = Sql::new(save)
            .bind(&key.name)
            .bind(key.budget_usd)
            .bind(<&str>::from(key.period))
            .bind(&json!(key.models).to_string())
            .bind(key.rpm.map(|rpm| i64::from(rpm.get())))
            .bind(&json!(key.tags).to_string())
            .bind(key.created_at)
            .bind(key.expires_at)
            .bind(key.revoked_at);
        save.execute(&mut self.0).await.map(drop)
    }

    /// Gives the key a new secret. Its earlier ones work until `retired_at` at the latest.
    pub async fn replace_secret(
        &mut self,
        name: &str,
        hash: &[u8],
        retired_at: Timestamp,
    ) -> QueryResult<()> {
        let retire = "UPDATE key_secrets SET retired_at = $1
            WHERE name = $2 AND (retired_at IS NULL OR retired_at > $1)";
        Sql::new(retire).bind(retired_at).bind(name).execute(&mut self.0).await?;
        let add = Sql::new("INSERT INTO key_secrets (hash, name) VALUES ($1, $2)");
        add.bind(hash).bind(name).execute(&mut self.0).await.map(drop)
    }

    pub async fn find_budget(&mut self, tag: &str) -> QueryResult<Option<PeriodicBudget>> {
        let budget = Sql::new("SELECT * FROM tag_budgets WHERE name = $1 AND budget IS NOT NULL");
        budget.bind(tag).optional(&mut self.0).await
    }

    /// `None` removes the budget. Its row stays, since nodes pull no deletion.
    pub async fn save_budget(
        &mut self,
        tag: &str,
        usd: Option<Usd>,
        period: Period,
    ) -> QueryResult<()> {
        let save = "INSERT INTO tag_budgets (name, budget, period) VALUES ($1, $2, $3)
            ON CONFLICT (name) DO UPDATE SET budget = $2, period = $3";
        let save = Sql::new(save).bind(tag).bind(usd).bind(<&str>::from(period));
        save.execute(&mut self.0).await.map(drop)
    }

    /// Nothing changes without its entry in the log.
    pub async fn commit(mut self, change: &Change) -> QueryResult<()> {
        changes::insert(change).execute(&mut self.0).await?;
        self.0.commit().await
    }
}
