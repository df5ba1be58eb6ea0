//! `/admin/budgets`

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use serde::Deserialize;

use crate::admin::dashboard::budget_use::BudgetUse;
use crate::admin::dashboard::{PageFrame, PostedForm, link, render, words};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::{BudgetSummary, ChangeSource, Period, Store, queries};
use crate::manage::{ManageError, budgets};
use crate::units::Cap;

/// The page that lists the tags' budgets, and sets them.
#[derive(Template)]
#[template(path = "budgets.html")]
struct BudgetsPage {
    frame: PageFrame,
    budgets: Vec<BudgetSummary>,
    form: BudgetForm,
    problem: Option<String>,
}

/// The form that sets a tag's budget.
#[derive(Default, Deserialize)]
pub(super) struct BudgetForm {
    tag: String,
    /// `none` removes it.
    budget: String,
    /// Empty: the one that it has.
    #[serde(default)]
    period: String,
}

pub(super) async fn show(frame: PageFrame, reader: StoreAccess) -> Result<Response, ApiError> {
    let budgets = queries::tag_budgets(&reader.store).await?;
    Ok(render(&BudgetsPage { frame, budgets, form: BudgetForm::default(), problem: None }))
}

pub(super) async fn change(
    State(admin): State<AdminState>,
    frame: PageFrame,
    access: StoreAccess,
    PostedForm(form): PostedForm<BudgetForm>,
) -> Result<Response, ApiError> {
    match form.apply(&access.store).await {
        Err(problem @ (ManageError::Invalid(_) | ManageError::NoBudget(_))) => {
            let budgets = queries::tag_budgets(&access.store).await?;
            let page = BudgetsPage { frame, budgets, form, problem: Some(problem.to_string()) };
            Ok((StatusCode::BAD_REQUEST, render(&page)).into_response())
        }
        changed => {
            changed?;
            admin.pull_change().await;
            Ok(Redirect::to("/admin/budgets").into_response())
        }
    }
}

impl BudgetForm {
    async fn apply(&self, store: &Store) -> Result<(), ManageError> {
        if self.budget == "none" {
            return budgets::remove(store, &self.tag, ChangeSource::Dashboard).await;
        }
        let Cap(usd) = self
            .budget
            .parse()
            .map_err(|problem| ManageError::Invalid(format!("Budget: {problem}")))?;
        let period = Some(&self.period)
            .filter(|it| !it.is_empty())
            .map(|it| it.parse::<Period>())
            .transpose();
        let period = period
            .map_err(|_| ManageError::Invalid("Period: expected day, week or month".to_owned()))?;
        budgets::set(store, &self.tag, usd, period, ChangeSource::Dashboard).await.map(drop)
    }
}
