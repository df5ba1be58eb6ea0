//! What a call asks of an upstream.

use jiff::Timestamp;

use crate::wire::Dialect;

/// The name of the upstream that last answered a session, and when it did.
pub type LastUpstream = (String, Timestamp);

/// The facts about a call that decide which upstreams may take it.
#[derive(Clone, Copy, Debug)]
pub struct RoutingNeeds<'a> {
    pub owner: &'a str,
    pub credential_hash: [u8; 32],
    /// `None` for a call that names none, which any upstream may take.
    pub model: Option<&'a str>,
    /// The models to try, in order, while that one is down.
    pub fallbacks: &'a [&'a str],
    /// Otherwise it only names one, as the counting of tokens does, and no limit on models concerns it.
    pub runs_model: bool,
    pub dialect: &'a dyn Dialect,
    /// The route is of no known dialect, and `dialect` is only what the client seems to speak.
    pub dialect_is_guess: bool,
    /// Its route has a counterpart in the other dialects.
    pub can_be_translated: bool,
    pub session: Option<&'a str>,
    /// The session's last upstream, as other nodes have reported it.
    pub last_upstream_in_fleet: Option<&'a LastUpstream>,
    /// The upstream that holds the answer which this call goes on from.
    pub continues_at: Option<&'a str>,
    /// Under `run`: which of the upstreams in its own settings the agent meant.
    pub extra_base: Option<usize>,
    /// What in the call bars it from upstreams that have their own key.
    pub unfit_for_own_key: Option<&'a str>,
}
