//! The dashboard's routes, with a file for each page.

mod budgets;
mod changes;
mod errors;
mod help;
mod key;
mod keys;
mod me;
mod overview;
mod session;
mod sessions;
mod sign_in;
mod spend;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::response::Redirect;
use axum::routing::{get, post};
pub(in crate::admin) use errors::show_errors;
use http::header::CONTENT_TYPE;

use crate::admin::AdminState;

const MAX_FORM_LEN: usize = 8 << 10;

/// The pages that need a sign-in.
pub(in crate::admin) fn routes() -> Router<AdminState> {
    Router::new()
        .route("/admin", get(Redirect::temporary("/admin/")))
        .route("/admin/", get(overview::show))
        .route("/admin/sessions", get(sessions::show))
        .route("/admin/sessions/{id}", get(session::show).post(session::set_cap))
        .route("/admin/spend", get(spend::show))
        .route("/admin/keys", get(keys::show).post(keys::create))
        .route("/admin/keys/{name}", get(key::show).post(key::update))
        .route("/admin/keys/{name}/rotate", get(key::go_back).post(key::rotate))
        .route("/admin/keys/{name}/revoke", get(key::go_back).post(key::revoke))
        .route("/admin/budgets", get(budgets::show).post(budgets::change))
        .route("/admin/changes", get(changes::show))
        .route("/admin/me", get(me::show))
        .layer(DefaultBodyLimit::max(MAX_FORM_LEN))
}

/// What is served to someone who has not signed in.
pub(in crate::admin) fn public_routes() -> Router<AdminState> {
    let asset = |kind: &'static str, text: &'static str| get(([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/admin/sign-in", get(sign_in::show).post(sign_in::submit))
        .route("/admin/sign-out", post(sign_in::sign_out))
        .route("/admin/style.css", asset("text/css", include_str!("../../../web/style.css")))
        .route("/admin/live.js", asset("text/javascript", include_str!("../../../web/live.js")))
        .route("/admin/icon.svg", asset("image/svg+xml", include_str!("../../../web/icon.svg")))
        .layer(DefaultBodyLimit::max(MAX_FORM_LEN))
}
