//! A connection for what every new session asks. Questions that come together cross to its thread
//! together, and none waits behind a report.

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::data_folder::DataFolder;
use super::error::QueryResult;

const MAX_BATCH: usize = 256;

type ReadJob = Box<dyn FnOnce(&Connection) + Send>;

/// The connection for look-ups on the request path. Cheap to clone.
#[derive(Clone, Debug)]
pub struct LookupConnection {
    questions: mpsc::Sender<ReadJob>,
    closing: CancellationToken,
}

impl LookupConnection {
    pub fn open(folder: &DataFolder) -> QueryResult<Self> {
        let (questions, asked) = mpsc::channel(MAX_BATCH);
        let closing = CancellationToken::new();
        tokio::spawn(answer_until_closed(folder.connect_for_calls()?, asked, closing.clone()));
        Ok(Self { questions, closing })
    }

    /// `None` if the store cannot be read.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Connection) -> QueryResult<T> + Send + 'static,
    ) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        let question = Box::new(|store: &Connection| drop(answer.send(question(store))));
        self.questions.send(question).await.ok()?;
        answered.await.ok()?.ok()
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.questions.closed().await;
    }
}

async fn answer_until_closed(
    mut store: Connection,
    mut asked: mpsc::Receiver<ReadJob>,
    closing: CancellationToken,
) {
    loop {
        let mut batch = Vec::new();
        closing.run_until_cancelled(asked.recv_many(&mut batch, MAX_BATCH)).await;
        if batch.is_empty() {
            // Before `asked` goes, which is what `close` waits for.
            return drop(store);
        }
        let answering = spawn_blocking(move || {
            answer(&store, batch);
            store
        });
        let Ok(returned) = answering.await else { return };
        store = returned;
    }
}

fn answer(store: &Connection, batch: Vec<ReadJob>) {
    // Only so that the file is locked once. Without it, each question locks it for itself.
    let _snapshot = (batch.len() > 1).then(|| store.unchecked_transaction());
    for question in batch {
        question(store);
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
        let ask = |number: i64| {
            let table = if number == 7 { "missing" } else { "numbers" };
            let sum = format!("SELECT {number} + count(*) FROM {table}");
            reader.ask(move |store| Ok(store.query_row(&sum, [], |row| row.get::<_, i64>(0))?))
        };
        Sql::new("CREATE TABLE numbers (n)").execute(&local).await.unwrap();

        for rows in 0..3 {
            let expected: Vec<_> = (0..600).map(|n| (n != 7).then_some(n + rows)).collect();
            assert_eq!(join_all((0..600).map(ask)).await, expected);
            Sql::new("INSERT INTO numbers VALUES (1)").execute(&local).await.unwrap();
        }

        reader.close().await;
        assert_eq!(ask(0).await, None);
    }
}
