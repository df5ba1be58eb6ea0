//! pi loads the hook as an extension.

use crate::agents::setup::{Bypass, Launch, SetUpHost, hook};

/// To refuse these before the start. The extension finds any other at its first call.
const UNMETERED_PROVIDERS: [&str; 3] = ["google", "google-vertex", "amazon-bedrock"];

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    let of_model = || Some(launch.arguments.value(&["--model"])?.split_once('/')?.0.to_owned());
    let provider = launch.arguments.value(&["--provider"]).or_else(of_model);
    if let Some(provider) = provider.filter(|it| UNMETERED_PROVIDERS.contains(&it.as_str())) {
        host.report_bypass(Bypass::unmetered_provider(&provider));
    }
    launch.arguments.prepend("--extension", &hook::write(host, include_str!("extension.js"))?);
    Ok(())
}
