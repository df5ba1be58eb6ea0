//! A body's bytes, gathered as they arrive.
//!
//! The allocator keeps freed memory for a while, which with large bodies comes to several times
//! `limits.buffered`. So a large one gets pages of its own, which cost nothing until they are
//! written, and go back at once.

use memmap2::{MmapMut, MmapOptions};

const MAX_ON_HEAP: usize = 1 << 20;

/// A growable buffer for a body: on the heap while it is small, and then in mapped pages.
#[derive(Debug)]
pub enum BodyBuffer {
    Heap(Vec<u8>),
    /// A mapping, and how many of its bytes are filled.
    Pages(MmapMut, usize),
}

impl BodyBuffer {
    pub fn with_capacity(len: usize) -> Self {
        if len > MAX_ON_HEAP {
            Self::mapped(&[], &[], len)
        } else {
            Self::Heap(Vec::with_capacity(len))
        }
    }

    pub fn len(&self) -> usize {
        self.as_ref().len()
    }

    /// `max_len` is the most that the buffer will ever hold.
    pub fn add(&mut self, piece: &[u8], max_len: usize) {
        let len = self.len() + piece.len();
        match self {
            Self::Heap(bytes) if len <= MAX_ON_HEAP || bytes.len() > MAX_ON_HEAP => {
                bytes.extend_from_slice(piece);
            }
            Self::Pages(pages, filled) if len <= pages.len() => {
                pages[*filled..len].copy_from_slice(piece);
                *filled = len;
            }
            _ => *self = Self::mapped(self.as_ref(), piece, max_len.max(len)),
        }
    }

    /// Copies `start` and `piece` into a new mapping of `capacity` bytes, or to the heap if that fails.
    fn mapped(start: &[u8], piece: &[u8], capacity: usize) -> Self {
        let Ok(pages) = MmapOptions::new().len(capacity).no_reserve_swap().map_anon() else {
            return Self::Heap([start, piece].concat());
        };

        let mut buffer = Self::Pages(pages, 0);
        buffer.add(start, capacity);
        buffer.add(piece, capacity);
        buffer
    }
}

impl AsRef<[u8]> for BodyBuffer {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(pages, filled) => &pages[..*filled],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_every_byte_also_with_too_little_room_or_more_than_can_be_had() {
        let bytes: Vec<u8> = (0..=250).cycle().take(3 * MAX_ON_HEAP).collect();
        for max_len in [bytes.len(), 0, usize::MAX] {
            let mut buffer = BodyBuffer::with_capacity(10);
            bytes.chunks(300_001).for_each(|piece| buffer.add(piece, max_len));
            assert!(buffer.as_ref() == bytes, "{max_len}");
        }
    }
}
