//! A session as the dashboard's pages show it, and the link to its own page.

use jiff::ZonedDateTime;

use super::chart::Percent;
use super::{link, words};
use crate::admin::AdminState;
use crate::ledger::{QueryResult, SessionSummary, Store, queries};
use crate::text::{in_url, is_path_segment};

/// How long after its last call a session counts as live, since its agent may be between calls.
const LIVE_FOR_S: i64 = 60;

/// A session's row in a table, with its link and its times as text.
pub struct SessionRow {
    pub session: SessionSummary,
    pub link: String,
    pub is_live: bool,
    pub started: String,
    pub active: String,
}

impl SessionRow {
    pub(super) async fn all(
        sessions: Vec<SessionSummary>,
        admin: &AdminState,
        store: &Store,
        now: &ZonedDateTime,
    ) -> QueryResult<Vec<Self>> {
        let busy = queries::busy_sessions(store).await?;
        let row = |session: SessionSummary| Self {
            link: session_link(&session, ("", "")),
            is_live: busy.contains(&(session.id.clone(), session.owner.clone()))
                || session
                    .last_at
                    .is_some_and(|at| now.timestamp().duration_since(at).as_secs() < LIVE_FOR_S),
            started: session.first_at.map(|at| words::moment(at, now)).unwrap_or_default(),
            active: session.last_at.map(|at| words::ago(at, now)).unwrap_or_default(),
            session: session.with_default_cap(admin.budgets.default_cap()),
        };
        Ok(sessions.into_iter().map(row).collect())
    }

    pub fn used(&self) -> Percent {
        Percent::of(self.session.spend.nanos(), self.session.budget_usd.unwrap_or_default().nanos())
    }

    pub fn has_reached_cap(&self) -> bool {
        self.session.budget_usd.is_some_and(|cap| self.session.spend >= cap)
    }
}

/// The URL of a session's page, with `more` as an extra query parameter.
pub fn session_link(session: &SessionSummary, more: (&str, &str)) -> String {
    link_to_session(&session.id, &session.owner, more)
}

pub fn link_to_session(id: &str, owner: &str, more: (&str, &str)) -> String {
    let (in_path, in_query) = if is_path_segment(id) { (id, "") } else { ("-", id) };
    let path = format!("/admin/sessions/{}", in_url(in_path));
    link(&path, [("id", in_query), ("owner", owner), more])
}
