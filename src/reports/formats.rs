//! How figures are written: as CSV, JSON, tables and words.

pub mod csv;
pub mod describe;
pub mod json;
pub mod line;
pub mod table;
pub mod words;
pub mod work;
