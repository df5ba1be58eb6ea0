//! The agent's command and environment, with the gateway in place of its upstreams.

use std::ffi::OsString;
use std::net::SocketAddr;

use tokio::process::Command;
use uuid::Uuid;

use super::surroundings::LocalHost;
use super::upstreams;
use crate::access::{Audience, PlaceholderKey};
use crate::agents::{Bypass, CommandLine, SDKS, Sdk, SetUpHost};
use crate::cli::CliError;
use crate::config::{Config, DATABASE_VARIABLE, TOKEN_VARIABLES, secret};

pub struct AgentEnvironment {
    /// It admits a call that has it in its URL, for an agent whose key is in its own files.
    pub pass: String,
    stand_ins: Vec<PlaceholderKey>,
    command: CommandLine,
    removed: Vec<String>,
    set: Vec<(&'static str, String)>,
    /// Its temporary files last as long as this does.
    machine: LocalHost,
}

impl AgentEnvironment {
    /// Also puts the agent's upstreams into `config`.
    pub fn new(
        words: Vec<OsString>,
        config: &mut Config,
        gateway: SocketAddr,
    ) -> Result<Self, CliError> {
        let pass = Uuid::new_v4().simple().to_string();
        let mut command = CommandLine::read(words);
        let mut machine = LocalHost::new(gateway, &pass, &command);
        let variables = command.set_up(&mut machine).map_err(CliError::Usage)?;
        upstreams::choose(config, &machine).map_err(CliError::Usage)?;

        // With these the agent could go round its cap.
        let upstream_keys = config.upstreams.iter().flat_map(|it| it.api_key_env.clone());
        let removed = upstream_keys
            .chain(TOKEN_VARIABLES.map(str::to_owned))
            .chain([DATABASE_VARIABLE.to_owned()])
            .collect();
        let mut environment =
            Self { pass, stand_ins: Vec::new(), command, removed, set: Vec::new(), machine };
        for sdk in &SDKS {
            let base = format!("http://{gateway}{}", sdk.in_base);
            environment.set.extend(sdk.base_variables.iter().map(|name| (*name, base.clone())));
            if config.has_upstream_key() {
                environment.stand_in_for(sdk)?;
            }
        }
        environment.set.extend(variables);
        environment.exempt_from_proxy(gateway);
        for (name, _) in &environment.set {
            environment.command.drop_assignments_to(name);
        }
        Ok(environment)
    }

    fn stand_in_for(&mut self, sdk: &Sdk) -> Result<(), CliError> {
        let is_set = |name: &&str| self.machine.variable(name).is_some();
        let in_use: Vec<&str> = sdk.key_variables.iter().copied().filter(is_set).collect();
        for name in if in_use.is_empty() { &sdk.key_variables[..1] } else { &in_use[..] } {
            let is_ours =
                |key: &String| self.removed.iter().any(|it| secret(it).as_ref() == Some(key));
            let stand_in =
                PlaceholderKey::new(self.machine.variable(name).filter(|key| !is_ours(key)))?;
            self.set.push((name, stand_in.secret.clone()));
            self.stand_ins.push(stand_in);
        }
        Ok(())
    }

    /// A proxy elsewhere could not reach the gateway.
    fn exempt_from_proxy(&mut self, gateway: SocketAddr) {
        for [name, other] in [["NO_PROXY", "no_proxy"], ["no_proxy", "NO_PROXY"]] {
            let exempt = self.machine.variable(name).or_else(|| self.machine.variable(other));
            let hosts = match exempt.as_deref() {
                None => gateway.ip().to_string(),
                Some("*") => continue,
                Some(hosts) => format!("{hosts},{}", gateway.ip()),
            };
            self.set.push((name, hosts));
        }
    }

    pub fn audience(&self) -> Audience {
        Audience::Agent(self.stand_ins.clone())
    }

    pub fn bypasses(&self) -> &[Bypass] {
        &self.machine.bypasses
    }

    /// Gives the URL to use in place of `base`, and puts its upstream into `config`.
    pub fn add_detour(&mut self, base: &str, config: &mut Config) -> Result<String, String> {
        let url = self.machine.add_detour(base, "")?;
        upstreams::choose(config, &self.machine)
            .inspect_err(|_| drop(self.machine.detours.pop()))?;
        Ok(url)
    }

    pub fn command(&self) -> Command {
        let mut words = self.command.words();
        let mut command = Command::new(words.next().cloned().unwrap_or_default());
        for name in &self.removed {
            command.env_remove(name);
        }
        command.args(words).envs(self.set.iter().cloned());
        command
    }
}
