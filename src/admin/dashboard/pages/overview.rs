//! `/admin/`

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use http::HeaderMap;
use serde::Deserialize;

use super::help::ConnectionHelp;
use crate::admin::dashboard::caveats::{self, Caveat};
use crate::admin::dashboard::chart::{BarChart, Percent};
use crate::admin::dashboard::rejections::{self, RejectionRow};
use crate::admin::dashboard::session_row::SessionRow;
use crate::admin::dashboard::timeframe::{ChartColumn, TimeRange, Timeframe};
use crate::admin::dashboard::{
    DescribedQuery, PageFrame, QueryParams, describe, download, link, render, upstreams, words,
};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries::{self, OutcomeCounts};
use crate::ledger::{
    Filter, PageRange, QueryResult, SessionCount, SessionSearch, SessionSummary, Store, Totals,
};
use crate::money::Usd;
use crate::reports::{self, csv};

/// How many models get a pattern of their own in the chart. The rest share one.
const MAX_CHARTED: usize = 5;
const MAX_LISTED: usize = 12;
const LISTED_SESSIONS: u32 = 8;

/// Upstreams and rejections are judged by this many of the latest calls.
const SAMPLED_CALLS: u32 = 300;

/// The query parameters of the overview.
#[derive(Deserialize)]
pub(super) struct OverviewParams {
    range: Option<TimeRange>,
    csv: Option<OverviewTable>,
}

impl DescribedQuery for OverviewParams {
    const EXPECTED: &str =
        "range takes today, 24h, 7d, 30d or month, and csv takes chart, models or upstreams";
}

/// A table of the overview that can be downloaded as CSV.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OverviewTable {
    Chart,
    Models,
    Upstreams,
}

/// The front page: spend, upstreams' health and recent sessions.
#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    frame: PageFrame,
    today: Totals,
    month: Totals,
    timeframe: Timeframe,
    total: Totals,
    outcomes: OutcomeCounts,
    chart: BarChart,
    models: Vec<ModelRow>,
    caveats: Vec<Caveat>,
    upstreams: upstreams::UpstreamsTable,
    rejections: Vec<RejectionRow>,
    troubled: Vec<SessionRow>,
    troubled_count: SessionCount,
    sessions: Vec<SessionRow>,
    /// Until a call has been answered.
    help: Option<ConnectionHelp>,
}

/// One model's row in the table of spend.
struct ModelRow {
    name: String,
    /// The link to its sessions. `None` for the row that sums the remaining models.
    sessions: Option<String>,
    totals: Totals,
}

/// The page shown in place of the overview while the store has no calls.
#[derive(Template)]
#[template(path = "welcome.html")]
struct WelcomePage {
    frame: PageFrame,
    help: ConnectionHelp,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    QueryParams(params): QueryParams<OverviewParams>,
    headers: HeaderMap,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let store = &reader.store;
    let now = &frame.now;
    let help =
        (!queries::has_answered(store).await?).then(|| ConnectionHelp::new(&admin, &headers));
    let recent = recent_sessions(store).await?;
    let help = match help {
        Some(help) if recent.is_empty() => return Ok(render(&WelcomePage { frame, help })),
        help => help,
    };

    let first_quarter = queries::first_quarter(store).await?.unwrap_or(now.timestamp());
    let timeframe = Timeframe::read(store, params.range, first_quarter, now).await?;
    let latest = queries::latest_requests(store, SAMPLED_CALLS).await?;
    let mut models = by_model(&timeframe.columns);
    let upstreams = upstreams::UpstreamsTable::of(&latest, &(admin.upstreams)(), now);
    match params.csv {
        Some(OverviewTable::Chart) => {
            return Ok(download("spend-over-time", chart_csv(&timeframe.columns)));
        }
        Some(OverviewTable::Models) => return Ok(download("models", models_csv(&models))),
        Some(OverviewTable::Upstreams) => return Ok(download("upstreams", upstreams.csv())),
        None => {}
    }

    let total = sum(&models);
    if models.len() > MAX_LISTED {
        let rest = models.split_off(MAX_LISTED - 1);
        models.push(ModelRow {
            name: words::counted(rest.len() as u64, "other model"),
            sessions: None,
            totals: sum(&rest),
        });
    }

    let [today, month] = reports::today_and_month(store, &Filter::default(), now).await?;
    let outcomes = queries::outcome_counts(store, timeframe.since).await?;
    let rejections = rejections::of(&latest, now);
    let sessions = SessionRow::all(recent, &admin, store, now).await?;

    let filter = Filter { since: Some(timeframe.since), ..Filter::default() };
    let in_trouble = SessionSearch { filter, only_trouble: true, ..SessionSearch::default() };
    let worst = PageRange { limit: LISTED_SESSIONS, offset: 0 };
    let (troubled, troubled_count) = queries::sessions(store, &in_trouble, worst).await?;
    let troubled = SessionRow::all(troubled, &admin, store, now).await?;

    let chart = chart(&timeframe.columns, &models);
    let caveats = caveats::of(&total);
    Ok(render(&OverviewPage {
        frame,
        today,
        month,
        timeframe,
        total,
        outcomes,
        chart,
        models,
        caveats,
        upstreams,
        rejections,
        troubled,
        troubled_count,
        sessions,
        help,
    }))
}

/// With those whose first call is still in flight.
async fn recent_sessions(store: &Store) -> QueryResult<Vec<SessionSummary>> {
    let mut names = queries::starting_sessions(store, LISTED_SESSIONS).await?;
    for name in queries::recent_sessions(store, LISTED_SESSIONS).await? {
        if !names.contains(&name) && names.len() < LISTED_SESSIONS as usize {
            names.push(name);
        }
    }
    queries::summaries(store, &names, &Filter::default()).await
}

impl OverviewPage {
    fn csv_link(&self, table: &str) -> String {
        link(
            "/admin/",
            [("range", self.timeframe.range.map_or("", TimeRange::code)), ("csv", table)],
        )
    }

    fn spend_link(&self) -> String {
        link("/admin/spend", [("range", self.timeframe.range.map_or("", TimeRange::code))])
    }

    fn share(&self, model: &ModelRow) -> Percent {
        Percent::of(cost(&model.totals).nanos(), cost(&self.total).nanos())
    }
}

/// Sums the columns by model, the most expensive first.
fn by_model(columns: &[ChartColumn]) -> Vec<ModelRow> {
    let mut sums = BTreeMap::<&str, Totals>::new();
    for (name, totals) in columns.iter().flat_map(|column| &column.by_model) {
        *sums.entry(name).or_default() += *totals;
    }

    let model = |(name, totals): (&str, Totals)| ModelRow {
        name: name.to_owned(),
        sessions: Some(link("/admin/sessions", [("model", name)])),
        totals,
    };
    let mut models: Vec<ModelRow> = sums.into_iter().map(model).collect();
    models.sort_by_key(|model| Reverse(cost(&model.totals)));
    models
}

fn chart(columns: &[ChartColumn], models: &[ModelRow]) -> BarChart {
    let named: Vec<&str> = models.iter().take(MAX_CHARTED).map(|model| &*model.name).collect();
    let amounts = |column: &ChartColumn| {
        let mut amounts = vec![Usd::ZERO; named.len() + 1];
        for (name, totals) in &column.by_model {
            amounts[named.iter().position(|it| it == name).unwrap_or(named.len())] += cost(totals);
        }
        (column.label.clone(), amounts)
    };
    BarChart::new(
        &columns.iter().map(amounts).collect::<Vec<_>>(),
        &[&named[..], &["other models"]].concat(),
    )
}

fn sum(models: &[ModelRow]) -> Totals {
    let mut sum = Totals::default();
    for model in models {
        sum += model.totals;
    }
    sum
}

/// The cost to draw, which is zero if it is unknown.
fn cost(totals: &Totals) -> Usd {
    totals.cost().unwrap_or_default()
}

fn chart_csv(columns: &[ChartColumn]) -> String {
    let rows = columns.iter().flat_map(|column| {
        column.by_model.iter().map(|(model, totals)| {
            [column.start.clone(), model.clone()].into_iter().chain(csv::cells(totals)).collect()
        })
    });
    csv::table(&[&["start", "model"][..], &csv::COLUMNS].concat(), rows)
}

fn models_csv(models: &[ModelRow]) -> String {
    let rows = models
        .iter()
        .map(|model| [model.name.clone()].into_iter().chain(csv::cells(&model.totals)).collect());
    csv::table(&[&["model"][..], &csv::COLUMNS].concat(), rows)
}
