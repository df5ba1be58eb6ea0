//! The budgets of tags.

use jiff::Timestamp;
use serde::Serialize;

use super::keys::{KeySummary, current_spend};
use crate::ledger::model::budget::scope::{BudgetSubject, PeriodicBudget};
use crate::ledger::model::totals::sum_if_known;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::money::Usd;

/// The budget of a key or a tag, with what its current period has used of it.
#[derive(Debug, Serialize)]
pub struct BudgetSummary {
    #[serde(flatten)]
    pub budget: PeriodicBudget,
    /// Like `left_usd`, `None` while that is unknown.
    pub spend_usd: Option<Usd>,
    pub left_usd: Option<Usd>,
    pub unpriced_requests: u64,
    /// When it starts afresh.
    pub until: Timestamp,
}

impl BudgetSummary {
    /// `None` for a key without a budget.
    pub fn of_key(key: &KeySummary) -> Option<Self> {
        Some(Self::new(key.key.budget()?, key.spend_usd, key.unpriced_requests))
    }

    fn new(budget: PeriodicBudget, spend_usd: Option<Usd>, unpriced_requests: u64) -> Self {
        let left_usd = spend_usd.map(|spend| budget.budget_usd - spend);
        let (_, until) = budget.period.around(Timestamp::now());
        Self { budget, spend_usd, left_usd, unpriced_requests, until }
    }
}

/// By tag.
pub async fn tag_budgets(store: &Store) -> QueryResult<Vec<BudgetSummary>> {
    let spend = current_spend("tag_days");
    let budgets =
        format!("SELECT *, {spend} FROM tag_budgets b WHERE budget IS NOT NULL ORDER BY name");
    Sql::new(budgets).all(store).await
}

/// From a row of `tag_budgets`.
impl FromRow for PeriodicBudget {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            subject: BudgetSubject::Tag(row.get("name")?),
            budget_usd: row.sum("budget")?,
            period: row.name("period")?,
        })
    }
}

impl FromRow for BudgetSummary {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let unpriced_requests = row.count("unpriced_requests")?;
        let spend = sum_if_known(row.sum("spend")?, unpriced_requests);
        Ok(Self::new(PeriodicBudget::from_row(row)?, spend, unpriced_requests))
    }
}
