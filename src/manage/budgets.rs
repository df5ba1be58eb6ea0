//! Sets and removes the budgets of tags.

use serde_json::{Value, json};

use super::error::ManageError;
use super::refuse_fleet_node;
use crate::ledger::edits::TermsEdit;
use crate::ledger::{
    BudgetSummary, Change, ChangeAction, ChangeKind, ChangeSource, Period, PeriodicBudget, Store,
    labels, queries,
};
use crate::money::Usd;

/// Reads one tag with a value, into the form in which a budget is named.
pub fn parse_tag(text: &str) -> Result<String, String> {
    match labels::tag(text)? {
        (name, value) if !value.is_empty() && !text.contains(',') => Ok(format!("{name}={value}")),
        _ => Err("expected one tag with a value, such as team=infra".to_owned()),
    }
}

/// Without a `period`, a budget keeps the one that it has, and a new one is monthly.
pub async fn set(
    store: &Store,
    tag: &str,
    usd: Usd,
    period: Option<Period>,
    via: ChangeSource,
) -> Result<BudgetSummary, ManageError> {
    let (tag, mut edit, old) = begin(store, tag).await?;
    let period = period.or(old.as_ref().map(|it| it.period)).unwrap_or_default();
    let change = Change::new(via, ChangeKind::Budget, &tag, ChangeAction::Set)
        .with_terms(&terms(old.as_ref()), &json!({"budget_usd": usd, "period": period}));
    if change.after.is_empty() {
        drop(edit);
    } else {
        edit.save_budget(&tag, Some(usd), period).await?;
        edit.commit(&change).await?;
    }

    let mut budgets = queries::tag_budgets(store).await?.into_iter();
    budgets.find(|it| it.budget.subject.name() == tag).ok_or(ManageError::NoBudget(tag))
}

pub async fn remove(store: &Store, tag: &str, via: ChangeSource) -> Result<(), ManageError> {
    let (tag, mut edit, old) = begin(store, tag).await?;
    let old = old.ok_or_else(|| ManageError::NoBudget(tag.clone()))?;
    edit.save_budget(&tag, None, old.period).await?;
    let change = Change::new(via, ChangeKind::Budget, &tag, ChangeAction::Removed);
    Ok(edit.commit(&change.with_terms(&terms(Some(&old)), &Value::Null)).await?)
}

/// Gives the tag in its stored form, and the budget that it has now.
async fn begin(
    store: &Store,
    tag: &str,
) -> Result<(String, TermsEdit, Option<PeriodicBudget>), ManageError> {
    let tag = parse_tag(tag).map_err(|problem| ManageError::Invalid(format!("tag: {problem}")))?;
    refuse_fleet_node(store).await?;
    let mut edit = TermsEdit::begin(store).await?;
    let old = edit.find_budget(&tag).await?;
    Ok((tag, edit, old))
}

fn terms(budget: Option<&PeriodicBudget>) -> Value {
    budget.map_or(Value::Null, |it| json!({"budget_usd": it.budget_usd, "period": it.period}))
}
