//! Which sessions need a look.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::diagnosis::Ending;
use crate::money::Usd;

/// A reason to look at a session. The worst comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trouble {
    StoppedByBudget,
    LastCallFailed,
    LastCallRejected,
    Looped,
    LostCalls,
    AbandonedCalls,
    Finding,
    PoorCache,
}

/// The counts, over a session's whole life, from which its trouble follows.
#[derive(Clone, Copy, Debug, Default)]
pub struct SessionSigns {
    /// `None` until a call has ended.
    pub ending: Option<Ending>,
    pub requests: u64,
    pub lost: u64,
    pub abandoned: u64,
    pub cache_misses: u64,
    pub cache_miss_extra: Usd,
    pub cost: Usd,
    pub has_looped: bool,
    pub has_other_finding: bool,
}

impl SessionSigns {
    /// The worst first.
    pub fn trouble(&self) -> Vec<Trouble> {
        let ended = |ending| self.ending == Some(ending);
        // The call on which it ended is not told twice.
        let earlier_lost = self.lost.saturating_sub(ended(Ending::Failed).into());

        let reasons = [
            (Trouble::StoppedByBudget, ended(Ending::Budget)),
            (Trouble::LastCallFailed, ended(Ending::Failed) || ended(Ending::Interrupted)),
            (Trouble::LastCallRejected, ended(Ending::Rejected)),
            (Trouble::Looped, self.has_looped || ended(Ending::Loop)),
            (Trouble::LostCalls, earlier_lost > 0),
            (Trouble::AbandonedCalls, self.abandoned > 0),
            (Trouble::Finding, self.has_other_finding),
            (Trouble::PoorCache, self.has_poor_cache()),
        ];
        reasons.into_iter().filter(|(_, holds)| *holds).map(|(trouble, _)| trouble).collect()
    }

    /// Several misses, which were a fifth of its calls or made a fifth of its cost.
    fn has_poor_cache(&self) -> bool {
        let is_dear = self.cache_miss_extra.nanos() > self.cost.nanos() / 5;
        self.cache_misses >= 2 && (self.cache_misses * 5 >= self.requests || is_dear)
    }
}
