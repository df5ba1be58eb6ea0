//! Handles a client that disconnects after the model has finished, but before the usage has come.

use std::time::Duration;

use tokio::time::timeout;

use crate::gateway::metering::CallMeter;
use crate::gateway::shutdown::Shutdown;
use crate::ledger::Outcome;
use crate::upstream::{AnswerStream, StreamStep};

const MAX_WAIT: Duration = Duration::from_secs(5);

/// Reads on in a task of its own if that may bring the usage. Otherwise the upstream is closed
/// at once, which stops the model.
pub fn client_left(stream: Box<AnswerStream>, meter: CallMeter, shutdown: &Shutdown) {
    meter.advance(stream.progress());
    let may_get_usage = meter.is_open() && stream.progress().may_only_lack_usage();
    if may_get_usage && !shutdown.cut_off.is_cancelled() {
        shutdown.tasks.spawn(read_until_usage(stream, meter));
    }
}

async fn read_until_usage(mut stream: Box<AnswerStream>, mut meter: CallMeter) {
    let read = async {
        while stream.progress().may_only_lack_usage()
            && matches!(stream.next().await, StreamStep::More(_))
        {}
    };
    let _ = timeout(MAX_WAIT, read).await;

    meter.advance(stream.progress());
    drop(stream);
    meter.settle(Outcome::Abandoned).await;
}
