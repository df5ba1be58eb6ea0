//! The admin API and the dashboard.

mod api;
mod browser;
pub mod dashboard;
mod openapi;
mod truth;
