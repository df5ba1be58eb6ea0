//! How work in flight learns that the gateway is stopping.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The signal that cuts calls off when the gateway stops, and the tasks that it then awaits. Cheap
/// to clone.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    /// Cancelled when the gateway stops and calls in flight have had their time.
    pub cut_off: CancellationToken,
    /// Work that outlasts its call. It ends soon after the cut-off, and is awaited then.
    pub tasks: TaskTracker,
}
