//! Prices stored calls again, at the prices that are known now.

mod record;
mod report;

use std::pin::pin;

use futures_util::TryStreamExt;
use record::RepriceVerdict;
pub use record::Repricer;
pub use report::RepriceReport;
use tokio::time::sleep;

use super::error::ManageError;
use super::refuse_fleet_node;
use crate::ledger::{Filter, Record, Store, edits, queries};

/// Says what would change among the calls that `filter` selects, and with `applies` changes it.
///
/// Each page of calls is changed in a transaction of its own, so gateways never wait long, and a
/// run that is interrupted can simply be repeated. `on_page` is told how many calls each page had.
pub async fn reprice(
    store: &Store,
    repricer: &Repricer,
    filter: Filter,
    applies: bool,
    on_page: impl Fn(usize),
) -> Result<RepriceReport, ManageError> {
    refuse_fleet_node(store).await?;
    let mut report = RepriceReport::new(applies);
    let mut pages = pin!(queries::export(store, filter));
    while let Some(page) = pages.try_next().await? {
        let mut changed = Vec::new();
        for record in &page {
            let verdict = repricer.judge(record);
            if let RepriceVerdict::Changed(_) = verdict {
                changed.push(&*record.id);
            }
            report.add(record, &verdict);
        }

        if applies && !changed.is_empty() {
            let new_record = |record: &Record| match repricer.judge(record) {
                RepriceVerdict::Changed(record) => Some(*record),
                _ => None,
            };
            edits::replace_costs(store, &changed, new_record).await?;
            sleep(queries::PAUSE).await;
        }
        on_page(page.len());
    }
    Ok(report)
}
