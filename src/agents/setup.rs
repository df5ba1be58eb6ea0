//! How an agent is pointed at a gateway without an edit to the user's files.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// Errors are sentences for the user.
pub type SetUp = fn(&mut dyn Surroundings) -> Result<Launch, String>;

/// What is added to the agent's command.
#[derive(Debug, Default)]
pub struct Launch {
    /// They go before the user's own.
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
}

/// All the I/O that a set-up needs. A file that does not exist reads as empty.
pub trait Surroundings {
    fn variable(&self, name: &str) -> Option<String>;

    /// The one that `variable` names, or else the one `in_home`.
    fn folder(&self, variable: &str, in_home: &str) -> PathBuf;

    /// From the repository's root, or without one the file system's, to the working folder.
    fn folders_down_to_here(&self) -> Vec<PathBuf>;

    fn text(&self, file: &Path) -> Result<String, String>;

    /// Always an object. Comments are allowed.
    fn json(&self, file: &Path) -> Result<Value, String>;

    fn toml(&self, file: &Path) -> Result<Value, String>;

    /// Gives the path of a private file that lasts as long as the run.
    fn scratch_file(&mut self, name: &str, content: &str) -> Result<String, String>;

    /// Where calls go that would have gone to the SDKs' base URLs, without `/v1`.
    fn gateway(&self) -> String;

    /// What to use in place of `base`, to which the agent appends `after_base`, so that its calls
    /// still get there through the gateway.
    fn detour(&mut self, base: &str, after_base: &str) -> Result<String, String>;
}
