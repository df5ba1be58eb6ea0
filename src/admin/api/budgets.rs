//! `/admin/api/budgets` and below.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admin::input::{PathName, read_json};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::{BudgetSummary, ChangeSource, Period, queries};
use crate::manage::budgets;
use crate::units::Cap;

pub(super) async fn list(reader: StoreAccess) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"budgets": queries::tag_budgets(&reader.store).await?})))
}

pub(super) async fn set(
    State(admin): State<AdminState>,
    PathName(tag): PathName,
    access: StoreAccess,
    body: Body,
) -> Result<Json<BudgetSummary>, ApiError> {
    /// The body of a request to set a tag's budget.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct TagBudgetBody {
        /// A session's cap is set by `usd`.
        #[serde(alias = "usd")]
        budget_usd: Cap,
        period: Option<Period>,
    }

    let example = r#"{"budget_usd": "500", "period": "month"}"#;
    let body: TagBudgetBody = read_json(body, "invalid_budget", example).await?;
    let budget =
        budgets::set(&access.store, &tag, body.budget_usd.0, body.period, ChangeSource::Api)
            .await?;
    admin.pull_change().await;
    Ok(Json(budget))
}

pub(super) async fn remove(
    State(admin): State<AdminState>,
    PathName(tag): PathName,
    access: StoreAccess,
) -> Result<StatusCode, ApiError> {
    budgets::remove(&access.store, &tag, ChangeSource::Api).await?;
    admin.pull_change().await;
    Ok(StatusCode::NO_CONTENT)
}
