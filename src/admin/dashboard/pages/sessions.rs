//! `/admin/sessions`

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use http::StatusCode;
use jiff::{ToSpan, ZonedDateTime};
use serde::Deserialize;

use crate::admin::dashboard::session_row::SessionRow;
use crate::admin::dashboard::{
    DescribedQuery, PageFrame, Pager, QueryParams, caveats, describe, download, link, render, words,
};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::queries;
use crate::ledger::{Filter, SessionCount, SessionSearch, SessionSort, Store, labels};
use crate::moment::TimeBound;
use crate::money::Usd;
use crate::reports::sessions_csv;

const MAX_SUGGESTED_MODELS: u32 = 200;

/// The search form of the sessions page. An empty field is unset.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SearchForm {
    q: String,
    key: String,
    tag: String,
    model: String,
    from: String,
    to: String,
    trouble: String,
    sort: String,
    order: String,
    page: u32,
    csv: Option<String>,
}

impl DescribedQuery for SearchForm {
    const EXPECTED: &str = "page takes a whole number, and the form's fields take text";
}

/// The page that lists and searches the sessions.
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
    count: SessionCount,
    pager: Pager,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    QueryParams(form): QueryParams<SearchForm>,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    let store = &reader.store;
    let now = &frame.now;
    let (search, (mut sessions, count), problem) = match form.search(now) {
        Ok(search) if form.csv.is_some() => {
            return export(&search, store, admin.budgets.default_cap(), now).await;
        }
        Ok(search) => {
            let sessions =
                queries::sessions(store, &search, Pager::rows_to_read(form.page)).await?;
            (search, sessions, None)
        }
        Err(problem) => (SessionSearch::default(), Default::default(), Some(problem)),
    };

    let pager = Pager::cut(form.page, &mut sessions, |page| {
        form.link([&form.sort, &form.order], ("page", page))
    });
    let sessions = SessionRow::all(sessions, &admin, store, now).await?;

    let month_ago = now.timestamp().checked_sub((31 * 24).hours()).unwrap_or_default();
    let keys = queries::key_names(store).await?;
    let models = queries::models(store, month_ago, MAX_SUGGESTED_MODELS).await?;

    let status = if problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let page = SessionsPage { frame, form, problem, search, keys, models, sessions, count, pager };
    Ok((status, render(&page)).into_response())
}

impl SearchForm {
    fn search(&self, now: &ZonedDateTime) -> Result<SessionSearch, String> {
        let non_blank = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let tags = self.tag.split(',').filter_map(non_blank).map(|tag| labels::tag(&tag));
        let bound = |name: &str, text: &str, days_later: i32| {
            let Some(text) = non_blank(text) else { return Ok(None) };
            let day = text
                .parse::<jiff::civil::Date>()
                .and_then(|day| day.checked_add(days_later.days()))
                .ok();
            let start = day.and_then(|day| TimeBound::Local(day.into()).looking_back(now));
            start.map(Some).ok_or_else(|| format!("{name}: expected a date such as 2026-11-30."))
        };

        let filter = Filter {
            session: None,
            owner: non_blank(&self.key),
            model: non_blank(&self.model),
            tags: tags.collect::<Result<_, _>>().map_err(|problem| format!("Tag: {problem}."))?,
            since: bound("From", &self.from, 0)?,
            until: bound("To", &self.to, 1)?,
        };

        let sort = non_blank(&self.sort).map(|sort| sort.parse()).transpose();
        let sort = sort.map_err(|_| "Sort: expected active, started, cost or id.")?;
        Ok(SessionSearch {
            text: non_blank(&self.q),
            filter,
            only_trouble: self.asks_for_trouble(),
            sort,
            is_ascending: self.order == "asc",
        })
    }

    fn asks_for_trouble(&self) -> bool {
        !matches!(&*self.trouble, "" | "false" | "off" | "0")
    }

    fn filters(&self) -> [(&str, &str); 7] {
        [
            ("q", &self.q),
            ("key", &self.key),
            ("tag", &self.tag),
            ("model", &self.model),
            ("from", &self.from),
            ("to", &self.to),
            ("trouble", &self.trouble),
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
    /// For a column's heading: the link that sorts by it, and its current `aria-sort`.
    fn sorting(&self, by: &str) -> (String, &'static str) {
        let usual = (!self.search.only_trouble).then_some(SessionSort::Active);
        let is_sorted_by_it = self.search.sort.or(usual).map(<&str>::from) == Some(by);
        let (next_order, aria_sort) = if !is_sorted_by_it {
            (if by == "id" { "asc" } else { "" }, "none")
        } else if self.search.is_ascending {
            ("", "ascending")
        } else {
            ("asc", "descending")
        };
        (self.form.link([by, next_order], ("", "")), aria_sort)
    }

    fn csv_link(&self) -> String {
        self.form.link([&self.form.sort, &self.form.order], ("csv", "sessions"))
    }
}

async fn export(
    search: &SessionSearch,
    store: &Store,
    default_cap: Option<Usd>,
    now: &ZonedDateTime,
) -> Result<Response, ApiError> {
    let (pages, _) = queries::all_sessions(store, search).await?;
    let pages = pages
        .map_ok(move |page| page.into_iter().map(|it| it.with_default_cap(default_cap)).collect());
    Ok(download("sessions", Body::from_stream(sessions_csv(pages, now.time_zone().clone()))))
}
