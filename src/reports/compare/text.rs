//! A comparison in each format, and what can be told from it.

use super::groups::{CompareBy, HELD_OUT};
use super::interval::{Difference, MIN_SESSIONS};
use super::{ComparedGroup, ComparedMean, Comparison};
use crate::reports::csv::{self, CsvCell};
use crate::reports::formats::table::plain_table;
use crate::reports::selection::ReportFormat;
use crate::reports::words::{counted, list};

/// How one measure is named and written.
struct Measure {
    name: &'static str,
    /// In JSON and CSV.
    field: &'static str,
    of: fn(&ComparedGroup) -> &ComparedMean,
    /// Writes a value that is not negative.
    write: fn(f64) -> String,
}

const MEASURES: [Measure; 4] = [
    Measure { name: "score", field: "score", of: |it| &it.score, write: |it| format!("{it:.2}") },
    Measure {
        name: "cost",
        field: "cost_usd",
        of: |it| &it.cost_usd,
        write: |it| if it < 0.01 { format!("${it:.5}") } else { format!("${it:.3}") },
    },
    Measure { name: "calls", field: "calls", of: |it| &it.calls, write: |it| format!("{it:.1}") },
    Measure {
        name: "findings",
        field: "findings",
        of: |it| &it.findings,
        write: |it| format!("{:.0}%", it * 100.0),
    },
];

impl Comparison {
    pub fn text(&self, format: ReportFormat) -> String {
        match format {
            // Only a map with keys other than strings could fail.
            ReportFormat::Json => serde_json::to_string_pretty(self).unwrap_or_default() + "\n",
            ReportFormat::Csv => self.csv(),
            ReportFormat::Line => self.verdicts.join(" ") + "\n",
            ReportFormat::Table if self.groups.is_empty() => self.verdicts.join("\n") + "\n",
            ReportFormat::Table => format!("{}\n\n{}\n", self.table(), self.verdicts.join("\n")),
        }
    }

    fn table(&self) -> String {
        let mut rows = Vec::new();
        for group in &self.groups {
            let means = MEASURES.iter().map(|measure| measure.mean(group));
            rows.push(
                [group.name.clone(), group.sessions.to_string()].into_iter().chain(means).collect(),
            );

            let differences = MEASURES.each_ref().map(|it| (it, (it.of)(group).difference));
            if differences.iter().any(|(_, difference)| difference.is_some()) {
                let row = |name: &str, cell: fn(&Measure, Difference) -> String| {
                    let cells = differences
                        .iter()
                        .map(|(measure, it)| it.map(|it| cell(measure, it)).unwrap_or_default());
                    [name.to_owned(), String::new()].into_iter().chain(cells).collect()
                };
                rows.push(row("  difference", |measure, it| measure.signed(it.estimate)));
                rows.push(row("  95% interval", |measure, it| {
                    format!("{} to {}", measure.signed(it.low), measure.signed(it.high))
                }));
            }
        }

        let header =
            [&*self.by, "sessions", "mean score", "mean cost", "mean calls", "with findings"];
        plain_table(&header, rows.into_iter(), |column| column > 0)
    }

    /// A row for each group and measure.
    fn csv(&self) -> String {
        let rows = self.groups.iter().flat_map(|group| {
            MEASURES.iter().map(|measure| {
                let ComparedMean { sessions, mean, difference } = *(measure.of)(group);
                let figures = [
                    mean,
                    difference.map(|it| it.estimate),
                    difference.map(|it| it.low),
                    difference.map(|it| it.high),
                ];
                [group.name.clone(), measure.field.to_owned(), sessions.to_string()]
                    .into_iter()
                    .map(CsvCell::Text)
                    .chain(figures.map(CsvCell::Number))
                    .collect()
            })
        });
        csv::table(&["group", "measure", "sessions", "mean", "difference", "low", "high"], rows)
    }
}

impl Measure {
    fn mean(&self, group: &ComparedGroup) -> String {
        let ComparedMean { sessions, mean, .. } = *(self.of)(group);
        let Some(mean) = mean else { return "unknown".to_owned() };
        let part = (sessions as u64 != group.sessions).then(|| format!(" (of {sessions})"));
        format!("{}{}", self.signed(mean).trim_start_matches('+'), part.unwrap_or_default())
    }

    fn signed(&self, value: f64) -> String {
        format!("{}{}", if value < 0.0 { '-' } else { '+' }, (self.write)(value.abs()))
    }
}

pub fn verdicts(by: &CompareBy, groups: &[ComparedGroup]) -> Vec<String> {
    let (baseline, others) = match (groups, by) {
        ([], CompareBy::Rule(rule)) => {
            return vec![format!(
                "The rule {rule} fired in no session, so there are too few to tell."
            )];
        }
        ([], CompareBy::Label(_)) => {
            return vec!["No session matches, so there are too few to tell.".to_owned()];
        }
        ([_], CompareBy::Rule(rule)) => {
            return vec![format!(
                "There is only one group, so too few to tell. `holdout = 0.5` under [rules.{rule}] makes two."
            )];
        }
        ([_], CompareBy::Label(_)) => {
            return vec!["There is only one group, so too few to tell.".to_owned()];
        }
        ([baseline, others @ ..], _) => (baseline, others),
    };

    let mut verdicts: Vec<String> = others.iter().map(|group| verdict(group, baseline)).collect();
    if groups.iter().all(|group| group.score.sessions == 0) {
        verdicts.push("No session has a score: `run --score-command` gives one.".to_owned());
    }
    if baseline.name != HELD_OUT || !by.reads_records() {
        verdicts.push("The gateway did not draw these groups by lot, so a difference may come from their tasks.".to_owned());
    }
    verdicts
}

fn verdict(group: &ComparedGroup, baseline: &ComparedGroup) -> String {
    let subject = format!("{:?} against {:?}", group.name, baseline.name);
    if group.calls.difference.is_none() {
        let own = counted(group.sessions, "session");
        return format!(
            "{subject}: too few to tell, with {own} against {}. Each group needs {MIN_SESSIONS}.",
            baseline.sessions
        );
    }

    let mut clauses = Vec::new();
    let mut unclear = Vec::new();
    let mut too_few = Vec::new();
    for measure in &MEASURES {
        let own = (measure.of)(group);
        match own.difference {
            Some(it) if it.is_clear() => {
                let direction = if it.estimate > 0.0 { "higher" } else { "lower" };
                clauses.push(format!(
                    "{} {direction} by {}",
                    measure.name,
                    (measure.write)(it.estimate.abs()).replace('%', " points")
                ));
            }
            Some(_) => unclear.push(measure.name.to_owned()),
            None if own.sessions + (measure.of)(baseline).sessions > 0 => {
                too_few.push(measure.name.to_owned());
            }
            None => {}
        }
    }

    clauses.extend(
        (!unclear.is_empty()).then(|| format!("no clear difference in {}", list(&unclear))),
    );
    clauses
        .extend((!too_few.is_empty()).then(|| format!("too few to tell for {}", list(&too_few))));
    format!("{subject}: {}.", clauses.join("; "))
}
