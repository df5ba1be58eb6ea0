//! The questions that reports ask of a store, and the pruning of its records.
//! Most are one text of SQL for either database.

mod activity;
mod budgets;
mod changes;
mod evidence;
mod export;
mod filter;
pub(super) mod keys;
mod prices;
mod pruning;
mod report;
mod rules;
mod search;
mod sessions;

pub use activity::{
    OutcomeCounts, SpendIncrement, busy_sessions, first_quarter, first_record, has_answered,
    increments, latest_requests, model_slices, models, outcome_counts, recent_sessions,
    starting_sessions,
};
pub use budgets::{BudgetSummary, tag_budgets};
pub use changes::changes;
pub use export::export;
pub use filter::Filter;
pub use keys::{KeySummary, Secret, find_secret, has_key, key, key_names, keys, secrets_of};
pub use prices::{keep_price_list, price_lists};
pub use pruning::{BATCH_LEN, PAUSE, prune, pruned_before};
pub use report::{Dimension, SpendReport, nearest_bound, report};
pub use rules::{NoteHistory, note_histories};
pub use search::{SessionCount, SessionSearch, SessionSort, all_sessions, sessions};
pub use sessions::{
    PageRange, SessionLookup, SessionName, SessionSummary, find_session, requests,
    running_requests, session, summaries,
};
