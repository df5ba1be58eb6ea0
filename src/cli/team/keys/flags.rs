//! The flags that set what a key may do.

use std::num::NonZeroU32;
use std::str::FromStr;

use jiff::ZonedDateTime;

use crate::ledger::{Key, Period, labels};
use crate::manage::keys::parse_pattern;
use crate::moment::TimeBound;
use crate::units::Cap;

/// The flags of `keys create` and `keys update`, which set a key's limits and tags.
#[derive(Debug, clap::Args)]
pub struct KeyFlags {
    /// The most that it may spend in a period, or `none`
    #[arg(long, value_name = "USD")]
    budget: Option<OrNone<Cap>>,
    /// The budget's period, in UTC [default for a new key: month]
    #[arg(long, ignore_case = true)]
    period: Option<Period>,
    /// The models that it may use: names or patterns with commas between, or '*'
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_pattern)]
    models: Vec<String>,
    /// Requests a minute, on each node, or `none`
    #[arg(long, value_name = "N", value_parser = parse_rpm)]
    rpm: Option<OrNone<NonZeroU32>>,
    /// A tag for all its calls, which beats the client's; `NAME=` removes it
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = labels::tag)]
    tag: Vec<(String, String)>,
    /// When it stops working: 90d, 2027-01-01, 2027-01-01T12:00 or `never`
    #[arg(long, value_name = "WHEN")]
    expires: Option<OrNone<TimeBound>>,
}

/// A flag's value, or `none` or `never` to clear the setting.
#[derive(Clone, Debug)]
struct OrNone<T>(Option<T>);

impl<T: FromStr> FromStr for OrNone<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        let is_none = matches!(text.trim().to_lowercase().as_str(), "none" | "never");
        (!is_none).then(|| text.parse()).transpose().map(Self)
    }
}

impl KeyFlags {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self { budget: None, period: None, rpm: None, expires: None, .. })
            && self.models.is_empty()
            && self.tag.is_empty()
    }

    pub fn apply(self, key: &mut Key) -> Result<(), String> {
        key.budget_usd = self.budget.map_or(key.budget_usd, |budget| budget.0.map(|cap| cap.0));
        key.period = self.period.unwrap_or(key.period);
        key.rpm = self.rpm.map_or(key.rpm, |rpm| rpm.0);
        if !self.models.is_empty() {
            key.models = self.models;
        }

        if let Some(OrNone(expiry)) = self.expires {
            let out_of_range = || "--expires is out of range".to_owned();
            let expiry =
                expiry.map(|it| it.looking_ahead(&ZonedDateTime::now()).ok_or_else(out_of_range));
            key.expires_at = expiry.transpose()?;
        }

        key.tags.extend(self.tag);
        key.tags.retain(|_, value| !value.is_empty());
        Ok(())
    }
}

fn parse_rpm(text: &str) -> Result<OrNone<NonZeroU32>, &'static str> {
    text.parse().map_err(|_| "expected a whole number above zero, or `none`")
}
