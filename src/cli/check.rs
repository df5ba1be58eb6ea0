//! `steadygate check`

use std::io::{self, Write};

use super::CliError;
use crate::alerts::Alerts;
use crate::config::{Config, TOKEN_VARIABLES, secret};
use crate::upstream::Upstream;

/// Prints the effective configuration in the form of the file, with secrets masked.
pub fn run(config: &Config) -> Result<(), CliError> {
    for upstream in &config.upstreams {
        Upstream::new(upstream, &Alerts::default())?;
    }
    config.tls.load()?;

    let mut out = io::stdout().lock();
    writeln!(out, "# The configuration is valid. In effect:")?;
    for variable in TOKEN_VARIABLES.into_iter().filter(|variable| secret(variable).is_some()) {
        writeln!(out, "# {variable}=***")?;
    }
    Ok(write!(out, "{}", toml::to_string(config).map_err(io::Error::other)?)?)
}
