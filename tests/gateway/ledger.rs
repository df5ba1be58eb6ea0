//! What is stored, and the reports on it.

mod disk;
mod durability;
mod journal;
mod reports;
mod spend;
mod sums;
mod upgrades;
