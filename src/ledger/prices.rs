//! What is remembered of upstreams' prices.

use std::collections::HashMap;

use serde_json::json;

use super::lookups::briefly;
use super::row::Row;
use super::sql::Sql;
use super::{Ledger, Store};
use crate::money::Usd;
use crate::pricing::Prices;
use crate::wire::Tokens;

impl Store {
    /// By seller, from a data folder's store. A list that this version cannot read is left out, and so is fetched again.
    pub async fn price_lists(&self) -> sqlx::Result<HashMap<String, Prices>> {
        let lists = Sql::new("SELECT seller, prices FROM price_lists").all(self).await?;
        let read = |row: &Row| Some((row.get("seller").ok()?, row.json("prices").ok()?));
        Ok(lists.iter().filter_map(read).collect())
    }
}

impl Ledger {
    pub async fn keep_price_list(&self, seller: &str, prices: &Prices) -> sqlx::Result<()> {
        let keep = Sql::new("INSERT OR REPLACE INTO price_lists (seller, prices) VALUES ($1, $2)");
        keep.bind(seller).bind(&json!(prices).to_string()).execute(&self.local).await.map(drop)
    }

    /// What an earlier call of this model used and was charged, also while its record waits.
    pub async fn last_reported_cost(&self, upstream: &str, model: &str) -> Option<(Tokens, Usd)> {
        let waiting = self.writer.find(|record| {
            let cost = record.reported_cost_usd.filter(|cost| *cost > Usd::ZERO)?;
            (record.upstream == upstream && record.model == model).then_some((record.tokens, cost))
        });
        if waiting.is_some() {
            return waiting;
        }
        let last = Sql::new("SELECT * FROM reported_costs WHERE upstream = $1 AND model = $2");
        let last: Row = briefly(last.bind(upstream).bind(model).one(&self.local)).await?;
        last.tokens().ok().zip(last.amount("cost").ok()?)
    }
}
