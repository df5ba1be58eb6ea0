//! Whether an upstream has lately been cutting its streams in mid-answer.

use std::time::Duration;

use tokio::time::Instant;

/// One cut is an accident.
const MIN_CUTS: u32 = 2;

/// Streams are held until this many in a row have been whole, for each recent cut. At one cut in
/// twenty, 200 whole streams in a row come once in 30,000.
const WHOLE_FOR_EACH_CUT: u32 = 25;
const MAX_WHOLE: u32 = 200;

/// On a quiet gateway time ends the holding instead, and later the memory of the cuts.
const HELD_FOR: Duration = Duration::from_mins(15);
const REMEMBERED_FOR: Duration = Duration::from_hours(1);

/// A count of an upstream's recent cut streams, which decides whether its answers are held whole.
#[derive(Debug, Default)]
pub struct StreamCuts {
    recent: u32,
    whole_since: u32,
    last: Option<Instant>,
}

impl StreamCuts {
    pub fn stream_was_whole(&mut self) {
        self.whole_since = self.whole_since.saturating_add(1);
    }

    pub fn stream_was_cut(&mut self, now: Instant) {
        let is_remembered = self.whole_since < MAX_WHOLE && self.is_within(REMEMBERED_FOR, now);
        let recent = if is_remembered { self.recent.saturating_add(1) } else { 1 };
        *self = Self { recent, whole_since: 0, last: Some(now) };
    }

    pub fn are_frequent(&self, now: Instant) -> bool {
        self.recent >= MIN_CUTS
            && self.whole_since < self.recent.saturating_mul(WHOLE_FOR_EACH_CUT).min(MAX_WHOLE)
            && self.is_within(HELD_FOR, now)
    }

    fn is_within(&self, time: Duration, now: Instant) -> bool {
        self.last.is_some_and(|last| now < last + time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_cuts_start_the_holding_and_whole_streams_or_time_end_it() {
        let mut cuts = StreamCuts::default();
        let now = Instant::now();
        cuts.stream_was_cut(now);
        assert!(!cuts.are_frequent(now));
        cuts.stream_was_cut(now);
        (0..49).for_each(|_| cuts.stream_was_whole());
        assert!(cuts.are_frequent(now) && !cuts.are_frequent(now + HELD_FOR));
        cuts.stream_was_whole();
        assert!(!cuts.are_frequent(now));

        cuts.stream_was_cut(now + HELD_FOR);
        assert!(cuts.are_frequent(now + HELD_FOR), "the earlier cuts still count");
        cuts.stream_was_cut(now + HELD_FOR + REMEMBERED_FOR);
        assert!(!cuts.are_frequent(now + HELD_FOR + REMEMBERED_FOR));
    }
}
