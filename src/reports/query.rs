//! A query about spend, from the command line or from a URL.

use std::fmt::Display;
use std::str::FromStr;

use clap::ValueEnum;
use jiff::tz::TimeZone;

use crate::ledger::{Dimension, labels};
use crate::moment::{self, Month, TimeBound};

/// The filters, grouping and format of a spend report.
#[derive(Debug, Default, clap::Args)]
pub struct SpendQuery {
    /// Group by session, model, upstream, key, owner, day, month or tag:NAME, or by a list such as day,model
    #[arg(long, value_delimiter = ',', value_name = "GROUPS")]
    pub(super) by: Vec<Dimension>,
    /// Give a row for each call
    #[arg(long)]
    pub(super) requests: bool,
    /// Only this session
    #[arg(long, value_name = "ID")]
    pub(super) session: Option<String>,
    /// Only calls with this gateway key
    #[arg(long, value_name = "NAME")]
    pub(super) key: Option<String>,
    /// Only this owner's sessions
    #[arg(long)]
    pub(super) owner: Option<String>,
    /// Only this model, as clients name it
    #[arg(long)]
    pub(super) model: Option<String>,
    /// Only calls with this tag; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = labels::tag)]
    pub(super) tag: Vec<(String, String)>,
    /// From this on: 2026-11-30, 2026-11-30T14:00, today or 7d
    #[arg(long, value_name = "WHEN")]
    pub(super) since: Option<TimeBound>,
    /// Up to this, and without it
    #[arg(long, value_name = "WHEN")]
    pub(super) until: Option<TimeBound>,
    /// One calendar month, such as 2026-11
    #[arg(long)]
    pub(super) month: Option<Month>,
    /// The zone of dates and days, such as UTC or Europe/Berlin [default: the local one]
    #[arg(long, value_name = "ZONE", value_parser = moment::zone, allow_hyphen_values = true)]
    pub(super) tz: Option<TimeZone>,
    /// How to print it
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: ReportFormat,
}

/// The output format of a spend report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Table,
    #[default]
    Json,
    Csv,
    Line,
}

impl SpendQuery {
    /// Parameters have the flags' names, and the format is JSON unless they name another.
    pub fn from_query(query: &str) -> Result<Self, String> {
        let mut parsed = Self::default();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            parsed.set(&name, &value).map_err(|problem| format!("{name}: {problem}"))?;
        }
        Ok(parsed)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "by" => self.by.extend(value.split(',').map(parse).collect::<Result<Vec<Dimension>, _>>()?),
            "requests" => self.requests = value.is_empty() || parse(value)?,
            "session" => set_once(&mut self.session, value.to_owned())?,
            "key" => set_once(&mut self.key, value.to_owned())?,
            "owner" => set_once(&mut self.owner, value.to_owned())?,
            "model" => set_once(&mut self.model, value.to_owned())?,
            "tag" => self.tag.extend(value.split(',').map(labels::tag).collect::<Result<Vec<_>, _>>()?),
            "since" => set_once(&mut self.since, parse(value)?)?,
            "until" => set_once(&mut self.until, parse(value)?)?,
            "month" => set_once(&mut self.month, parse(value)?)?,
            // A query turns the `+` of an offset into a space.
            "tz" => set_once(&mut self.tz, moment::zone(&value.replace(' ', "+"))?)?,
            "format" => self.format = ReportFormat::from_str(value, true).map_err(|_| "expected json, csv, table or line")?,
            _ => return Err("expected by, requests, session, key, owner, model, tag, since, until, month, tz or format".to_owned()),
        }
        Ok(())
    }

    /// The dimensions to group by, with their companions and without duplicates.
    pub(super) fn dimensions(&self) -> Vec<Dimension> {
        let mut dimensions = Vec::new();
        for dimension in self.by.iter().flat_map(|by| [Some(by.clone()), by.companion()]).flatten()
        {
            if !dimensions.contains(&dimension) {
                dimensions.push(dimension);
            }
        }
        dimensions
    }
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|problem: T::Err| problem.to_string())
}

fn set_once<T>(slot: &mut Option<T>, value: T) -> Result<(), &'static str> {
    slot.replace(value).map_or(Ok(()), |_| Err("expected it only once"))
}
