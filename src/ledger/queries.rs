//! The questions that reports ask of a store, and the changes that `keys` and retention make to it.
//! Each is one text of SQL for either database.

mod activity;
mod evidence;
mod export;
mod filter;
pub(super) mod keys;
mod prices;
mod pruning;
mod report;
mod search;
mod sessions;

pub use activity::{
    SpendIncrement, busy_sessions, first_quarter, first_record, increments, latest_requests,
    model_slices, models, rescued_and_lost, rule_counts,
};
pub use export::export;
pub use filter::Filter;
pub use keys::{KeyEdit, KeySummary, Secret, edit_keys, find_secret, has_key, key_names, keys};
pub use prices::{keep_price_list, price_lists};
pub use pruning::{BATCH_LEN, PAUSE, prune, pruned_before};
pub use report::{Dimension, SpendReport, nearest_bound, report};
pub use search::{SessionSearch, SessionSort, all_sessions, sessions};
pub use sessions::{
    PageRange, SessionLookup, SessionSummary, find_session, requests, running_requests, session,
};
