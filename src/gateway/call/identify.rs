//! The phase that finds a call's session.

use http::HeaderMap;

use super::options::CallOptions;
use crate::access::Caller;
use crate::agents::SessionIds;
use crate::budget::Budgets;
use crate::ledger::{Ledger, Session};
use crate::money::Usd;
use crate::sessions::{FirstCall, FoundSession, SessionClaim, Sessions};

/// Finds or opens the call's session. Also lowers the session's cap to `asked_cap`, which the
/// request itself has set.
pub async fn identify(
    sessions: &Sessions,
    ledger: &Ledger,
    budgets: &Budgets,
    claim: SessionClaim,
    caller: &Caller,
    asked_cap: Option<Usd>,
) -> (Session, Option<FirstCall>) {
    let FoundSession { session, first_call, budget } =
        sessions.identify(claim, &caller.owner, ledger).await;
    if let Some(stored) = budget {
        budgets.open_session(&session.id, &session.owner, &stored).await;
    }
    if let Some(cap) = asked_cap {
        budgets.lower_cap(&session.id, &session.owner, cap).await;
    }
    (session, first_call)
}

/// For a request whose body is not understood, and so shows no conversation.
pub fn claim_without_body(
    options: &CallOptions,
    headers: &HeaderMap,
    caller: &Caller,
) -> SessionClaim {
    SessionClaim::named(options.session.clone())
        .or_else(|| SessionClaim::of_agent(SessionIds::in_headers(headers)))
        .unwrap_or_else(|| SessionClaim::of_credential(&caller.credential_hash))
}
