//! `/v1/models` across several upstreams, with aliases, or for a key that may use only some.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use http::header::{ACCEPT_ENCODING, HeaderValue};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::forward::{self, ForwardedRequest};
use crate::text::in_url;
use crate::units::{ConfigDuration, Count};
use crate::upstream::client::Client;
use crate::upstream::failure::Cause;
use crate::upstream::retry::{AttemptObserver, GaveUp, Unanswered};
use crate::upstream::routing::{RoutingPlan, Upstream};
use crate::upstream::settings::RetrySettings;

/// The list leaves out an upstream that is down, sooner than wait for all its attempts.
const MAX_ATTEMPTS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// A bound for an upstream that always says that it has more.
const MAX_PAGES: usize = 50;

/// The models of every plan's upstream that answers this client, under the names that it may ask
/// for. Fails, as the first upstream did, only if they all do.
pub async fn list(
    client: &Client,
    request: &mut ForwardedRequest<'_>,
    plans: &[RoutingPlan],
    is_allowed: impl Fn(&str) -> bool,
    observer: &impl AttemptObserver,
) -> Result<Value, Unanswered> {
    request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    let lists = plans.iter().map(|plan| models_of(client, request, plan, observer));

    let mut models = None::<Vec<Value>>;
    let mut failures = Vec::new();
    for list in join_all(lists).await {
        match list {
            Ok(list) => models.get_or_insert_default().extend(list),
            Err(unanswered) => failures.push(unanswered),
        }
    }
    if let Some(unanswered) = failures.into_iter().next().filter(|_| models.is_none()) {
        return Err(unanswered);
    }

    let mut models = models.unwrap_or_default();
    let mut seen = HashSet::new();
    models.retain(|model| {
        model["id"].as_str().is_some_and(&is_allowed) && seen.insert(model["id"].clone())
    });
    Ok(request.dialect.model_list(models))
}

async fn models_of(
    client: &Client,
    request: &ForwardedRequest<'_>,
    plan: &RoutingPlan,
    observer: &impl AttemptObserver,
) -> Result<Vec<Value>, Unanswered> {
    let upstream = &plan.targets[0].upstream;
    let failed = |cause| Unanswered::GaveUp(GaveUp::at_once(cause, Arc::clone(upstream)));

    let max_attempts =
        client.retry.max_attempts.map_or(MAX_ATTEMPTS, |most| most.0.min(MAX_ATTEMPTS));
    let retry = RetrySettings {
        max_attempts: Some(Count(max_attempts)),
        deadline: ConfigDuration(client.retry.deadline.0.min(MAX_WAIT)),
        ..client.retry.clone()
    };

    let fetch_page = async |after: Option<String>| {
        let query = page_query(request.query, after);
        let request = ForwardedRequest {
            method: request.method.clone(),
            query: Some(query.as_str()).filter(|it| !it.is_empty()),
            headers: request.headers.clone(),
            body: request.body.clone(),
            renamable: None,
            ..*request
        };
        let (mut head, body) = forward::run(client, &retry, &request, plan, observer).await?;
        let body = body.decoded(&mut head.headers).map_err(|_| failed(Cause::Unreadable))?;
        let page = client.read_to_end(body, Instant::now() + MAX_WAIT).await.map_err(failed)?;
        Ok(serde_json::from_slice::<Value>(&page).unwrap_or_default())
    };
    let fetch_all = async {
        let mut listed = Vec::new();
        let mut after = None;
        for _ in 0..MAX_PAGES {
            let page = fetch_page(after).await?;
            let models = page["data"].as_array().or(page.as_array());
            listed.extend_from_slice(models.ok_or_else(|| failed(Cause::Unreadable))?);

            after =
                page["last_id"].as_str().filter(|_| page["has_more"] == true).map(str::to_owned);
            if after.is_none() {
                break;
            }
        }
        Ok(listed)
    };

    let has_aliases = upstream.settings.models.exact().next().is_some();
    match timeout(MAX_WAIT, fetch_all).await.map_err(|_| failed(Cause::FirstTokenTimeout))? {
        Err(Unanswered::GaveUp(gave_up)) if has_aliases && gave_up.lacks_route() => {
            Ok(as_served(upstream, &[]))
        }
        listed => Ok(as_served(upstream, &listed?)),
    }
}

/// The client's query without its own paging, since it gets the whole list in one page.
fn page_query(clients_query: Option<&str>, after: Option<String>) -> String {
    let is_paging =
        |pair: &&str| matches!(pair.split('=').next(), Some("limit" | "after_id" | "before_id"));
    let kept =
        clients_query.into_iter().flat_map(|it| it.split('&')).filter(|pair| !is_paging(pair));
    let after = after.map(|id| format!("after_id={}", in_url(&id)));
    kept.chain(after.as_deref()).collect::<Vec<_>>().join("&")
}

/// The `listed` models that `upstream` serves, with its renamed ones under the names that
/// clients ask for.
fn as_served(upstream: &Upstream, listed: &[Value]) -> Vec<Value> {
    let renamed = upstream.settings.models.exact().map(|(asked_for, sent_as)| {
        let entry = listed.iter().find(|model| model["id"] == **sent_as);
        let mut entry = entry.cloned().unwrap_or_else(|| json!({"object": "model"}));
        entry["id"] = asked_for.as_str().into();
        entry
    });
    let is_served = |model: &&Value| model["id"].as_str().is_some_and(|id| upstream.serves(id));
    renamed.chain(listed.iter().filter(is_served).cloned()).collect()
}
