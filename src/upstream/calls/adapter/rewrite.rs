//! Makes another request of the client's, where its bytes cannot go upstream as they are.

use std::sync::Arc;

use bytes::Bytes;

use crate::translate::{self, Provider, Repair, Translation, Untranslatable};
use crate::upstream::buffers::{BufferPermit, SizeClass};
use crate::upstream::retry::RequestChanges;
use crate::wire::{Endpoint, ErrorReply, Payload, Request};

/// What is to be done to a request, beside removing the envelopes that are not for its upstream.
#[derive(Debug)]
pub struct Rewrite {
    /// Whom to translate it for.
    pub provider: Option<Provider>,
    pub repairs: Vec<Repair>,
}

/// A request in its upstream's dialect, which is sent as if a client had written it.
#[derive(Debug)]
pub struct RewrittenRequest {
    pub payload: Payload,
    pub translation: Option<Arc<Translation>>,
    pub changes: RequestChanges,
}

/// `Ok(None)` if nothing had to change after all.
type RewriteResult = Result<Option<RewrittenRequest>, Untranslatable>;

impl Rewrite {
    /// The outer error is the gateway's own. `permit` will count the new body.
    pub async fn run(
        self,
        original: &Payload,
        permit: BufferPermit,
    ) -> Result<RewriteResult, ErrorReply> {
        let endpoint = original.endpoint;
        let pieces = original.with_notes();
        let job = move || {
            let body =
                if let [whole] = &pieces[..] { whole.clone() } else { pieces.concat().into() };
            self.apply(endpoint, &body, permit)
        };
        SizeClass::of(original.original().len()).run(job).await
    }

    fn apply(
        self,
        mut endpoint: &'static Endpoint,
        original: &Bytes,
        permit: BufferPermit,
    ) -> RewriteResult {
        let mut changes = RequestChanges::default();
        let mut translation = None;
        let mut rewritten = if let Some(provider) = &self.provider {
            let upstreams_endpoint = Endpoint::main_of(provider.dialect);
            let (body, translated) =
                Translation::of_request(endpoint, as_text(original), provider)?;
            changes.dropped_fields.clone_from(&translated.dropped_fields);
            translation = Some(Arc::new(translated));
            endpoint = upstreams_endpoint;
            Some(body)
        } else {
            let body = translate::without_envelopes(endpoint.dialect, as_text(original));
            changes.dropped_fields.extend(body.as_ref().map(|_| "foreign_reasoning".to_owned()));
            body
        };

        for repair in &self.repairs {
            if let Some(repaired) = repair.apply(as_text(rewritten.as_deref().unwrap_or(original)))
            {
                rewritten = Some(repaired);
                changes.repairs.retain(|parameter| parameter != repair.parameter);
                changes.repairs.push(repair.parameter.to_owned());
            }
        }

        let Some(body) = rewritten.map(|body| permit.attach(body)) else { return Ok(None) };
        // Arguments that were a string have become an object, which may nest past the limit.
        let request = Request::parse(endpoint, &body)
            .map_err(|_| Untranslatable::new("arguments", "nests too deeply"))?;
        Ok(Some(RewrittenRequest {
            payload: Payload::new(&body, &request, Vec::new()),
            translation,
            changes,
        }))
    }
}

/// A body that has been parsed, or that we wrote, is UTF-8.
pub fn as_text(body: &[u8]) -> &str {
    simdutf8::basic::from_utf8(body).unwrap_or_default()
}
