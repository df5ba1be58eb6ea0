//! `/v1/models` across several upstreams, or for a key that may use only some.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use http::header::{ACCEPT_ENCODING, HeaderValue};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::Upstreams;
use super::call::{GaveUp, Observer};
use super::failure::Failure;
use super::forward::Forward;
use super::plan::{Candidate, Plan};
use super::retries::Stop;
use super::routing::Needs;
use super::settings::Retry;
use crate::units::Count;

/// The list leaves out an upstream that is down, sooner than wait for all its attempts.
const MAX_ATTEMPTS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(10);

impl Upstreams {
    /// The models of every upstream that answers this client, under the names that it may ask for.
    /// Fails, as the first upstream did, only if they all do.
    pub async fn list_models(
        &self,
        mut request: Forward<'_>,
        needs: Needs<'_>,
        is_allowed: impl Fn(&str) -> bool,
        observer: &dyn Observer,
    ) -> Result<Value, GaveUp> {
        request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let candidates = self.candidates(needs).unwrap_or_default();
        let lists =
            candidates.into_iter().map(|it| self.models_of(it, &request, needs.owner, observer));
        let (mut models, mut failures) = (None::<Vec<Value>>, Vec::new());
        for list in join_all(lists).await {
            match list {
                Ok(list) => models.get_or_insert_default().extend(list),
                Err(gave_up) => failures.push(gave_up),
            }
        }
        if let Some(gave_up) = failures.into_iter().next().filter(|_| models.is_none()) {
            return Err(gave_up);
        }
        let (mut models, mut seen) = (models.unwrap_or_default(), HashSet::new());
        models.retain(|model| {
            model["id"].as_str().is_some_and(&is_allowed) && seen.insert(model["id"].clone())
        });
        Ok(json!({"object": "list", "data": models, "has_more": false}))
    }

    async fn models_of(
        &self,
        candidate: Candidate,
        request: &Forward<'_>,
        owner: &str,
        observer: &dyn Observer,
    ) -> Result<Vec<Value>, GaveUp> {
        let upstream = candidate.upstream.clone();
        let failed =
            |failure: Failure| GaveUp::new(failure.into(), upstream.clone(), 1, Stop::Refused);
        let retry = Retry {
            max_attempts: Count(self.retry.max_attempts.0.min(MAX_ATTEMPTS)),
            ..self.retry
        };
        let fetch = async {
            let plan = Plan::new(vec![candidate], owner, None, &retry);
            let (mut head, body) = self.forward(request, plan, observer).await?;
            let body = body.decoded(&mut head.headers).map_err(|_| failed(Failure::Unreadable))?;
            self.read_to_end(body, Instant::now() + MAX_WAIT).await.map_err(failed)
        };
        let listing =
            timeout(MAX_WAIT, fetch).await.map_err(|_| failed(Failure::FirstTokenTimeout))??;
        let listing: Value = serde_json::from_slice(&listing).unwrap_or_default();
        let listed = listing["data"].as_array().ok_or_else(|| failed(Failure::Unreadable))?;

        let renamed = upstream.settings.models.iter().map(|(asked_for, sent_as)| {
            let entry = listed.iter().find(|model| model["id"] == **sent_as);
            let mut entry = entry.cloned().unwrap_or_else(|| json!({"object": "model"}));
            entry["id"] = asked_for.as_str().into();
            entry
        });
        let is_served = |model: &&Value| model["id"].as_str().is_some_and(|id| upstream.serves(id));
        Ok(renamed.chain(listed.iter().filter(is_served).cloned()).collect())
    }
}
