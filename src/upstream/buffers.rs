//! Counts the bytes of all requests and held answers against `limits.buffered`.

mod body_buffer;
mod size_class;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use body_buffer::BodyBuffer;
use bytes::Bytes;
pub use size_class::SizeClass;

use crate::units::Size;

/// An answer may always hold this much, which is no more than its sockets do.
const SMALL_ANSWER: usize = 64 << 10;

/// The memory budget that all requests and held answers share. Clones share the count.
#[derive(Clone, Debug)]
pub struct Buffers {
    limit: usize,
    used: Arc<AtomicUsize>,
}

/// A share of the memory budget, which counts until this is dropped.
#[derive(Debug)]
pub struct BufferPermit {
    buffers: Buffers,
    len: usize,
}

impl Buffers {
    pub fn new(limit: Size) -> Self {
        Self { limit: limit.0, used: Arc::default() }
    }

    /// Shares the count of `earlier`, so that its permits still count after a reload.
    pub(super) fn inherit_from(&mut self, earlier: &Self) {
        self.used = Arc::clone(&earlier.used);
    }

    pub fn permit(&self) -> BufferPermit {
        BufferPermit { buffers: self.clone(), len: 0 }
    }

    pub fn has_room_for(&self, len: usize) -> bool {
        self.used.load(Ordering::Relaxed).saturating_add(len) <= self.limit
    }
}

impl BufferPermit {
    /// Counts `len` bytes of a request. False if they do not fit, and the caller must drop them.
    pub fn fit_request(&mut self, len: usize) -> bool {
        self.resize(len) <= self.buffers.limit
    }

    /// The same for an answer. It is paid for and about to free its request, so it may pass the
    /// limit by an eighth.
    pub fn fit_answer(&mut self, len: usize) -> bool {
        let ceiling = self.buffers.limit.saturating_add(self.buffers.limit / 8);
        self.resize(len) <= ceiling || len <= SMALL_ANSWER
    }

    /// Makes `bytes` count for as long as any part of them lives, as in a slow client's queue.
    pub fn attach(mut self, bytes: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        self.resize(bytes.as_ref().len());
        Bytes::from_owner(CountedBytes { bytes, _permit: self })
    }

    /// Shrinks this permit to `rest`, and returns `bytes` under a permit of their own if they are
    /// large.
    pub fn pass_on(&mut self, bytes: Vec<u8>, rest: usize) -> Bytes {
        self.resize(rest);
        if bytes.len() <= SMALL_ANSWER { bytes.into() } else { self.buffers.permit().attach(bytes) }
    }

    /// Returns the new total of all permits.
    fn resize(&mut self, len: usize) -> usize {
        let change = len.wrapping_sub(std::mem::replace(&mut self.len, len));
        self.buffers.used.fetch_add(change, Ordering::Relaxed).wrapping_add(change)
    }
}

impl Drop for BufferPermit {
    fn drop(&mut self) {
        self.resize(0);
    }
}

/// Bytes together with the permit that counts them.
struct CountedBytes<B> {
    bytes: B,
    _permit: BufferPermit,
}

impl<B: AsRef<[u8]>> AsRef<[u8]> for CountedBytes<B> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}
