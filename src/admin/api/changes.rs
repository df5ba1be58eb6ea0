//! `/admin/api/changes`

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::ApiPage;
use crate::admin::input::{DescribedQuery, QueryParams};
use crate::admin::{ApiError, StoreAccess};
use crate::ledger::{ChangeKind, queries};

/// The query parameters of the list of changes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChangesParams {
    kind: Option<ChangeKind>,
    limit: Option<u32>,
    #[serde(default)]
    offset: u32,
}

impl DescribedQuery for ChangesParams {
    const EXPECTED: &str =
        "expected key, cap or budget for kind, and whole numbers for limit and offset";
}

pub(super) async fn list(
    QueryParams(params): QueryParams<ChangesParams>,
    reader: StoreAccess,
) -> Result<Json<Value>, ApiError> {
    let page = ApiPage::new(params.limit, params.offset)?;
    let mut changes = queries::changes(&reader.store, params.kind, page.rows_to_read()).await?;
    let next_offset = page.cut(&mut changes);
    Ok(Json(json!({"changes": changes, "next_offset": next_offset})))
}
