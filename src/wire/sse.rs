//! Server-sent events: finds their boundaries and keeps their bytes.

use std::borrow::Cow;
use std::mem;

/// Splits a stream into whole events, wherever its reads end. Buffers only an unfinished event.
#[derive(Debug)]
pub struct EventScanner {
    limit: usize,
    unfinished: Vec<u8>,
    position: LinePosition,
}

/// The error for an event that is longer than the scanner's limit.
#[derive(Debug, PartialEq, Eq)]
pub struct EventTooLarge;

/// Where the scanner is in a line.
///
/// Lines end in LF, CR or CRLF, and a CRLF may straddle two reads.
#[derive(Clone, Copy, Debug)]
enum LinePosition {
    LineStart,
    InLine,
    AfterLineCr,
    AfterBlankLineCr,
}

impl EventScanner {
    pub fn new(limit: usize) -> Self {
        Self { limit, unfinished: Vec::new(), position: LinePosition::LineStart }
    }

    /// Takes the next event, with its closing blank line, off the front of `read`.
    /// `None` once `read` is used up.
    pub fn next<'r>(
        &mut self,
        read: &mut &'r [u8],
    ) -> Result<Option<Cow<'r, [u8]>>, EventTooLarge> {
        let boundary = self.find_boundary(read);
        let (taken, rest) = read.split_at(boundary.unwrap_or(read.len()));
        *read = rest;

        if self.unfinished.len() + taken.len() > self.limit {
            return Err(EventTooLarge);
        }
        if boundary.is_some() && self.unfinished.is_empty() {
            return Ok(Some(taken.into()));
        }

        self.unfinished.extend_from_slice(taken);
        Ok(boundary.map(|_| self.take_unfinished().into()))
    }

    pub fn unfinished_len(&self) -> usize {
        self.unfinished.len()
    }

    pub fn take_unfinished(&mut self) -> Vec<u8> {
        mem::take(&mut self.unfinished)
    }

    fn find_boundary(&mut self, read: &[u8]) -> Option<usize> {
        use LinePosition::{AfterBlankLineCr, AfterLineCr, InLine, LineStart};

        let mut at = 0;
        loop {
            if let InLine = self.position {
                at += memchr::memchr2(b'\n', b'\r', &read[at..])?;
            }

            let (position, boundary) = match (self.position, read.get(at)?) {
                (LineStart | AfterBlankLineCr, b'\n') | (AfterLineCr, b'\r') => {
                    (LineStart, Some(at + 1))
                }
                (AfterBlankLineCr, _) => (LineStart, Some(at)),
                (InLine | AfterLineCr, b'\n') => (LineStart, None),
                (LineStart, b'\r') => (AfterBlankLineCr, None),
                (InLine, b'\r') => (AfterLineCr, None),
                (LineStart | InLine | AfterLineCr, _) => (InLine, None),
            };

            self.position = position;
            if boundary.is_some() {
                return boundary;
            }
            at += 1;
        }
    }
}

/// The fields of one event.
#[derive(Debug, PartialEq, Eq)]
pub struct Event<'a> {
    pub name: &'a str,
    pub data: Cow<'a, str>,
}

impl<'a> Event<'a> {
    /// `None` for a frame without data, such as a comment.
    pub fn parse(frame: &'a str) -> Option<Self> {
        let mut name = "";
        let mut data: Option<Cow<'a, str>> = None;
        let mut rest = frame.trim_start_matches('\u{feff}');
        while !rest.is_empty() {
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            let line = &rest[..end];
            rest = rest.get(end + 1..).unwrap_or_default();

            let (field, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match (field, &mut data) {
                ("event", _) => name = value,
                ("data", None) => data = Some(value.into()),
                ("data", Some(data)) => data.to_mut().extend(["\n", value]),
                // Not SSE, but older llama.cpp builds report errors so.
                ("error", _) => {
                    name = "error";
                    data = Some(value.into());
                }
                _ => {}
            }
        }

        data.map(|data| Self { name, data })
    }

    /// Whether `frame` sets the stream's last event id.
    pub fn has_id(frame: &[u8]) -> bool {
        let mut line_starts = memchr::memchr2_iter(b'\n', b'\r', frame).map(|end| end + 1);
        frame.starts_with(b"id:") || line_starts.any(|at| frame[at..].starts_with(b"id:"))
    }
}

#[cfg(test)]
mod tests;
