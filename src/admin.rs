//! The gateway's own routes: health, metrics, the admin API and the dashboard.

mod api;
mod dashboard;
mod error;
mod health;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{FromRequestParts, Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{MethodRouter, any, get};
use error::ApiError;
use http::StatusCode;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use http::request::Parts;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::budget::Budgets;
use crate::ledger::{Ledger, SessionSummary, Store};
use crate::money::Usd;
use crate::telemetry::Telemetry;
use crate::upstream::UpstreamStatus;

/// More could take all of the store's connections from the calls.
const MAX_READS_AT_ONCE: usize = 2;

const MAX_BODY_WAIT: Duration = Duration::from_secs(10);

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

/// What the routes look at.
pub struct AdminSources {
    pub access: Arc<Access>,
    pub budgets: Arc<Budgets>,
    pub ledger: Ledger,
    pub telemetry: Arc<Telemetry>,
    /// By upstream: whether its breaker is open.
    pub upstreams: Box<dyn Fn() -> Vec<UpstreamStatus> + Send + Sync>,
    /// Cancelled once the gateway has been told to stop.
    pub draining: CancellationToken,
    pub has_tls: Box<dyn Fn() -> bool + Send + Sync>,
    /// It stands at the top of every page.
    pub notice: Option<&'static str>,
}

#[derive(Clone)]
struct Admin {
    subjects: Arc<AdminSources>,
    turns: Arc<Semaphore>,
}

/// A turn at the store, which has every answer whose ending this process has sent.
struct StoreAccess {
    store: Store,
    _permit: Option<OwnedSemaphorePermit>,
}

pub fn routes(subjects: AdminSources) -> Router {
    let admin =
        Admin { subjects: Arc::new(subjects), turns: Arc::new(Semaphore::new(MAX_READS_AT_ONCE)) };
    Router::new()
        .route(
            "/admin/{*rest}",
            not_found("there is no such route. Try /admin/ or /admin/api/sessions."),
        )
        .route("/metrics", get(health::metrics))
        .merge(api::routes())
        .merge(dashboard::pages())
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(admin.clone(), guard))
        .merge(dashboard::entrance().method_not_allowed_fallback(wrong_method))
        .layer(middleware::from_fn(dashboard::show_errors))
        .layer(middleware::map_response(async |response: Response| {
            let headers = [
                (CACHE_CONTROL, "no-store"),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (CONTENT_SECURITY_POLICY, POLICY),
                (REFERRER_POLICY, "same-origin"),
            ];
            (headers, response)
        }))
        .route("/healthz", get(health::liveness))
        .route("/readyz", get(health::readiness))
        .with_state(admin)
}

/// For an agent's own gateway, where the agent could otherwise raise its cap. These paths are the
/// gateway's all the same, so nothing sent to them may go upstream.
pub fn no_routes() -> Router {
    let reserve = |router: Router, path| {
        router.route(path, not_found("the gateway of a run has no admin API."))
    };
    ["/admin", "/admin/", "/admin/{*rest}", "/metrics"]
        .into_iter()
        .fold(Router::new(), reserve)
        .route("/healthz", get(health::liveness))
        .route("/readyz", get(health::liveness))
}

fn not_found<S: Clone + Send + Sync + 'static>(message: &'static str) -> MethodRouter<S> {
    any(move || async move { ApiError::new(StatusCode::NOT_FOUND, "not_found", message) })
}

async fn guard(
    State(admin): State<Admin>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let role = admin.access.admit_admin(request.headers(), request.method().is_safe())?;
    request.extensions_mut().insert(role);
    Ok(next.run(request).await)
}

async fn wrong_method() -> ApiError {
    let message = "a budget takes PUT, a form POST, and every other route GET.";
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
}

impl Admin {
    /// `None` goes back to the default.
    async fn set_cap(&self, session: &SessionSummary, usd: Option<Usd>) {
        self.budgets.set_cap(&session.id, &session.owner, usd).await;
        tracing::info!(
            session = session.id,
            owner = session.owner,
            usd = usd.map(display),
            "cap set"
        );
        // So that a read on another node shows it. Failing this, it is shipped later.
        let _ = self.ledger.read().await;
    }
}

impl std::ops::Deref for Admin {
    type Target = AdminSources;

    fn deref(&self) -> &AdminSources {
        &self.subjects
    }
}

impl FromRequestParts<Admin> for StoreAccess {
    type Rejection = ApiError;

    async fn from_request_parts(_: &mut Parts, admin: &Admin) -> Result<Self, ApiError> {
        let store = admin.ledger.read().await?;
        Ok(Self { store, _permit: Arc::clone(&admin.turns).acquire_owned().await.ok() })
    }
}
