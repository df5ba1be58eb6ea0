//! Runs the work on a large body away from the runtime's threads, a few jobs at a time.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use http::StatusCode;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::wire::ErrorReply;

/// Each job takes memory beside its body, and no real request is this large.
const MAX_HUGE_JOBS: usize = 2;

/// The limits are the process's, like its cores, so a reload does not renew them.
static LARGE_JOBS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(cores()));
static HUGE_JOBS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(cores().min(MAX_HUGE_JOBS)));

/// A body's size bracket, which decides where it is processed. Each class has its own queue, so no
/// body waits for a far larger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SizeClass {
    /// Worked on in place, which is quicker than a change of thread.
    Ordinary,
    /// Up to a full context window, with some images.
    Large,
    Huge,
}

impl SizeClass {
    pub const ALL: [Self; 3] = [Self::Ordinary, Self::Large, Self::Huge];

    pub fn of(len: usize) -> Self {
        Self::ALL.into_iter().find(|class| len <= class.max_len()).unwrap_or(Self::Huge)
    }

    pub fn max_len(self) -> usize {
        match self {
            Self::Ordinary => 512 << 10,
            Self::Large => 8 << 20,
            Self::Huge => usize::MAX,
        }
    }

    pub async fn run<T: Send + 'static>(
        self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ErrorReply> {
        let jobs = match self {
            Self::Ordinary => return Ok(job()),
            Self::Large => &*LARGE_JOBS,
            Self::Huge => &*HUGE_JOBS,
        };

        let permit = jobs.acquire().await.map_err(|_| not_run())?;
        // The job holds the permit, because it goes on when its client leaves.
        let running = spawn_blocking(move || {
            let _permit = permit;
            job()
        });
        running.await.map_err(|_| not_run())
    }
}

fn cores() -> usize {
    available_parallelism().map_or(1, NonZero::get)
}

fn not_run() -> ErrorReply {
    let message = "the gateway could not finish reading the request. Try again.";
    ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, "gateway_busy", message)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn huge_jobs_keep_their_places_when_their_callers_leave_and_hold_up_no_smaller_one() {
        let start_and_leave = |_| {
            let (release, released) = mpsc::channel::<()>();
            assert!(SizeClass::Huge.run(move || released.recv()).now_or_never().is_none());
            release
        };
        let releases: Vec<_> = (0..MAX_HUGE_JOBS).map(start_and_leave).collect();
        assert_eq!(HUGE_JOBS.available_permits(), 0);

        let thread_of =
            async |class: SizeClass| class.run(|| thread::current().id()).await.unwrap();
        assert_eq!(thread_of(SizeClass::Ordinary).await, thread::current().id());
        assert_ne!(thread_of(SizeClass::Large).await, thread::current().id());
        drop(releases);
        assert_ne!(thread_of(SizeClass::Huge).await, thread::current().id());
    }
}
