//! Which group of a comparison each session is in.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use jiff::tz::TimeZone;

use crate::ledger::queries::{self, NoteHistory, SessionName};
use crate::ledger::{Dimension, Filter, QueryResult, Store};
use crate::reports::words::counted;

/// The sessions from which a rule withheld its note. They are the baseline.
pub const HELD_OUT: &str = "held out";

/// What sessions are grouped by.
#[derive(Clone, Debug)]
pub enum CompareBy {
    /// What became of this rule's note, among the sessions in which it fired.
    Rule(String),
    /// The label under which a session sent most of its tokens.
    Label(Dimension),
}

impl CompareBy {
    /// Whether it needs what only a call's own record has.
    pub fn reads_records(&self) -> bool {
        matches!(self, Self::Rule(_))
    }

    /// Adds to `remarks` which sessions it leaves out.
    pub async fn label_sessions(
        &self,
        store: &Store,
        filter: &Filter,
        zone: &TimeZone,
        remarks: &mut Vec<String>,
    ) -> QueryResult<HashMap<SessionName, String>> {
        match self {
            Self::Label(dimension) => by_label(store, dimension, filter, zone).await,
            Self::Rule(rule) => {
                let histories = queries::note_histories(store, rule, filter).await?;
                let fired = histories.len();
                let labelled = histories
                    .into_iter()
                    .filter_map(|(name, it)| Some((name, side_of(it)?.to_owned())));
                let labels: HashMap<_, _> = labelled.collect();

                if labels.len() < fired {
                    let mixed = counted((fired - labels.len()) as u64, "session");
                    remarks.push(format!(
                        "left out: {mixed} in which the note was both given and withheld"
                    ));
                }
                Ok(labels)
            }
        }
    }
}

fn side_of(history: NoteHistory) -> Option<&'static str> {
    if history.was_given {
        (!history.was_withheld).then_some("with the note")
    } else {
        Some(if history.was_withheld { HELD_OUT } else { "only observed" })
    }
}

async fn by_label(
    store: &Store,
    dimension: &Dimension,
    filter: &Filter,
    zone: &TimeZone,
) -> QueryResult<HashMap<SessionName, String>> {
    let by = [Dimension::SESSION, Dimension::OWNER, dimension.clone()];
    let mut rows = Vec::from_iter(queries::report(store, &by, filter, zone).await?.rows);
    // The last row of a session wins.
    rows.sort_by_key(|(labels, totals)| {
        (
            labels.last().is_some_and(|it| it != Dimension::UNTAGGED),
            totals.tokens.prompt(),
            totals.requests,
        )
    });

    let labelled = rows.into_iter().filter_map(|(labels, _)| {
        let [session, owner, label] = labels.try_into().ok()?;
        Some(((session, owner), label))
    });
    Ok(labelled.collect())
}

impl FromStr for CompareBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let by = match text.split_once(':').map(|(kind, name)| (kind.trim(), name.trim())) {
            Some(("rule", name)) if !name.is_empty() => Some(Self::Rule(name.to_owned())),
            _ => text.parse().ok().filter(|it| *it != Dimension::SESSION).map(Self::Label),
        };
        by.ok_or("expected rule:NAME, model, tag:NAME, upstream, key, owner, day or month")
    }
}

impl fmt::Display for CompareBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(name) => write!(f, "rule:{name}"),
            Self::Label(dimension) => dimension.fmt(f),
        }
    }
}
