//! Follows each call from its first attempt to its record: reservations, prices, cost and evidence.

mod background;
mod call_meter;
mod cost_calculator;
mod evidence_recorder;
mod log;
mod metered_call;
mod price_lists;
mod record_builder;
mod refusals;
mod services;

pub use background::BackgroundResponses;
pub use call_meter::CallMeter;
pub use evidence_recorder::EvidenceRecorder;
pub use price_lists::PriceLists;
pub use record_builder::CallStart;
pub use services::Metering;
