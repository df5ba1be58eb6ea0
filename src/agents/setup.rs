//! How an agent is pointed at a gateway without an edit to the user's files.
//!
//! A set-up uses what outranks all of the agent's settings, and reads those only to learn where
//! the calls were meant to go. Where nothing outranks them, it reports a [`Bypass`].

mod arguments;
pub mod formats;
pub mod hook;

use std::path::{Path, PathBuf};

pub use arguments::Arguments;
use serde_json::Value;

/// A function that points one agent at the gateway. Its errors are sentences for the user.
pub type SetUp = fn(&mut dyn SetUpHost, &mut Launch) -> Result<(), String>;

/// The arguments and extra variables with which the agent is started.
#[derive(Debug)]
pub struct Launch {
    /// At first the user's own.
    pub arguments: Arguments,
    pub variables: Vec<(&'static str, String)>,
}

/// A way in which calls may go round the gateway.
#[derive(Debug, PartialEq, Eq)]
pub struct Bypass {
    /// A clause. It quotes no URL and no value from a file, which may hold keys.
    pub cause: String,
    /// An imperative sentence, without its full stop.
    pub remedy: &'static str,
}

impl Bypass {
    pub fn new(cause: impl Into<String>, remedy: &'static str) -> Self {
        Self { cause: cause.into(), remedy }
    }

    pub fn unmetered_provider(name: &str) -> Self {
        Self::new(
            format!("the gateway cannot meter the provider {name}"),
            "Choose a model behind an OpenAI- or Anthropic-compatible base URL",
        )
    }

    /// `option` is a flag or a subcommand.
    pub fn other_process(option: &str) -> Self {
        Self::new(
            format!("with `{option}` the calls come from a process that this run does not start"),
            "Leave that out",
        )
    }

    pub fn managed_settings(file: &Path) -> Self {
        Self::new(
            format!("{} says where calls go, and outranks all that a run can set", file.display()),
            "Have its administrator point it at a running gateway",
        )
    }
}

/// All the I/O that a set-up needs. A file that does not exist reads as empty.
pub trait SetUpHost {
    /// An environment variable, as the agent would get it. An empty one is unset.
    fn variable(&self, name: &str) -> Option<String>;

    /// The folder that `variable` names, or else `in_home` under the home folder.
    fn folder(&self, variable: &str, in_home: &str) -> PathBuf;

    fn working_folder(&self) -> PathBuf;

    /// The root of the Git repository or worktree that holds the working folder.
    fn repository(&self) -> Option<PathBuf>;

    /// Sorted by name.
    fn files_in(&self, folder: &Path) -> Vec<PathBuf>;

    fn text(&self, file: &Path) -> Result<String, String>;

    /// Reads a JSON file, which may have comments. The result is always an object.
    fn json(&self, file: &Path) -> Result<Value, String>;

    fn toml(&self, file: &Path) -> Result<Value, String>;

    /// Gives the path of a private file that lasts as long as the run.
    fn scratch_file(&mut self, name: &str, content: &str) -> Result<String, String>;

    /// Where calls go that would have gone to the SDKs' base URLs, without `/v1`.
    fn gateway(&self) -> String;

    /// The URL that the [`hook`] inside a running agent calls.
    fn hook(&self) -> String;

    /// What to use in place of `base`, to which the agent appends `after_base`, so that its calls
    /// still get there through the gateway. A `base` that cannot be used is reported as a bypass.
    fn proxy_base_url(&mut self, base: &str, after_base: &str) -> Option<String>;

    /// Runs the agent with only these arguments, and gives all that it printed.
    fn run_agent(&self, arguments: &[&str]) -> Option<String>;

    /// Reports a way in which calls may go round the gateway.
    fn report_bypass(&mut self, bypass: Bypass);
}
