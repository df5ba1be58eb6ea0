//! A client that leaves when the model has finished, and before the usage has come.

use std::time::Duration;

use tokio::time::timeout;

use super::Relay;
use crate::ledger::Outcome;
use crate::upstream::{Step, Stream};

const MAX_WAIT: Duration = Duration::from_secs(5);

impl Relay {
    /// Reads on in a task of its own if that may bring the usage. Otherwise the upstream is closed
    /// at once, which stops the model.
    pub(super) fn client_left(self, stream: Box<Stream>) {
        self.tab.advance(stream.progress());
        let is_worth_it = self.tab.is_open() && stream.progress().may_only_lack_usage();
        if is_worth_it && !self.gateway.cut_off.is_cancelled() {
            self.gateway.tasks.clone().spawn(self.read_on(stream));
        }
    }

    async fn read_on(mut self, mut stream: Box<Stream>) {
        let read = async {
            while stream.progress().may_only_lack_usage()
                && matches!(stream.next().await, Step::More(_))
            {}
        };
        let _ = timeout(MAX_WAIT, read).await;
        self.tab.advance(stream.progress());
        drop(stream);
        self.tab.settle(Outcome::Abandoned).await;
    }
}
