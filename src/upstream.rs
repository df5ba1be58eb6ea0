//! Gets an answer out of an upstream, however many attempts that takes.
//!
//! No byte of an answer leaves this module until its attempt commits, and nothing is retried after
//! that. Repeating a POST is this gateway's deliberate policy: an attempt that failed may still have
//! been billed, and each [`Failure`] knows whether it may have.
//!
//! A call enters at [`Upstreams::call`], which hands an attempter from `calls` to the loop in
//! `retry::retry_loop`. The loop has the attempter send each attempt through `client`, and `answer`
//! holds what comes back until the commit.
//!
//! Each part imports only from those below it:
//!
//! | Part | Job |
//! |---|---|
//! | `upstreams`, `calls` | What the gateway asks for: a metered call, a forwarded one, a list |
//! | `answer`, `client` | One request, and its answer up to the commit and beyond |
//! | `retry` | The pure policy, and the loop that obeys it |
//! | `routing` | Who may take a call, and with which credential |
//! | `health` | Outages, rate limits, and the queues in which calls wait |
//! | `transport`, `settings`, `buffers` | Connections; the configuration; memory |
//! | `failure` | What went wrong, and whose fault that is |

mod answer;
mod buffers;
mod calls;
mod client;
mod failure;
mod health;
mod retry;
mod routing;
mod settings;
mod transport;
mod upstreams;

pub use answer::{Answer, AnswerStream, StreamStep};
pub use buffers::{BodyBuffer, BufferPermit, SizeClass};
pub use calls::forward::ForwardedRequest;
pub use calls::media::{MediaAnswer, MediaBody, MediaCall};
pub use calls::metered::Call;
pub use calls::price_list::{PriceListError, PriceListRequest};
pub use failure::{Billing, Failure};
pub use health::UpstreamStatus;
pub use retry::{
    AttemptObserver, AttemptRefusal, FailedAttempt, GaveUp, PendingAttempt, RequestChanges,
    Unanswered,
};
pub use routing::{RoutingNeeds, RoutingPlan, SetupError, Target, Upstream};
pub use settings::{
    BaseUrl, ChosenBy, CommitMode, Limits, ModelMap, ModelSettings, RetrySettings, Timeouts,
    UpstreamSettings,
};
pub use transport::{Body, ResponseHead, UnknownEncoding, root_cause, tls_error};
pub use upstreams::{ExampleCall, Upstreams, UpstreamsConfig};
