//! The gateway's own routes: health, and the admin API.

mod sessions;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use http::StatusCode;
use http::header::{CACHE_CONTROL, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::ledger::Ledger;
use crate::wire::ErrorReply;

#[derive(Clone, Debug)]
struct Admin {
    access: Arc<Access>,
    ledger: Ledger,
    /// Cancelled once the gateway has been told to stop.
    draining: CancellationToken,
}

pub fn routes(access: Arc<Access>, ledger: Ledger, draining: CancellationToken) -> Router {
    let admin = Admin { access, ledger, draining };
    let guarded = Router::new()
        .route("/admin/api/sessions", get(sessions::list))
        .route("/admin/api/sessions/{id}", get(sessions::one))
        .route("/admin/api/sessions/{id}/requests", get(sessions::requests));
    // These paths are the gateway's, so nothing sent to them may go upstream.
    let reserved = ["/admin", "/admin/", "/admin/{*rest}", "/metrics"];
    reserved
        .into_iter()
        .fold(guarded, |router, path| router.route(path, any(not_found)))
        .layer(middleware::from_fn_with_state(admin.clone(), guard))
        .route("/healthz", get(|| async { Json(json!({"status": "ok"})) }))
        .route("/readyz", get(readiness))
        .with_state(admin)
}

async fn guard(
    State(admin): State<Admin>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    admin.access.admit_admin(request.headers())?;
    admin.ledger.flush().await;
    // A store that cannot be written can still be read.
    let _ = admin.ledger.store().close_interrupted().await;
    let headers = [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, next.run(request).await).into_response())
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

async fn not_found() -> ApiError {
    let message = "there is no such route. Try /admin/api/sessions.";
    ErrorReply::new(StatusCode::NOT_FOUND, "not_found", message).into()
}

struct ApiError(Box<ErrorReply>);

impl From<ErrorReply> for ApiError {
    fn from(error: ErrorReply) -> Self {
        Self(Box::new(error))
    }
}

impl From<sqlx::Error> for ApiError {
    fn from(cause: sqlx::Error) -> Self {
        let message = format!("the store cannot be read: {cause}");
        ErrorReply::new(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", message).into()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge =
            (self.0.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.0.status, challenge, Json(self.0.in_openai_form())).into_response()
    }
}
