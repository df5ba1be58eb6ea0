//! Real Postgres servers, which `tests/postgres/run` makes possible.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::closed_port;

const CLUSTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/postgres/cluster");

/// The URL of a new, empty schema, if the whole suite is to run on Postgres.
pub fn schema_for_suite() -> Option<String> {
    let url = env::var("STEADYGATE_TEST_POSTGRES").ok()?;
    let schema = format!("home_{}", uuid::Uuid::new_v4().simple());
    let create = format!("CREATE SCHEMA {schema}");
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::scope(|scope| drop(scope.spawn(|| runtime().block_on(execute(&url, &create)))));
    Some(format!("{url}?options=-csearch_path%3D{schema}"))
}

pub async fn execute(url: &str, statements: &str) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
}

/// Every row of every table, as text.
pub async fn dump(url: &str) -> String {
    let query = "SELECT string_agg(query_to_xml('TABLE ' || tablename, false, false, '')::text, '')
        FROM pg_tables WHERE schemaname = current_schema()";
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::query_scalar(query).fetch_one(&mut connection).await.unwrap()
}

/// A server of a test's own, which it may stop. It goes when this is dropped.
pub struct Postgres {
    folder: TempDir,
    /// Keeps the port from other tests while the server is down.
    port: tokio::net::TcpSocket,
}

impl Postgres {
    pub async fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), closed_port());
        port.set_reuseaddr(true).unwrap();
        let server = Self { folder, port };
        server.act("init").await;
        server.act("start").await;
        server
    }

    pub fn port(&self) -> u16 {
        self.port.local_addr().unwrap().port()
    }

    /// One of the server's own files.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("data").join(name)
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port())
    }

    pub fn url_at(port: u16) -> String {
        format!("postgres://steadygate:db-secret@127.0.0.1:{port}/postgres")
    }

    /// Files that are put here reach the server at its next start, as do lines in `extra.conf`.
    pub fn write(&self, name: &str, content: &str) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// `start`, `stop`, or `crash`.
    pub async fn act(&self, action: &str) {
        let output = tokio::process::Command::from(self.command(action)).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url()).await.unwrap()
    }

    pub async fn execute(&self, statements: &str) {
        execute(&self.url(), statements).await;
    }

    pub async fn number(&self, query: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&mut self.connect().await).await.unwrap()
    }

    fn command(&self, action: &str) -> Command {
        let mut command = Command::new(CLUSTER);
        command.arg(action).arg(self.folder.path()).arg(self.port().to_string());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("crash").output();
    }
}
