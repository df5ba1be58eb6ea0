//! Where an export and the ledger differ, and how much of that possibly billed attempts explain.

mod text;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Serialize, Serializer};

use super::calls::{LedgerAttempt, LedgerCall};
use super::export::{ExportRow, ProviderExport};
use super::models::comparable;
use crate::money::Usd;

/// The result of comparing an export with the ledger.
#[derive(Debug, Serialize)]
pub struct Reconciliation {
    pub provider: &'static str,
    pub first_day: Date,
    pub last_day: Date,
    pub upstreams: BTreeSet<String>,
    pub rows: usize,
    /// The calls of which the export has some attempt, by its id.
    pub matched_calls: usize,
    pub total: Amounts,
    /// The matched calls that differ.
    pub calls: Vec<CallDifference>,
    /// What no id matched, where that differs.
    pub days: Vec<DayDifference>,
    pub remarks: Vec<String>,
}

/// What the two sides have for the same calls, in dollars.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amounts {
    pub export: Decimal,
    /// Without the unpriced calls.
    ledger: Decimal,
    pub unpriced_calls: u64,
    /// The part of the difference that is due to attempts which the ledger has as possibly billed.
    pub explained: Decimal,
}

/// A call that both sides have, at different costs.
#[derive(Debug, Serialize)]
pub struct CallDifference {
    pub id: String,
    pub export_ids: Vec<String>,
    pub day: Date,
    pub model: String,
    /// The ledger's cost is an estimate.
    pub estimated: bool,
    #[serde(flatten)]
    pub amounts: Amounts,
}

/// The rows and calls of one day and model that no id matched.
#[derive(Debug, Default, Serialize)]
pub struct DayDifference {
    pub day: Date,
    /// Empty if the export does not tell models apart.
    pub model: String,
    pub rows: usize,
    pub calls: usize,
    /// Those of an export that has ids, and the ledger's own.
    pub export_ids: Vec<String>,
    pub ids: Vec<String>,
    #[serde(flatten)]
    pub amounts: Amounts,
    #[serde(skip)]
    possibly_billed: Decimal,
}

impl Reconciliation {
    pub(super) fn of(
        export: &ProviderExport,
        calls: &[LedgerCall],
        upstreams: BTreeSet<String>,
    ) -> Self {
        let mut result = Self {
            provider: export.format.provider,
            first_day: *export.days.start(),
            last_day: *export.days.end(),
            upstreams,
            rows: export.rows.len(),
            matched_calls: 0,
            total: Amounts::default(),
            calls: Vec::new(),
            days: Vec::new(),
            remarks: Vec::new(),
        };
        if export.repeats > 0 {
            result
                .remarks
                .push(format!("rows that repeat an earlier one count once: {}", export.repeats));
        }
        for call in calls {
            result.add_matched(export, call);
        }
        result.add_unmatched(export, calls);
        result
    }

    fn add_matched(&mut self, export: &ProviderExport, call: &LedgerCall) {
        let mut amounts = Amounts::default();
        let mut export_ids = Vec::new();
        for (attempt, row) in
            call.attempts.iter().filter_map(|it| Some((it, export.rows.get(it.row?)?)))
        {
            export_ids.extend(row.ids.first().cloned());
            amounts.export += row.cost;
            if attempt.is_answer {
                amounts.add_cost(call.cost);
            } else if attempt.is_possibly_billed {
                amounts.explained += row.cost;
            }
        }
        if export_ids.is_empty() {
            return;
        }

        self.matched_calls += 1;
        self.total.add(amounts);
        if amounts.differ(export.format.tolerance(export_ids.len())) {
            let LedgerCall { id, day, model, is_estimate, .. } = call;
            self.calls.push(CallDifference {
                id: id.clone(),
                export_ids,
                day: *day,
                model: model.clone(),
                estimated: *is_estimate,
                amounts,
            });
        }
    }

    fn add_unmatched(&mut self, export: &ProviderExport, calls: &[LedgerCall]) {
        let matched: HashSet<usize> =
            calls.iter().flat_map(|it| &it.attempts).filter_map(|it| it.row).collect();
        let mut groups = DayGroups {
            has_models: export.rows.iter().any(|it| !it.model.is_empty()),
            all: BTreeMap::new(),
        };
        let has_ids = export.format.id.is_some() && self.matched_calls > 0;

        let rows = export
            .rows
            .iter()
            .enumerate()
            .filter(|(at, row)| !matched.contains(at) && !row.cost.is_zero());
        for (_, ExportRow { ids, day, model, cost }) in rows {
            let group = groups.of(*day, model);
            group.rows += 1;
            group.export_ids.extend(ids.first().cloned());
            group.amounts.export += cost;
        }

        let is_open =
            |it: &&LedgerAttempt| it.row.is_none() && self.upstreams.contains(&it.upstream);
        for call in calls.iter().filter(|call| export.days.contains(&call.day)) {
            let open = || call.attempts.iter().filter(is_open);
            if open().any(|it| it.is_possibly_billed) {
                groups.of(call.day, &call.model).possibly_billed +=
                    call.possibly_billed.unwrap_or_default().dollars();
            }
            if open().any(|it| it.is_answer) && call.cost != Some(Usd::ZERO) {
                let group = groups.of(call.day, &call.model);
                group.calls += 1;
                group.ids.extend(has_ids.then(|| call.id.clone()));
                group.amounts.add_cost(call.cost);
            }
        }

        for mut group in groups.all.into_values() {
            group.amounts.explained =
                group.amounts.difference().clamp(Decimal::ZERO, group.possibly_billed);
            self.total.add(group.amounts);
            // Where ids do match, a call that only one side has is a difference, even if another makes up for it.
            if group.amounts.differ(export.format.tolerance(group.rows))
                || (has_ids && group.rows + group.calls > 0)
            {
                self.days.push(group);
            }
        }
    }
}

/// What no id matched, by day and model.
struct DayGroups {
    has_models: bool,
    all: BTreeMap<(Date, String), DayDifference>,
}

impl DayGroups {
    fn of(&mut self, day: Date, model: &str) -> &mut DayDifference {
        let model = if self.has_models { model } else { "" };
        let new = || DayDifference { day, model: model.to_owned(), ..DayDifference::default() };
        self.all.entry((day, comparable(model))).or_insert_with(new)
    }
}

impl Amounts {
    /// `None` if it is zero only because calls have no price.
    pub fn ledger(&self) -> Option<Decimal> {
        (!self.ledger.is_zero() || self.unpriced_calls == 0).then_some(self.ledger)
    }

    /// What the export has more.
    pub fn difference(&self) -> Decimal {
        self.export - self.ledger
    }

    pub fn unexplained(&self) -> Decimal {
        self.difference() - self.explained
    }

    fn differ(&self, tolerance: Decimal) -> bool {
        self.unpriced_calls > 0 || self.difference().abs() > tolerance
    }

    fn add_cost(&mut self, cost: Option<Usd>) {
        self.ledger += cost.unwrap_or_default().dollars();
        self.unpriced_calls += u64::from(cost.is_none());
    }

    fn add(&mut self, other: Self) {
        self.export += other.export;
        self.ledger += other.ledger;
        self.unpriced_calls += other.unpriced_calls;
        self.explained += other.explained;
    }
}

impl Serialize for Amounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let exact = |amount: Decimal| amount.normalize().to_string();
        let amounts = serde_json::json!({
            "export_usd": exact(self.export),
            "ledger_usd": self.ledger().map(exact),
            "unpriced_calls": self.unpriced_calls,
            "difference_usd": exact(self.difference()),
            "explained_usd": exact(self.explained),
            "unexplained_usd": exact(self.unexplained()),
        });
        amounts.serialize(serializer)
    }
}
