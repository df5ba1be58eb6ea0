//! The settings: a flag beats a variable, which beats the file, which beats the default.

mod file;
mod listen;
mod log;

use std::env;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::access::AccessSettings;
use crate::alerts::AlertSettings;
use crate::budget::BudgetSettings;
use crate::capture::CaptureSettings;
use crate::gateway::TlsSettings;
use crate::ledger::{DatabaseUrl, Retention, StoreLocation};
use crate::pricing::Prices;
use crate::rules::Rules;
use crate::units::read_word;
use crate::upstream::{
    self, Limits, ModelMap, ModelSettings, RetrySettings, Timeouts, UpstreamSettings,
};
use listen::Listen;
pub use log::{LogFormat, LogLevel};

pub const TOKEN_VARIABLES: [&str; 2] = ["STEADYGATE_ADMIN_TOKEN", "STEADYGATE_READ_TOKEN"];

/// Holds the key for `run --gateway`.
pub const KEY_VARIABLE: &str = "STEADYGATE_KEY";

pub const DATABASE_VARIABLE: &str = "STEADYGATE_DATABASE_URL";

/// The flags that every command takes. They are kept as text, so that an empty variable can
/// count as unset and an error need not quote a URL's secrets.
#[derive(Debug, Default, clap::Args)]
pub struct Overrides {
    /// A TOML file of settings; none is needed
    #[arg(long, global = true, env = "STEADYGATE_CONFIG", value_name = "FILE")]
    config: Option<String>,
    /// Where to listen [default: 127.0.0.1:7171]
    #[arg(long, global = true, env = "STEADYGATE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[arg(help = "The upstream's base URL [default: https://llm.smoo.ai/v1]")]
    #[arg(
        long,
        global = true,
        env = "STEADYGATE_UPSTREAM",
        hide_env_values = true,
        value_name = "URL"
    )]
    upstream: Option<String>,
    /// Where the store is kept [default: the platform's data folder]
    #[arg(long, global = true, env = "STEADYGATE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<String>,
    /// The Postgres that a fleet of nodes shares
    #[arg(long, global = true, env = DATABASE_VARIABLE, hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// How the log is written: text or json [default: text]
    #[arg(long, global = true, env = "STEADYGATE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<String>,
    /// How much is logged: error, warn, info or debug [default: info, and error under `run`]
    #[arg(long, global = true, env = "STEADYGATE_LOG_LEVEL", value_name = "LEVEL")]
    log_level: Option<String>,
}

/// The flag of the commands that serve calls. Others have a `--model` of their own.
#[derive(Debug, Default, clap::Args)]
pub struct ModelFlag {
    /// Send every call as this model, whichever it asks for
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

/// Why the settings could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the configuration file {}: {cause}", .path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{}:{line}: {problem}", .path.display())]
    InFile { path: PathBuf, line: usize, problem: String },
    #[error("--{flag} (or STEADYGATE_{}): {problem}", .flag.to_uppercase().replace('-', "_"))]
    InFlag { flag: &'static str, problem: String },
    #[error("this user has no home folder to keep the store in; choose a folder with --data-dir")]
    NoDataDir,
}

/// All of the gateway's settings, in the shape of the file.
///
/// After [`Config::load`], `data_dir` is set and `upstreams` is not empty.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: Listen,
    pub data_dir: PathBuf,
    pub database_url: Option<DatabaseUrl>,
    #[serde(deserialize_with = "read_word")]
    pub log_format: LogFormat,
    /// If unset, each command has its own default.
    #[serde(deserialize_with = "LogLevel::read")]
    pub log_level: Option<LogLevel>,
    pub upstreams: Vec<UpstreamSettings>,
    #[serde(skip_serializing_if = "ModelMap::is_empty")]
    pub models: ModelMap<ModelSettings>,
    /// From `--model`.
    #[serde(skip)]
    pub only_model: Option<String>,
    pub retry: RetrySettings,
    pub timeouts: Timeouts,
    pub limits: Limits,
    pub tls: TlsSettings,
    #[serde(skip_serializing_if = "Prices::is_empty")]
    pub prices: Prices,
    pub budget: BudgetSettings,
    pub alerts: AlertSettings,
    pub retention: Retention,
    pub capture: CaptureSettings,
    pub rules: Rules,
    pub access: AccessSettings,
}

impl Overrides {
    pub fn listen(&self) -> Result<Option<SocketAddr>, ConfigError> {
        non_blank(self.listen.as_deref())
            .map(|text| parse_flag("listen", text).map(|Listen(address)| address))
            .transpose()
    }
}

impl ModelFlag {
    pub fn name(&self) -> Option<String> {
        non_blank(self.model.as_deref()).map(str::to_owned)
    }
}

impl Config {
    pub fn load(overrides: &Overrides) -> Result<Self, ConfigError> {
        let mut config = match non_blank(overrides.config.as_deref()) {
            Some(path) => file::read(&resolve(Path::new(path), Path::new("")))?,
            None => Self::default(),
        };

        config.listen = overrides.listen()?.map_or(config.listen, Listen);

        if let Some(url) = non_blank(overrides.upstream.as_deref()) {
            config.upstreams = vec![UpstreamSettings::at(parse_flag("upstream", url)?)];
        } else if config.upstreams.is_empty() {
            let fallback = UpstreamSettings::fallback();
            config.upstreams.push(
                fallback.map_err(|problem| ConfigError::InFlag { flag: "upstream", problem })?,
            );
        }

        if let Some(folder) = non_blank(overrides.data_dir.as_deref()) {
            config.data_dir = resolve(Path::new(folder), Path::new(""));
        } else if config.data_dir.as_os_str().is_empty() {
            config.data_dir = dirs::data_dir().ok_or(ConfigError::NoDataDir)?.join("steadygate");
        }
        config.data_dir = std::path::absolute(&config.data_dir).unwrap_or(config.data_dir);

        if let Some(url) = non_blank(overrides.database_url.as_deref()) {
            config.database_url = Some(parse_flag("database-url", url)?);
        }
        if let Some(format) = non_blank(overrides.log_format.as_deref()) {
            config.log_format = parse_flag("log-format", format)?;
        }
        if let Some(level) = non_blank(overrides.log_level.as_deref()) {
            config.log_level = Some(parse_flag("log-level", level)?);
        }

        Ok(config)
    }

    pub fn upstreams_config(&self) -> upstream::UpstreamsConfig<'_> {
        let Self { upstreams, models, only_model, retry, timeouts, limits, .. } = self;
        upstream::UpstreamsConfig {
            upstreams,
            models,
            only_model: only_model.as_deref(),
            retry,
            timeouts: *timeouts,
            limits: *limits,
        }
    }

    pub fn store(&self) -> StoreLocation<'_> {
        StoreLocation { data_dir: &self.data_dir, database: self.database_url.as_ref() }
    }

    /// Whether a call can spend a key that is not its client's.
    pub fn has_upstream_key(&self) -> bool {
        self.upstreams.iter().any(UpstreamSettings::has_own_key)
    }
}

/// The value of a variable that holds a secret, if it is set.
pub fn secret(variable: &str) -> Option<String> {
    non_blank(env::var(variable).ok().as_deref()).map(str::to_owned)
}

/// The trimmed value, unless it is blank.
fn non_blank(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}

fn parse_flag<T: FromStr<Err = String>>(flag: &'static str, text: &str) -> Result<T, ConfigError> {
    text.parse().map_err(|problem| ConfigError::InFlag { flag, problem })
}

/// Expands `~`, which no shell has done inside a file or after `=`.
fn resolve(path: &Path, relative_to: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => relative_to.join(path),
    }
}
