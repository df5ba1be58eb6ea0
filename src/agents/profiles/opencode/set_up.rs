//! opencode loads the hook as a plugin. It adds up the plugins of all its settings, so none of
//! them can take this one away.

use serde_json::{Value, json};

use crate::agents::setup::{Bypass, Launch, SetUpHost, hook};

const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

/// To refuse these before the start. The plugin finds any other at its first call.
const UNMETERED_PROVIDERS: [&str; 4] =
    ["google", "google-vertex", "google-vertex-anthropic", "amazon-bedrock"];

/// Before it loads any plugin it waits for npm, which without a registry retries for over a minute.
const NPM_FAIL_FAST: [(&str, &str); 2] =
    [("npm_config_fetch_retries", "0"), ("npm_config_fetch_timeout", "20000")];

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    find_bypasses(host, launch);

    let own = host.variable(CONTENT).unwrap_or_else(|| "{}".to_owned());
    let config = json5::from_str(&own).ok().filter(Value::is_object);
    let mut config = config.ok_or_else(|| format!("{CONTENT} is not a JSON object"))?;
    let mut plugins = config["plugin"].as_array().cloned().unwrap_or_default();
    plugins.push(json!(hook::write(host, include_str!("plugin.js"))?));
    config["plugin"] = plugins.into();

    let for_start = NPM_FAIL_FAST.into_iter().filter(|(name, _)| host.variable(name).is_none());
    let names: Vec<_> = for_start.clone().map(|(name, _)| name).collect();
    launch.variables.extend(for_start.map(|(name, value)| (name, value.to_owned())));
    launch.variables.extend([
        (CONTENT, config.to_string()),
        ("STEADYGATE_START_ONLY", names.join(" ")),
        // Neither uses the `fetch` that the hook replaces.
        ("OPENCODE_EXPERIMENTAL_WEBSOCKETS", "false".to_owned()),
        ("OPENCODE_EXPERIMENTAL_NATIVE_LLM", "false".to_owned()),
    ]);
    Ok(())
}

fn find_bypasses(host: &mut dyn SetUpHost, Launch { arguments, .. }: &Launch) {
    let is_on = |value: String| !["0", "false"].contains(&value.to_lowercase().as_str());
    if arguments.flag(&["--pure"]).is_some() || host.variable("OPENCODE_PURE").is_some_and(is_on) {
        let cause = "`--pure` or OPENCODE_PURE turns off the plugin that catches opencode's calls";
        host.report_bypass(Bypass::new(cause, "Leave that out"));
    }

    if let Some(option) = arguments.flag(&["--attach"]).or(arguments.subcommand(&["attach"])) {
        host.report_bypass(Bypass::other_process(option));
    }

    let model = arguments.value(&["--model", "-m"]).unwrap_or_default();
    if let Some((provider, _)) =
        model.split_once('/').filter(|it| UNMETERED_PROVIDERS.contains(&it.0))
    {
        host.report_bypass(Bypass::unmetered_provider(provider));
    }
}
