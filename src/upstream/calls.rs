//! The kinds of call that go to upstreams.

mod adapter;
pub mod forward;
pub mod media;
pub mod metered;
pub mod models;
pub mod price_list;
