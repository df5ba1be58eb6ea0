//! A session's story: how it ended, where its time and money went, and what to do next.

mod advice;
mod facts;
mod sentences;
mod time;

pub use advice::CAPTURE_ADVICE;
use facts::SessionFacts;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::ledger::{Dimension, Filter, PageRange, QueryResult, SessionSummary, Store, queries};

/// Of a longer session, time and cache misses are counted in the latest calls.
pub const MAX_CALLS_READ: u32 = 2000;

/// The facts about one session, and the same in sentences.
#[derive(Debug, Serialize)]
pub struct SessionDiagnosis {
    #[serde(flatten)]
    pub facts: SessionFacts,
    /// Paragraphs on its ending, its time and its money.
    pub story: Vec<String>,
    /// What to do about it. Empty if nothing needs doing.
    pub next: Vec<String>,
}

pub async fn why(store: &Store, session: SessionSummary) -> QueryResult<SessionDiagnosis> {
    let latest = PageRange { limit: MAX_CALLS_READ, offset: 0 };
    let records = queries::requests(store, &session, latest, true).await?;
    let running = queries::running_requests(store, &session).await?;

    let filter = Filter {
        session: Some(session.id.clone()),
        owner: Some(session.owner.clone()),
        ..Filter::default()
    };
    let by_model = queries::report(store, &[Dimension::MODEL], &filter, &TimeZone::UTC).await?;

    let facts = SessionFacts::gather(session, &records, running.len(), by_model);
    Ok(SessionDiagnosis { story: sentences::tell(&facts), next: advice::next_steps(&facts), facts })
}
