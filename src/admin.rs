//! The gateway's own routes: health, metrics and the admin API.

mod error;
mod health;
mod sessions;
mod spend;

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get, put};
use axum::{Extension, Router};
use error::ApiError;
use http::StatusCode;
use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::budget::Budgets;
use crate::ledger::{Ledger, Store};
use crate::telemetry::Telemetry;

/// These paths are the gateway's, so nothing sent to them may go upstream.
const RESERVED: [&str; 3] = ["/admin", "/admin/", "/admin/{*rest}"];

/// More could take all of the store's connections from the calls.
const MAX_REPORTS_AT_ONCE: usize = 2;

/// What the routes look at.
#[derive(Clone)]
pub struct Admin {
    pub access: Arc<Access>,
    pub budgets: Arc<Budgets>,
    pub ledger: Ledger,
    pub telemetry: Arc<Telemetry>,
    /// By upstream: whether its breaker is open.
    pub breakers: Arc<dyn Fn() -> Vec<(String, bool)> + Send + Sync>,
    /// Cancelled once the gateway has been told to stop.
    pub draining: CancellationToken,
}

pub fn routes(admin: Admin) -> Router {
    let reports = Arc::new(Semaphore::new(MAX_REPORTS_AT_ONCE));
    reserved("there is no such route. Try /admin/api/sessions.")
        .route("/admin/api/sessions", get(sessions::list))
        .route("/admin/api/sessions/{id}", get(sessions::one))
        .route("/admin/api/sessions/{id}/requests", get(sessions::requests))
        .route("/admin/api/sessions/{id}/budget", put(sessions::set_budget))
        .route("/admin/api/spend", get(spend::report).layer(Extension(reports)))
        .route("/admin/api/keys", get(spend::keys))
        .route("/metrics", get(health::metrics))
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(admin.clone(), guard))
        .route("/healthz", get(health::liveness))
        .route("/readyz", get(health::readiness))
        .with_state(admin)
}

/// For an agent's own gateway, where the agent could otherwise raise its cap.
pub fn no_routes() -> Router {
    const NO_ADMIN: &str = "the gateway of a run has no admin API.";
    reserved(NO_ADMIN)
        .route("/metrics", not_found(NO_ADMIN))
        .route("/healthz", get(health::liveness))
        .route("/readyz", get(health::liveness))
}

fn reserved<S: Clone + Send + Sync + 'static>(message: &'static str) -> Router<S> {
    RESERVED.into_iter().fold(Router::new(), |router, path| router.route(path, not_found(message)))
}

fn not_found<S: Clone + Send + Sync + 'static>(message: &'static str) -> MethodRouter<S> {
    any(move || async move { ApiError::new(StatusCode::NOT_FOUND, "not_found", message) })
}

async fn guard(
    State(admin): State<Admin>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    admin.access.admit_admin(request.headers(), request.method().is_safe())?;
    let headers = [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, next.run(request).await).into_response())
}

async fn wrong_method() -> ApiError {
    let message = "a budget takes PUT, and every other route GET.";
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
}

/// The store, with every answer whose ending this process has sent.
impl FromRequestParts<Admin> for Store {
    type Rejection = ApiError;

    async fn from_request_parts(_: &mut Parts, admin: &Admin) -> Result<Self, ApiError> {
        Ok(admin.ledger.read().await?)
    }
}
