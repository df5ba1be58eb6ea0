//! What is remembered of upstreams' prices.

use std::collections::HashMap;

use serde_json::json;

use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::Row;
use crate::ledger::store::sql::Sql;
use crate::pricing::Prices;

/// By seller, from a data folder's store. A list that this version cannot read is left out, and so is fetched again.
pub async fn price_lists(store: &Store) -> QueryResult<HashMap<String, Prices>> {
    let lists = Sql::new("SELECT seller, prices FROM price_lists").all(store).await?;
    let read = |row: &Row| Some((row.get("seller").ok()?, row.json("prices").ok()?));
    Ok(lists.iter().filter_map(read).collect())
}

pub async fn keep_price_list(store: &Store, seller: &str, prices: &Prices) -> QueryResult<()> {
    let keep = Sql::new("INSERT OR REPLACE INTO price_lists (seller, prices) VALUES ($1, $2)");
    keep.bind(seller).bind(&json!(prices).to_string()).execute(store).await.map(drop)
}
