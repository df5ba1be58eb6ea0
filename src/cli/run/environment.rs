//! Takes the agent's upstreams from its environment, and puts the gateway there in their place.

use std::env;
use std::net::SocketAddr;
use std::path::Path;

use tokio::process::Command;
use uuid::Uuid;

use super::surroundings::Machine;
use crate::access::StandIn;
use crate::agents::{self, Launch, SDKS, Sdk};
use crate::cli::Error;
use crate::config::{Config, DATABASE_VARIABLE, TOKEN_VARIABLES, secret};
use crate::ledger;
use crate::upstream::{BaseUrl, Choice, UpstreamSettings};

/// How the agent's command and environment differ from what it was given.
pub struct Environment {
    pub stand_ins: Vec<StandIn>,
    /// It admits a call that has it in its URL, for an agent whose key is in its own files.
    pub pass: String,
    pub arguments: Vec<String>,
    removed: Vec<String>,
    set: Vec<(&'static str, String)>,
    /// Its temporary files last as long as this does.
    _machine: Machine,
}

/// Unless an upstream is configured, each call goes where the agent would have sent it.
fn choose_upstreams(config: &mut Config, detours: &[BaseUrl]) -> Result<(), Error> {
    if config.upstreams.iter().all(|upstream| upstream.choice == Choice::Nobody) {
        config.upstreams = SDKS.iter().map(agents_upstream).collect::<Result<_, _>>()?;
        config
            .upstreams
            .extend(detours.iter().cloned().enumerate().map(UpstreamSettings::of_detour));
    }
    for listener in ledger::listeners(&config.data_dir) {
        if config.upstreams.iter().any(|upstream| upstream.url.leads_to(listener)) {
            return Err(Error::Usage(format!(
                "the upstream would be the gateway at {listener}, which has the same store, so each call would count \
                twice; name the real one with --upstream, or unset the base URLs that lead there"
            )));
        }
    }
    Ok(())
}

fn agents_upstream(sdk: &Sdk) -> Result<UpstreamSettings, Error> {
    let named = sdk.base_variables.iter().find_map(|name| Some((*name, secret(name)?)));
    let (name, base) = named.unwrap_or(("", sdk.makers_base.to_owned()));
    let url = BaseUrl::as_read_by_client(&base, sdk.after_base);
    let url = url.map_err(|problem| Error::Usage(format!("{name}: {problem}")))?;
    Ok(UpstreamSettings::of_agent(url, sdk.dialects))
}

impl Environment {
    /// Also puts the agent's upstreams into `config`.
    pub fn new(program: &Path, config: &mut Config, gateway: SocketAddr) -> Result<Self, Error> {
        let pass = Uuid::new_v4().simple().to_string();
        let mut machine = Machine::new(gateway, &pass);
        let launch = agents::set_up(program)
            .map_or_else(|| Ok(Launch::default()), |set_up| set_up(&mut machine));
        let Launch { arguments, variables } = launch.map_err(|problem| {
            Error::Usage(format!("cannot point {} at the gateway: {problem}", program.display()))
        })?;
        choose_upstreams(config, &machine.detours)?;

        // With these the agent could go round its cap.
        let upstream_keys = config.upstreams.iter().flat_map(|it| it.api_key_env.clone());
        let removed = upstream_keys
            .chain(TOKEN_VARIABLES.map(str::to_owned))
            .chain([DATABASE_VARIABLE.to_owned()])
            .collect();
        let mut environment = Self {
            stand_ins: Vec::new(),
            pass,
            arguments,
            removed,
            set: Vec::new(),
            _machine: machine,
        };
        for sdk in &SDKS {
            let base = format!("http://{gateway}{}", sdk.in_base);
            environment.set.extend(sdk.base_variables.iter().map(|name| (*name, base.clone())));
            if config.has_upstream_key() {
                environment.stand_in_for(sdk)?;
            }
        }
        environment.set.extend(variables);
        // A proxy elsewhere could not reach the gateway.
        for [name, other] in [["NO_PROXY", "no_proxy"], ["no_proxy", "NO_PROXY"]] {
            let hosts = match env::var(name).or_else(|_| env::var(other)).unwrap_or_default().trim()
            {
                "" => gateway.ip().to_string(),
                "*" => continue,
                hosts => format!("{hosts},{}", gateway.ip()),
            };
            environment.set.push((name, hosts));
        }
        Ok(environment)
    }

    fn stand_in_for(&mut self, sdk: &Sdk) -> Result<(), Error> {
        let in_use: Vec<&str> =
            sdk.key_variables.iter().copied().filter(|name| secret(name).is_some()).collect();
        for name in if in_use.is_empty() { &sdk.key_variables[..1] } else { &in_use[..] } {
            let is_ours =
                |key: &String| self.removed.iter().any(|it| secret(it).as_ref() == Some(key));
            let stand_in = StandIn::new(secret(name).filter(|key| !is_ours(key)))?;
            self.set.push((name, stand_in.secret.clone()));
            self.stand_ins.push(stand_in);
        }
        Ok(())
    }

    pub fn apply(&self, command: &mut Command) {
        for name in &self.removed {
            command.env_remove(name);
        }
        command.envs(self.set.iter().cloned());
    }
}
