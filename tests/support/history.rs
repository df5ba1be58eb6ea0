//! Calls of the past, put straight into a store. Its triggers keep the totals, as for real ones.

use sqlx::SqliteConnection;

/// `calls` is a query that gives `id`, `started_at`, `owner`, `session`, `tags`, `model`,
/// `upstream`, `cost`, `estimated` and `possibly_billed`.
pub async fn insert(store: &mut SqliteConnection, calls: &str) {
    let insert = format!(
        r#"INSERT INTO requests (id, started_at, owner, session, tags, model, upstream, cost, estimated,
            possibly_billed, process, outcome, ended_at, session_source, endpoint, streamed, status, attempts,
            rules, observed_rules, thinking_dropped, input_tokens, cache_read_tokens, cache_write_tokens,
            output_tokens, reasoning_tokens)
        SELECT *, 'gone', 'ok', started_at + 900, 'header', 'chat/completions', 1, 200,
            '[{{"upstream":"a","start_ms":0,"duration_ms":900,"status":200,"failure":null}}]',
            '[]', '[]', 0, 1000, 20, 3, 100, 0 FROM ({calls})"#
    );
    sqlx::raw_sql(sqlx::AssertSqlSafe(insert)).execute(store).await.unwrap();
}
