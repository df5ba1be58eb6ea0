//! The user's files and variables, as an agent's set-up reads them, and the base URLs that it asks
//! the gateway to proxy.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::hook;
use crate::agents::{Bypass, CommandLine, SetUpHost};
use crate::config::secret;
use crate::text;
use crate::upstream::BaseUrl;

const MAX_EXTRA_BASES: usize = 256;

/// The machine that the agent runs on, as the [`SetUpHost`] of its profile.
pub struct LocalHost {
    /// The gateway's URL, with the run's token in its path.
    gateway: String,
    hook: String,
    /// What `env` sets on the way to the agent.
    assignments: Vec<(String, String)>,
    /// The agent's command without its arguments.
    launcher: Vec<OsString>,
    pub bypasses: Vec<Bypass>,
    /// The upstreams that the agent's own settings name. A call for one has its index after the
    /// run's token.
    pub extra_bases: Vec<BaseUrl>,
    scratch: Option<TempDir>,
}

impl LocalHost {
    pub fn new(gateway: SocketAddr, run_token: &str, command: &CommandLine) -> Self {
        Self {
            gateway: format!("http://{gateway}/s/{run_token}"),
            hook: format!("http://{gateway}{}/{run_token}", hook::PATH),
            assignments: command.assignments().collect(),
            launcher: command.launcher().to_vec(),
            bypasses: Vec::new(),
            extra_bases: Vec::new(),
            scratch: None,
        }
    }

    /// Gives the URL to use in place of `base`, to which the agent appends `after_base`.
    pub fn add_extra_base(&mut self, base: &str, after_base: &str) -> Result<String, String> {
        let url = BaseUrl::as_read_by_client(base, after_base)?;
        let index =
            self.extra_bases.iter().position(|it| *it == url).unwrap_or(self.extra_bases.len());
        if index == MAX_EXTRA_BASES {
            return Err(format!("a run can have at most {MAX_EXTRA_BASES} base URLs"));
        }
        if index == self.extra_bases.len() {
            self.extra_bases.push(url);
        }

        let in_base = if after_base.is_empty() { "/v1" } else { "" };
        Ok(format!("{}.{index}{in_base}", self.gateway))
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

impl SetUpHost for LocalHost {
    fn variable(&self, name: &str) -> Option<String> {
        match self.assignments.iter().rfind(|(assigned, _)| assigned == name) {
            Some((_, value)) => Some(value.clone()).filter(|value| !value.is_empty()),
            None => secret(name),
        }
    }

    fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        let home = self.variable("HOME").map(PathBuf::from).or_else(dirs::home_dir);
        self.variable(variable)
            .map_or_else(|| home.unwrap_or_default().join(in_home), PathBuf::from)
    }

    fn working_folder(&self) -> PathBuf {
        env::current_dir().unwrap_or_default()
    }

    fn repository(&self) -> Option<PathBuf> {
        self.working_folder().ancestors().find(|it| it.join(".git").exists()).map(Path::to_owned)
    }

    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.sort();
        files
    }

    fn text(&self, file: &Path) -> Result<String, String> {
        match text::read(file) {
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound
                        | io::ErrorKind::NotADirectory
                        | io::ErrorKind::IsADirectory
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

    fn hook(&self) -> String {
        self.hook.clone()
    }

    fn proxy_base_url(&mut self, base: &str, after_base: &str) -> Option<String> {
        let unusable = |problem| {
            let cause = format!("a base URL in the agent's settings cannot be used ({problem})");
            Bypass::new(cause, "Correct or remove it")
        };
        self.add_extra_base(base, after_base).map_err(|it| self.report_bypass(unusable(it))).ok()
    }

    fn run_agent(&self, arguments: &[&str]) -> Option<String> {
        let (program, before) = self.launcher.split_first()?;
        let output = Command::new(program)
            .args(before)
            .args(arguments)
            .stdin(Stdio::null())
            .output()
            .ok()?;
        Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    fn report_bypass(&mut self, bypass: Bypass) {
        if !self.bypasses.contains(&bypass) {
            self.bypasses.push(bypass);
        }
    }
}
