//! The routes on which the hook inside an agent asks the run what to do with a call.

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::post;
use http::StatusCode;
use subtle::ConstantTimeEq;
use tokio::sync::{mpsc, oneshot};

pub const PATH: &str = "/admin/hook";
const MAX_WAITING_REQUESTS: usize = 16;

/// A question from the hook inside the agent.
pub enum HookRequest {
    /// Which URL leads through the gateway to this base URL?
    ExtraBase(String),
    /// May this provider be called, which the gateway cannot meter?
    Unmetered(String),
}

/// A hook's request, and the channel for its answer. An error is a refusal, as a sentence for the
/// user.
pub type PendingHookRequest = (HookRequest, oneshot::Sender<Result<String, String>>);

/// The state of the hook's route.
#[derive(Clone)]
struct HookState {
    run_token: String,
    requests: mpsc::Sender<PendingHookRequest>,
}

pub fn routes(run_token: &str) -> (Router, mpsc::Receiver<PendingHookRequest>) {
    let (requests, receiver) = mpsc::channel(MAX_WAITING_REQUESTS);
    let router = Router::new().route(&format!("{PATH}/{{pass}}/{{question}}"), post(handle));
    (router.with_state(HookState { run_token: run_token.to_owned(), requests }), receiver)
}

async fn handle(
    State(state): State<HookState>,
    Path((run_token, kind)): Path<(String, String)>,
    subject: String,
) -> (StatusCode, String) {
    let has_token = bool::from(run_token.as_bytes().ct_eq(state.run_token.as_bytes()));
    let request = match kind.as_str() {
        "extra_base" if has_token => HookRequest::ExtraBase(subject),
        "unmetered" if has_token => HookRequest::Unmetered(subject),
        _ => return (StatusCode::NOT_FOUND, String::new()),
    };

    let (reply, answer) = oneshot::channel();
    // If the run has ended, that drops `reply`.
    drop(state.requests.send((request, reply)).await);
    match answer.await {
        Ok(Ok(answer)) => (StatusCode::OK, answer),
        Ok(Err(refusal)) => (StatusCode::FORBIDDEN, refusal),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the run has ended".to_owned()),
    }
}
