//! How a call's record gets into the store.
//!
//! A process appends each entry to a file of its own, and that is all that an answer's ending waits
//! for. Its [`writer`] task then folds the journals into SQLite, many entries to a transaction. That
//! transaction also notes how far each journal is folded, so any process may fold any journal, and
//! each entry counts exactly once.

mod apply;
mod backlog;
pub mod entry;
pub mod file;
pub mod fold;
mod reservations;
pub mod writer;

pub use backlog::StoreHealth;
