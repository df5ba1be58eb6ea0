//! Metrics and spans. Both are made from a call's record as it closes, so they agree with the
//! ledger, and cost a call nothing while it runs.

mod metrics;
mod spans;

use http::HeaderMap;
pub use metrics::{Metrics, Readings, UpstreamReading};
use spans::Spans;
pub use spans::TraceParent;

use crate::ledger::Record;

/// The gateway's metrics and, if it is configured, its span exporter.
#[derive(Debug)]
pub struct Telemetry {
    pub metrics: Metrics,
    spans: Option<Spans>,
}

impl Telemetry {
    /// Sends spans where the `OTEL_*` variables say, if they name a place.
    pub fn from_environment() -> Self {
        let spans = Spans::from_environment().unwrap_or_else(|problem| {
            tracing::error!("no spans will be sent: {problem}");
            None
        });
        Self { metrics: Metrics::new(), spans }
    }

    /// The trace that a request belongs to. `None` while no spans are sent.
    pub fn parent(&self, headers: &HeaderMap) -> Option<TraceParent> {
        self.spans.as_ref().map(|_| TraceParent::of(headers))
    }

    pub fn call_ended(&self, record: &Record, parent: Option<&TraceParent>) {
        self.metrics.count_call(record);
        if let Some((spans, parent)) = self.spans.as_ref().zip(parent) {
            spans.send(record, parent);
        }
    }

    pub async fn close(&self) {
        if let Some(spans) = &self.spans {
            spans.flush().await;
        }
    }
}
