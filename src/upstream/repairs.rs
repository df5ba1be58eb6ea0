//! Takes back, or makes up for, an edit of ours that an upstream has refused.

use std::sync::Arc;

use super::Upstream;
use super::attempt::Failed;
use super::call::{Call, Observer};
use super::failure::{Class, Failure};
use super::plan::Candidate;
use crate::wire::{Payload, Variant};

/// Changes to the request that hold for the rest of the call.
#[derive(Default)]
pub struct Repairs {
    drops_thinking: bool,
    stream_was_refused: bool,
    usage_option_was_refused_by: Vec<Arc<Upstream>>,
}

impl Repairs {
    /// The request as it stands for `candidate`, whose name for the model is `model`.
    pub fn variant<'a>(&self, candidate: &Candidate, model: Option<&'a str>) -> Variant<'a> {
        Variant {
            model,
            omits_usage_option: candidate.omits_usage_option,
            as_stream: candidate.needs_stream && !self.stream_was_refused,
            drops_thinking: self.drops_thinking,
        }
    }

    /// Only an answer without the usage option proves that the option was at fault.
    pub fn learn_from_answer(&self, upstream: &Arc<Upstream>, model: &str) {
        if self.usage_option_was_refused_by.iter().any(|it| Arc::ptr_eq(it, upstream)) {
            upstream.rejects_usage_option.insert(model.to_owned(), ());
        }
    }

    /// Mends a request that was refused for something that our edits can have caused. Each repair
    /// happens once and counts against no limit, or the gateway could fail a call that was sound.
    pub fn mend(
        &mut self,
        call: &mut Call,
        candidate: &mut Candidate,
        sent: Variant<'_>,
        failed: &Failed,
        observer: &dyn Observer,
    ) -> bool {
        let complaint = match &failed.failure {
            Failure::Status(rejection) if matches!(rejection.status.as_u16(), 400 | 422) => {
                String::from_utf8_lossy(failed.body.as_deref().unwrap_or_default())
            }
            Failure::InBand(error) if failed.failure.class() == Class::Final => {
                error.message.as_str().into()
            }
            // A stream that cannot be assembled would fail alike each time, at full price.
            Failure::Unreadable if sent.as_stream => {
                self.stream_was_refused = true;
                return false;
            }
            _ => return false,
        };
        if !self.drops_thinking && call.payload.could_drop_thinking_for(&complaint) {
            self.drops_thinking = true;
            Payload::allow_dropping_thinking(&mut call.headers);
            observer.drops_thinking();
        } else if call.payload.asks_for_usage(sent)
            && Payload::complains_of_usage_option(&complaint)
        {
            candidate.omits_usage_option = true;
            self.usage_option_was_refused_by.push(Arc::clone(&candidate.upstream));
        } else if sent.as_stream
            && complaint
                .to_lowercase()
                .split(|c: char| !c.is_alphabetic())
                .any(|word| word.starts_with("stream"))
        {
            self.stream_was_refused = true;
        } else {
            return false;
        }
        true
    }
}
