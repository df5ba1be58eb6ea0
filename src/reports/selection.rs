//! The options that all reports share: which calls they are about, and their format.

use std::fmt::Display;
use std::str::FromStr;

use clap::ValueEnum;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::lookup::{ReportError, check_owner};
use crate::ledger::{Filter, QueryResult, Store, labels, owner, queries};
use crate::moment::{self, Month, TimeBound};

/// The calls that a report is about, as a user names them.
#[derive(Debug, Default, clap::Args)]
pub struct CallSelection {
    /// Only this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only calls with this gateway key
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// Only this owner's sessions
    #[arg(long)]
    owner: Option<String>,
    /// Only this model, as clients name it
    #[arg(long)]
    model: Option<String>,
    /// Only calls with this tag; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = labels::tag)]
    tag: Vec<(String, String)>,
    /// From this on: 2026-11-30, 2026-11-30T14:00, today or 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<TimeBound>,
    /// Up to this, and without it
    #[arg(long, value_name = "WHEN")]
    until: Option<TimeBound>,
    /// One calendar month, such as 2026-11
    #[arg(long)]
    month: Option<Month>,
    /// The zone of dates and days, such as UTC or Europe/Berlin [default: the local one]
    #[arg(long, value_name = "ZONE", value_parser = moment::zone, allow_hyphen_values = true)]
    tz: Option<TimeZone>,
}

/// The output format of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Table,
    #[default]
    Json,
    Csv,
    Line,
}

impl CallSelection {
    /// Takes a URL's parameter that has a flag's name. False if it has another.
    pub(super) fn set(&mut self, name: &str, value: &str) -> Result<bool, String> {
        match name {
            "session" => set_once(&mut self.session, value.to_owned())?,
            "key" => set_once(&mut self.key, value.to_owned())?,
            "owner" => set_once(&mut self.owner, value.to_owned())?,
            "model" => set_once(&mut self.model, value.to_owned())?,
            "tag" => {
                self.tag.extend(value.split(',').map(labels::tag).collect::<Result<Vec<_>, _>>()?);
            }
            "since" => set_once(&mut self.since, parse(value)?)?,
            "until" => set_once(&mut self.until, parse(value)?)?,
            "month" => set_once(&mut self.month, parse(value)?)?,
            // A query turns the `+` of an offset into a space.
            "tz" => set_once(&mut self.tz, moment::zone(&value.replace(' ', "+"))?)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The filter for reading each call's record, with remarks on those that have been pruned.
    pub async fn of_records(&self, store: &Store) -> Result<(Filter, Vec<String>), ReportError> {
        let mut filter = self.to_filter(store, &self.now()).await?;
        let remarks = allow_for_pruning(store, &mut filter, true).await?;
        Ok((filter, remarks))
    }

    /// The present, in the zone that was asked for.
    pub(super) fn now(&self) -> ZonedDateTime {
        Timestamp::now().to_zoned_datetime(self.tz.clone().unwrap_or_else(TimeZone::system))
    }

    pub(super) async fn to_filter(
        &self,
        store: &Store,
        now: &ZonedDateTime,
    ) -> Result<Filter, ReportError> {
        let Self { since, until, month, key, owner, .. } = self;
        let bounds = month.map_or([*since, *until], Month::bounds);
        let resolved = bounds.map(|bound| bound?.looking_back(now));

        if key.is_some() && owner.is_some() {
            return Err(ReportError::Invalid(
                "a key is an owner, so give `key` or `owner`, and not both",
            ));
        }
        if month.is_some() && since.or(*until).is_some() {
            return Err(ReportError::Invalid(
                "`month` sets `since` and `until`, so leave those out",
            ));
        }
        if bounds.map(|it| it.is_some()) != resolved.map(|it| it.is_some()) {
            return Err(ReportError::Invalid("a date is out of range"));
        }
        if matches!(resolved, [Some(since), Some(until)] if since >= until) {
            return Err(ReportError::Invalid(
                "`until` is exclusive, and must be later than `since`",
            ));
        }

        match (key, owner) {
            (Some(name), _) if !owner::is_key(name) => {
                return Err(ReportError::NoKey(name.clone()));
            }
            (Some(name), _) | (None, Some(name)) => check_owner(store, name).await?,
            (None, None) => {}
        }

        let [since, until] = resolved;
        let session = self.session.clone();
        let model = self.model.clone();
        let tags = self.tag.clone();
        Ok(Filter { session, owner: key.clone().or(owner.clone()), model, tags, since, until })
    }
}

/// Moves the filter's bounds to what pruned totals can resolve, and returns remarks for the user.
pub(super) async fn allow_for_pruning(
    store: &Store,
    filter: &mut Filter,
    lists_calls: bool,
) -> QueryResult<Vec<String>> {
    let mut remarks = Vec::new();
    if lists_calls {
        let pruned = queries::pruned_before(store).await?.filter(|mark| filter.since < Some(*mark));
        if let Some(mark) = pruned {
            remarks.push(format!(
"records from before {mark} have been pruned, and their calls are only in the totals"
));
        }
        return Ok(remarks);
    }

    for bound in [&mut filter.since, &mut filter.until].into_iter().flatten() {
        let nearest = queries::nearest_bound(store, *bound).await?;
        if nearest != *bound {
            remarks.push(format!(
                "{bound:.0} is taken as {nearest}: pruned calls are known only by the quarter hour"
            ));
            *bound = nearest;
        }
    }
    Ok(remarks)
}

pub(super) fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|problem: T::Err| problem.to_string())
}

fn set_once<T>(slot: &mut Option<T>, value: T) -> Result<(), &'static str> {
    slot.replace(value).map_or(Ok(()), |_| Err("expected it only once"))
}
