//! Records in the order of their starts, a page at a time.

use futures_util::{Stream, stream};

use super::filter::Filter;
use super::record::Record;
use super::sql::Sql;
use super::store::Store;

const PAGE_LEN: u32 = 500;

impl Store {
    /// Each page is a read of its own, so that a slow reader pins neither a connection nor the journal.
    pub fn export(&self, filter: Filter) -> impl Stream<Item = sqlx::Result<Vec<Record>>> + use<> {
        let start = (filter.range().start, String::new());
        stream::try_unfold((self.clone(), filter, start), async |(store, filter, (after, id))| {
            let mut query = Sql::new("SELECT * FROM requests");
            filter.push(&mut query, &store, "started_at", after..filter.range().end);
            query.push(" AND outcome <> 'running' AND (started_at > ").push_bind(after);
            query.push(" OR id > ").push_bind(&id);
            query.push(") ORDER BY started_at, id LIMIT ").push_bind(PAGE_LEN);
            let page: Vec<Record> = query.all(&store).await?;
            let last = page.last().map(|last| (last.started_at.as_millisecond(), last.id.clone()));
            Ok(last.map(|last| (page, (store, filter, last))))
        })
    }
}
