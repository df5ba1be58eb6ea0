//! `/admin/sessions`

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, future, stream};
use http::StatusCode;
use jiff::{ToSpan, ZonedDateTime};
use serde::Deserialize;

use super::chart::Percent;
use super::{
    PageFrame, Pager, QueryParams, caveats, csv_table, download, link, render, session, words,
};
use crate::admin::{Admin, ApiError, StoreAccess};
use crate::ledger::QueryResult;
use crate::ledger::queries;
use crate::ledger::{Filter, SessionSearch, SessionSort, SessionSummary, Store, labels};
use crate::moment::TimeBound;
use crate::money::Usd;
use crate::reports::csv;

/// An agent that is between two calls is still at work.
const LIVE_FOR_S: i64 = 60;
const MAX_SUGGESTED_MODELS: u32 = 200;

/// As the form has it: an empty field is unset.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SearchForm {
    q: String,
    key: String,
    tag: String,
    model: String,
    from: String,
    to: String,
    sort: String,
    order: String,
    page: u32,
    csv: Option<String>,
}

#[derive(Template)]
#[template(path = "sessions.html")]
struct SessionsPage {
    frame: PageFrame,
    form: SearchForm,
    problem: Option<String>,
    search: SessionSearch,
    keys: Vec<String>,
    models: Vec<String>,
    sessions: Vec<SessionRow>,
    pager: Pager,
}

/// A session in a table.
pub struct SessionRow {
    pub session: SessionSummary,
    pub link: String,
    pub is_live: bool,
    pub started: String,
    pub active: String,
}

pub(super) async fn show(
    State(admin): State<Admin>,
    QueryParams(form): QueryParams<SearchForm>,
    frame: PageFrame,
    turn: StoreAccess,
) -> Result<Response, ApiError> {
    let (store, now) = (&turn.store, &frame.now);
    let (search, mut sessions, problem) = match form.search(now) {
        Ok(search) if form.csv.is_some() => {
            return export(&search, store, admin.budgets.default_cap()).await;
        }
        Ok(search) => {
            let sessions =
                queries::sessions(&store, &search, Pager::rows_to_read(form.page)).await?;
            (search, sessions, None)
        }
        Err(problem) => (SessionSearch::default(), Vec::new(), Some(problem)),
    };
    let pager = Pager::cut(form.page, &mut sessions, |page| {
        form.link([&form.sort, &form.order], ("page", page))
    });
    let sessions = SessionRow::all(sessions, &admin, store, now).await?;
    let month_ago = now.timestamp().checked_sub((31 * 24).hours()).unwrap_or_default();
    let (keys, models) = (
        queries::key_names(&store).await?,
        queries::models(&store, month_ago, MAX_SUGGESTED_MODELS).await?,
    );
    let status = if problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    Ok((
        status,
        render(&SessionsPage { frame, form, problem, search, keys, models, sessions, pager }),
    )
        .into_response())
}

impl SearchForm {
    fn search(&self, now: &ZonedDateTime) -> Result<SessionSearch, String> {
        let set = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let tags = self.tag.split(',').filter_map(set).map(|tag| labels::tag(&tag));
        let bound = |name: &str, text: &str, days_later: i32| {
            let Some(text) = set(text) else { return Ok(None) };
            let day = text
                .parse::<jiff::civil::Date>()
                .and_then(|day| day.checked_add(days_later.days()))
                .ok();
            let start = day.and_then(|day| TimeBound::Local(day.into()).looking_back(now));
            start.map(Some).ok_or_else(|| format!("{name}: expected a date such as 2026-11-30."))
        };
        let filter = Filter {
            session: None,
            owner: set(&self.key),
            model: set(&self.model),
            tags: tags.collect::<Result<_, _>>().map_err(|problem| format!("Tag: {problem}."))?,
            since: bound("From", &self.from, 0)?,
            until: bound("To", &self.to, 1)?,
        };
        let sort = set(&self.sort).map_or(Ok(SessionSort::Active), |sort| sort.parse());
        let sort = sort.map_err(|_| "Sort: expected active, started, cost or id.")?;
        Ok(SessionSearch { text: set(&self.q), filter, sort, is_ascending: self.order == "asc" })
    }

    fn filters(&self) -> [(&str, &str); 6] {
        [
            ("q", &self.q),
            ("key", &self.key),
            ("tag", &self.tag),
            ("model", &self.model),
            ("from", &self.from),
            ("to", &self.to),
        ]
    }

    fn is_filtered(&self) -> bool {
        self.filters().iter().any(|(_, value)| !value.is_empty())
    }

    fn link(&self, [sort, order]: [&str; 2], more: (&str, &str)) -> String {
        link(
            "/admin/sessions",
            self.filters().into_iter().chain([("sort", sort), ("order", order), more]),
        )
    }
}

impl SessionsPage {
    /// For a column's head: the link that sorts by it, and how it is sorted now.
    fn sorting(&self, by: &str) -> (String, &'static str) {
        let (order, now) = match (<&str>::from(self.search.sort) == by, self.search.is_ascending) {
            (true, true) => ("", "ascending"),
            (true, false) => ("asc", "descending"),
            (false, _) => (if by == "id" { "asc" } else { "" }, "none"),
        };
        (self.form.link([by, order], ("", "")), now)
    }

    fn csv_link(&self) -> String {
        self.form.link([&self.form.sort, &self.form.order], ("csv", "sessions"))
    }
}

impl SessionRow {
    pub(super) async fn all(
        sessions: Vec<SessionSummary>,
        admin: &Admin,
        store: &Store,
        now: &ZonedDateTime,
    ) -> QueryResult<Vec<Self>> {
        let busy = queries::busy_sessions(&store).await?;
        let list = |session: SessionSummary| Self {
            link: session::link_to(&session, ("", "")),
            is_live: busy.contains(&(session.id.clone(), session.owner.clone()))
                || session
                    .last_at
                    .is_some_and(|at| now.timestamp().duration_since(at).as_secs() < LIVE_FOR_S),
            started: session.first_at.map(|at| words::moment(at, now)).unwrap_or_default(),
            active: session.last_at.map(|at| words::ago(at, now)).unwrap_or_default(),
            session: session.under(admin.budgets.default_cap()),
        };
        Ok(sessions.into_iter().map(list).collect())
    }

    /// What counts against its cap.
    pub fn spend(&self) -> Usd {
        self.session.totals.cost().into_iter().chain(self.session.totals.possibly_billed()).sum()
    }

    pub fn used(&self) -> Percent {
        Percent::of(self.spend().nanos(), self.session.budget_usd.unwrap_or_default().nanos())
    }

    pub fn is_spent(&self) -> bool {
        self.session.budget_usd.is_some_and(|cap| self.spend() >= cap)
    }
}

async fn export(
    search: &SessionSearch,
    store: &Store,
    default_cap: Option<Usd>,
) -> Result<Response, ApiError> {
    let names = ["session", "owner", "tags", "first_at", "last_at", "budget_usd", "findings"];
    let header = csv_table(&[&names[..], &csv::COLUMNS].concat(), std::iter::empty());
    let row = move |session: SessionSummary| {
        let session = session.under(default_cap);
        let [first_at, last_at] = [session.first_at, session.last_at]
            .map(|at| at.map(|at| at.to_string()).unwrap_or_default());
        let findings = session.findings.iter().map(|it| &*it.kind).collect::<Vec<_>>().join(" ");
        let cells = [
            session.id,
            session.owner,
            labels::list(&session.tags),
            first_at,
            last_at,
            csv::amount(session.budget_usd),
            findings,
        ];
        cells.into_iter().chain(csv::cells(&session.totals)).collect()
    };
    let pages = queries::all_sessions(&store, search)
        .await?
        .map_ok(move |page| csv::rows(page.into_iter().map(row)));
    Ok(download("sessions", Body::from_stream(stream::once(future::ok(header)).chain(pages))))
}
