//! Answers questions about the store, in the same way for the command line, the admin API and the
//! dashboard. No format shows an unknown amount as zero.

pub mod changes;
mod compare;
mod formats;
mod lookup;
mod reconcile;
mod selection;
mod sessions;
mod spend;
mod why;

pub use compare::{CompareQuery, compare};
pub use formats::line::{brief, line};
pub use formats::table::plain_table;
pub use formats::{csv, describe, words, work};
pub use lookup::{ReportError, check_owner, find_session, key_with_budgets};
pub use reconcile::{DateOrder, ProviderExport, reconcile};
pub use selection::{CallSelection, ReportFormat};
pub use sessions::{SessionsQuery, list_sessions, sessions_csv};
pub use spend::{SpendAnswer, SpendQuery, query_spend, today_and_month};
pub use why::{CAPTURE_ADVICE, MAX_CALLS_READ, SessionDiagnosis, why};
