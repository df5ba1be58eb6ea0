//! What is remembered of upstreams' prices.

use std::collections::HashMap;

use sqlx::Row;
use sqlx::types::Json;

use super::rows;
use super::store::Store;
use crate::money::Usd;
use crate::pricing::Prices;
use crate::wire::Tokens;

impl Store {
    /// By seller. A list that this version cannot read is left out, and so is fetched again.
    pub async fn price_lists(&self) -> sqlx::Result<HashMap<String, Prices>> {
        let lists =
            sqlx::query("SELECT seller, prices FROM price_lists").fetch_all(&self.pool).await?;
        let read = |row| Some((Row::try_get(row, "seller").ok()?, rows::json(row, "prices").ok()?));
        Ok(lists.iter().filter_map(read).collect())
    }

    pub async fn keep_price_list(&self, seller: &str, prices: &Prices) -> sqlx::Result<()> {
        let keep = "INSERT INTO price_lists (seller, prices) VALUES (?, ?)
            ON CONFLICT DO UPDATE SET prices = excluded.prices";
        sqlx::query(keep).bind(seller).bind(Json(prices)).execute(&self.pool).await.map(drop)
    }

    pub(super) async fn last_reported_cost(
        &self,
        upstream: &str,
        model: &str,
    ) -> sqlx::Result<Option<(Tokens, Usd)>> {
        let last = sqlx::query("SELECT * FROM reported_costs WHERE upstream = ? AND model = ?");
        let last = last.bind(upstream).bind(model).fetch_optional(&self.pool).await?;
        last.map(|row| Ok((rows::tokens(&row)?, Usd::from_nanos(row.try_get("cost")?)))).transpose()
    }
}
