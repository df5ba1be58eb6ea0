//! The agent's command and environment, with the gateway in place of its upstreams.

use std::ffi::OsString;
use std::net::SocketAddr;

use tokio::process::Command;
use uuid::Uuid;

use super::local_host::LocalHost;
use super::upstreams;
use crate::access::{Audience, PlaceholderKey};
use crate::agents::{Bypass, CommandLine, SDKS, Sdk, SetUpHost};
use crate::cli::CliError;
use crate::config::{Config, DATABASE_VARIABLE, KEY_VARIABLE, TOKEN_VARIABLES, secret};

/// The command line and environment variables with which the agent is started.
pub struct AgentEnvironment {
    /// A call with this in its URL is admitted. It is for an agent whose key is in its own files.
    pub run_token: String,
    pub placeholder_keys: Vec<PlaceholderKey>,
    command: CommandLine,
    removed_variables: Vec<String>,
    set_variables: Vec<(&'static str, String)>,
    /// Owns the agent's temporary files, which last as long as this does.
    host: LocalHost,
}

impl AgentEnvironment {
    /// Prepares the agent's command, and puts its upstreams into `config`.
    pub fn new(
        words: Vec<OsString>,
        config: &mut Config,
        gateway: SocketAddr,
    ) -> Result<Self, CliError> {
        let environment = Self::set_up(words, config, gateway)?;
        upstreams::choose(config, &environment.host).map_err(CliError::Message)?;
        environment.point_at(gateway, config.has_upstream_key())
    }

    /// Prepares the command of an agent whose calls `relay` passes on to a team's gateway.
    pub fn for_relay(
        words: Vec<OsString>,
        config: &Config,
        relay: SocketAddr,
    ) -> Result<Self, CliError> {
        let mut environment = Self::set_up(words, config, relay)?;
        environment.removed_variables.push(KEY_VARIABLE.to_owned());
        environment.point_at(relay, true)
    }

    fn set_up(
        words: Vec<OsString>,
        config: &Config,
        gateway: SocketAddr,
    ) -> Result<Self, CliError> {
        let run_token = Uuid::new_v4().simple().to_string();
        let mut command = CommandLine::read(words);
        let mut host = LocalHost::new(gateway, &run_token, &command);
        let set_variables = command.set_up(&mut host).map_err(CliError::Message)?;

        // With these the agent could go round its cap.
        let upstream_keys = config.upstreams.iter().flat_map(|it| it.secret_variables().cloned());
        let removed_variables = upstream_keys
            .chain(TOKEN_VARIABLES.map(str::to_owned))
            .chain([DATABASE_VARIABLE.to_owned()])
            .collect();
        Ok(Self {
            run_token,
            placeholder_keys: Vec::new(),
            command,
            removed_variables,
            set_variables,
            host,
        })
    }

    /// Sets the SDKs' variables, below those that the agent's own set-up has asked for.
    fn point_at(mut self, gateway: SocketAddr, needs_placeholders: bool) -> Result<Self, CliError> {
        let of_set_up = std::mem::take(&mut self.set_variables);
        for sdk in &SDKS {
            let base = format!("http://{gateway}{}", sdk.in_base);
            self.set_variables.extend(sdk.base_variables.iter().map(|name| (*name, base.clone())));
            if needs_placeholders {
                self.set_placeholder_keys(sdk)?;
            }
        }

        self.set_variables.extend(of_set_up);
        self.exempt_from_proxy(gateway);
        for (name, _) in &self.set_variables {
            self.command.drop_assignments_to(name);
        }
        Ok(self)
    }

    /// Replaces the SDK's API keys with placeholders, which the gateway recognises.
    fn set_placeholder_keys(&mut self, sdk: &Sdk) -> Result<(), CliError> {
        let is_set = |name: &&str| self.host.variable(name).is_some();
        let in_use: Vec<&str> = sdk.key_variables.iter().copied().filter(is_set).collect();

        for name in if in_use.is_empty() { &sdk.key_variables[..1] } else { &in_use[..] } {
            let is_ours = |key: &String| {
                self.removed_variables.iter().any(|it| secret(it).as_ref() == Some(key))
            };
            let placeholder =
                PlaceholderKey::new(self.host.variable(name).filter(|key| !is_ours(key)))?;
            self.set_variables.push((name, placeholder.secret.clone()));
            self.placeholder_keys.push(placeholder);
        }
        Ok(())
    }

    /// Adds the gateway to `NO_PROXY`, since a remote proxy could not reach it.
    fn exempt_from_proxy(&mut self, gateway: SocketAddr) {
        for [name, other] in [["NO_PROXY", "no_proxy"], ["no_proxy", "NO_PROXY"]] {
            let exempt = self.host.variable(name).or_else(|| self.host.variable(other));
            let hosts = match exempt.as_deref() {
                None => gateway.ip().to_string(),
                Some("*") => continue,
                Some(hosts) => format!("{hosts},{}", gateway.ip()),
            };
            self.set_variables.push((name, hosts));
        }
    }

    pub fn audience(&self) -> Audience {
        Audience::Agent(self.placeholder_keys.clone())
    }

    pub fn bypasses(&self) -> &[Bypass] {
        &self.host.bypasses
    }

    /// Gives the URL to use in place of `base`, and puts its upstream into `config`.
    pub fn add_extra_base(&mut self, base: &str, config: &mut Config) -> Result<String, String> {
        let known = self.host.extra_bases.len();
        let url = self.host.add_extra_base(base, "")?;
        upstreams::choose(config, &self.host)
            .inspect_err(|_| self.host.extra_bases.truncate(known))?;
        Ok(url)
    }

    /// Gives the URL to use in place of `base`, where all calls go to one gateway anyway.
    pub fn url_in_place_of(&mut self, base: &str) -> Result<String, String> {
        self.host.add_extra_base(base, "")
    }

    pub fn command(&self) -> Command {
        let mut words = self.command.words();
        let mut command = Command::new(words.next().cloned().unwrap_or_default());
        for name in &self.removed_variables {
            command.env_remove(name);
        }
        command.args(words).envs(self.set_variables.iter().cloned());
        command
    }
}
