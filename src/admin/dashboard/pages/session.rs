//! `/admin/sessions/{id}`

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use serde::Deserialize;

use crate::admin::dashboard::caveats::{self, Caveat};
use crate::admin::dashboard::chart::SpendCurve;
use crate::admin::dashboard::session_row::{SessionRow, link_to_session, session_link};
use crate::admin::dashboard::{
    DescribedQuery, KeyHolder, PageFrame, Pager, PathName, PostedForm, QueryParams, describe, link,
    render, words,
};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{ChangeSource, Record, SessionSummary, Store, Totals};
use crate::ledger::{QueryError, QueryResult};
use crate::reports::{self, MAX_CALLS_READ, ReportError, SessionDiagnosis};
use crate::units::Cap;

/// How long after a change of the cap its page may still say so.
const SAVED_FOR_MS: i64 = 60_000;

/// The query parameters of a session's page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SessionPageParams {
    /// Overrides the id in the path, for an id that a path cannot hold.
    id: Option<String>,
    owner: Option<String>,
    page: u32,
    /// When the cap was set, which only whoever set it has been told.
    saved: String,
}

impl DescribedQuery for SessionPageParams {
    const EXPECTED: &str = "owner takes a name, and page a whole number";
}

/// The form that sets a session's cap.
#[derive(Deserialize)]
pub(super) struct CapForm {
    /// `none` removes the cap.
    usd: String,
}

/// The page of one session: its totals, cap, work and calls.
#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage {
    frame: PageFrame,
    row: SessionRow,
    caveats: Vec<Caveat>,
    chart: Option<SpendCurve>,
    why: SessionDiagnosis,
    calls: Vec<Record>,
    pager: Pager,
    was_saved: bool,
    /// What was typed for a cap, and what is wrong with it.
    problem: Option<(String, String)>,
}

/// The page that asks whose session is meant.
#[derive(Template)]
#[template(path = "owners.html")]
struct OwnersPage {
    frame: PageFrame,
    id: String,
    owners: Vec<String>,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    PathName(id): PathName,
    QueryParams(mut params): QueryParams<SessionPageParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    params.owner = KeyHolder::confine(frame.holder.as_ref(), params.owner)?;
    let session = match params.find(&id, &reader.store).await {
        Err(ReportError::Ambiguous { id, owners }) => {
            return Ok(
                (StatusCode::CONFLICT, render(&OwnersPage { frame, id, owners })).into_response()
            );
        }
        session => session?,
    };
    Ok(render(&SessionPage::read(session, &params, frame, &admin, &reader.store).await?))
}

pub(super) async fn set_cap(
    State(admin): State<AdminState>,
    PathName(id): PathName,
    QueryParams(params): QueryParams<SessionPageParams>,
    frame: PageFrame,
    reader: StoreAccess,
    PostedForm(form): PostedForm<CapForm>,
) -> Result<Response, ApiError> {
    let session = params.find(&id, &reader.store).await?;
    let cap = (form.usd != "none").then(|| form.usd.parse()).transpose();
    match cap {
        Ok(cap) => {
            admin.set_cap(&session, cap.map(|Cap(usd)| usd), ChangeSource::Dashboard).await;
            let set_at =
                queries::session(&reader.store, &session.id, &session.owner).await?.cap.set_at;
            Ok(Redirect::to(&session_link(&session, ("saved", &set_at.to_string())))
                .into_response())
        }
        Err(problem) => {
            let page = SessionPage::read(session, &params, frame, &admin, &reader.store).await?;
            let page = SessionPage { problem: Some((form.usd, problem)), ..page };
            Ok((StatusCode::BAD_REQUEST, render(&page)).into_response())
        }
    }
}

impl OwnersPage {
    fn link_to(&self, owner: &str) -> String {
        link_to_session(&self.id, owner, ("", ""))
    }
}

impl SessionPageParams {
    async fn find(&self, id: &str, store: &Store) -> Result<SessionSummary, ReportError> {
        let id = self.id.as_deref().unwrap_or(id);
        reports::find_session(store, id, self.owner.as_deref()).await
    }
}

impl SessionPage {
    async fn read(
        session: SessionSummary,
        params: &SessionPageParams,
        frame: PageFrame,
        admin: &AdminState,
        store: &Store,
    ) -> QueryResult<Self> {
        let row = SessionRow::all(vec![session], admin, store, &frame.now)
            .await?
            .pop()
            .ok_or(QueryError::NoRow)?;
        let session = &row.session;

        let mut calls =
            queries::requests(store, session, Pager::rows_to_read(params.page), true).await?;
        let pager = Pager::cut(params.page, &mut calls, |page| {
            session_link(session, ("page", page)) + "#calls"
        });
        if pager.previous.is_none() {
            calls.splice(..0, queries::running_requests(store, session).await?);
        }

        let why = reports::why(store, session.clone()).await?;

        let increments = queries::increments(store, session, MAX_CALLS_READ).await?;
        let start = session.first_at.filter(|_| session.totals.cost().is_some());
        let chart = start
            .and_then(|start| SpendCurve::new(start, &increments, session.budget_usd, &frame.now));

        let caveats = caveats::of(&session.totals);
        let set_at = session.cap.set_at;
        let was_saved = params.saved == set_at.to_string()
            && frame.now.timestamp().as_millisecond() - set_at < SAVED_FOR_MS;
        Ok(Self { frame, row, caveats, chart, why, calls, pager, was_saved, problem: None })
    }

    fn csv_link(&self) -> String {
        let SessionSummary { id, owner, .. } = &self.row.session;
        link(
            "/admin/api/spend",
            [("session", &**id), ("owner", owner), ("requests", "true"), ("format", "csv")],
        )
    }

    fn totals_of(call: &Record) -> Totals {
        call.into()
    }

    fn started(&self, call: &Record) -> String {
        words::moment(call.started_at, &self.frame.now)
    }
}
