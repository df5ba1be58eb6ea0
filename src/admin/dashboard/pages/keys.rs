//! `/admin/keys`

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::key::{key_link, show_secret};
use crate::admin::dashboard::budget_use::BudgetUse;
use crate::admin::dashboard::key_form::KeyForm;
use crate::admin::dashboard::{
    DescribedQuery, PageFrame, PostedForm, QueryParams, download, link, render, words,
};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{
    BudgetSummary, ChangeSource, KeyStatus, KeySummary, Period, labels, sum_if_known,
};
use crate::manage::ManageError;
use crate::manage::keys::KeyManager;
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
    /// For a new key, and what is wrong with it.
    form: KeyForm,
    problem: Option<String>,
}

pub(super) async fn show(
    QueryParams(params): QueryParams<KeysParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let keys = queries::keys(&reader.store).await?;
    if params.csv.is_some() {
        return Ok(download("keys", as_csv(&keys, frame.now.time_zone())));
    }

    Ok(render(&KeysPage::new(frame, keys)))
}

pub(super) async fn create(
    State(admin): State<AdminState>,
    frame: PageFrame,
    access: StoreAccess,
    PostedForm(form): PostedForm<KeyForm>,
) -> Result<Response, ApiError> {
    let keys = KeyManager { store: &access.store, via: ChangeSource::Dashboard };
    match keys.create(form.name.trim(), |key| form.apply(key, &frame.now), |_| Ok(())).await {
        Ok(issued) => {
            admin.pull_change().await;
            Ok(show_secret(frame, issued))
        }
        Err(problem @ (ManageError::Invalid(_) | ManageError::KeyExists(_))) => {
            let page = KeysPage::new(frame, queries::keys(&access.store).await?);
            let page = KeysPage { form, problem: Some(problem.to_string()), ..page };
            Ok((StatusCode::BAD_REQUEST, render(&page)).into_response())
        }
        Err(error) => Err(error.into()),
    }
}

impl KeysPage {
    fn new(frame: PageFrame, mut keys: Vec<KeySummary>) -> Self {
        keys.sort_by_key(|it| (it.status != KeyStatus::Active, std::cmp::Reverse(it.spend_usd)));
        Self { frame, keys, form: KeyForm::default(), problem: None }
    }

    fn total(&self) -> Option<Usd> {
        let unpriced = self.keys.iter().map(|it| it.unpriced_requests).sum();
        sum_if_known(self.keys.iter().filter_map(|it| it.spend_usd).sum(), unpriced)
    }
}

/// The CSS class and the label of a key's badge.
fn state(it: &KeySummary) -> (&'static str, &'static str) {
    match (it.status, used(it)) {
        (KeyStatus::Revoked, _) => ("idle", "Revoked"),
        (KeyStatus::Expired, _) => ("idle", "Expired"),
        (KeyStatus::Active, Some(BudgetUse { tone, warning: Some(warning), .. })) => {
            (tone, warning)
        }
        (KeyStatus::Active, _) => ("good", "Active"),
    }
}

fn used(it: &KeySummary) -> Option<BudgetUse> {
    BudgetSummary::of_key(it).as_ref().map(BudgetUse::of)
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
