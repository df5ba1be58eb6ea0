//! `/admin/api/spend`

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::reports::{self, ReportFormat, SpendQuery};

pub(super) async fn report(
    State(admin): State<AdminState>,
    RawQuery(raw_query): RawQuery,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let query =
        SpendQuery::from_query(&raw_query.unwrap_or_default()).map_err(ApiError::invalid_query)?;
    let store = &reader.store;
    let answer = reports::query_spend(store, &query, admin.budgets.default_cap()).await?;

    let content_type = match query.format {
        ReportFormat::Json => "application/json",
        ReportFormat::Csv => "text/csv; charset=utf-8",
        ReportFormat::Table | ReportFormat::Line => "text/plain; charset=utf-8",
    };
    let download = (query.format == ReportFormat::Csv)
        .then_some([(CONTENT_DISPOSITION, r#"attachment; filename="spend.csv""#)]);
    let remarks =
        (!answer.remarks.is_empty()).then(|| [("x-steadygate-pruned", answer.remarks.join("; "))]);

    let text = answer.into_text(query.format, store).map_ok(|(text, _)| text);
    Ok(([(CONTENT_TYPE, content_type)], download, remarks, Body::from_stream(text)).into_response())
}
