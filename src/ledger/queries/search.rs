//! Which sessions are listed, and in which order.

use std::cmp::Reverse;

use futures_util::{Stream, StreamExt, stream};
use strum::{EnumString, IntoStaticStr};

use super::evidence::FINDINGS;
use super::filter::Filter;
use super::sessions::{PageRange, SIGNS, SessionName, SessionSummary, summaries};
use crate::ledger::model::totals::sum_if_known;
use crate::ledger::model::trouble::SessionSigns;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::money::Usd;

const PAGE_LEN: usize = 500;

/// Every session that can be in trouble, and more. The condition is that of an index.
const SUSPECTS: &str = "SELECT session, owner FROM sessions
    WHERE ending <> 'answered' OR lost > 0 OR abandoned > 0 OR cache_misses > 0
    UNION SELECT session, owner FROM findings";

/// The conditions and order of a list of sessions. All that is set must hold. The default is every
/// session, the most recently active first.
#[derive(Clone, Debug, Default)]
pub struct SessionSearch {
    /// A part of the id, in either case.
    pub text: Option<String>,
    /// A session is listed if it has such a call, and its totals are those of such calls.
    pub filter: Filter,
    pub only_trouble: bool,
    /// `None`: the worst trouble first if only that is listed, and otherwise the most recently active.
    pub sort: Option<SessionSort>,
    pub is_ascending: bool,
}

/// What a list of sessions is sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, clap::ValueEnum)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum SessionSort {
    Active,
    Started,
    Cost,
    Id,
}

/// How many sessions a search finds on all its pages, and what they cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct SessionCount {
    pub sessions: u64,
    pub unpriced_requests: u64,
    cost: Usd,
}

impl SessionCount {
    pub fn cost(&self) -> Option<Usd> {
        sum_if_known(self.cost, self.unpriced_requests)
    }
}

pub async fn sessions(
    store: &Store,
    search: &SessionSearch,
    page: PageRange,
) -> QueryResult<(Vec<SessionSummary>, SessionCount)> {
    let (names, count) = search.names(store, page).await?;
    Ok((summaries(store, &names, &search.filter).await?, count))
}

/// Those that match now, a page at a time, so that a slow reader pins no connection.
pub async fn all_sessions(
    store: &Store,
    search: &SessionSearch,
) -> QueryResult<(impl Stream<Item = QueryResult<Vec<SessionSummary>>> + use<>, SessionCount)> {
    let (names, count) = search.names(store, PageRange { limit: u32::MAX, offset: 0 }).await?;
    let store = store.clone();
    let filter = search.filter.clone();

    let pages = stream::iter(names).chunks(PAGE_LEN).then(move |names| {
        let store = store.clone();
        let filter = filter.clone();
        async move { summaries(&store, &names, &filter).await }
    });
    Ok((pages, count))
}

impl SessionSearch {
    async fn names(
        &self,
        store: &Store,
        page: PageRange,
    ) -> QueryResult<(Vec<SessionName>, SessionCount)> {
        if self.only_trouble {
            let (names, count) = self.names_in_trouble(store).await?;
            let page = names.into_iter().skip(page.offset as usize).take(page.limit as usize);
            return Ok((page.collect(), count));
        }

        // Only these columns, so that an index can skip the earlier pages.
        let sorted = self.sorted_column();
        let order = self.order_by(sorted);
        let mut query = self.with_matched(store);
        query.push(format_args!(
            ", counted AS MATERIALIZED (SELECT count(*) AS sessions, CAST(sum(cost) AS bigint) AS all_cost,
                CAST(sum(unpriced_requests) AS bigint) AS all_unpriced FROM matched),
            page AS MATERIALIZED (SELECT session, owner, {sorted} AS sorted FROM matched ORDER BY {order} LIMIT "
        ));
        query.push_bind(page.limit).push(" OFFSET ").push_bind(page.offset);
        query
            .push(") SELECT * FROM counted LEFT JOIN page ON true ORDER BY ")
            .push(self.order_by("sorted"));

        let add = |(names, count): &mut (Vec<SessionName>, SessionCount), row: Row| {
            count.sessions = row.count("sessions")?;
            count.unpriced_requests = row.count("all_unpriced")?;
            count.cost = row.sum("all_cost")?;
            names.extend(row.get::<Option<String>>("session")?.zip(row.get("owner")?));
            Ok(())
        };
        query.fold(store, Default::default(), add).await
    }

    async fn names_in_trouble(
        &self,
        store: &Store,
    ) -> QueryResult<(Vec<SessionName>, SessionCount)> {
        let mut query = self.with_matched(store);
        query.push(format_args!(
            " SELECT * FROM (SELECT chosen.*, {SIGNS}, {FINDINGS}
                FROM matched chosen JOIN sessions s USING (session, owner)) suspects ORDER BY {}",
            self.order_by(self.sorted_column())
        ));

        let add = |(found, count): &mut (Vec<_>, SessionCount), row: Row| {
            if let Some(worst) = SessionSigns::from_row(&row)?.trouble().first() {
                let cost = row.sum("cost")?;
                count.sessions += 1;
                count.unpriced_requests += row.count("unpriced_requests")?;
                count.cost += cost;
                found.push(((*worst, Reverse(cost)), (row.get("session")?, row.get("owner")?)));
            }
            Ok(())
        };
        let (mut found, count) = query.fold(store, Default::default(), add).await?;

        if self.sort.is_none() {
            found.sort_by_key(|(severity, _)| *severity);
        }
        Ok((found.into_iter().map(|(_, name)| name).collect(), count))
    }

    /// One of the columns of `matched`.
    fn sorted_column(&self) -> &'static str {
        match self.sort.unwrap_or(SessionSort::Active) {
            SessionSort::Active => "last_at",
            SessionSort::Started => "first_at",
            SessionSort::Cost => "cost",
            SessionSort::Id => "session",
        }
    }

    fn order_by(&self, column: &str) -> String {
        format!("{column} {}, session, owner", if self.is_ascending { "ASC" } else { "DESC" })
    }

    /// Starts a statement with the table `matched`: the sessions that fit the text and the filter,
    /// and their cost within that.
    fn with_matched(&self, store: &Store) -> Sql {
        let Filter { session, owner, .. } = &self.filter;
        let suspects = self.only_trouble.then_some(SUSPECTS);
        // A search may match few, and then one pass over the table is far quicker than an index.
        let is_narrow = self.filter.splits_sessions()
            || self.text.is_some()
            || owner.is_some()
            || self.only_trouble;
        let mut query = Sql::new(format!(
            "WITH matched AS {} MATERIALIZED (SELECT session, owner, first_at, last_at, c.cost, c.unpriced_requests FROM ",
            if is_narrow { "" } else { "NOT" }
        ));

        if self.filter.splits_sessions() {
            query.push(
                "(SELECT session, owner, CAST(sum(cost) AS bigint) AS cost,
                CAST(sum(unpriced_requests) AS bigint) AS unpriced_requests FROM ",
            );
            self.filter.push_calls(&mut query, store, suspects);
            query.push(
                " t GROUP BY session, owner) c JOIN sessions USING (session, owner) WHERE true",
            );
        } else {
            query.push("sessions c WHERE true");
            for (column, value) in [("session", session), ("owner", owner)] {
                if let Some(value) = value {
                    query.push(format_args!(" AND {column} = ")).push_bind(value);
                }
            }
            if let Some(suspects) = suspects {
                query.push(format_args!(" AND (session, owner) IN ({suspects})"));
            }
        }

        if let Some(text) = &self.text {
            query.push(format_args!(" AND {}(lower(session), ", store.position_function()));
            query.push_bind(&text.to_ascii_lowercase()).push(") > 0");
        }
        query.push(")");
        query
    }
}
