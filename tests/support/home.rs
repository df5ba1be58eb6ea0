//! A scratch home folder, in which the binary runs.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::timeout;

use super::{BASE_CONFIG, Gateway, PATIENCE, postgres};

#[derive(Clone)]
pub struct Home {
    folder: Arc<TempDir>,
    /// The URL of its fleet.
    pub database: Option<String>,
}

#[derive(Debug)]
pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        Self::with_config("")
    }

    /// `config` is laid over the base, and must use dotted keys before any table. Where the whole
    /// suite runs on Postgres, it is a fleet of one.
    pub fn with_config(config: &str) -> Self {
        Self { database: postgres::schema_for_suite(), ..Self::on_sqlite(config) }
    }

    /// With nothing but `config` and the price of model `m`, so that retries are as they are by default.
    pub fn with_defaults(config: &str) -> Self {
        let home = Self::new();
        let price = BASE_CONFIG.lines().find(|line| line.starts_with("prices")).unwrap();
        home.write("config.toml", format!("{price}\n{config}"));
        home
    }

    pub fn in_fleet(database: &str, config: &str) -> Self {
        Self { database: Some(database.to_owned()), ..Self::on_sqlite(config) }
    }

    pub fn on_sqlite(config: &str) -> Self {
        let home = Self { folder: Arc::new(TempDir::new().unwrap()), database: None };
        let is_kept =
            |line: &&str| line.split_once(" =").is_some_and(|(key, _)| !config.contains(key));
        let base: Vec<&str> = BASE_CONFIG.lines().filter(is_kept).collect();
        home.write("config.toml", format!("{}\n{config}", base.join("\n")));
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The binary with an empty environment, and no way out of this machine: whatever is not
    /// loopback goes to a proxy on a closed loopback port.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_steadygate"));
        command.env_clear().current_dir(self.folder.path()).kill_on_drop(true);
        command.env("HOME", self.folder.path()).env("TZ", "UTC");
        command.env("ALL_PROXY", "http://127.0.0.1:1").env("NO_PROXY", "127.0.0.1,localhost");
        command
    }

    /// The binary with this home's configuration and store, on any free port.
    pub fn command(&self) -> Command {
        let mut command = self.bare_command();
        command.env("STEADYGATE_CONFIG", "config.toml").env("STEADYGATE_DATA_DIR", "data");
        command.env("STEADYGATE_LISTEN", "127.0.0.1:0");
        command.envs(self.database.iter().map(|url| ("STEADYGATE_DATABASE_URL", url)));
        command
    }

    pub async fn serve(&self, upstream: &str) -> Gateway {
        self.start(self.command().args(["--upstream", upstream])).await
    }

    pub async fn start(&self, command: &mut Command) -> Gateway {
        Gateway::start(self.clone(), command).await
    }

    pub async fn run(&self, args: &str) -> Output {
        Self::finish(self.command().args(args.split_whitespace())).await
    }

    pub async fn finish(command: &mut Command) -> Output {
        let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output {
            succeeded: output.status.success(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub async fn spend(&self, args: &str) -> Value {
        self.report(&format!("spend {args}")).await
    }

    /// What a command prints with `--format json`.
    pub async fn report(&self, command: &str) -> Value {
        let output = self.run(&format!("{command} --format json")).await;
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// Runs `keys ARGS`, which must succeed, and gives what it printed.
    pub async fn keys(&self, args: &str) -> String {
        let output = self.run(&format!("keys {args}")).await;
        assert!(output.succeeded, "{output:?}");
        output.stdout.trim_end_matches('\n').to_owned()
    }

    /// A connection of the test's own to the data folder's store.
    pub fn store(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("data/steadygate.db")).unwrap()
    }

    /// The rows of a query on that store.
    pub fn rows<T>(&self, query: &str) -> Vec<T>
    where
        T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
    {
        let store = self.store();
        let mut query = store.prepare(query).unwrap();
        query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    }

    pub fn number(&self, query: &str) -> i64 {
        self.rows::<(i64,)>(query)[0].0
    }

    pub fn journals(&self) -> Vec<PathBuf> {
        self.files_in("data/journals")
    }

    /// Every byte of the store and its journals, as text.
    pub fn stored_text(&self) -> String {
        let files = self.files_in("data").into_iter().chain(self.journals());
        let bytes: Vec<u8> = files.filter_map(|path| fs::read(path).ok()).flatten().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}
