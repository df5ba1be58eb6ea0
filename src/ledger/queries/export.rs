//! Records in the order of their starts, a page at a time.

use std::ops::Range;

use futures_util::{Stream, stream};

use super::filter::Filter;
use crate::ledger::model::accounting::QUARTER;
use crate::ledger::model::record::Record;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::Row;
use crate::ledger::store::sql::Sql;

const PAGE_LEN: u32 = 500;

/// Each page is a read of its own, so that a slow reader pins neither a connection nor the WAL.
pub fn export(
    store: &Store,
    filter: Filter,
) -> impl Stream<Item = QueryResult<Vec<Record>>> + use<> {
    let start = (filter.range().start, String::new());
    stream::try_unfold((store.clone(), filter, start), async |(store, filter, (after, id))| {
        let mut query = Sql::new("SELECT * FROM requests");
        let range = narrowed(&store, &filter).await?;
        filter.push(&mut query, &store, "started_at", after.max(range.start)..range.end);
        query.push(" AND outcome <> 'running' AND (started_at > ").push_bind(after);
        query.push(" OR id > ").push_bind(&id);
        query.push(") ORDER BY started_at, id LIMIT ").push_bind(PAGE_LEN);

        let page: Vec<Record> = query.all(&store).await?;
        let last = page.last().map(|last| (last.started_at.as_millisecond(), last.id.clone()));
        Ok(last.map(|last| (page, (store, filter, last))))
    })
}

/// The filter's range, cut to the life of its session.
async fn narrowed(store: &Store, filter: &Filter) -> QueryResult<Range<i64>> {
    let range = filter.range();
    let Some(session) = &filter.session else { return Ok(range) };

    let life = "SELECT coalesce(min(quarter), 0), coalesce(max(quarter), 0) FROM totals WHERE session = $1";
    let life: Row = Sql::new(life).bind(session).one(store).await?;
    Ok(range.start.max(life.at(0)?)..range.end.min(life.at::<i64>(1)? + QUARTER))
}
