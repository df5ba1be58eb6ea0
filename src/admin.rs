//! The gateway's own routes: health, and the admin API.

mod error;
mod sessions;
mod spend;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, put};
use axum::{Json, Router};
use error::ApiError;
use http::StatusCode;
use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::budget::Budgets;
use crate::ledger::Ledger;

/// These paths are the gateway's, so nothing sent to them may go upstream.
const RESERVED: [&str; 4] = ["/admin", "/admin/", "/admin/{*rest}", "/metrics"];

/// More could take all of the store's connections from the calls.
const MAX_REPORTS_AT_ONCE: usize = 2;

#[derive(Clone, Debug)]
struct Admin {
    access: Arc<Access>,
    budgets: Arc<Budgets>,
    ledger: Ledger,
    reports: Arc<Semaphore>,
    /// Cancelled once the gateway has been told to stop.
    draining: CancellationToken,
}

pub fn routes(
    access: Arc<Access>,
    budgets: Arc<Budgets>,
    ledger: Ledger,
    draining: CancellationToken,
) -> Router {
    let reports = Arc::new(Semaphore::new(MAX_REPORTS_AT_ONCE));
    let admin = Admin { access, budgets, ledger, reports, draining };
    reserved("there is no such route. Try /admin/api/sessions.")
        .route("/admin/api/sessions", get(sessions::list))
        .route("/admin/api/sessions/{id}", get(sessions::one))
        .route("/admin/api/sessions/{id}/requests", get(sessions::requests))
        .route("/admin/api/sessions/{id}/budget", put(sessions::set_budget))
        .route("/admin/api/spend", get(spend::report))
        .route("/admin/api/keys", get(spend::keys))
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(admin.clone(), guard))
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .with_state(admin)
}

/// For an agent's own gateway, where the agent could otherwise raise its cap.
pub fn no_routes() -> Router {
    reserved("the gateway of a run has no admin API.")
        .route("/healthz", get(health))
        .route("/readyz", get(health))
}

fn reserved<S: Clone + Send + Sync + 'static>(message: &'static str) -> Router<S> {
    let not_found =
        move || async move { ApiError::new(StatusCode::NOT_FOUND, "not_found", message) };
    RESERVED.into_iter().fold(Router::new(), |router, path| router.route(path, any(not_found)))
}

async fn guard(
    State(admin): State<Admin>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    admin.access.admit_admin(request.headers(), request.method().is_safe())?;
    admin.ledger.flush().await;
    // A store that cannot be written can still be read.
    let _ = admin.ledger.store().close_interrupted().await;
    let headers = [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, next.run(request).await).into_response())
}

async fn wrong_method() -> ApiError {
    let message = "a budget takes PUT, and every other route GET.";
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
}

async fn health() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

/// Ready even while the store fails, since calls go on; the body says how it is.
async fn readiness(State(admin): State<Admin>) -> (StatusCode, Json<Value>) {
    let store = admin.ledger.health();
    let (code, status) = match (admin.draining.is_cancelled(), store.writable) {
        (true, _) => (StatusCode::SERVICE_UNAVAILABLE, "stopping"),
        (false, true) => (StatusCode::OK, "ready"),
        (false, false) => (StatusCode::OK, "degraded"),
    };
    (code, Json(json!({"status": status, "store": store})))
}
