//! Errors that upstreams report, and errors that the gateway sends.

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use super::json::{self, Json};
use super::sse::Event;
use crate::text::start_of;

/// Codes of a spent quota or budget, which upstreams send under many statuses and in many places.
const SPENT_QUOTA_CODES: [&str; 10] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "billing_not_active",
    "billing_error",
    "enforced_spend_limit_reached",
    "budget_exceeded",
];

/// Messages of a spent quota, from upstreams that give no code.
const SPENT_QUOTA_PHRASES: [&str; 2] = ["Budget has been exceeded", "credit balance is too low"];

/// Alibaba gives its limit on tokens a minute the code of OpenAI's spent quota.
const RATE_LIMIT_PHRASES: [&str; 2] = ["Allocated quota exceeded", "error-code#token-limit"];

/// Parts of finish reasons that say that the upstream gave up, as Z.ai's `network_error` does.
const FAILURE_REASON_PARTS: [&str; 9] = [
    "error",
    "fail",
    "abort",
    "cancel",
    "timeout",
    "insufficient",
    "overload",
    "unavailable",
    "malformed",
];

const MAX_QUOTED_LEN: usize = 2000;

/// An error in an upstream's own words. The message may quote a prompt or a key: it goes to the
/// client, and never to the log or the store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UpstreamError {
    pub kind: Option<String>,
    /// As it was sent: a string, a number or null.
    pub code: Value,
    pub message: String,
    /// The member of the request that it blames.
    pub param: Option<String>,
    pub spent_quota: Option<SpentQuota>,
    /// How long its body asks the client to wait.
    pub wait: Option<Duration>,
    /// It came as a finish reason, so the model had begun to answer.
    pub is_finish_reason: bool,
}

/// How an error says that a quota or a budget is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpentQuota {
    /// By a type or a code.
    Named,
    /// Only in its message, which may be quoting something else.
    Mentioned,
}

impl UpstreamError {
    /// Whether `code` rejects state that only another upstream knows: encrypted reasoning, or a
    /// stored response.
    pub fn is_of_foreign_state(code: &str) -> bool {
        matches!(code, "invalid_encrypted_content" | "previous_response_not_found")
    }

    /// Whether a finish reason says that the upstream gave up.
    pub(super) fn is_failure_reason(finish_reason: &str) -> bool {
        let reason = finish_reason.to_lowercase();
        FAILURE_REASON_PARTS.iter().any(|part| reason.contains(part))
    }

    pub(super) fn of_finish_reason(reason: &str) -> Self {
        Self {
            kind: Some("server_error".to_owned()),
            code: reason.into(),
            message: format!("server error: the upstream stopped with the reason `{reason}`"),
            is_finish_reason: true,
            ..Self::default()
        }
    }

    /// For an answer that ended properly, but that the client cannot be given as whole.
    pub fn malformed(problem: &str) -> Self {
        Self {
            kind: Some("server_error".to_owned()),
            code: "malformed_answer".into(),
            message: format!("server error: the upstream's answer cannot be translated: {problem}"),
            is_finish_reason: true,
            ..Self::default()
        }
    }

    /// Reads an `error` member, which is an object or a bare message.
    pub(super) fn read(error: Json<'_>) -> Option<Self> {
        let [kind, code, message, param] = error.fields(["type", "code", "message", "param"]);
        let is_set = error.text_len() > 0 || (error.is_object() && error.raw() != "{}");

        is_set.then(|| Self {
            // LiteLLM writes Python's "None", and a flat event's type is only "error".
            kind: kind.text().map(Into::into).filter(|kind| kind != "None" && kind != "error"),
            code: code
                .text()
                .map(Value::from)
                .or(code.count().map(Value::from))
                .unwrap_or_default(),
            message: message.or(error).text().unwrap_or_default().into_owned(),
            param: param.text().map(Into::into),
            spent_quota: spent_quota(error),
            wait: stated_wait(error),
            is_finish_reason: false,
        })
    }

    /// Reads an event's data as an error, whatever its shape.
    pub(super) fn from_event_data(event: &Event<'_>) -> Self {
        Json::parse(&event.data)
            .and_then(Self::read)
            .unwrap_or_else(|| Self { message: event.data.to_string(), ..Self::default() })
    }

    /// Reads an `event: error` that has no `error` member. `None` for an event of another name.
    pub(super) fn from_error_event(event: &Event<'_>) -> Option<Self> {
        (event.name == "error").then(|| Self::from_event_data(event))
    }

    /// Reads the body of an HTTP error. `None` if it has no `error` member.
    pub fn from_body(body: &[u8]) -> Option<Self> {
        let body = str::from_utf8(body).ok()?.trim();
        // Gemini puts it in a list of one.
        let listed = body.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let [error] = json::read_object(listed.unwrap_or(body), ["error"])?;
        Self::read(error)
    }

    /// Makes what it can of the body of an HTTP error that has no `error` member.
    pub fn from_other_body(body: &[u8]) -> Option<Self> {
        let text = str::from_utf8(body).ok()?.trim();
        if text.is_empty() || text.starts_with('<') {
            return None;
        }

        let mut error = Json::parse(text).and_then(Self::read).unwrap_or_default();
        if error.message.is_empty() {
            start_of(text, MAX_QUOTED_LEN).clone_into(&mut error.message);
        }
        Some(error)
    }

    /// The HTTP status that many upstreams put in `code`.
    pub fn status(&self) -> Option<StatusCode> {
        let number = self.code.as_u64().or_else(|| self.code.as_str()?.parse().ok())?;
        let status = StatusCode::from_u16(number.try_into().ok()?).ok()?;
        (status.is_client_error() || status.is_server_error()).then_some(status)
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let code = if let Value::String(code) = &mut self.code { Some(code) } else { None };
        [Some(&mut self.message), self.kind.as_mut(), self.param.as_mut(), code]
            .into_iter()
            .flatten()
    }

    /// The names that the upstream gave the error: its code, then its type.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let code = self.code.as_str().filter(|_| self.status().is_none());
        code.into_iter().chain(self.kind.as_deref())
    }
}

fn spent_quota(error: Json<'_>) -> Option<SpentQuota> {
    let text = error.raw();
    if RATE_LIMIT_PHRASES.iter().any(|it| text.contains(it)) {
        return None;
    }

    // A quote inside a message is escaped, so only a whole string stands between two plain ones.
    let is_code = |name: &str| SPENT_QUOTA_CODES.contains(&name);
    if text.split('"').any(is_code) {
        return Some(SpentQuota::Named);
    }

    let mut words = text.split(|c: char| c != '_' && !c.is_ascii_alphanumeric());
    let is_mentioned = words.any(is_code) || SPENT_QUOTA_PHRASES.iter().any(|it| text.contains(it));
    is_mentioned.then_some(SpentQuota::Mentioned)
}

/// The wait that an error asks for: OpenAI's `resets_in_seconds`, or Google's `retryDelay`.
fn stated_wait(error: Json<'_>) -> Option<Duration> {
    let [mut wait, details] = error.fields(["resets_in_seconds", "details"]);
    details.for_each(["retryDelay"], |[delay]| wait = wait.or(delay));
    let seconds = wait.raw().trim_matches('"').trim_end_matches('s');
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

/// An error for the client, in no dialect yet.
#[derive(Clone, Debug)]
pub struct ErrorReply {
    pub status: StatusCode,
    /// The upstream's own type; otherwise each dialect derives one from the status.
    pub kind: Option<String>,
    pub code: Value,
    pub message: String,
    pub advice: RetryAdvice,
}

/// What a client should do about an error, where its status does not say enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetryAdvice {
    None,
    Retry,
    RetryAfter(Duration),
    /// Every further call would be refused too, so the agent's run should end.
    Stop,
}

impl ErrorReply {
    /// One of the gateway's own errors. `code` is stable, and `message` says what to do.
    pub fn new(status: StatusCode, code: &str, message: impl AsRef<str>) -> Self {
        let message = format!("steadygate: {}", message.as_ref());
        Self { status, kind: None, code: code.into(), message, advice: RetryAdvice::None }
    }

    /// Like [`Self::new`] for a transient fault, in the words that some agents need before they retry.
    pub fn transient(status: StatusCode, code: &str, message: impl AsRef<str>) -> Self {
        let message = format!("server error, {}", message.as_ref());
        Self::new(status, code, message).with_advice(RetryAdvice::Retry)
    }

    pub fn with_advice(self, advice: RetryAdvice) -> Self {
        Self { advice, ..self }
    }

    /// An upstream's error, with its type, code and message kept.
    pub fn relay(status: StatusCode, error: &UpstreamError) -> Self {
        Self {
            status,
            kind: error.kind.clone(),
            code: error.code.clone(),
            message: error.message.clone(),
            advice: RetryAdvice::None,
        }
    }

    pub fn in_openai_form(&self) -> Value {
        let kind = self.kind.as_deref().unwrap_or(match self.status.as_u16() {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            400..=499 => "invalid_request_error",
            _ => "server_error",
        });
        json!({"error": {"message": self.message, "type": kind, "param": null, "code": self.code}})
    }
}
