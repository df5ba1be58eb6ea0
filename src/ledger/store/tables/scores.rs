//! Rows of `scores`, which several processes and nodes may change at once.

pub const COLUMNS: &str = "session, owner, score, set_at";

/// Ends an insert into `scores AS b`. The later score wins, in whichever order they arrive.
pub const MERGE: &str = "ON CONFLICT (session, owner) DO UPDATE SET
    score = excluded.score, set_at = excluded.set_at WHERE excluded.set_at >= b.set_at";
