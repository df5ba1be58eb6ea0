//! The two databases, and how values go into their rows and come back. No rule of accounting is here.

pub mod data_folder;
pub mod database;
pub mod error;
pub mod lookup_connection;
mod migrations;
pub mod postgres;
pub mod process_lock;
pub mod row;
pub mod sql;
pub mod sqlite;
pub mod tables;
pub mod url;
