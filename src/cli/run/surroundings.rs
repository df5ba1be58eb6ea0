//! The user's files and variables, as an agent's set-up reads them, and the detours that it asks for.

use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::agents::Surroundings;
use crate::config::{decode, secret};
use crate::upstream::BaseUrl;

pub struct Machine {
    /// The gateway's URL, with the run's pass in its path.
    gateway: String,
    /// The upstreams that the agent's own settings name. Calls for one have its index after the pass.
    pub detours: Vec<BaseUrl>,
    scratch: Option<TempDir>,
}

impl Machine {
    pub fn new(gateway: SocketAddr, pass: &str) -> Self {
        Self { gateway: format!("http://{gateway}/s/{pass}"), detours: Vec::new(), scratch: None }
    }

    fn write_scratch(&mut self, name: &str, content: &str) -> io::Result<PathBuf> {
        let make = || {
            tempfile::Builder::new()
                .prefix("steadygate-")
                .permissions(fs::Permissions::from_mode(0o700))
                .tempdir()
        };
        let folder = self.scratch.take().map_or_else(make, Ok)?;
        let path = self.scratch.insert(folder).path().join(name);
        fs::write(&path, content).map(|()| path)
    }
}

impl Surroundings for Machine {
    fn variable(&self, name: &str) -> Option<String> {
        secret(name)
    }

    fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        secret(variable)
            .map_or_else(|| dirs::home_dir().unwrap_or_default().join(in_home), PathBuf::from)
    }

    fn folders_down_to_here(&self) -> Vec<PathBuf> {
        let mut folders: Vec<_> =
            env::current_dir().unwrap_or_default().ancestors().map(Path::to_owned).collect();
        let root = folders.iter().position(|folder| folder.join(".git").exists());
        folders.truncate(root.map_or(folders.len(), |at| at + 1));
        folders.reverse();
        folders
    }

    fn text(&self, file: &Path) -> Result<String, String> {
        match fs::read(file).and_then(|bytes| decode(&bytes)) {
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Ok(String::new())
            }
            text => text.map_err(|cause| format!("cannot read {}: {cause}", file.display())),
        }
    }

    // Neither error quotes the file, which may hold keys.
    fn json(&self, file: &Path) -> Result<Value, String> {
        let text = self.text(file)?;
        let value =
            if text.trim().is_empty() { Some(json!({})) } else { json5::from_str(&text).ok() };
        value
            .filter(Value::is_object)
            .ok_or_else(|| format!("{} is not a JSON object", file.display()))
    }

    fn toml(&self, file: &Path) -> Result<Value, String> {
        toml::from_str(&self.text(file)?).map_err(|_| format!("{} is not TOML", file.display()))
    }

    fn scratch_file(&mut self, name: &str, content: &str) -> Result<String, String> {
        let path = self
            .write_scratch(name, content)
            .map_err(|cause| format!("cannot write a temporary file: {cause}"))?;
        Ok(path.display().to_string())
    }

    fn gateway(&self) -> String {
        self.gateway.clone()
    }

    fn detour(&mut self, base: &str, after_base: &str) -> Result<String, String> {
        let url = BaseUrl::as_read_by_client(base, after_base);
        self.detours.push(
            url.map_err(|problem| format!("a base URL in its settings cannot be used: {problem}"))?,
        );
        let in_base = if after_base.is_empty() { "/v1" } else { "" };
        Ok(format!("{}.{}{in_base}", self.gateway, self.detours.len() - 1))
    }
}
