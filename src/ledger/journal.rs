//! How a call's record gets into the store.
//!
//! A process appends each entry to a file of its own, and that is all that an answer's ending waits
//! for. Its [`writer`] task then folds the journals: it applies their new entries to SQLite, many to a
//! transaction. That transaction also notes how far each journal is folded, so any process may fold
//! any journal, and each entry counts exactly once.
//!
//! A record goes through these, in order:
//!
//! 1. [`writer::Writer::append`] encodes it, and `backlog` writes it to the [`mod@file`], or keeps it in
//!    memory while the disk is full.
//! 2. The writer's task calls [`fold::fold_then`], which reads each journal from its stored offset.
//! 3. `apply` inserts the record's row, and merges its changes into the tables of sums.

mod apply;
mod backlog;
pub mod entry;
pub mod file;
pub mod fold;
mod pacer;
mod reservations;
pub mod writer;

pub use backlog::StoreHealth;
