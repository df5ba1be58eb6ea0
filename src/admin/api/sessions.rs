//! `/admin/api/sessions` and below.

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, Path, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::admin::input::{DescribedQuery, QueryParams, read_body};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{
    Filter, PageRange, Record, Score, SessionSearch, SessionSummary, Store, labels,
};
use crate::reports::{self, SessionStory};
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
    /// For the list.
    #[serde(default)]
    trouble: bool,
}

impl DescribedQuery for SessionParams {
    const EXPECTED: &str =
        "expected owner, whole numbers for limit and offset, and true or false for trouble";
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
        only_trouble: params.trouble,
        ..SessionSearch::default()
    };
    let (mut sessions, _) =
        queries::sessions(&reader.store, &search, params.rows_to_read()).await?;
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

pub(super) async fn why(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Json<SessionStory>, ApiError> {
    let session = find(&admin, &reader.store, &id, &params).await?;
    Ok(Json(reports::why(&reader.store, session).await?))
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

    let example = r#"{"usd": "5"}, or {"usd": null} for the default"#;
    let budget: BudgetBody = read_json(body, "invalid_budget", example).await?;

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

pub(super) async fn set_score(
    State(admin): State<AdminState>,
    SessionId(id): SessionId,
    params: SessionParams,
    reader: StoreAccess,
    body: Body,
) -> Result<Json<SessionSummary>, ApiError> {
    /// The body of a request to set a score.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct ScoreBody {
        #[serde(deserialize_with = "Option::deserialize")]
        score: Option<Score>,
    }

    let example = r#"{"score": 0.8}, or {"score": null} to remove it"#;
    let ScoreBody { score } = read_json(body, "invalid_score", example).await?;
    let mut session = find(&admin, &reader.store, &id, &params).await?;

    admin.ledger.set_score(&session.id, &session.owner, score).await;
    // So that a read on another node shows it. Failing this, it is shipped later.
    let _ = admin.ledger.synced_store().await;
    session.score = score;
    Ok(Json(session))
}

async fn read_json<T: DeserializeOwned>(
    body: Body,
    code: &str,
    example: &str,
) -> Result<T, ApiError> {
    let read =
        read_body(body, MAX_BODY_LEN).await.and_then(|body| Ok(serde_json::from_slice(&body)?));
    read.map_err(|problem| {
        ApiError::new(
            StatusCode::BAD_REQUEST,
            code,
            format!("the body must be like {example}: {problem}."),
        )
    })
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

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let QueryParams::<Self>(params) = QueryParams::from_request_parts(request, state).await?;
        if !(1..=MAX_LIMIT).contains(&params.limit()) {
            return Err(ApiError::invalid_query(format!("limit must be from 1 to {MAX_LIMIT}.")));
        }
        Ok(params)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for SessionId {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(request, state).await;
        path.map(|Path(id)| Self(id))
            .map_err(|_| ApiError::invalid_query("the session's id in the path is not UTF-8."))
    }
}
