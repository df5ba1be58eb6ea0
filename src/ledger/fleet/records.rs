//! Ships records, together with what they add to the sums.
//!
//! A node first asks which of them Postgres has. It sends the rest and their sums in one statement,
//! which fails as a whole if one of them has arrived meanwhile. So each counts exactly once.

use std::collections::{BTreeMap, HashSet};

use sqlx::PgConnection;

use crate::ledger::model::accounting::Contribution;
use crate::ledger::model::cell::Cell;
use crate::ledger::model::record::Record;
use crate::ledger::model::row_change;
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::postgres::with_timeout;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::{Sql, json};
use crate::ledger::store::tables::{postgres_sums, records, sums};

/// A record with the process that served it, and the entry of the outbox that names it.
struct OutgoingRecord {
    record: Record,
    process: String,
    seq: i64,
}

/// Sends the records that Postgres has not settled yet, with their sums. `rows` is what follows
/// `FROM` to select them in the folder.
pub async fn send(
    rows: &str,
    folder: &DataFolder,
    node: &str,
    postgres: &mut PgConnection,
) -> QueryResult<()> {
    let mut batch: Vec<OutgoingRecord> =
        Sql::new(format!("SELECT * FROM {rows}")).all(folder).await?;
    if batch.is_empty() {
        return Ok(());
    }

    let ids =
        |batch: &[OutgoingRecord]| json(&batch.iter().map(|it| &it.record.id).collect::<Vec<_>>());
    let settled = Sql::new(
        "SELECT id FROM requests WHERE outcome <> 'running' AND id = ANY (array(SELECT json_array_elements_text($1::json)))",
    );
    let settled: HashSet<String> =
        with_timeout(settled.bind(ids(&batch)?).all(&mut *postgres)).await?.into_iter().collect();
    batch.retain(|it| !settled.contains(&it.record.id));
    let Some(first) = batch.first() else { return Ok(()) };

    let contributions: Vec<_> =
        batch.iter().filter_map(|it| Contribution::of(&it.record)).collect();
    let mut statement = add_to_sums(&contributions, node)?;
    // Counting the deleted rows makes them go before the new ones come.
    let columns = records::columns(&records::cells(&first.process, &first.record));
    statement
        .push("replaced AS (DELETE FROM requests WHERE outcome = 'running' AND id = ANY (array(SELECT json_array_elements_text(")
        .push_bind(ids(&batch)?)
        .push(format_args!("::json))) RETURNING id) INSERT INTO requests ({columns}, seq, node) SELECT {columns}, seq, $1"))
        .push(" FROM json_populate_recordset(NULL::requests, ")
        .push_bind(json(&batch.iter().map(OutgoingRecord::cells).collect::<Vec<_>>())?)
        .push("::json) WHERE (SELECT count(*) FROM replaced) >= 0");
    with_timeout(statement.execute(postgres)).await.map(drop)
}

/// Sends the sums that a joining folder has without their records, each once.
pub async fn send_pruned_totals(
    rows: &str,
    folder: &DataFolder,
    node: &str,
    postgres: &mut PgConnection,
) -> QueryResult<()> {
    let labels = [
        "started_at",
        "ended_at",
        "session",
        "owner",
        "source",
        "fingerprint",
        "model",
        "upstream",
        "tags",
        "stand_in",
    ];
    let members = labels
        .into_iter()
        .chain(sums::sum_columns())
        .map(|name| format!("addend ->> '{name}' AS {name}"));
    let batch = format!("SELECT id, {} FROM {rows}", members.collect::<Vec<_>>().join(", "));
    let batch: Vec<PrunedTotal> = Sql::new(batch).all(folder).await?;
    let ids: Vec<i64> = batch.iter().map(|total| total.id).collect();
    if ids.is_empty() {
        return Ok(());
    }

    let carried = Sql::new(
        "SELECT id FROM carried_totals WHERE node = $1 AND id = ANY (array(SELECT json_array_elements_text($2::json)::bigint))",
    );
    let carried: Vec<i64> =
        with_timeout(carried.bind(node).bind(json(&ids)?).all(&mut *postgres)).await?;

    let new = batch.into_iter().filter(|total| !carried.contains(&total.id));
    let (ids, contributions): (Vec<_>, Vec<_>) =
        new.map(|total| (total.id, total.contribution)).unzip();
    let mut statement = add_to_sums(&contributions, node)?;
    statement
        .push("new AS (SELECT json_array_elements_text(")
        .push_bind(json(&ids)?)
        .push("::json)::bigint AS id) INSERT INTO carried_totals SELECT $1, id FROM new");
    with_timeout(statement.execute(postgres)).await.map(drop)
}

/// The start of a statement that adds these to the sums. `$1` is the node.
fn add_to_sums(contributions: &[Contribution], node: &str) -> QueryResult<Sql> {
    let changes = row_change::merged(contributions.iter().flat_map(Contribution::changes));
    postgres_sums::upserts(&changes, node)
}

/// A row of `pruned_totals`.
struct PrunedTotal {
    id: i64,
    contribution: Contribution,
}

impl OutgoingRecord {
    fn cells(&self) -> BTreeMap<&str, Cell<'_>> {
        records::cells(&self.process, &self.record)
            .into_iter()
            .chain([("seq", self.seq.into())])
            .collect()
    }
}

impl FromRow for OutgoingRecord {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            record: Record::from_row(row)?,
            process: row.get("process")?,
            seq: row.get("seq")?,
        })
    }
}

impl FromRow for PrunedTotal {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let contribution = Contribution {
            started_at: row.get("started_at")?,
            ended_at: row.get("ended_at")?,
            session: row.get("session")?,
            owner: row.get("owner")?,
            source: row.name("source")?,
            fingerprint: row.get("fingerprint")?,
            model: row.get("model")?,
            upstream: row.get("upstream")?,
            tags: row.json("tags")?,
            totals: FromRow::from_row(row)?,
            answered_at: None,
            stand_in: row.sum("stand_in")?,
            reported_cost: None,
            was_rescued: false,
            was_lost: false,
            ending: None,
            is_side_call: false,
            cache_miss: None,
        };
        Ok(Self { id: row.get("id")?, contribution })
    }
}
