//! The log of changes to keys, caps and budgets.

use super::sessions::PageRange;
use crate::ledger::model::change::{Change, ChangeKind};
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::Sql;

/// The newest first.
pub async fn changes(
    store: &Store,
    kind: Option<ChangeKind>,
    page: PageRange,
) -> QueryResult<Vec<Change>> {
    let changes =
        "SELECT * FROM changes WHERE kind = coalesce($1, kind) ORDER BY id DESC LIMIT $2 OFFSET $3";
    let kind = kind.map(|kind| <&str>::from(kind).to_owned());
    Sql::new(changes).bind(kind).bind(page.limit).bind(page.offset).all(store).await
}
