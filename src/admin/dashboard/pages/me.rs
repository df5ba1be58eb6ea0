//! `/admin/me`

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use crate::admin::dashboard::budget_use::BudgetUse;
use crate::admin::dashboard::session_row::SessionRow;
use crate::admin::dashboard::{
    DescribedQuery, KeyHolder, PageFrame, Pager, QueryParams, caveats, describe, link, render,
    words,
};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::{BudgetSummary, Filter, KeySummary, SessionSearch, queries};
use crate::reports;

/// The query parameters of a key holder's page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct OwnPageParams {
    page: u32,
}

impl DescribedQuery for OwnPageParams {
    const EXPECTED: &str = "page takes a whole number";
}

/// The page of one who has signed in with a gateway key: its terms, budgets and sessions.
#[derive(Template)]
#[template(path = "me.html")]
struct OwnPage {
    frame: PageFrame,
    own: KeySummary,
    budgets: Vec<BudgetSummary>,
    sessions: Vec<SessionRow>,
    pager: Pager,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    Extension(KeyHolder(name)): Extension<KeyHolder>,
    QueryParams(params): QueryParams<OwnPageParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let store = &reader.store;
    let (own, budgets) = reports::key_with_budgets(store, &name).await?;
    let search = SessionSearch {
        filter: Filter { owner: Some(name), ..Filter::default() },
        ..SessionSearch::default()
    };
    let (mut sessions, _) =
        queries::sessions(store, &search, Pager::rows_to_read(params.page)).await?;
    let pager = Pager::cut(params.page, &mut sessions, |page| link("/admin/me", [("page", page)]));
    let sessions = SessionRow::all(sessions, &admin, store, &frame.now).await?;
    Ok(render(&OwnPage { frame, own, budgets, sessions, pager }))
}
