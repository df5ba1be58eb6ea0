//! A fast path for deltas. Most differ from the event before them only in their piece of the answer
//! and in their padding, and so need no parsing.

use std::ops::Range;

use memchr::{memmem, memrchr};

use crate::wire::dialect::DeltaPiece;
use crate::wire::json::Json;

/// The longest event that becomes a template, since a stream keeps it for minutes.
const MAX_LEN: usize = 1024;

/// Members that change with each event, and that no dialect reads.
const UNREAD_MEMBERS: [&str; 2] = [r#""obfuscation":"#, r#""sequence_number":"#];

/// The last delta, with gaps where later ones may differ from it.
#[derive(Debug, Default)]
pub struct DeltaTemplate {
    frame: String,
    /// In order. Empty while there is no template.
    gaps: Vec<(Range<usize>, GapKind)>,
    is_text: bool,
}

/// What may stand in a gap.
#[derive(Clone, Copy, Debug)]
enum GapKind {
    /// A string that is not empty.
    Piece,
    /// Any string or number.
    Unread,
    Spaces,
}

impl DeltaTemplate {
    pub fn clear(&mut self) {
        self.gaps.clear();
    }

    /// Makes `frame` the template. It must have added nothing to the answer but `piece`.
    pub fn learn(&mut self, frame: &str, piece: &DeltaPiece) {
        self.clear();
        let Some(at) = piece.range_in(frame).filter(|_| frame.len() <= MAX_LEN) else { return };
        frame.clone_into(&mut self.frame);
        self.is_text = piece.is_text;
        self.gaps.push((at, GapKind::Piece));

        for key in UNREAD_MEMBERS {
            let start = memmem::rfind(frame.as_bytes(), key.as_bytes()).map(|at| at + key.len());
            let value =
                start.and_then(|at| Some(at..at + Json::scalar_at(&frame[at..])?.raw().len()));
            self.gaps.extend(value.map(|value| (value, GapKind::Unread)));
        }
        if let Some(end) = memrchr(b'}', frame.as_bytes()) {
            self.gaps.push((frame[..end].trim_end_matches(' ').len()..end, GapKind::Spaces));
        }

        self.gaps.sort_unstable_by_key(|(at, _)| at.start);
        if !self.gaps.is_sorted_by(|(one, _), (next, _)| one.end <= next.start) {
            self.clear();
        }
    }

    /// The piece in `frame` and whether it is text, if `frame` differs from the template only in its gaps.
    pub fn match_piece<'f>(&self, frame: &'f str) -> Option<(Json<'f>, bool)> {
        let mut rest = frame;
        let mut matched = 0;
        let mut piece = None;
        for (at, kind) in &self.gaps {
            rest = rest.strip_prefix(&self.frame[matched..at.start])?;
            rest = if let GapKind::Spaces = kind {
                rest.trim_start_matches(' ')
            } else {
                let value = Json::scalar_at(rest)?;
                piece = piece.or(matches!(kind, GapKind::Piece).then_some(value));
                &rest[value.raw().len()..]
            };
            matched = at.end;
        }
        let piece = piece.filter(|it| it.text_len() > 0 && *rest == self.frame[matched..])?;
        Some((piece, self.is_text))
    }
}
