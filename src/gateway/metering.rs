//! Follows each call from its first attempt to its record: reservations, prices, cost and evidence.
//!
//! | Type | Role |
//! |---|---|
//! | [`Metering`] | The services that all calls share |
//! | [`CallMeter`] | The relay's handle on one call, which makes sure of exactly one settled record |
//! | `MeteredCall` | The state behind that handle, which the retry loop and the checkpoint task share |
//! | `RecordBuilder` | The part of that state that changes: attempts, times and usage |
//! | `CostCalculator` | Prices those attempts whenever a record is made |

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
pub use refusals::looping;
pub use services::Metering;
