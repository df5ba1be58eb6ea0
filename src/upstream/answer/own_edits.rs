//! Takes back, or makes up for, an edit of ours that an upstream has refused.

use std::sync::Arc;

use crate::upstream::failure::{Cause, FailureClass};
use crate::upstream::retry::FailedAttempt;
use crate::upstream::routing::{Target, Upstream};
use crate::wire::{Payload, PayloadVariant};

/// Which of the gateway's own edits a request gets, for the rest of its call.
#[derive(Debug, Default)]
pub struct OwnEdits {
    pub drops_thinking: bool,
    stream_was_refused: bool,
    usage_option_was_refused_by: Vec<Arc<Upstream>>,
    /// These have timed out on the call without `stream`, as they would again.
    needs_stream_at: Vec<Arc<Upstream>>,
}

impl OwnEdits {
    /// The request as it stands for `target`.
    pub fn variant<'t>(&self, target: &'t Target, payload: &Payload) -> PayloadVariant<'t> {
        let upstream = &target.upstream;
        PayloadVariant {
            model: Some(target.sent_model()).filter(|sent| *sent != payload.model),
            omits_usage_option: contains(&self.usage_option_was_refused_by, upstream)
                || upstream.rejects_usage_option.contains_key(target.model()),
            as_stream: contains(&self.needs_stream_at, upstream) && !self.stream_was_refused,
            drops_thinking: self.drops_thinking,
        }
    }

    /// Only an answer without the usage option proves that the option was at fault.
    pub fn learn_from_answer(&self, upstream: &Arc<Upstream>, model: &str) {
        if contains(&self.usage_option_was_refused_by, upstream) {
            upstream.rejects_usage_option.insert(model.to_owned(), ());
        }
    }

    /// True if it has mended a request that was refused for something that our edits can have caused.
    /// Each change happens once and counts against no limit, or the gateway could fail a call that
    /// was sound.
    pub fn mend(
        &mut self,
        upstream: &Arc<Upstream>,
        payload: &Payload,
        sent: PayloadVariant<'_>,
        failed: &FailedAttempt,
    ) -> bool {
        let error_text = match &failed.failure.cause {
            cause if matches!(cause.status(), Some(400 | 422)) => {
                String::from_utf8_lossy(failed.body.as_deref().unwrap_or_default())
            }
            Cause::InBand(error) if failed.failure.class == FailureClass::Final => {
                error.message.as_str().into()
            }
            // An answer's first bytes would have prevented Cloudflare's timeout.
            cause
                if cause.status() == Some(524) && payload.can_be_streamed() && !sent.as_stream =>
            {
                self.needs_stream_at.push(Arc::clone(upstream));
                return false;
            }
            // A stream that cannot be assembled would fail alike each time, at full price.
            Cause::Unreadable if sent.as_stream => {
                self.stream_was_refused = true;
                return false;
            }
            _ => return false,
        };

        let names_stream = || {
            let error_text = error_text.to_lowercase();
            error_text.split(|c: char| !c.is_alphabetic()).any(|word| word.starts_with("stream"))
        };
        if !sent.drops_thinking && payload.could_drop_thinking_for(&error_text) {
            self.drops_thinking = true;
        } else if payload.asks_for_usage(sent) && Payload::complains_of_usage_option(&error_text) {
            self.usage_option_was_refused_by.push(Arc::clone(upstream));
        } else if sent.as_stream && names_stream() {
            self.stream_was_refused = true;
        } else {
            return false;
        }
        true
    }
}

fn contains(upstreams: &[Arc<Upstream>], upstream: &Arc<Upstream>) -> bool {
    upstreams.iter().any(|it| Arc::ptr_eq(it, upstream))
}
