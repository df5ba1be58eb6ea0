//! `/admin/api/sessions` and below.

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use serde::{Deserialize, Serialize};

use super::page::ApiPage;
use crate::admin::guard::KeyHolder;
use crate::admin::input::{DescribedQuery, PathName, QueryParams, read_json};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{
    ChangeSource, Filter, Record, Score, SessionSearch, SessionSummary, Store, labels,
};
use crate::reports::{self, SessionDiagnosis};
use crate::units::Cap;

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

pub(super) async fn list(
    State(admin): State<AdminState>,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    Ok(Json(read_list(&admin, &params, &reader.store).await?).into_response())
}

/// One page of sessions.
#[derive(Serialize)]
pub(super) struct SessionList {
    sessions: Vec<SessionSummary>,
    next_offset: Option<u32>,
}

pub(super) async fn read_list(
    admin: &AdminState,
    params: &SessionParams,
    store: &Store,
) -> Result<SessionList, ApiError> {
    let search = SessionSearch {
        filter: Filter { owner: params.owner.clone(), ..Filter::default() },
        only_trouble: params.trouble,
        ..SessionSearch::default()
    };
    let page = params.page()?;
    let (mut sessions, _) = queries::sessions(store, &search, page.rows_to_read()).await?;
    let next_offset = page.cut(&mut sessions);
    let sessions =
        sessions.into_iter().map(|it| it.with_default_cap(admin.budgets.default_cap())).collect();
    Ok(SessionList { sessions, next_offset })
}

pub(super) async fn one(
    State(admin): State<AdminState>,
    PathName(id): PathName,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Json<SessionSummary>, ApiError> {
    find(&admin, &reader.store, &id, &params).await.map(Json)
}

pub(super) async fn requests(
    State(admin): State<AdminState>,
    PathName(id): PathName,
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
        queries::requests(&reader.store, &session, params.page()?.rows_to_read(), false).await?;
    let next_offset = params.page()?.cut(&mut requests);
    Ok(Json(RequestList { requests, next_offset }).into_response())
}

pub(super) async fn why(
    State(admin): State<AdminState>,
    PathName(id): PathName,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Json<SessionDiagnosis>, ApiError> {
    let session = find(&admin, &reader.store, &id, &params).await?;
    Ok(Json(reports::why(&reader.store, session).await?))
}

/// Sets a session's cap. A session that does not exist yet needs its owner named, so that a
/// mistyped id does not look like a cap that holds.
pub(super) async fn set_budget(
    State(admin): State<AdminState>,
    PathName(id): PathName,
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
    admin.set_cap(&session, budget_usd, ChangeSource::Api).await;
    session.budget_usd = budget_usd.or(admin.budgets.default_cap());
    Ok(Json(session))
}

pub(super) async fn set_score(
    State(admin): State<AdminState>,
    PathName(id): PathName,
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
    pub(super) fn page(&self) -> Result<ApiPage, ApiError> {
        ApiPage::new(self.limit, self.offset)
    }
}

impl<S: Sync> FromRequestParts<S> for SessionParams {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let QueryParams::<Self>(mut params) =
            QueryParams::from_request_parts(request, state).await?;
        params.page()?;
        params.owner = KeyHolder::confine(request.extensions.get(), params.owner)?;
        Ok(params)
    }
}
