//! Passes an agent's calls on to a team's gateway, and its answers back.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use http::header::{CONNECTION, CONTENT_LENGTH, EXPECT, HOST, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::Value;

use super::team_gateway::TeamGateway;
use crate::access::{PlaceholderKey, exchange_placeholders};
use crate::gateway::{AgentRun, RequestUrl, respond};
use crate::ledger::Record;
use crate::upstream::root_cause;
use crate::wire::{self, ErrorReply, KEY_HEADERS};

/// How long a call waits for a gateway that refuses connections, as one does that restarts.
const RETRY_FOR: Duration = Duration::from_mins(1);

/// Later calls are not waited for at the run's end.
const MAX_CALL_IDS: usize = 100_000;

/// The server that the agent takes for its gateway.
pub struct CallRelay {
    pub run: AgentRun,
    pub gateway: TeamGateway,
    /// The run's `x-steadygate-*` headers.
    pub headers: HeaderMap,
    pub placeholder_keys: Vec<PlaceholderKey>,
    /// Otherwise the gateway has no use for the agent's own credential, which then stays here.
    pub forwards_credentials: bool,
    pub max_request_len: usize,
    /// Of the calls that have a record at the gateway, or will have.
    pub call_ids: Mutex<HashSet<String>>,
}

impl CallRelay {
    pub fn routes(self: &Arc<Self>) -> Router {
        Router::new().fallback(Self::answer).with_state(Arc::clone(self))
    }

    pub fn has_all_in(&self, records: &[Record]) -> bool {
        let ids = self.call_ids.lock();
        records.iter().filter(|record| ids.contains(&record.id)).count() == ids.len()
    }

    async fn answer(State(relay): State<Arc<Self>>, request: Request) -> Response {
        let url = RequestUrl::of(request.uri());
        let dialect = wire::dialect_of(&url.path, request.headers());
        relay.pass_on(&url, request).await.unwrap_or_else(|refusal| {
            relay.run.note_early_refusal(refusal.code.as_str());
            respond::error(dialect, &refusal)
        })
    }

    async fn pass_on(&self, url: &RequestUrl, request: Request) -> Result<Response, ErrorReply> {
        let (request, body) = request.into_parts();
        let headers = self.headers_for(url, request.headers)?;
        let body = to_bytes(body, self.max_request_len).await.map_err(|_| {
            let message = "the request ended early, or is over limits.request.";
            ErrorReply::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
        })?;

        let path =
            url.query.as_ref().map_or(url.path.clone(), |query| format!("{}?{query}", url.path));
        let call = || {
            self.gateway
                .request(request.method.clone(), &path)
                .headers(headers.clone())
                .body(body.clone())
        };
        let answer =
            TeamGateway::send(call, RETRY_FOR).await.map_err(|cause| self.unreachable(&cause))?;
        self.pass_back(answer).await
    }

    fn headers_for(
        &self,
        url: &RequestUrl,
        mut headers: HeaderMap,
    ) -> Result<HeaderMap, ErrorReply> {
        let has_token = self.run.check_token(url).is_some();
        exchange_placeholders(&mut headers, &self.placeholder_keys, has_token)?;
        respond::refuse_websocket(&headers)?;

        let credentials = KEY_HEADERS.iter().filter(|_| !self.forwards_credentials);
        for name in [CONNECTION, CONTENT_LENGTH, EXPECT, HOST, TRANSFER_ENCODING, UPGRADE]
            .iter()
            .chain(credentials)
        {
            headers.remove(name);
        }
        headers.remove("x-steadygate-key");
        for (name, value) in &self.headers {
            // The run's tags come after the agent's own, and so beat them.
            if name == "x-steadygate-tags" {
                headers.append(name, value.clone());
            } else {
                headers.insert(name, value.clone());
            }
        }
        Ok(headers)
    }

    async fn pass_back(&self, answer: reqwest::Response) -> Result<Response, ErrorReply> {
        let status = answer.status();
        let mut headers = answer.headers().clone();
        headers.remove(CONNECTION);
        headers.remove(TRANSFER_ENCODING);

        let id = headers.get(respond::REQUEST_ID).and_then(|id| id.to_str().ok());
        let has_record = headers.contains_key(respond::SESSION);
        let body = if !has_record && status.is_client_error() {
            let body = answer.bytes().await.map_err(|cause| self.unreachable(&cause))?;
            let error: Value = serde_json::from_slice(&body).unwrap_or_default();
            error["error"]["code"].as_str().inspect(|code| self.run.note_early_refusal(Some(code)));
            Body::from(body)
        } else {
            let mut ids = self.call_ids.lock();
            if has_record && ids.len() < MAX_CALL_IDS {
                ids.extend(id.map(str::to_owned));
            }
            // An error breaks the agent's connection too, so the answer cannot look whole.
            Body::new(reqwest::Body::from(answer))
        };

        let mut response = Response::new(body);
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }

    fn unreachable(&self, cause: &reqwest::Error) -> ErrorReply {
        let message = format!(
            "the gateway at {} gave no answer: {}. Try again.",
            self.gateway.base,
            root_cause(cause)
        );
        ErrorReply::transient(StatusCode::BAD_GATEWAY, "gateway_unreachable", message)
    }
}
