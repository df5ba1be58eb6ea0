//! The demo's results.

use jiff::tz::TimeZone;

use super::rig::{ScenarioOutcome, ScenarioResult};
use super::scenarios::Scenario;
use crate::ledger::QueryResult;
use crate::ledger::queries;
use crate::ledger::{Filter, Store};
use crate::money::Usd;
use crate::reports::work::count;
use crate::reports::{brief, plain_table};

/// Renders the table that compares the direct runs with those through the gateway.
pub async fn side_by_side(
    scenarios: &[Scenario],
    directly: &[ScenarioResult],
    through: &[ScenarioResult],
    store: &Store,
) -> QueryResult<String> {
    let mut rows = Vec::new();
    for ((scenario, directly), through) in scenarios.iter().zip(directly).zip(through) {
        let session = queries::session(store, scenario.session, scenario.owner.0).await?;
        let with_cost =
            format!("{}, {}", describe(through, session.budget_usd), brief(session.totals.cost()));
        rows.push(vec![scenario.session.to_owned(), describe(directly, None), with_cost]);
    }
    rows.push(vec![String::new(); 3]);

    let row = |name: &str, figure: &dyn Fn(&[ScenarioResult]) -> String| {
        vec![name.to_owned(), figure(directly), figure(through)]
    };
    let count_outcomes = |results: &[ScenarioResult], is_counted: fn(&ScenarioOutcome) -> bool| {
        results.iter().filter(|it| is_counted(&it.outcome)).count() as u64
    };
    let can_finish = scenarios.iter().filter(|scenario| !scenario.is_stuck).count();
    let total = queries::report(store, &[], &Filter::default(), &TimeZone::UTC).await?.total;
    let spend =
        format!("{}, and {} possibly billed", brief(total.cost()), brief(total.possibly_billed()));

    rows.extend([
        row("Runs finished", &|results| {
            format!(
                "{} of {can_finish}",
                count_outcomes(results, |it| *it == ScenarioOutcome::Finished)
            )
        }),
        row("Failures absorbed", &|results| {
            let failures: u64 = results.iter().map(|it| it.observed.failures).sum();
            let fatal = count_outcomes(results, |it| matches!(it, ScenarioOutcome::Failed(_)));
            format!("{} of {failures}", failures.saturating_sub(fatal))
        }),
        row("Notes added", &|results| {
            results.iter().map(|it| it.observed.notes).sum::<u64>().to_string()
        }),
        row("Stopped by a budget", &|results| {
            count(count_outcomes(results, |it| *it == ScenarioOutcome::OutOfBudget), "run")
        }),
        vec!["Spend at list prices".to_owned(), "unknown".to_owned(), spend],
    ]);

    Ok(plain_table(&["", "Directly", "Through steadygate"], rows.into_iter(), |_| false))
}

fn describe(ScenarioResult { answered, outcome, .. }: &ScenarioResult, cap: Option<Usd>) -> String {
    let calls = count(*answered, "call");
    match outcome {
        ScenarioOutcome::Finished => format!("finished in {calls}"),
        ScenarioOutcome::StillRunning => format!("still going after {calls}"),
        ScenarioOutcome::OutOfBudget => format!("capped at {} after {calls}", brief(cap)),
        ScenarioOutcome::Failed(cause) => format!("died of {cause}, call {}", answered + 1),
    }
}
