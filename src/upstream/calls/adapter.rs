//! Fits one call's request to each of its targets: it chooses the dialect and the repairs, and
//! changes both as the upstream's errors demand.

use std::sync::Arc;

use http::{HeaderMap, StatusCode};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::rewrite::{Rewrite, RewrittenRequest, as_text};
use crate::translate::{self, Provider, Repair};
use crate::upstream::client::Client;
use crate::upstream::failure::{Cause, Fault};
use crate::upstream::retry::FailedAttempt;
use crate::upstream::routing::{RoutingPlan, Target};
use crate::wire::{Dialect, ErrorReply, Payload};

/// Each repair costs an attempt, and no request has more parameters to mend.
const MAX_NEW_REPAIRS: usize = 8;

/// Decides what one call sends to each of its targets. Most calls go as they came, and keep no state here.
pub struct RequestAdapter<'a> {
    client: &'a Client,
    plan: &'a RoutingPlan,
    original: &'a Payload,
    clients_headers: &'a HeaderMap,
    may_hold_envelopes: bool,
    adaptations: Mutex<Vec<Adaptation>>,
}

/// What the call has learnt of one model at one upstream.
struct Adaptation {
    target: Target,
    /// The dialects whose routes have turned out to be missing, and the error for the first.
    missing_routes: Vec<&'static dyn Dialect>,
    first_missing: Option<FailedAttempt>,
    new_repairs: Vec<Repair>,
    request: Option<Arc<RewrittenRequest>>,
    /// The dialect and the repairs for which `request` was made.
    made_for: Option<(&'static dyn Dialect, Vec<Repair>)>,
}

impl<'a> RequestAdapter<'a> {
    pub fn new(
        client: &'a Client,
        plan: &'a RoutingPlan,
        original: &'a Payload,
        clients_headers: &'a HeaderMap,
    ) -> Self {
        Self {
            client,
            plan,
            original,
            clients_headers,
            may_hold_envelopes: translate::may_hold_envelopes(original.original()),
            adaptations: Mutex::default(),
        }
    }

    /// Rewrites the request for `target`, unless it can go as it is or has been rewritten already.
    pub async fn prepare(&self, target: &Target) -> Result<(), ErrorReply> {
        let dialect = self.next_dialect(target).unwrap_or(self.clients_dialect());
        let repairs = self.repairs(target, dialect);
        let is_as_sent =
            dialect == self.clients_dialect() && repairs.is_empty() && !self.may_hold_envelopes;
        if is_as_sent && self.existing(target).is_none() {
            return Ok(());
        }

        let wanted = Some((dialect, repairs.clone()));
        if self.adaptation(target).made_for != wanted {
            let request = Box::pin(self.rewrite(target, dialect, repairs)).await?;
            let mut adaptation = self.adaptation(target);
            adaptation.request = request.map(Arc::new);
            adaptation.made_for = wanted;
        }
        Ok(())
    }

    /// What has been prepared for `target`. `None`: the client's own request.
    pub fn request(&self, target: &Target) -> Option<Arc<RewrittenRequest>> {
        self.existing(target)?.request.clone()
    }

    /// True if the next attempt at `target` will be in another dialect, or have another repair.
    pub fn mend(&self, target: &Target, sent: &Payload, failed: &mut FailedAttempt) -> bool {
        if failed.is_missing_route(target.sent_model()) {
            self.try_other_dialect(target, sent.endpoint.dialect, failed)
        } else {
            self.client.retry.repair && self.add_repair(target, sent, failed)
        }
    }

    /// Only an answer proves that a route is there, and that the repairs were right.
    pub fn learn_from_answer(&self, target: &Target) {
        let sent = self.request(target);
        let endpoint = sent.as_ref().map_or(self.original, |it| &it.payload).endpoint;
        if endpoint.takes_notes {
            target.upstream.routes.note_answer(endpoint.dialect);
        }
        for repair in self.existing(target).iter().flat_map(|it| &it.new_repairs) {
            target.upstream.repairs.add(target.sent_model(), endpoint.dialect, repair.clone());
        }
    }

    fn try_other_dialect(
        &self,
        target: &Target,
        missing: &'static dyn Dialect,
        failed: &mut FailedAttempt,
    ) -> bool {
        let upstream = &target.upstream;
        let is_known =
            upstream.settings.dialects.is_some() || upstream.routes.has_answered(missing);
        if is_known || !self.may_be_translated(target) {
            return false;
        }

        // An upstream may have a dialect without its route for compaction.
        if self.original.endpoint.takes_notes || missing != self.clients_dialect() {
            upstream.routes.note_missing(missing);
        }
        failed.failure.fault = Fault::Placement;
        let first = {
            let mut adaptation = self.adaptation(target);
            adaptation.missing_routes.push(missing);
            adaptation.new_repairs.clear();
            adaptation.first_missing.get_or_insert_with(|| failed.clone()).clone()
        };

        let has_another = self.next_dialect(target).is_some();
        if !has_another {
            // The client is told about the route that was tried first.
            *failed = first;
        }
        has_another
    }

    fn add_repair(&self, target: &Target, sent: &Payload, failed: &FailedAttempt) -> bool {
        let cause = &failed.failure.cause;
        let is_rejection =
            matches!(cause.status(), Some(400 | 422)) || matches!(cause, Cause::InBand(_));
        let error = failed
            .reported_error()
            .filter(|_| is_rejection && failed.failure.fault == Fault::Request);
        let Some(error) = error else { return false };

        let dialect = sent.endpoint.dialect;
        let is_translated = dialect != self.clients_dialect();
        let text = format!("{} {}", error.param.unwrap_or_default(), error.message);
        let Some(repair) =
            translate::repair_for(&text, as_text(sent.original()), dialect, is_translated)
        else {
            return false;
        };

        let new_repairs = &mut self.adaptation(target).new_repairs;
        let is_new = !new_repairs.contains(&repair) && new_repairs.len() < MAX_NEW_REPAIRS;
        if is_new {
            new_repairs.push(repair);
        }
        is_new
    }

    /// The dialect to speak to `target`. `None` if there is none left to try.
    fn next_dialect(&self, target: &Target) -> Option<&'static dyn Dialect> {
        let clients = self.clients_dialect();
        let missing = self.existing(target).map(|it| it.missing_routes.clone()).unwrap_or_default();
        let first = target.upstream.dialects_for(clients).find(|it| !missing.contains(it))?;
        let may_translate =
            || self.may_be_translated(target) && self.plan.may_translate(target, clients);
        (first == clients || may_translate()).then_some(first)
    }

    /// An agent's own upstream is where its calls went without the gateway.
    fn may_be_translated(&self, target: &Target) -> bool {
        self.original.endpoint.can_be_translated() && !target.upstream.settings.choice.is_agents()
    }

    fn repairs(&self, target: &Target, dialect: &dyn Dialect) -> Vec<Repair> {
        if !self.client.retry.repair {
            return Vec::new();
        }
        let mut repairs = target.upstream.repairs.of(target.sent_model(), dialect);
        repairs.extend(self.existing(target).iter().flat_map(|it| it.new_repairs.clone()));
        repairs
    }

    async fn rewrite(
        &self,
        target: &Target,
        dialect: &'static dyn Dialect,
        repairs: Vec<Repair>,
    ) -> Result<Option<RewrittenRequest>, ErrorReply> {
        let clients = self.clients_dialect();
        let refusal = |problem: String| {
            let message = format!(
                "upstream {} does not speak the {} dialect, and the call cannot be translated to {}: {problem}",
                target.upstream.name,
                clients.name(),
                dialect.name()
            );
            ErrorReply::new(StatusCode::BAD_REQUEST, "cannot_translate", message)
        };

        let url = target.upstream.settings.url.without_query();
        let provider =
            (dialect != clients).then(|| Provider::new(dialect, url, target.sent_model()));
        if provider.is_some()
            && let Some(maker) = target.misdirected_key(self.clients_headers, clients, dialect)
        {
            return Err(refusal(format!(
                "its key is one of {maker}'s, and a maker's key never follows a translated call to another maker. \
                Give the client this upstream's key, or a dummy if it needs none, or set the upstream's `api_key_env`."
            )));
        }

        let rewritten =
            Rewrite { provider, repairs }.run(self.original, self.client.buffers.permit());
        rewritten.await?.map_err(|problem| {
            refusal(format!(
                "{problem}. Leave it out, or add an upstream that speaks {}.",
                clients.name()
            ))
        })
    }

    fn clients_dialect(&self) -> &'static dyn Dialect {
        self.original.endpoint.dialect
    }

    fn existing(&self, target: &Target) -> Option<MappedMutexGuard<'_, Adaptation>> {
        let all = self.adaptations.lock();
        MutexGuard::try_map(all, |all| all.iter_mut().find(|it| it.target.is_alike(target))).ok()
    }

    fn adaptation(&self, target: &Target) -> MappedMutexGuard<'_, Adaptation> {
        MutexGuard::map(self.adaptations.lock(), |all| {
            let at = all.iter().position(|it| it.target.is_alike(target)).unwrap_or(all.len());
            if at == all.len() {
                all.push(Adaptation {
                    target: target.clone(),
                    missing_routes: Vec::new(),
                    first_missing: None,
                    new_repairs: Vec::new(),
                    request: None,
                    made_for: None,
                });
            }
            &mut all[at]
        })
    }
}
