//! A change to a row of sums, in terms that both databases take.

use strum::IntoStaticStr;

use super::cell::Cell;

/// A table of sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SumTable {
    /// By quarter hour, session, model, upstream and tags.
    Totals,
    Sessions,
    /// What counts against a key's budget, by the day (UTC).
    KeyDays,
    /// The same for each tag.
    TagDays,
    /// `Totals` without sessions and tags, so that most reports read few rows.
    Traffic,
    /// The last cost that an upstream reported for a model, from which a budget can infer a price.
    ReportedCosts,
}

/// How a column's new value is combined with the stored one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// Part of the primary key, which selects the row.
    Key,
    Sum,
    Min,
    Max,
    First,
    /// The new value wins, unless it is null or the row has a later time in the column of this
    /// name.
    LatestBy(&'static str),
}

/// A column's new value, and how it is merged with the stored one.
#[derive(Clone, Debug)]
pub struct ColumnChange<'a> {
    pub name: &'static str,
    pub merge: Merge,
    pub value: Cell<'a>,
}

/// A change to one row of sums. It makes the row if there is none.
#[derive(Clone, Debug)]
pub struct RowChange<'a> {
    pub table: SumTable,
    /// The keys come first, and a time after the columns that are the latest by it.
    pub columns: Vec<ColumnChange<'a>>,
}

/// Combines `changes` into one for each row, in the order of tables and keys. Nodes that lock rows
/// in that order cannot deadlock.
pub fn merged<'a>(changes: impl Iterator<Item = RowChange<'a>>) -> Vec<RowChange<'a>> {
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by(|a, b| a.table.cmp(&b.table).then_with(|| a.key().cmp(b.key())));
    changes.dedup_by(|later, kept| {
        let is_same_row = later.table == kept.table && later.key().eq(kept.key());
        if is_same_row {
            kept.merge_from(later);
        }
        is_same_row
    });
    changes
}

impl Merge {
    pub(super) fn of<'a>(self, name: &'static str, value: impl Into<Cell<'a>>) -> ColumnChange<'a> {
        ColumnChange { name, merge: self, value: value.into() }
    }
}

impl<'a> RowChange<'a> {
    pub(super) fn new(
        table: SumTable,
        columns: impl IntoIterator<Item = ColumnChange<'a>>,
    ) -> Self {
        Self { table, columns: columns.into_iter().collect() }
    }

    pub fn into_owned(self) -> RowChange<'static> {
        let own = |it: ColumnChange<'_>| it.merge.of(it.name, it.value.into_owned());
        RowChange::new(self.table, self.columns.into_iter().map(own))
    }

    /// The change that takes these sums out again.
    pub(super) fn negated(mut self) -> Self {
        for column in &mut self.columns {
            if let (Merge::Sum, Cell::Integer(figure)) = (column.merge, &mut column.value) {
                *figure = figure.saturating_neg();
            }
        }
        self
    }

    fn key(&self) -> impl Iterator<Item = &Cell<'a>> {
        self.columns.iter().take_while(|it| it.merge == Merge::Key).map(|it| &it.value)
    }

    fn value(&self, name: &str) -> Option<&Cell<'a>> {
        self.columns.iter().find(|it| it.name == name).map(|it| &it.value)
    }

    /// Does what the store would, were it given `later` after this.
    fn merge_from(&mut self, later: &Self) {
        for (at, new) in later.columns.iter().enumerate() {
            let old = &self.columns[at].value;
            let is_latest_by = |time| {
                later.value(time) != Some(&Cell::Null) && later.value(time) >= self.value(time)
            };
            let merged = match (new.merge, old, &new.value) {
                (Merge::Sum, Cell::Integer(old), Cell::Integer(new)) => {
                    old.saturating_add(*new).into()
                }
                (Merge::Min, old, new) => old.min(new).clone(),
                (Merge::Max, old, new) => old.max(new).clone(),
                (Merge::LatestBy(time), _, new) if *new != Cell::Null && is_latest_by(time) => {
                    new.clone()
                }
                _ => continue,
            };
            self.columns[at].value = merged;
        }
    }
}
