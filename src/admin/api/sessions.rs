//! `/admin/api/sessions` and below.

use std::fmt::Display;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::admin::{AdminState, ApiError, MAX_BODY_WAIT, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{Filter, PageRange, Record, SessionSearch, SessionSummary, Store, labels};
use crate::reports;
use crate::units::Cap;

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

const MAX_BODY_LEN: usize = 1024;

/// The query parameters of the session routes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SessionParams {
    owner: Option<String>,
    limit: Option<u32>,
    #[serde(default)]
    offset: u32,
}

/// An extractor for the session's id in the path. `Path` alone would refuse in plain text.
pub struct SessionId(pub String);

pub(super) async fn list(
    State(admin): State<AdminState>,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    /// One page of sessions.
    #[derive(Serialize)]
    struct SessionList {
        sessions: Vec<SessionSummary>,
        next_offset: Option<u32>,
    }

    let search = SessionSearch {
        filter: Filter { owner: params.owner.clone(), ..Filter::default() },
        ..SessionSearch::default()
    };
    let mut sessions = queries::sessions(&reader.store, &search, params.rows_to_read()).await?;
    let next_offset = params.cut_to_page(&mut sessions);
    let sessions =
        sessions.into_iter().map(|it| it.with_default_cap(admin.budgets.default_cap())).collect();
    Ok(Json(SessionList { sessions, next_offset }).into_response())
}

pub(super) async fn one(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Json<SessionSummary>, ApiError> {
    find(&admin, &reader.store, &id, &params).await.map(Json)
}

pub(super) async fn requests(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    /// One page of a session's calls.
    #[derive(Serialize)]
    struct RequestList {
        requests: Vec<Record>,
        next_offset: Option<u32>,
    }

    let session = find(&admin, &reader.store, &id, &params).await?;
    let mut requests =
        queries::requests(&reader.store, &session, params.rows_to_read(), false).await?;
    let next_offset = params.cut_to_page(&mut requests);
    Ok(Json(RequestList { requests, next_offset }).into_response())
}

/// Sets a session's cap. A session that does not exist yet needs its owner named, so that a
/// mistyped id does not look like a cap that holds.
pub(super) async fn set_budget(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    params: SessionParams,
    reader: StoreAccess,
    body: Body,
) -> Result<Json<SessionSummary>, ApiError> {
    /// The body of a request to set a cap.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct BudgetBody {
        #[serde(deserialize_with = "Option::deserialize")]
        usd: Option<Cap>,
    }

    let invalid = |problem: &dyn Display| {
        let message = format!(
            r#"the body must be like {{"usd": "5"}}, or {{"usd": null}} for the default: {problem}."#
        );
        ApiError::new(StatusCode::BAD_REQUEST, "invalid_budget", message)
    };
    let body = timeout(MAX_BODY_WAIT, to_bytes(body, MAX_BODY_LEN))
        .await
        .map_err(|cause| invalid(&cause))?;
    let body = body.map_err(|cause| invalid(&cause))?;
    let budget: BudgetBody = serde_json::from_slice(&body).map_err(|cause| invalid(&cause))?;

    let mut session = match &params.owner {
        Some(owner) => {
            reports::check_owner(&reader.store, owner).await?;
            let id = labels::session_id(&id).map_err(ApiError::invalid_query)?;
            queries::session(&reader.store, &id, owner).await?
        }
        None => find(&admin, &reader.store, &id, &params).await?,
    };

    let budget_usd = budget.usd.map(|cap| cap.0);
    admin.set_cap(&session, budget_usd).await;
    session.budget_usd = budget_usd.or(admin.budgets.default_cap());
    Ok(Json(session))
}

async fn find(
    admin: &AdminState,
    store: &Store,
    id: &str,
    params: &SessionParams,
) -> Result<SessionSummary, ApiError> {
    let session = reports::find_session(store, id, params.owner.as_deref()).await?;
    Ok(session.with_default_cap(admin.budgets.default_cap()))
}

impl SessionParams {
    fn limit(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// The page to read, plus one row, which tells whether another page follows.
    fn rows_to_read(&self) -> PageRange {
        PageRange { limit: self.limit() + 1, offset: self.offset }
    }

    /// Gives the next page's offset, if there is a next page.
    fn cut_to_page<T>(&self, rows: &mut Vec<T>) -> Option<u32> {
        let has_more = rows.len() > self.limit() as usize;
        rows.truncate(self.limit() as usize);
        self.offset.checked_add(self.limit()).filter(|_| has_more)
    }
}

impl<S: Sync> FromRequestParts<S> for SessionParams {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let message = match Query::<Self>::try_from_uri(&request.uri) {
            Ok(Query(params)) if (1..=MAX_LIMIT).contains(&params.limit()) => return Ok(params),
            Ok(_) => format!("limit must be from 1 to {MAX_LIMIT}."),
            Err(rejection) => rejection.body_text(),
        };
        Err(ApiError::invalid_query(message))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for SessionId {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(request, state).await;
        path.map(|Path(id)| Self(id)).map_err(|it| ApiError::invalid_query(it.body_text()))
    }
}
