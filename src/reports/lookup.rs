//! Finds the session or the key that a question names, or says why it cannot.

use crate::access::secret;
use crate::ledger::{
    BudgetSummary, KeySummary, QueryError, SessionLookup, SessionSummary, Store, labels, owner,
    queries,
};

/// Why a question could not be answered.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("{0}")]
    Invalid(&'static str),
    #[error("there is no session {0:?}")]
    NoSession(String),
    #[error("several owners have a session {id:?}: {}", .owners.join(", "))]
    Ambiguous { id: String, owners: Vec<String> },
    #[error("there is no key named {}", secret::quote_unless_secret(.0))]
    NoKey(String),
    #[error("the export must be that of an upstream with calls on its days, which are: {}", .0.join(", "))]
    WhichUpstream(Vec<String>),
    #[error("cannot read the store: {0}")]
    Store(#[from] QueryError),
}

pub async fn find_session(
    store: &Store,
    id: &str,
    owner: Option<&str>,
) -> Result<SessionSummary, ReportError> {
    match queries::find_session(store, id, owner).await? {
        SessionLookup::Found(session) => Ok(*session),
        SessionLookup::Unknown => Err(ReportError::NoSession(id.to_owned())),
        SessionLookup::Ambiguous(owners) => {
            Err(ReportError::Ambiguous { id: id.to_owned(), owners })
        }
    }
}

/// Fails if `name` is a key's name and no such key exists. A mistyped name would otherwise read as
/// a key that has spent nothing.
pub async fn check_owner(store: &Store, name: &str) -> Result<(), ReportError> {
    if !owner::is_key(name) || queries::has_key(store, name).await? {
        return Ok(());
    }
    Err(ReportError::NoKey(name.to_owned()))
}

/// The key, with its own budget and those of its tags.
pub async fn key_with_budgets(
    store: &Store,
    name: &str,
) -> Result<(KeySummary, Vec<BudgetSummary>), ReportError> {
    let key =
        queries::key(store, name).await?.ok_or_else(|| ReportError::NoKey(name.to_owned()))?;
    let mut of_tags = queries::tag_budgets(store).await?;
    of_tags.retain(|it| labels::each(&key.key.tags).any(|tag| tag == it.budget.subject.name()));
    let budgets = BudgetSummary::of_key(&key).into_iter().chain(of_tags).collect();
    Ok((key, budgets))
}
