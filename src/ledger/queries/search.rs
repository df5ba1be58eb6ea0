//! Which sessions are listed, and in which order.

use futures_util::{Stream, StreamExt, stream};
use serde_json::json;
use strum::{EnumString, IntoStaticStr};

use super::filter::Filter;
use super::sessions::{PageRange, SessionSummary, summaries};
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::Sql;

const PAGE_LEN: usize = 500;

/// The conditions and order of a list of sessions. All that is set must hold. The default is every
/// session, the most recently active first.
#[derive(Clone, Debug, Default)]
pub struct SessionSearch {
    /// A part of the id, in either case.
    pub text: Option<String>,
    /// Its tags are the session's own, and its dates those between which the session was active.
    pub filter: Filter,
    pub sort: SessionSort,
    pub is_ascending: bool,
}

/// What a list of sessions is sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SessionSort {
    #[default]
    Active,
    Started,
    Cost,
    Id,
}

pub async fn sessions(
    store: &Store,
    search: &SessionSearch,
    page: PageRange,
) -> QueryResult<Vec<SessionSummary>> {
    let query = summaries(&search.order(), |chosen| {
        search.push(chosen, store);
        chosen.push(" LIMIT ").push_bind(page.limit).push(" OFFSET ").push_bind(page.offset);
    });
    query.all(store).await
}

/// Those that match now, a page at a time, so that a slow reader pins no connection.
pub async fn all_sessions(
    store: &Store,
    search: &SessionSearch,
) -> QueryResult<impl Stream<Item = QueryResult<Vec<SessionSummary>>> + use<>> {
    let mut names = Sql::new("");
    search.push(&mut names, store);
    let names: Vec<(String, String)> = names.all(store).await?;
    let store = store.clone();
    let order = search.order();

    Ok(stream::iter(names).chunks(PAGE_LEN).then(move |names| {
        let query = summaries(&order, |chosen| {
            chosen.push("SELECT column1 AS session, column2 AS owner FROM (VALUES ");
            for (index, (id, owner)) in names.iter().enumerate() {
                chosen
                    .push(if index == 0 { "(" } else { ", (" })
                    .push_bind(id)
                    .push(", ")
                    .push_bind(owner)
                    .push(")");
            }
            chosen.push(") names");
        });
        let store = store.clone();
        async move { query.all(&store).await }
    }))
}

impl SessionSearch {
    /// For a table `sessions s`.
    fn order(&self) -> String {
        let column = match self.sort {
            SessionSort::Active => "last_at",
            SessionSort::Started => "first_at",
            SessionSort::Cost => "cost",
            SessionSort::Id => "session",
        };
        format!("s.{column} {}, s.session, s.owner", if self.is_ascending { "ASC" } else { "DESC" })
    }

    fn push(&self, query: &mut Sql, store: &Store) {
        let Filter { owner, model, tags, since, until, .. } = &self.filter;
        let position_of = if store.is_postgres() { "strpos" } else { "instr" };
        query.push("SELECT session, owner FROM sessions s WHERE true");

        if let Some(text) = &self.text {
            query
                .push(format_args!(" AND {position_of}(lower(session), "))
                .push_bind(&text.to_ascii_lowercase())
                .push(") > 0");
        }
        if let Some(owner) = owner {
            query.push(" AND owner = ").push_bind(owner);
        }
        if let Some(since) = since {
            query.push(" AND last_at >= ").push_bind(*since);
        }
        if let Some(until) = until {
            query.push(" AND first_at < ").push_bind(*until);
        }

        for (name, value) in tags {
            // A text search first, so that most rows' JSON need not be parsed.
            query
                .push(format_args!(" AND {position_of}(tags, "))
                .push_bind(&format!("{}:{}", json!(name), json!(value)))
                .push(") > 0");
        }
        self.filter.push_tags(query, store);

        if let Some(model) = model {
            query
                .push(" AND (session, owner) IN (SELECT session, owner FROM totals WHERE model = ");
            query.push_bind(model).push(")");
        }

        // A search may match few, and then reading the table in its own order is far quicker.
        let is_narrow = self.text.is_some()
            || owner.is_some()
            || model.is_some()
            || !tags.is_empty()
            || until.is_some();
        query.push(format_args!(
            " ORDER BY {}{}",
            if is_narrow && self.sort == SessionSort::Active { "0 + " } else { "" },
            self.order()
        ));
    }
}
