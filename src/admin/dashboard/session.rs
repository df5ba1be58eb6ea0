//! `/admin/sessions/{id}`

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use serde::Deserialize;

use super::caveats::{self, Caveat};
use super::chart::SpendCurve;
use super::sessions::SessionRow;
use super::{PageFrame, Pager, PostedForm, QueryParams, link, render, story, words};
use crate::admin::api::SessionId;
use crate::admin::{Admin, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{QueryError, QueryResult};
use crate::ledger::{Record, SessionSummary, Store, Totals};
use crate::reports;
use crate::text::{in_url, is_path_segment};
use crate::units::Cap;

/// Beyond so many calls, the chart goes by the quarter hour, and notes are counted among the last.
const MAX_CALLS: u32 = 2000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SessionPageParams {
    /// In place of the path's, for an id that a path cannot hold.
    id: Option<String>,
    owner: Option<String>,
    page: u32,
    saved: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct CapForm {
    usd: String,
}

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage {
    frame: PageFrame,
    listed: SessionRow,
    caveats: Vec<Caveat>,
    chart: Option<SpendCurve>,
    /// By rule, and whether it was only observed: in how many calls.
    notes: BTreeMap<(String, bool), u64>,
    calls: Vec<Record>,
    pager: Pager,
    was_saved: bool,
    /// What was typed for a cap, and what is wrong with it.
    problem: Option<(String, String)>,
}

pub fn link_to(SessionSummary { id, owner, .. }: &SessionSummary, more: (&str, &str)) -> String {
    let (in_path, in_query) = if is_path_segment(id) { (&**id, "") } else { ("-", &**id) };
    let path = format!("/admin/sessions/{}", in_url(in_path));
    link(&path, [("id", in_query), ("owner", owner), more])
}

pub(super) async fn show(
    State(admin): State<Admin>,
    SessionId(id): SessionId,
    QueryParams(question): QueryParams<SessionPageParams>,
    frame: PageFrame,
    turn: StoreAccess,
) -> Result<Response, ApiError> {
    let session = question.find(&id, &turn.store).await?;
    Ok(render(&SessionPage::read(session, &question, frame, &admin, &turn.store).await?))
}

pub(super) async fn set_cap(
    State(admin): State<Admin>,
    SessionId(id): SessionId,
    QueryParams(question): QueryParams<SessionPageParams>,
    frame: PageFrame,
    turn: StoreAccess,
    PostedForm(form): PostedForm<CapForm>,
) -> Result<Response, ApiError> {
    let session = question.find(&id, &turn.store).await?;
    match form.usd.parse() {
        Ok(Cap(usd)) => {
            admin.set_cap(&session, Some(usd)).await;
            Ok(Redirect::to(&link_to(&session, ("saved", "cap"))).into_response())
        }
        Err(problem) => {
            let page = SessionPage::read(session, &question, frame, &admin, &turn.store).await?;
            Ok((
                StatusCode::BAD_REQUEST,
                render(&SessionPage { problem: Some((form.usd, problem)), ..page }),
            )
                .into_response())
        }
    }
}

impl SessionPageParams {
    async fn find(&self, id: &str, store: &Store) -> Result<SessionSummary, ApiError> {
        Ok(reports::find_session(store, self.id.as_deref().unwrap_or(id), self.owner.as_deref())
            .await?)
    }
}

impl SessionPage {
    async fn read(
        session: SessionSummary,
        question: &SessionPageParams,
        frame: PageFrame,
        admin: &Admin,
        store: &Store,
    ) -> QueryResult<Self> {
        let listed = SessionRow::all(vec![session], admin, store, &frame.now)
            .await?
            .pop()
            .ok_or(QueryError::NoRow)?;
        let session = &listed.session;
        let mut calls =
            queries::requests(&store, session, Pager::rows_to_read(question.page), true).await?;
        let pager = Pager::cut(question.page, &mut calls, |page| {
            link_to(session, ("page", page)) + "#calls"
        });
        if pager.previous.is_none() {
            calls.splice(..0, queries::running_requests(&store, session).await?);
        }
        let mut notes = BTreeMap::new();
        for noted in queries::noted(&store, session, MAX_CALLS).await? {
            let rules = noted
                .injected
                .into_iter()
                .map(|rule| (rule, false))
                .chain(noted.observed.into_iter().map(|rule| (rule, true)));
            rules.for_each(|rule| *notes.entry(rule).or_default() += noted.calls);
        }
        let increments = queries::increments(&store, session, MAX_CALLS).await?;
        let start = session.first_at.filter(|_| session.totals.cost().is_some());
        let chart = start
            .and_then(|start| SpendCurve::new(start, &increments, session.budget_usd, &frame.now));
        let (caveats, was_saved) = (caveats::of(&session.totals), question.saved.is_some());
        Ok(Self { frame, listed, caveats, chart, notes, calls, pager, was_saved, problem: None })
    }

    fn csv_link(&self) -> String {
        let SessionSummary { id, owner, .. } = &self.listed.session;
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
