//! The two databases, and how values go into their rows and come back. No rule of accounting is here.

pub mod caps;
pub mod data_folder;
pub mod database;
pub mod error;
mod migrations;
pub mod postgres;
pub mod process_lock;
pub mod reader;
pub mod records;
pub mod row;
pub mod spend;
pub mod sql;
pub mod sqlite;
pub mod sums;
pub mod url;
