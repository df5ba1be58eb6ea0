//! The upstreams of a run. Unless one is configured, each call goes where the agent would have sent it.

use super::local_host::LocalHost;
use crate::agents::{SDKS, Sdk, SetUpHost};
use crate::config::Config;
use crate::ledger;
use crate::upstream::{BaseUrl, ChosenBy, UpstreamSettings};

/// Sets the run's upstreams in `config`. Call it again after adding an extra base URL. On an error, `config`
/// is unchanged.
pub fn choose(config: &mut Config, host: &LocalHost) -> Result<(), String> {
    let mut upstreams = config.upstreams.clone();
    if upstreams.iter().all(|upstream| upstream.choice != ChosenBy::Operator) {
        upstreams = SDKS.iter().map(|sdk| of_sdk(sdk, host)).collect::<Result<_, _>>()?;
        upstreams.extend(
            host.extra_bases.iter().cloned().enumerate().map(UpstreamSettings::of_extra_base),
        );
    }

    for listener in ledger::listeners(&config.data_dir) {
        if upstreams.iter().any(|upstream| upstream.url.leads_to(listener)) {
            return Err(format!(
                "the upstream would be the gateway at {listener}, which has the same store, so each call would count \
                twice; name the real one with --upstream, or unset the base URLs that lead there"
            ));
        }
    }

    config.upstreams = upstreams;
    Ok(())
}

fn of_sdk(sdk: &Sdk, host: &LocalHost) -> Result<UpstreamSettings, String> {
    let named = sdk.base_variables.iter().find_map(|name| Some((*name, host.variable(name)?)));
    let (name, base) = named.unwrap_or(("", sdk.default_base.to_owned()));
    let url = BaseUrl::as_read_by_client(&base, sdk.after_base);
    let url = url.map_err(|problem| format!("{name}: {problem}"))?;
    Ok(UpstreamSettings::of_agent(url, sdk.dialects))
}
