//! `/admin/api/me`

use axum::extract::State;
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::sessions::{self, SessionParams};
use crate::admin::guard::KeyHolder;
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::reports;

pub(super) async fn show(
    State(admin): State<AdminState>,
    Extension(KeyHolder(name)): Extension<KeyHolder>,
    params: SessionParams,
    reader: StoreAccess,
) -> Result<Json<Value>, ApiError> {
    let (key, budgets) = reports::key_with_budgets(&reader.store, &name).await?;
    let mut answer = json!(sessions::read_list(&admin, &params, &reader.store).await?);
    answer["key"] = json!(key);
    answer["budgets"] = json!(budgets);
    answer["session_budget_usd"] = json!(admin.budgets.default_cap());
    answer["forwards_credentials"] = (admin.forwards_credentials)().into();
    Ok(Json(answer))
}
