//! `steadygate spend`

mod print;

use std::io::{self, Write};

use clap::ValueEnum;
use jiff::ZonedDateTime;
use jiff::civil::Date;

use super::{Error, tell};
use crate::config::Config;
use crate::ledger::{Dimension, Filter, Lookup, Report, SessionSummary, Store, Totals};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this owner's sessions
    #[arg(long)]
    owner: Option<String>,
    /// Group all recorded spend, by one of these or a list such as day,model
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    by: Vec<Group>,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Group {
    Session,
    Model,
    Day,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Table,
    Json,
    Line,
}

/// The answer to one question about spend.
enum Spend {
    Current { today: Totals, month: Totals },
    Session(SessionSummary),
    Grouped { by: Vec<Dimension>, report: Report },
}

pub async fn run(args: &Args, config: &Config) -> Result<(), Error> {
    let path = Store::path_in(&config.data_dir);
    let store = Store::open(&config.data_dir).await?;
    if !path.exists() {
        tell(&format_args!(
            "there is no store at {}, so no call has been recorded there",
            path.display()
        ));
    }
    let now = ZonedDateTime::now();
    let spend = ask(&store, args, &now).await;
    store.close().await;
    let zone = now
        .time_zone()
        .iana_name()
        .map_or_else(|| now.strftime("UTC%:z").to_string(), str::to_owned);
    let text = match args.format {
        Format::Table => {
            format!("{}\n\nDays are in {zone}. Store: {}", print::table(&spend?), path.display())
        }
        Format::Json => print::json(&spend?, &zone).map_err(io::Error::other)?,
        Format::Line => print::line(&spend?),
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

async fn ask(store: &Store, args: &Args, now: &ZonedDateTime) -> Result<Spend, Error> {
    let filter =
        Filter { session: args.session.as_deref(), owner: args.owner.as_deref(), since: None };
    let session = match filter.session {
        Some(id) => Some(find_session(store, id, filter.owner).await?),
        None => None,
    };
    if !args.by.is_empty() {
        let by = dimensions(&args.by);
        let report = store.report(&by, filter, now.time_zone()).await?;
        return Ok(Spend::Grouped { by, report });
    }
    if let Some(session) = session {
        return Ok(Spend::Session(session));
    }
    let total_since = async |day: Date| {
        let start = day.to_zoned_datetime(now.time_zone().clone()).map_err(io::Error::other)?;
        let filter = Filter { since: Some(start.timestamp()), ..filter };
        Ok::<_, Error>(store.report(&[], filter, now.time_zone()).await?.total)
    };
    Ok(Spend::Current {
        today: total_since(now.date()).await?,
        month: total_since(now.date().first_of_month()).await?,
    })
}

async fn find_session(
    store: &Store,
    id: &str,
    owner: Option<&str>,
) -> Result<SessionSummary, Error> {
    Err(Error::Usage(match store.session(id, owner).await? {
        Lookup::Found(session) => return Ok(session),
        Lookup::Unknown => {
            format!("no call has ended in a session {id:?}; `spend --by session` lists them")
        }
        Lookup::Ambiguous(owners) => format!(
            "several owners have a session {id:?}; add --owner with one of: {}",
            owners.join(", ")
        ),
    }))
}

fn dimensions(groups: &[Group]) -> Vec<Dimension> {
    let mut dimensions = Vec::new();
    for group in groups {
        let wanted: &[Dimension] = match group {
            Group::Session => &[Dimension::Session, Dimension::Owner],
            Group::Model => &[Dimension::Model],
            Group::Day => &[Dimension::Day],
        };
        if !dimensions.contains(&wanted[0]) {
            dimensions.extend(wanted);
        }
    }
    dimensions
}
