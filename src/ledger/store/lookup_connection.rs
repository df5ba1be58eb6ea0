//! A connection for the reads that every new session makes. Queries that arrive together go to a
//! blocking thread as one batch, and none waits behind a report.

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::data_folder::DataFolder;
use super::error::QueryResult;

const MAX_BATCH: usize = 256;

/// A query that sends its own result to the caller.
type ReadJob = Box<dyn FnOnce(&Connection) + Send>;

/// The connection for look-ups on the request path. Cheap to clone.
#[derive(Clone, Debug)]
pub struct LookupConnection {
    jobs: mpsc::Sender<ReadJob>,
    closing: CancellationToken,
}

impl LookupConnection {
    pub fn open(folder: &DataFolder) -> QueryResult<Self> {
        let (jobs, receiver) = mpsc::channel(MAX_BATCH);
        let closing = CancellationToken::new();
        tokio::spawn(run_until_closed(folder.connect_for_hot_path()?, receiver, closing.clone()));
        Ok(Self { jobs, closing })
    }

    /// `None` if the store cannot be read.
    pub async fn query<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Connection) -> QueryResult<T> + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = oneshot::channel();
        let job = Box::new(|store: &Connection| drop(sender.send(job(store))));
        self.jobs.send(job).await.ok()?;
        receiver.await.ok()?.ok()
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.jobs.closed().await;
    }
}

async fn run_until_closed(
    mut store: Connection,
    mut receiver: mpsc::Receiver<ReadJob>,
    closing: CancellationToken,
) {
    loop {
        let mut batch = Vec::new();
        closing.run_until_cancelled(receiver.recv_many(&mut batch, MAX_BATCH)).await;
        if batch.is_empty() {
            // Before `receiver` goes, which is what `close` waits for.
            return drop(store);
        }

        let running = spawn_blocking(move || {
            run_batch(&store, batch);
            store
        });
        let Ok(returned) = running.await else { return };
        store = returned;
    }
}

fn run_batch(store: &Connection, batch: Vec<ReadJob>) {
    // Only so that the file is locked once. Without it, each query locks it for itself.
    let _snapshot = (batch.len() > 1).then(|| store.unchecked_transaction());
    for job in batch {
        job(store);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::ledger::store::sql::Sql;

    #[tokio::test]
    async fn each_question_gets_its_own_answer_from_the_store_as_it_is_now() {
        let folder = tempfile::tempdir().unwrap();
        let local = DataFolder::create(folder.path()).unwrap();
        let reader = LookupConnection::open(&local).unwrap();
        let query = |number: i64| {
            let table = if number == 7 { "missing" } else { "numbers" };
            let sum = format!("SELECT {number} + count(*) FROM {table}");
            reader.query(move |store| Ok(store.query_row(&sum, [], |row| row.get::<_, i64>(0))?))
        };
        Sql::new("CREATE TABLE numbers (n)").execute(&local).await.unwrap();

        for rows in 0..3 {
            let expected: Vec<_> = (0..600).map(|n| (n != 7).then_some(n + rows)).collect();
            assert_eq!(join_all((0..600).map(query)).await, expected);
            Sql::new("INSERT INTO numbers VALUES (1)").execute(&local).await.unwrap();
        }

        reader.close().await;
        assert_eq!(query(0).await, None);
    }
}
