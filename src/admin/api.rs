//! `/admin/api/`

mod budgets;
mod changes;
mod keys;
mod me;
mod page;
mod sessions;
mod spend;

use axum::Router;
use axum::routing::{get, patch, post, put};
use http::header::CONTENT_TYPE;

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
        .route("/admin/api/keys", get(keys::list).post(keys::create))
        .route("/admin/api/keys/{name}", patch(keys::update).delete(keys::revoke))
        .route("/admin/api/keys/{name}/rotate", post(keys::rotate))
        .route("/admin/api/keys/{name}/forget", post(keys::forget))
        .route("/admin/api/budgets", get(budgets::list))
        .route("/admin/api/budgets/{tag}", put(budgets::set).delete(budgets::remove))
        .route("/admin/api/changes", get(changes::list))
        .route("/admin/api/me", get(me::show))
        .route("/admin/api/me/sessions/{id}", get(sessions::one))
        .route("/admin/api/me/sessions/{id}/requests", get(sessions::requests))
        .route("/admin/api/me/sessions/{id}/why", get(sessions::why))
        .route("/admin/api/openapi.json", get(([(CONTENT_TYPE, "application/json")], OPENAPI)))
}
