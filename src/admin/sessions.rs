//! `/admin/api/sessions` and below.

use axum::Json;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use serde::{Deserialize, Serialize};

use super::{Admin, ApiError};
use crate::ledger::{Lookup, Page, Record, SessionSummary};
use crate::wire::ErrorReply;

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Params {
    owner: Option<String>,
    limit: Option<u32>,
    #[serde(default)]
    offset: u32,
}

pub(super) async fn list(State(admin): State<Admin>, params: Params) -> Result<Response, ApiError> {
    #[derive(Serialize)]
    struct Listing {
        sessions: Vec<SessionSummary>,
        next_offset: Option<u32>,
    }

    let mut sessions =
        admin.ledger.store().sessions(params.owner.as_deref(), params.page_and_one()).await?;
    let next_offset = params.cut_to_page(&mut sessions);
    Ok(Json(Listing { sessions, next_offset }).into_response())
}

pub(super) async fn one(
    State(admin): State<Admin>,
    Path(id): Path<String>,
    params: Params,
) -> Result<Json<SessionSummary>, ApiError> {
    find(&admin, &id, &params).await.map(Json)
}

pub(super) async fn requests(
    State(admin): State<Admin>,
    Path(id): Path<String>,
    params: Params,
) -> Result<Response, ApiError> {
    #[derive(Serialize)]
    struct Listing {
        requests: Vec<Record>,
        next_offset: Option<u32>,
    }

    let session = find(&admin, &id, &params).await?;
    let mut requests = admin.ledger.store().requests(&session, params.page_and_one()).await?;
    let next_offset = params.cut_to_page(&mut requests);
    Ok(Json(Listing { requests, next_offset }).into_response())
}

async fn find(admin: &Admin, id: &str, params: &Params) -> Result<SessionSummary, ApiError> {
    let (status, code, message) =
        match admin.ledger.store().session(id, params.owner.as_deref()).await? {
            Lookup::Found(session) => return Ok(session),
            Lookup::Unknown => {
                let message =
                    "no call has ended in such a session. /admin/api/sessions lists them.";
                (StatusCode::NOT_FOUND, "session_not_found", message.to_owned())
            }
            Lookup::Ambiguous(owners) => {
                let message = format!(
                    "several owners have such a session. Add ?owner= with one of: {}.",
                    owners.join(", ")
                );
                (StatusCode::CONFLICT, "session_ambiguous", message)
            }
        };
    Err(ErrorReply::new(status, code, message).into())
}

impl Params {
    fn limit(&self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// One row beyond the page tells whether another page follows.
    fn page_and_one(&self) -> Page {
        Page { limit: self.limit() + 1, offset: self.offset }
    }

    /// Gives the next page's offset, if there is a next page.
    fn cut_to_page<T>(&self, rows: &mut Vec<T>) -> Option<u32> {
        let has_more = rows.len() > self.limit() as usize;
        rows.truncate(self.limit() as usize);
        self.offset.checked_add(self.limit()).filter(|_| has_more)
    }
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let message = match Query::<Self>::try_from_uri(&request.uri) {
            Ok(Query(params)) if (1..=MAX_LIMIT).contains(&params.limit()) => return Ok(params),
            Ok(_) => format!("limit must be from 1 to {MAX_LIMIT}."),
            Err(rejection) => rejection.body_text(),
        };
        Err(ErrorReply::new(StatusCode::BAD_REQUEST, "invalid_query", message).into())
    }
}
