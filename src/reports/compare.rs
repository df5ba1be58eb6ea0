//! Groups of sessions side by side, with the intervals of their differences.

mod groups;
mod interval;
mod text;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use groups::{CompareBy, HELD_OUT};
use interval::{Difference, Sample};
use rust_decimal::prelude::ToPrimitive;
use serde::Serialize;

use super::lookup::ReportError;
use super::selection::{CallSelection, ReportFormat, allow_for_pruning};
use crate::ledger::{Score, SessionSearch, SessionSummary, Store, queries};

/// The grouping, filters and format of a comparison.
#[derive(Debug, clap::Args)]
pub struct CompareQuery {
    /// Group the sessions by rule:NAME, model, tag:NAME, upstream or key
    #[arg(long, value_name = "GROUPS")]
    by: CompareBy,
    #[command(flatten)]
    calls: CallSelection,
    /// How to print it
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: ReportFormat,
}

/// The groups of a comparison. The first is the baseline.
#[derive(Debug, Serialize)]
pub struct Comparison {
    by: String,
    groups: Vec<ComparedGroup>,
    /// What can be told from it, in sentences.
    verdicts: Vec<String>,
    /// What was left out.
    pub remarks: Vec<String>,
}

/// One group's sessions, in means for each session.
#[derive(Debug, Serialize)]
struct ComparedGroup {
    name: String,
    sessions: u64,
    score: ComparedMean,
    cost_usd: ComparedMean,
    calls: ComparedMean,
    /// The share of sessions that have any.
    findings: ComparedMean,
}

/// The mean of one measure in one group.
#[derive(Clone, Copy, Debug, Serialize)]
struct ComparedMean {
    /// Those that have a score, or whose whole cost is known.
    sessions: usize,
    mean: Option<f64>,
    /// From the baseline. `None` for that itself, or where either has too few sessions.
    difference: Option<Difference>,
}

/// Each measure of each session in one group.
#[derive(Debug, Default)]
struct GroupSamples {
    scores: Sample,
    costs: Sample,
    calls: Sample,
    findings: Sample,
}

pub async fn compare(store: &Store, query: &CompareQuery) -> Result<Comparison, ReportError> {
    let now = query.calls.now();
    let mut filter = query.calls.to_filter(store, &now).await?;
    let mut remarks = allow_for_pruning(store, &mut filter, query.by.reads_records()).await?;
    let mut labels = query.by.label_sessions(store, &filter, now.time_zone(), &mut remarks).await?;

    let search = SessionSearch { filter, ..SessionSearch::default() };
    let (pages, _) = queries::all_sessions(store, &search).await?;
    let mut pages = Box::pin(pages);
    let mut samples = BTreeMap::<String, GroupSamples>::new();
    while let Some(page) = pages.try_next().await? {
        for session in page {
            if let Some(label) = labels.remove(&(session.id.clone(), session.owner.clone())) {
                samples.entry(label).or_default().add(&session);
            }
        }
    }

    let mut samples = Vec::from_iter(samples);
    samples.sort_by_key(|(name, group)| {
        (name != HELD_OUT, name.starts_with('('), Reverse(group.calls.len()))
    });
    let group = |(index, (name, group)): (usize, &(String, GroupSamples))| {
        group.compared_with(
            name,
            samples.first().filter(|_| index > 0).map(|(_, baseline)| baseline),
        )
    };
    let groups: Vec<ComparedGroup> = samples.iter().enumerate().map(group).collect();

    let verdicts = text::verdicts(&query.by, &groups);
    Ok(Comparison { by: query.by.to_string(), groups, verdicts, remarks })
}

impl GroupSamples {
    fn add(&mut self, session: &SessionSummary) {
        let totals = &session.totals;
        let cost = totals.cost().filter(|_| totals.unpriced_requests == 0);
        self.scores.extend(session.score.map(Score::value));
        self.costs.extend(cost.and_then(|cost| cost.dollars().to_f64()));
        self.calls.extend(totals.requests.to_f64());
        self.findings.push((!session.findings.is_empty()).into());
    }

    fn compared_with(&self, name: &str, baseline: Option<&Self>) -> ComparedGroup {
        let compared = |measure: fn(&Self) -> &Sample| ComparedMean {
            sessions: measure(self).len(),
            mean: interval::mean(measure(self)),
            difference: baseline
                .and_then(|baseline| Difference::between(measure(self), measure(baseline))),
        };
        ComparedGroup {
            name: name.to_owned(),
            sessions: self.calls.len() as u64,
            score: compared(|it| &it.scores),
            cost_usd: compared(|it| &it.costs),
            calls: compared(|it| &it.calls),
            findings: compared(|it| &it.findings),
        }
    }
}
