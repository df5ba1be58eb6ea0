//! `/admin/keys`

use askama::Template;
use axum::response::Response;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::admin::dashboard::chart::Percent;
use crate::admin::dashboard::{
    DescribedQuery, PageFrame, QueryParams, download, link, render, words,
};
use crate::admin::{ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{KeyStatus, KeySummary, Period, labels, sum_if_known};
use crate::money::Usd;
use crate::reports::csv;

/// The query parameters of the keys page.
#[derive(Deserialize)]
pub(super) struct KeysParams {
    csv: Option<String>,
}

impl DescribedQuery for KeysParams {
    const EXPECTED: &str = "csv takes keys";
}

/// The page that lists the keys and their spend.
#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage {
    frame: PageFrame,
    keys: Vec<KeySummary>,
}

pub(super) async fn show(
    QueryParams(params): QueryParams<KeysParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let mut keys = queries::keys(&reader.store).await?;
    if params.csv.is_some() {
        return Ok(download("keys", as_csv(&keys, frame.now.time_zone())));
    }

    keys.sort_by_key(|it| (it.status != KeyStatus::Active, std::cmp::Reverse(it.spend_usd)));
    Ok(render(&KeysPage { frame, keys }))
}

impl KeysPage {
    fn total(&self) -> Option<Usd> {
        let unpriced = self.keys.iter().map(|it| it.unpriced_requests).sum();
        sum_if_known(self.keys.iter().filter_map(|it| it.spend_usd).sum(), unpriced)
    }
}

/// The CSS class and the label of a key's badge.
fn state(it: &KeySummary) -> (&'static str, &'static str) {
    let (spend, budget) = nanos(it);
    match (it.status, budget) {
        (KeyStatus::Revoked, _) => ("idle", "Revoked"),
        (KeyStatus::Expired, _) => ("idle", "Expired"),
        (KeyStatus::Active, Some(budget)) if spend >= budget => ("bad", "Out of budget"),
        (KeyStatus::Active, Some(budget)) if spend >= budget / 5 * 4 => ("warn", "Near its budget"),
        (KeyStatus::Active, _) => ("good", "Active"),
    }
}

/// How much of a key's budget is used, as a meter's width and as text.
fn used(it: &KeySummary) -> Option<(Percent, String)> {
    let (spend, budget) = nanos(it);
    let budget = budget?;
    let text = match it.spend_usd {
        Some(_) => words::percent(spend, budget),
        None => "unknown".to_owned(),
    };
    Some((Percent::of(spend, budget), text))
}

/// A key's spend and budget, in nanodollars.
fn nanos(it: &KeySummary) -> (u64, Option<u64>) {
    (
        it.spend_usd.unwrap_or_default().nanos().unsigned_abs(),
        it.key.budget_usd.map(|budget| budget.nanos().unsigned_abs()),
    )
}

fn as_csv(keys: &[KeySummary], zone: &TimeZone) -> String {
    let row = |KeySummary { key, status, spend_usd, unpriced_requests }: &KeySummary| {
        vec![
            key.name.clone(),
            <&str>::from(status).to_owned(),
            <&str>::from(key.period).to_owned(),
            csv::amount(*spend_usd),
            unpriced_requests.to_string(),
            csv::amount(key.budget_usd),
            key.rpm.map(|rpm| rpm.to_string()).unwrap_or_default(),
            key.models.join(","),
            labels::list(&key.tags),
            csv::time(key.expires_at, zone),
        ]
    };

    let header = [
        "key",
        "status",
        "period",
        "spend_usd",
        "unpriced_requests",
        "budget_usd",
        "rpm",
        "models",
        "tags",
        "expires_at",
    ];
    csv::table(&header, keys.iter().map(row))
}
