//! What the ledger keeps, as plain values, and the accounting on them. Nothing here does I/O.

pub mod accounting;
pub mod budget;
pub mod cell;
pub mod change;
pub mod diagnosis;
pub mod evidence;
pub mod key;
pub mod labels;
pub mod owner;
pub mod record;
pub mod row_change;
pub mod score;
pub mod totals;
pub mod trouble;
