//! One call's requests and answers, copied as they pass.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::file::{CapturedAttempt, CapturedCall, CapturedMessage};
use super::masking::Secrets;
use crate::ledger::Record;

/// For all calls in flight and all that wait to be written. It is apart from `limits.buffered`, so
/// that capture never takes a call's room.
const MAX_MEMORY: usize = 256 << 20;

/// What a call is taken to need beside its bodies.
const OVERHEAD: u32 = 4 << 10;

/// The memory that all captures share.
#[derive(Clone, Debug)]
pub struct MemoryBudget(Arc<Semaphore>);

/// What has been copied of one call so far. Cheap to clone.
#[derive(Clone, Debug)]
pub struct CallCapture(Arc<Mutex<Option<Copies>>>);

/// Takes one attempt's answer as it arrives.
#[derive(Clone, Debug)]
pub struct AttemptCapture {
    call: CallCapture,
    index: usize,
}

/// A call that has ended, on its way to its file.
#[derive(Debug)]
pub struct FinishedCapture {
    file: CapturedCall,
    copies: Copies,
}

/// A call's bytes as they were, credentials and all. They never leave memory in this form.
#[derive(Debug)]
struct Copies {
    clients_headers: HeaderMap,
    attempts: Vec<AttemptCopy>,
    memory: OwnedSemaphorePermit,
    /// More would not fit on the disk.
    max_len: usize,
}

/// What one attempt sent and received.
#[derive(Debug)]
struct AttemptCopy {
    upstream: String,
    url: String,
    request: MessageCopy,
    /// Its request has the body of the one before, which is not copied again.
    repeats_body: bool,
    answer: Option<(StatusCode, MessageCopy)>,
}

/// The headers and the body of a request or an answer.
#[derive(Debug)]
struct MessageCopy {
    headers: HeaderMap,
    body: Vec<u8>,
    is_cut: bool,
}

impl MemoryBudget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(MAX_MEMORY)))
    }
}

impl CallCapture {
    /// `None` if there is no room for even its headers.
    pub(super) fn new(headers: &HeaderMap, budget: &MemoryBudget, max_len: usize) -> Option<Self> {
        let memory = Arc::clone(&budget.0).try_acquire_many_owned(OVERHEAD).ok()?;
        let copies =
            Copies { clients_headers: headers.clone(), attempts: Vec::new(), memory, max_len };
        Some(Self(Arc::new(Mutex::new(Some(copies)))))
    }

    /// Copies the request that an attempt is about to send.
    pub fn attempt(
        &self,
        upstream: &str,
        url: &str,
        headers: &HeaderMap,
        body: &[Bytes],
    ) -> Option<AttemptCapture> {
        let mut copies = self.0.lock();
        let copies = copies.as_mut()?;
        let earlier = copies.attempts.iter().rfind(|it| !it.repeats_body);
        let repeats_body = earlier.is_some_and(|it| is_made_of(&it.request.body, body));

        let mut request = MessageCopy::new(headers);
        for piece in body.iter().filter(|_| !repeats_body) {
            request.add(piece, &mut copies.memory, copies.max_len);
        }
        copies.attempts.push(AttemptCopy {
            upstream: upstream.to_owned(),
            url: url.to_owned(),
            request,
            repeats_body,
            answer: None,
        });
        Some(AttemptCapture { call: self.clone(), index: copies.attempts.len() - 1 })
    }

    /// `None` if nothing was sent.
    pub(super) fn finish(&self, record: &Record) -> Option<FinishedCapture> {
        let copies = self.0.lock().take().filter(|copies| !copies.attempts.is_empty())?;
        Some(FinishedCapture { file: CapturedCall::of(record), copies })
    }
}

impl AttemptCapture {
    pub fn add_head(&self, status: StatusCode, headers: &HeaderMap) {
        if let Some(copies) = &mut *self.call.0.lock() {
            copies.attempts[self.index].answer = Some((status, MessageCopy::new(headers)));
        }
    }

    pub fn add_piece(&self, piece: &[u8]) {
        if let Some(copies) = &mut *self.call.0.lock()
            && let Some((_, answer)) = &mut copies.attempts[self.index].answer
        {
            answer.add(piece, &mut copies.memory, copies.max_len);
        }
    }
}

impl MessageCopy {
    fn new(headers: &HeaderMap) -> Self {
        Self { headers: headers.clone(), body: Vec::new(), is_cut: false }
    }

    fn add(&mut self, piece: &[u8], memory: &mut OwnedSemaphorePermit, max_len: usize) {
        // Escaped for the file, it grows.
        let fits = !self.is_cut && memory.num_permits() + piece.len() <= max_len / 2;
        let len = u32::try_from(piece.len()).ok().filter(|_| fits);
        match len.and_then(|len| Arc::clone(memory.semaphore()).try_acquire_many_owned(len).ok()) {
            Some(more) => {
                memory.merge(more);
                self.body.extend_from_slice(piece);
            }
            None => self.is_cut = true,
        }
    }

    fn masked(&self, secrets: &Secrets) -> CapturedMessage {
        CapturedMessage {
            headers: secrets.mask_headers(&self.headers),
            body: secrets.mask(&String::from_utf8_lossy(&self.body)),
            is_cut: self.is_cut,
        }
    }
}

impl FinishedCapture {
    /// Masks the credentials, which takes too long for a call's own task.
    pub(super) fn into_file(self) -> CapturedCall {
        let Copies { clients_headers, attempts, .. } = &self.copies;
        let mut secrets = Secrets::default();
        secrets.add_from_headers(clients_headers);
        for attempt in attempts {
            secrets.add_from_headers(&attempt.request.headers);
            secrets.add_from_url(&attempt.url);
        }

        let attempts = attempts.iter().map(|attempt| CapturedAttempt {
            upstream: attempt.upstream.clone(),
            url: secrets.mask_url(&attempt.url),
            request: attempt.request.masked(&secrets),
            repeats_body: attempt.repeats_body,
            status: attempt.answer.as_ref().map(|(status, _)| status.as_u16()),
            answer: attempt.answer.as_ref().map(|(_, answer)| answer.masked(&secrets)),
        });
        CapturedCall { attempts: attempts.collect(), ..self.file }
    }
}

fn is_made_of(whole: &[u8], pieces: &[Bytes]) -> bool {
    let rest = pieces.iter().try_fold(whole, |rest, piece| rest.strip_prefix(&piece[..]));
    rest.is_some_and(<[u8]>::is_empty)
}
