//! The demo's results.

use jiff::tz::TimeZone;

use super::plays::Scenario;
use super::stage::{ScenarioOutcome, ScenarioResult};
use crate::ledger::QueryResult;
use crate::ledger::queries;
use crate::ledger::{Filter, Store};
use crate::money::Usd;
use crate::reports::work::count;
use crate::reports::{brief, plain_table};

pub async fn side_by_side(
    plays: &[Scenario],
    directly: &[ScenarioResult],
    through: &[ScenarioResult],
    store: &Store,
) -> QueryResult<String> {
    let mut rows = Vec::new();
    for ((play, directly), through) in plays.iter().zip(directly).zip(through) {
        let session = queries::session(&store, play.session, play.owner.0).await?;
        let told =
            format!("{}, {}", ending(through, session.budget_usd), brief(session.totals.cost()));
        rows.push(vec![play.session.to_owned(), ending(directly, None), told]);
    }
    rows.push(vec![String::new(); 3]);

    let both = |name: &str, figure: &dyn Fn(&[ScenarioResult]) -> String| {
        vec![name.to_owned(), figure(directly), figure(through)]
    };
    let ended = |side: &[ScenarioResult], is_it: fn(&ScenarioOutcome) -> bool| {
        side.iter().filter(|it| is_it(&it.ending)).count() as u64
    };
    let can_finish = plays.iter().filter(|play| !play.is_stuck).count();
    let total = queries::report(&store, &[], &Filter::default(), &TimeZone::UTC).await?.total;
    let spend =
        format!("{}, and {} possibly billed", brief(total.cost()), brief(total.possibly_billed()));
    rows.extend([
        both("Runs finished", &|side| {
            format!("{} of {can_finish}", ended(side, |it| *it == ScenarioOutcome::Finished))
        }),
        both("Failures absorbed", &|side| {
            let met: u64 = side.iter().map(|it| it.seen.failures).sum();
            format!(
                "{} of {met}",
                met.saturating_sub(ended(side, |it| matches!(it, ScenarioOutcome::Died(_))))
            )
        }),
        both("Notes added", &|side| side.iter().map(|it| it.seen.notes).sum::<u64>().to_string()),
        both("Stopped by a budget", &|side| {
            count(ended(side, |it| *it == ScenarioOutcome::OutOfBudget), "run")
        }),
        vec!["Spend at list prices".to_owned(), "unknown".to_owned(), spend],
    ]);
    Ok(plain_table(&["", "Directly", "Through steadygate"], rows.into_iter(), |_| false))
}

fn ending(ScenarioResult { answered, ending, .. }: &ScenarioResult, cap: Option<Usd>) -> String {
    let calls = count(*answered, "call");
    match ending {
        ScenarioOutcome::Finished => format!("finished in {calls}"),
        ScenarioOutcome::WentOn => format!("still going after {calls}"),
        ScenarioOutcome::OutOfBudget => format!("capped at {} after {calls}", brief(cap)),
        ScenarioOutcome::Died(cause) => format!("died of {cause}, call {}", answered + 1),
    }
}
