//! The gateway's own routes: health, metrics, the admin API and the dashboard.

mod api;
mod dashboard;
mod error;
mod guard;
mod health;
mod input;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::middleware;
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
use crate::ledger::{ChangeSource, Ledger, SessionSummary, Store};
use crate::money::Usd;
use crate::telemetry::Telemetry;
use crate::upstream::{ExampleCall, UpstreamStatus};

/// More concurrent reads could leave the calls none of the store's connections.
const MAX_READS_AT_ONCE: usize = 2;

const MAX_BODY_WAIT: Duration = Duration::from_secs(10);

const CSP: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

/// The parts of the gateway that the admin routes read and change.
pub struct AdminSources {
    pub access: Arc<Access>,
    pub budgets: Arc<Budgets>,
    pub ledger: Ledger,
    pub telemetry: Arc<Telemetry>,
    /// Gives each upstream's current status.
    pub upstreams: Box<dyn Fn() -> Vec<UpstreamStatus> + Send + Sync>,
    pub example_call: Box<dyn Fn() -> ExampleCall + Send + Sync>,
    /// Cancelled once the gateway has been told to stop.
    pub draining: CancellationToken,
    pub has_tls: Box<dyn Fn() -> bool + Send + Sync>,
    /// Whether some upstream has no key of its own, and so may need a client's.
    pub forwards_credentials: Box<dyn Fn() -> bool + Send + Sync>,
    /// A banner for the top of every page.
    pub notice: Option<&'static str>,
}

/// The state that the admin routes share.
#[derive(Clone)]
struct AdminState {
    sources: Arc<AdminSources>,
    read_permits: Arc<Semaphore>,
}

/// An extractor for the store, with a permit that limits concurrent admin reads.
///
/// The store has every call whose answer this process has finished sending.
struct StoreAccess {
    store: Store,
    _permit: Option<OwnedSemaphorePermit>,
}

pub fn routes(sources: AdminSources) -> Router {
    let admin = AdminState {
        sources: Arc::new(sources),
        read_permits: Arc::new(Semaphore::new(MAX_READS_AT_ONCE)),
    };

    Router::new()
        .route(
            "/admin/{*rest}",
            not_found("there is no such route. Try /admin/ or /admin/api/sessions."),
        )
        .route("/metrics", get(health::metrics))
        .merge(api::routes())
        .merge(dashboard::routes())
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(admin.clone(), guard::authorize))
        .merge(dashboard::public_routes().method_not_allowed_fallback(wrong_method))
        .layer(middleware::from_fn(dashboard::show_errors))
        .layer(middleware::map_response(async |response: Response| {
            let headers = [
                (CACHE_CONTROL, "no-store"),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (CONTENT_SECURITY_POLICY, CSP),
                (REFERRER_POLICY, "same-origin"),
            ];
            (headers, response)
        }))
        .route("/healthz", get(health::liveness))
        .route("/readyz", get(health::readiness))
        .with_state(admin)
}

/// The routes for the gateway of `steadygate run`, which has no admin API, since the agent could
/// use it to raise its cap. The paths stay reserved, so that nothing sent to them goes upstream.
pub fn reserved_routes() -> Router {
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

async fn wrong_method() -> ApiError {
    let message =
        "this route does not take that method. /admin/api/openapi.json has those of each.";
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
}

impl AdminState {
    /// Sets a session's cap. `None` goes back to the default.
    async fn set_cap(&self, session: &SessionSummary, usd: Option<Usd>, via: ChangeSource) {
        self.budgets.set_cap(&session.id, &session.owner, usd, via).await;
        tracing::info!(
            session = session.id,
            owner = session.owner,
            usd = usd.map(display),
            "cap set"
        );

        // So that a read on another node shows it. Failing this, it is shipped later.
        let _ = self.ledger.synced_store().await;
    }

    /// Waits until this node has a change that was made in its fleet's store.
    async fn pull_change(&self) {
        if let Some(fleet) = self.ledger.fleet() {
            fleet.wait_for_pull().await;
        }
    }
}

impl std::ops::Deref for AdminState {
    type Target = AdminSources;

    fn deref(&self) -> &AdminSources {
        &self.sources
    }
}

impl FromRequestParts<AdminState> for StoreAccess {
    type Rejection = ApiError;

    async fn from_request_parts(_: &mut Parts, admin: &AdminState) -> Result<Self, ApiError> {
        let store = admin.ledger.synced_store().await?;
        Ok(Self { store, _permit: Arc::clone(&admin.read_permits).acquire_owned().await.ok() })
    }
}
