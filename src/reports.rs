//! Answers questions about the store, in the same way for the command line, the admin API and the
//! dashboard. No format shows an unknown amount as zero.

pub mod changes;
mod compare;
pub mod csv;
pub mod describe;
mod line;
mod lookup;
mod reconcile;
mod selection;
mod sessions;
mod spend;
mod table;
mod why;
pub mod words;
pub mod work;

pub use compare::{CompareQuery, compare};
pub use line::{brief, line};
pub use lookup::{ReportError, check_owner, find_session, key_with_budgets};
pub use reconcile::{DateOrder, ProviderExport, reconcile};
pub use selection::{CallSelection, ReportFormat};
pub use sessions::{SessionsQuery, list_sessions, sessions_csv};
pub use spend::{SpendAnswer, SpendQuery, query_spend, today_and_month};
pub use table::plain_table;
pub use why::{CAPTURE_ADVICE, MAX_CALLS_READ, SessionStory, why};
