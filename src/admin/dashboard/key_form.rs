//! The form that sets a key's terms.

use jiff::ZonedDateTime;
use serde::Deserialize;

use crate::ledger::{Key, Period, labels};
use crate::moment::TimeBound;
use crate::units::Cap;

/// A key's terms as they are typed. An empty field sets no limit.
#[derive(Default, Deserialize)]
pub struct KeyForm {
    /// For a new key.
    #[serde(default)]
    pub name: String,
    pub budget: String,
    pub period: Period,
    pub models: String,
    pub rpm: String,
    pub tags: String,
    pub expires: String,
}

impl KeyForm {
    pub fn of(key: &Key) -> Self {
        Self {
            name: key.name.clone(),
            budget: key.budget_usd.map(|it| it.to_string()).unwrap_or_default(),
            period: key.period,
            models: key.models.join(", "),
            rpm: key.rpm.map(|it| it.to_string()).unwrap_or_default(),
            tags: labels::each(&key.tags).collect::<Vec<_>>().join(", "),
            expires: key.expires_at.map(|it| it.to_string()).unwrap_or_default(),
        }
    }

    pub fn apply(&self, key: &mut Key, now: &ZonedDateTime) -> Result<(), String> {
        key.budget_usd = read("Budget", &self.budget, |text| text.parse().map(|Cap(usd)| usd))?;
        key.period = self.period;
        key.models = items(&self.models).map(str::to_owned).collect();
        key.rpm = read("Requests a minute", &self.rpm, |text| {
            text.parse().map_err(|_| "expected a whole number above zero")
        })?;
        key.tags = read("Tags", &self.tags, |text| items(text).map(labels::tag).collect())?
            .unwrap_or_default();
        key.expires_at = read("Expires", &self.expires, |text| TimeBound::read_ahead(text, now))?;
        Ok(())
    }
}

/// `None` for an empty field. An error names the field.
fn read<T, E: std::fmt::Display>(
    field: &str,
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, String> {
    let text = Some(text.trim()).filter(|text| !text.is_empty());
    text.map(parse).transpose().map_err(|problem| format!("{field}: {problem}"))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
