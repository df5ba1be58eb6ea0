//! What an operator changes in a store, beside running gateways. Most are one text of SQL for either
//! database.

pub mod forgetting;
pub mod former_holder;
mod repricing;
mod terms;

pub use repricing::replace_costs;
pub use terms::TermsEdit;
