//! A query about spend, from the command line or from a URL.

use clap::ValueEnum;

use crate::ledger::Dimension;
use crate::reports::selection::{CallSelection, ReportFormat, parse};

/// The filters, grouping and format of a spend report.
#[derive(Debug, Default, clap::Args)]
pub struct SpendQuery {
    /// Group by session, model, upstream, key, owner, day, month or tag:NAME, or by a list such as day,model
    #[arg(long, value_delimiter = ',', value_name = "GROUPS")]
    pub(super) by: Vec<Dimension>,
    /// Give a row for each call
    #[arg(long)]
    pub(super) requests: bool,
    #[command(flatten)]
    pub(super) calls: CallSelection,
    /// How to print it
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: ReportFormat,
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
            "format" => self.format = ReportFormat::from_str(value, true).map_err(|_| "expected json, csv, table or line")?,
            _ if self.calls.set(name, value)? => {}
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
