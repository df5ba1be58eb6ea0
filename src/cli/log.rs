//! The log, on standard error.

use std::io::{self, BufWriter, Stderr, Write};
use std::thread;
use std::time::Duration;

use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::config::LogFormat;

const MAX_UNWRITTEN_LINES: usize = 8192;

/// The sleep after each flush. Under load, the lines of one pause share one wake-up and a few
/// writes.
const FLUSH_PAUSE: Duration = Duration::from_millis(10);

/// Standard error, buffered, with a pause after each flush.
struct BufferedStderr(BufWriter<Stderr>);

impl Write for BufferedStderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().inspect(|()| thread::sleep(FLUSH_PAUSE))
    }
}

/// Starts logging on a thread of its own. It drops lines rather than let a stuck terminal stall
/// calls.
pub fn start(level: Level, format: LogFormat) -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_UNWRITTEN_LINES)
        .finish(BufferedStderr(BufWriter::new(io::stderr())));

    let layer = fmt::layer().with_writer(writer).with_target(false);
    let layer = match format {
        LogFormat::Text => layer.boxed(),
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };

    tracing_subscriber::registry()
        .with(layer)
        .with(Targets::new().with_target("steadygate", level))
        .init();
    guard
}
