//! Fits one call's request to each of its targets: it chooses the dialect and the repairs, and
//! changes both as the upstream's errors demand.

mod dialect_search;
mod rewrite;

use std::sync::Arc;

use http::{HeaderMap, StatusCode};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::ledger::Record;
use crate::translate::{self, Provider, Repair};
use crate::upstream::client::Client;
use crate::upstream::failure::{Cause, Fault};
use crate::upstream::retry::FailedAttempt;
use crate::upstream::routing::{RoutingPlan, Target};
use crate::wire::{Dialect, ErrorReply, Payload};
use dialect_search::DialectSearch;
use rewrite::{Rewrite, RewrittenRequest, as_text};

/// Each repair costs an attempt, and no request has more parameters to mend.
const MAX_NEW_REPAIRS: usize = 8;

/// Decides what one call sends to each of its targets. Most calls go as they came, and keep no state here.
pub struct RequestAdapter<'a> {
    client: &'a Client,
    plan: &'a RoutingPlan,
    original: &'a Payload,
    clients_headers: &'a HeaderMap,
    may_hold_envelopes: bool,
    dialects: DialectSearch<'a>,
    adaptations: Mutex<Vec<Adaptation>>,
}

/// What the call has learnt of one model at one upstream.
struct Adaptation {
    target: Target,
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
        has_own_path: bool,
    ) -> Self {
        Self {
            client,
            plan,
            original,
            clients_headers,
            may_hold_envelopes: translate::may_hold_envelopes(original.original()),
            dialects: DialectSearch::new(plan, original.endpoint, has_own_path),
            adaptations: Mutex::default(),
        }
    }

    /// Rewrites the request for `target`, unless it can go as it is or has been rewritten already.
    pub async fn prepare(&self, target: &Target) -> Result<(), ErrorReply> {
        // With every dialect ruled out, another key or model still gets the call as it came.
        let clients = self.clients_dialect();
        let dialect = self.dialects.next(target).unwrap_or(clients);
        match self.prepare_in(target, dialect).await {
            // That the route was missing for another call is no ground for a refusal.
            Err(_) if dialect != clients && self.dialects.may_try_clients(target) => {
                self.prepare_in(target, clients).await
            }
            prepared => prepared,
        }
    }

    async fn prepare_in(
        &self,
        target: &Target,
        dialect: &'static dyn Dialect,
    ) -> Result<(), ErrorReply> {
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
        let is_mended = match self.dialects.note_failure(target, sent.endpoint.dialect, failed) {
            Some(has_another) => {
                self.adaptation(target).new_repairs.clear();
                has_another
            }
            None => self.client.retry.repair && self.add_repair(target, sent, failed),
        };

        // What a stand-in rejects, the upstream that it stands in for may yet take.
        if !is_mended && failed.failure.ends_call() && self.plan.is_stand_in(target) {
            failed.failure.blame_placement();
        }
        is_mended
    }

    /// Only an answer proves that the dialect and the repairs were right.
    pub fn learn_from_answer(&self, target: &Target) {
        let sent = self.request(target);
        let dialect = sent.as_ref().map_or(self.original, |it| &it.payload).endpoint.dialect;
        self.dialects.learn_from_answer(target, dialect);
        for repair in self.existing(target).iter().flat_map(|it| &it.new_repairs) {
            target.upstream.repairs.add(target.sent_model(), dialect, repair.clone());
        }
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
            ErrorReply::new(StatusCode::BAD_REQUEST, Record::CANNOT_TRANSLATE, message)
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
                    new_repairs: Vec::new(),
                    request: None,
                    made_for: None,
                });
            }
            &mut all[at]
        })
    }
}
