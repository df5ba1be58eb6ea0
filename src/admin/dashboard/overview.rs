//! `/admin/`

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use http::HeaderMap;
use http::header::HOST;
use serde::Deserialize;

use super::caveats::{self, Caveat};
use super::chart::{BarChart, Percent};
use super::sessions::SessionRow;
use super::timeframe::{ChartColumn, TimeRange, Timeframe};
use super::{PageFrame, QueryParams, csv_table, download, link, render, sign_in, upstreams, words};
use crate::admin::{Admin, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{Filter, Page, SessionSearch, Totals};
use crate::money::Usd;
use crate::reports::{self, csv};

/// So many models get a pattern of their own in the chart, and the rest share one.
const CHARTED: usize = 5;
const MAX_LISTED: usize = 12;
const RECENT_SESSIONS: u32 = 8;

#[derive(Deserialize)]
pub(super) struct OverviewParams {
    range: Option<TimeRange>,
    csv: Option<OverviewTable>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OverviewTable {
    Chart,
    Models,
    Upstreams,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    frame: PageFrame,
    today: Totals,
    month: Totals,
    timeframe: Timeframe,
    total: Totals,
    rescued: u64,
    lost: u64,
    chart: BarChart,
    models: Vec<ModelRow>,
    caveats: Vec<Caveat>,
    upstreams: upstreams::UpstreamsTable,
    sessions: Vec<SessionRow>,
}

struct ModelRow {
    name: String,
    /// `None` for the row that sums the least costly.
    sessions: Option<String>,
    totals: Totals,
}

#[derive(Template)]
#[template(path = "welcome.html")]
struct WelcomePage {
    frame: PageFrame,
    origin: String,
}

pub(super) async fn show(
    State(admin): State<Admin>,
    QueryParams(question): QueryParams<OverviewParams>,
    headers: HeaderMap,
    frame: PageFrame,
    turn: StoreAccess,
) -> Result<Response, ApiError> {
    let (store, now) = (&turn.store, &frame.now);
    let Some(first_quarter) = queries::first_quarter(&store).await? else {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("HOST");
        let scheme = if sign_in::is_secure(&admin, &headers) { "https" } else { "http" };
        return Ok(render(&WelcomePage { frame, origin: format!("{scheme}://{host}") }));
    };
    let timeframe = Timeframe::read(store, question.range, first_quarter, now).await?;
    let mut models = by_model(&timeframe.columns);
    let upstreams = upstreams::UpstreamsTable::read(store, &(admin.upstreams)(), now).await?;
    match question.csv {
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
    let (rescued, lost) = queries::rescued_and_lost(&store, timeframe.since).await?;
    let sessions = queries::sessions(
        &store,
        &SessionSearch::default(),
        Page { limit: RECENT_SESSIONS, offset: 0 },
    )
    .await?;
    let sessions = SessionRow::all(sessions, &admin, store, now).await?;
    let (chart, caveats) = (chart(&timeframe.columns, &models), caveats::of(&total));
    Ok(render(&OverviewPage {
        frame,
        today,
        month,
        timeframe,
        total,
        rescued,
        lost,
        chart,
        models,
        caveats,
        upstreams,
        sessions,
    }))
}

impl OverviewPage {
    fn csv_link(&self, table: &str) -> String {
        link(
            "/admin/",
            [("range", self.timeframe.range.map_or("", TimeRange::code)), ("csv", table)],
        )
    }

    fn share(&self, model: &ModelRow) -> Percent {
        Percent::of(cost(&model.totals).nanos(), cost(&self.total).nanos())
    }
}

/// The dearest first.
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
    let named: Vec<&str> = models.iter().take(CHARTED).map(|model| &*model.name).collect();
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

/// What can be drawn of it.
fn cost(totals: &Totals) -> Usd {
    totals.cost().unwrap_or_default()
}

fn chart_csv(columns: &[ChartColumn]) -> String {
    let rows = columns.iter().flat_map(|column| {
        column.by_model.iter().map(|(model, totals)| {
            [column.start.clone(), model.clone()].into_iter().chain(csv::cells(totals)).collect()
        })
    });
    csv_table(&[&["start", "model"][..], &csv::COLUMNS].concat(), rows)
}

fn models_csv(models: &[ModelRow]) -> String {
    let rows = models
        .iter()
        .map(|model| [model.name.clone()].into_iter().chain(csv::cells(&model.totals)).collect());
    csv_table(&[&["model"][..], &csv::COLUMNS].concat(), rows)
}
