//! `/admin/api/`

mod sessions;
mod spend;

use axum::Router;
use axum::routing::{get, put};
use http::header::CONTENT_TYPE;
pub(super) use sessions::SessionId;

use super::AdminState;

const OPENAPI: &str = include_str!("../../web/openapi.json");

pub(super) fn routes() -> Router<AdminState> {
    Router::new()
        .route("/admin/api/sessions", get(sessions::list))
        .route("/admin/api/sessions/{id}", get(sessions::one))
        .route("/admin/api/sessions/{id}/requests", get(sessions::requests))
        .route("/admin/api/sessions/{id}/budget", put(sessions::set_budget))
        .route("/admin/api/sessions/{id}/score", put(sessions::set_score))
        .route("/admin/api/sessions/{id}/why", get(sessions::why))
        .route("/admin/api/spend", get(spend::report))
        .route("/admin/api/keys", get(spend::keys))
        .route("/admin/api/openapi.json", get(([(CONTENT_TYPE, "application/json")], OPENAPI)))
}
