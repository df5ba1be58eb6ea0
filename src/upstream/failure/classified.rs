//! A classified failure, and the error that a client gets for it.

use std::fmt;
use std::time::Duration;

use http::StatusCode;

use super::cause::{Billing, Cause};
use super::class::{self, FailureClass, Fault};
use crate::wire::{ErrorReply, UpstreamError};

/// A classified failure: its cause, whether it may pass, whose fault it is and what it may have cost.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    pub class: FailureClass,
    pub fault: Fault,
    pub billing: Billing,
    /// From the attempt's start.
    pub took: Duration,
}

impl Failure {
    /// `by_rule` is the class that the operator has given it.
    pub fn classify(
        cause: Cause,
        by_rule: Option<FailureClass>,
        has_clients_credential: bool,
        took: Duration,
    ) -> Self {
        let class = by_rule.unwrap_or_else(|| FailureClass::of(&cause));
        let fault = Fault::of(&cause, class, has_clients_credential);
        Self { billing: cause.billing(took), cause, class, fault, took }
    }

    /// Whether neither this upstream nor another is worth a further attempt.
    pub fn ends_call(&self) -> bool {
        self.class == FailureClass::Final
            && !matches!(self.fault, Fault::Credential | Fault::Placement)
    }

    /// Makes it rule out its own upstream, and no other.
    pub fn blame_placement(&mut self) {
        self.class = FailureClass::Final;
        self.fault = Fault::Placement;
    }

    /// Whether the model may have begun, and with it any tool that the provider runs. That can be
    /// so where nothing is billed, as with a 500.
    pub fn may_have_run(&self) -> bool {
        if self.cause.never_arrived() {
            return false;
        }
        match self.cause.status() {
            Some(400..=499 | 503 | 522 | 529) => false,
            Some(504 | 524) => self.billing != Billing::Nothing,
            _ => !matches!(self.cause, Cause::Redirected(_)),
        }
    }

    /// The error for a client that has had no answer.
    pub fn reply(&self, upstream: &str, attempts: usize) -> ErrorReply {
        let plural = if attempts == 1 { "" } else { "s" };
        self.reply_with_outcome(&format!(
            "no answer from {upstream} after {attempts} attempt{plural}"
        ))
    }

    /// The error that ends an answer which had begun.
    pub fn closing_reply(&self) -> ErrorReply {
        self.reply_with_outcome("the answer is incomplete")
    }

    fn reply_with_outcome(&self, outcome: &str) -> ErrorReply {
        if let Cause::InBand(error) = &self.cause {
            return ErrorReply::relay(self.status_in_band(error), error);
        }

        let (status, code, advice) = self.status_code_and_advice();
        let message = format!("{outcome}: {self}. {advice}");
        if self.class == FailureClass::Final && !matches!(self.cause, Cause::BuffersFull(_)) {
            ErrorReply::new(status, code, message)
        } else {
            ErrorReply::transient(status, code, message)
        }
    }

    fn status_code_and_advice(&self) -> (StatusCode, &'static str, &'static str) {
        let bad_gateway = |code, advice| (StatusCode::BAD_GATEWAY, code, advice);
        let unavailable = |code, advice| (StatusCode::SERVICE_UNAVAILABLE, code, advice);
        let timed_out = |advice| (StatusCode::GATEWAY_TIMEOUT, "upstream_timeout", advice);

        match &self.cause {
            Cause::Dns(_) | Cause::Connect(_) | Cause::ConnectTimeout | Cause::NotHttp => {
                bad_gateway("upstream_unreachable", "Check the upstream's URL and the network.")
            }
            Cause::Proxy(_) | Cause::ProxyDenied => {
                bad_gateway("upstream_unreachable", "Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY.")
            }
            Cause::Tls(_) => bad_gateway(
                "upstream_tls_failed",
                "Check the upstream's certificate, or name its CA in SSL_CERT_FILE.",
            ),
            Cause::Unsent(_)
            | Cause::StaleConnection
            | Cause::Closed(_)
            | Cause::Cut(_)
            | Cause::Empty
            | Cause::Blank
            | Cause::InBand(_) => bad_gateway("upstream_disconnected", "Try again."),
            Cause::Unreadable => bad_gateway(
                "upstream_unreadable",
                "Check that the upstream's URL is its API's base.",
            ),
            Cause::Redirected(_) => bad_gateway(
                "upstream_redirected",
                "If that is the API, make its base the upstream's URL.",
            ),
            Cause::FirstTokenTimeout => timed_out("Try again, or raise timeouts.first_token."),
            Cause::IdleTimeout => timed_out("Try again, or raise timeouts.idle."),
            Cause::EventTooLarge(_) => bad_gateway("event_too_large", "Raise limits.event."),
            Cause::AnswerTooLarge(_) => {
                bad_gateway("answer_too_large", "Stream the call, or raise limits.held_answer.")
            }
            Cause::BuffersFull(_) => {
                unavailable("gateway_busy", "Try again, or raise limits.buffered.")
            }
            Cause::NoSocket => {
                unavailable("gateway_busy", "Try again, or raise the limit on open files.")
            }
            Cause::QueueFull => unavailable("queue_full", "Try again, or raise limits.queued."),
            Cause::QueueTimeout => {
                unavailable("queue_timeout", "Try again, or raise retry.deadline.")
            }
            Cause::Status(rejection) => {
                let advice = match (self.class, rejection.status.as_u16()) {
                    (FailureClass::Final, _) => "It gave no readable cause.",
                    (_, 524) => {
                        "Turn on the upstream's keep-alive, or use its origin address in place of the proxied one."
                    }
                    _ => "Try again later.",
                };
                (rejection.status, "upstream_error", advice)
            }
        }
    }

    /// The status that an error inside a 200 would have had on its own.
    fn status_in_band(&self, error: &UpstreamError) -> StatusCode {
        error.status().unwrap_or(match self.class {
            _ if class::is_spent_quota(&self.cause) => StatusCode::TOO_MANY_REQUESTS,
            FailureClass::Final => StatusCode::BAD_REQUEST,
            FailureClass::Transient | FailureClass::Doubtful => StatusCode::BAD_GATEWAY,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}
