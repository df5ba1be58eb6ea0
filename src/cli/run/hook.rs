//! The routes on which the hook inside an agent asks the run what to do with a call.

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::post;
use http::StatusCode;
use subtle::ConstantTimeEq;
use tokio::sync::{mpsc, oneshot};

pub const PATH: &str = "/admin/hook";
const MAX_WAITING_QUESTIONS: usize = 16;

pub enum HookRequest {
    /// Which URL leads through the gateway to this base URL?
    Detour(String),
    /// May this provider be called, which the gateway cannot meter?
    Unmetered(String),
}

/// With where its answer goes. An error is a refusal, as a sentence for the user.
pub type PendingHookRequest = (HookRequest, oneshot::Sender<Result<String, String>>);

#[derive(Clone)]
struct HookState {
    pass: String,
    questions: mpsc::Sender<PendingHookRequest>,
}

pub fn routes(pass: &str) -> (Router, mpsc::Receiver<PendingHookRequest>) {
    let (questions, asked) = mpsc::channel(MAX_WAITING_QUESTIONS);
    let router = Router::new().route(&format!("{PATH}/{{pass}}/{{question}}"), post(ask));
    (router.with_state(HookState { pass: pass.to_owned(), questions }), asked)
}

async fn ask(
    State(state): State<HookState>,
    Path((pass, question)): Path<(String, String)>,
    subject: String,
) -> (StatusCode, String) {
    let has_pass = bool::from(pass.as_bytes().ct_eq(state.pass.as_bytes()));
    let question = match question.as_str() {
        "detour" if has_pass => HookRequest::Detour(subject),
        "unmetered" if has_pass => HookRequest::Unmetered(subject),
        _ => return (StatusCode::NOT_FOUND, String::new()),
    };
    let (reply, answer) = oneshot::channel();
    // If the run has ended, that drops `reply`.
    drop(state.questions.send((question, reply)).await);
    match answer.await {
        Ok(Ok(answer)) => (StatusCode::OK, answer),
        Ok(Err(refusal)) => (StatusCode::FORBIDDEN, refusal),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the run has ended".to_owned()),
    }
}
