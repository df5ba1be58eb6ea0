//! `/admin/sessions/{id}`

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use serde::Deserialize;

use crate::admin::api::SessionId;
use crate::admin::dashboard::caveats::{self, Caveat};
use crate::admin::dashboard::chart::SpendCurve;
use crate::admin::dashboard::session_row::{SessionRow, session_link};
use crate::admin::dashboard::{
    PageFrame, Pager, PostedForm, QueryParams, describe, link, render, words,
};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{QueryError, QueryResult};
use crate::ledger::{Record, SessionSummary, Store, Totals};
use crate::reports;
use crate::units::Cap;

/// Beyond this many calls, the chart goes by the quarter hour, and notes are counted only in the
/// latest.
const MAX_CALLS: u32 = 2000;

/// The query parameters of a session's page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SessionPageParams {
    /// Overrides the id in the path, for an id that a path cannot hold.
    id: Option<String>,
    owner: Option<String>,
    page: u32,
    saved: Option<String>,
}

/// The form that sets a session's cap.
#[derive(Deserialize)]
pub(super) struct CapForm {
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
    /// The number of calls in which a rule fired, by the rule and whether it only observed.
    notes: BTreeMap<(String, bool), u64>,
    calls: Vec<Record>,
    pager: Pager,
    was_saved: bool,
    /// What was typed for a cap, and what is wrong with it.
    problem: Option<(String, String)>,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    QueryParams(params): QueryParams<SessionPageParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let session = params.find(&id, &reader.store).await?;
    Ok(render(&SessionPage::read(session, &params, frame, &admin, &reader.store).await?))
}

pub(super) async fn set_cap(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    QueryParams(params): QueryParams<SessionPageParams>,
    frame: PageFrame,
    reader: StoreAccess,
    PostedForm(form): PostedForm<CapForm>,
) -> Result<Response, ApiError> {
    let session = params.find(&id, &reader.store).await?;
    match form.usd.parse() {
        Ok(Cap(usd)) => {
            admin.set_cap(&session, Some(usd)).await;
            Ok(Redirect::to(&session_link(&session, ("saved", "cap"))).into_response())
        }
        Err(problem) => {
            let page = SessionPage::read(session, &params, frame, &admin, &reader.store).await?;
            let page = SessionPage { problem: Some((form.usd, problem)), ..page };
            Ok((StatusCode::BAD_REQUEST, render(&page)).into_response())
        }
    }
}

impl SessionPageParams {
    async fn find(&self, id: &str, store: &Store) -> Result<SessionSummary, ApiError> {
        let id = self.id.as_deref().unwrap_or(id);
        Ok(reports::find_session(store, id, self.owner.as_deref()).await?)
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

        let mut notes = BTreeMap::new();
        for noted in queries::rule_counts(store, session, MAX_CALLS).await? {
            let injected = noted.injected.into_iter().map(|rule| (rule, false));
            let observed = noted.observed.into_iter().map(|rule| (rule, true));
            for rule in injected.chain(observed) {
                *notes.entry(rule).or_default() += noted.calls;
            }
        }

        let increments = queries::increments(store, session, MAX_CALLS).await?;
        let start = session.first_at.filter(|_| session.totals.cost().is_some());
        let chart = start
            .and_then(|start| SpendCurve::new(start, &increments, session.budget_usd, &frame.now));

        let caveats = caveats::of(&session.totals);
        let was_saved = params.saved.is_some();
        Ok(Self { frame, row, caveats, chart, notes, calls, pager, was_saved, problem: None })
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
