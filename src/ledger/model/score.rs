//! How well a session did its task, as somebody else has judged it.

use serde::{Deserialize, Serialize};

/// Any measure fits, and sums of squares stay far from overflow.
const MAX_SCORE: f64 = 1e12;

/// A finite number, of which more is better.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "f64")]
pub struct Score(f64);

/// A new score for a session. Of two, the later wins.
#[derive(Debug, Deserialize, Serialize)]
pub struct ScoreChange {
    pub session: String,
    pub owner: String,
    /// `None` removes it.
    pub score: Option<Score>,
    /// Milliseconds since 1970.
    pub set_at: i64,
}

impl Score {
    pub fn value(self) -> f64 {
        self.0
    }
}

impl From<bool> for Score {
    fn from(has_passed: bool) -> Self {
        Self(has_passed.into())
    }
}

impl TryFrom<f64> for Score {
    type Error = &'static str;

    fn try_from(score: f64) -> Result<Self, Self::Error> {
        (score.abs() <= MAX_SCORE)
            .then_some(Self(score))
            .ok_or("expected a number from -1e12 to 1e12")
    }
}
