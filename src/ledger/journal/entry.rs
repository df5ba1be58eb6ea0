//! What a journal holds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ledger::model::budget::caps::CapChange;
use crate::ledger::model::change::Change;
use crate::ledger::model::evidence::SessionEvidence;
use crate::ledger::model::record::{Outcome, Record};
use crate::ledger::model::score::ScoreChange;
use crate::pricing::CallBilling;

/// One change to the store. A later version may fold it, so its JSON is a stored format.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly all are records")]
pub enum JournalEntry {
    Record {
        record: Record,
        /// These three are not in a record's own JSON, which reports show.
        had_choice: bool,
        fingerprint: Option<String>,
        billing: Option<Arc<CallBilling>>,
    },
    Cap(CapChange),
    Change(Change),
    Score(ScoreChange),
    Evidence(SessionEvidence),
    /// The scheme, host and port of an upstream that has answered.
    AnsweredAddress(String),
}

impl JournalEntry {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let mut entry = serde_json::from_slice(json)?;
        if let Self::Record { record, had_choice, fingerprint, billing } = &mut entry {
            record.had_choice = *had_choice;
            record.session.fingerprint.clone_from(fingerprint);
            record.billing.clone_from(billing);
        }
        Ok(entry)
    }

    pub fn record(&self) -> Option<&Record> {
        if let Self::Record { record, .. } = self { Some(record) } else { None }
    }

    pub fn is_settled_record(&self) -> bool {
        self.record().is_some_and(|record| record.outcome != Outcome::Running)
    }
}

impl From<Record> for JournalEntry {
    fn from(record: Record) -> Self {
        let fingerprint = record.session.fingerprint.clone();
        Self::Record {
            had_choice: record.had_choice,
            fingerprint,
            billing: record.billing.clone(),
            record,
        }
    }
}
