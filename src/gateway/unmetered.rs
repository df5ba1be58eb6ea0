//! A call that may cost money on a route that cannot be metered. It leaves an unpriced record, so
//! that no total looks complete, and under a cap it is refused.

use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use http::HeaderMap;

use super::options::Options;
use super::reading::RequestFacts;
use super::route::Route;
use super::tab::{Opening, Tab};
use super::{Gateway, respond};
use crate::access::Caller;
use crate::agents::SessionIds;
use crate::ledger::Outcome;
use crate::rules::Notes;
use crate::sessions::Claim;
use crate::upstream::{Forward, Plan, Unanswered};
use crate::wire::{Demand, ErrorReply, Progress};

impl Gateway {
    pub(super) async fn open_unmetered(
        self: &Arc<Self>,
        id: &str,
        request: &RequestFacts,
        headers: &HeaderMap,
        route: &Route,
        caller: &Caller,
    ) -> Result<Tab, ErrorReply> {
        let options =
            Options::read(headers, route, &self.rules)?.under(caller.key(), self.run.as_deref());
        let claim = Claim::named(options.session)
            .or_else(|| Claim::of_agent(SessionIds::in_headers(headers)))
            .unwrap_or_else(|| Claim::of_credential(&caller.credential_hash));
        let (session, _) = self.sessions.identify(claim, &caller.owner, &self.ledger).await;
        if let Some(cap) = options.cap {
            self.budgets.lower_cap(&session.id, &session.owner, cap).await;
        }
        let opening = Opening {
            id,
            request,
            demand: Demand::default(),
            session,
            first_call: None,
            key: caller.key(),
            tags: options.tags,
            asked_cap: options.cap,
            had_choice: false,
            parent: self.telemetry.parent(headers),
            notes: &Notes::default(),
            open_run: None,
        };
        Ok(Tab::open(self, opening))
    }

    /// Its record is written when the headers come, since the body would add nothing to it.
    pub(super) async fn forward_unmetered(
        &self,
        request: &Forward<'_>,
        plan: Plan,
        mut tab: Tab,
    ) -> Response {
        let (mut response, outcome) = match self
            .upstreams
            .forward(request, plan, &*tab.observer())
            .await
        {
            Ok((head, body)) => {
                tab.commit(&head, &Progress::default());
                (respond::with(head, Body::from_stream(self.upstreams.pass_on(body))), Outcome::Ok)
            }
            Err(Unanswered::GaveUp(gave_up)) => {
                (respond::gave_up(request.dialect, gave_up), Outcome::Failed)
            }
            Err(Unanswered::Barred(refusal)) => {
                tab.refuse(&refusal);
                (respond::error(request.dialect, &refusal), Outcome::Refused)
            }
        };
        tab.stamp(&mut response);
        tab.stamp_attempts(&mut response);
        tab.settle(outcome).await;
        response
    }
}
