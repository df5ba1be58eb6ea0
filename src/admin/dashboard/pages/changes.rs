//! `/admin/changes`

use askama::Template;
use axum::response::Response;
use serde::Deserialize;

use crate::admin::dashboard::{DescribedQuery, PageFrame, Pager, QueryParams, link, render, words};
use crate::admin::{ApiError, StoreAccess};
use crate::ledger::{Change, ChangeKind, queries};
use crate::reports::changes;

/// The query parameters of the page of changes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ChangesPageParams {
    kind: Option<ChangeKind>,
    page: u32,
}

impl DescribedQuery for ChangesPageParams {
    const EXPECTED: &str = "kind takes key, cap or budget, and page a whole number";
}

/// The page that lists the changes to keys, caps and budgets.
#[derive(Template)]
#[template(path = "changes.html")]
struct ChangesPage {
    frame: PageFrame,
    /// Empty for all.
    kind: &'static str,
    log: Vec<Change>,
    pager: Pager,
}

pub(super) async fn show(
    QueryParams(params): QueryParams<ChangesPageParams>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let mut log =
        queries::changes(&reader.store, params.kind, Pager::rows_to_read(params.page)).await?;
    let kind = params.kind.map_or("", <&str>::from);
    let pager = Pager::cut(params.page, &mut log, |page| {
        link("/admin/changes", [("kind", kind), ("page", page)])
    });
    Ok(render(&ChangesPage { frame, kind, log, pager }))
}

/// Such as `updated, by api`.
fn action(change: &Change) -> String {
    format!("{}, by {}", <&str>::from(change.action), <&str>::from(change.via))
}
