//! Who may take a call: the upstreams, their keys, and their order.

mod key;
mod known_repairs;
mod known_routes;
mod markups;
mod needs;
mod plan;
mod router;
mod secrets;
mod target;
mod upstream;

pub use needs::RoutingNeeds;
pub use plan::RoutingPlan;
pub use router::Router;
pub use target::{Target, TargetTier};
pub use upstream::{SetupError, Upstream};
