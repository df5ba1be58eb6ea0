//! Gives stored calls new costs, together with all sums that have them.

use crate::ledger::model::accounting::Contribution;
use crate::ledger::model::record::Record;
use crate::ledger::model::row_change;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::{Sql, json};

/// Replaces the money in each of these records with what `reprice` makes of it, in one transaction.
/// The records are read again within that, so no other correction is counted twice.
pub async fn replace_costs(
    store: &Store,
    ids: &[&str],
    reprice: impl Fn(&Record) -> Option<Record>,
) -> QueryResult<()> {
    let mut transaction = store.begin_correction().await?;
    let mut query = Sql::new("SELECT * FROM requests WHERE id IN (NULL");
    for id in ids {
        query.push(", ").push_bind(*id);
    }
    query.push(if store.is_postgres() { ") FOR UPDATE" } else { ")" });

    let mut corrections = Vec::new();
    for old in query.all::<Record>(&mut transaction).await? {
        let Some(new) = reprice(&old) else { continue };
        update(&new)?.execute(&mut transaction).await?;
        corrections.extend(Contribution::of(&old).zip(Contribution::of(&new)));
    }

    let changes = corrections.iter().flat_map(|(old, new)| old.changes_to(new));
    transaction.correct_sums(row_change::merged(changes)).await?;
    transaction.commit().await
}

fn update(record: &Record) -> QueryResult<Sql> {
    let update = "UPDATE requests SET cost = $2, cost_source = $3, estimated = $4, estimated_because = $5,
        possibly_billed = $6, stand_in = $7, cache_miss = nullif($8, 'null'), billing = nullif($9, 'null')
        WHERE id = $1";
    Ok(Sql::new(update)
        .bind(&record.id)
        .bind(record.cost_usd)
        .bind(record.cost_source.map(|it| <&str>::from(it).to_owned()))
        .bind(record.estimated)
        .bind(record.estimated_because.map(|it| <&str>::from(it).to_owned()))
        .bind(record.possibly_billed_usd)
        .bind(Some(record.stand_in_usd))
        .bind(json(&record.cache_miss)?)
        .bind(json(&record.billing)?))
}
