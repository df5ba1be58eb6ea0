//! Cline is a Bun program, so it loads the hook before its own code.

use std::path::PathBuf;

use crate::agents::setup::{Arguments, Bypass, Launch, SetUpHost, hook};

/// They have APIs of their own, or start another agent.
const UNMETERED_PROVIDERS: [&str; 9] = [
    "bedrock",
    "claude-code",
    "dify",
    "gemini",
    "ollama",
    "openai-codex-cli",
    "opencode",
    "sapaicore",
    "vertex",
];

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    let arguments = &launch.arguments;
    let provider = selected_provider(host, arguments)?;
    if let Some(provider) = provider.filter(|it| UNMETERED_PROVIDERS.contains(&it.as_str())) {
        host.report_bypass(Bypass::unmetered_provider(&provider));
    }
    let subcommand = arguments.subcommand(&["connect", "hub", "kanban", "schedule"]);
    if let Some(option) = arguments.flag(&["--zen", "-z", "--kanban"]).or(subcommand) {
        host.report_bypass(Bypass::other_process(option));
    }

    let script = hook::write(host, include_str!("preload.js"))?;
    if script.contains(char::is_whitespace) {
        return Err("BUN_OPTIONS cannot name a file in a TMPDIR with a space in it".to_owned());
    }

    let own = host.variable("BUN_OPTIONS").unwrap_or_default();
    launch.variables.extend([
        ("BUN_OPTIONS", format!("{own} --preload={script}").trim_start().to_owned()),
        // Its shared daemon has no hook, or would keep this one after the run.
        ("CLINE_SESSION_BACKEND_MODE", "local".to_owned()),
    ]);
    Ok(())
}

fn selected_provider(
    host: &dyn SetUpHost,
    arguments: &Arguments,
) -> Result<Option<String>, String> {
    if let Some(provider) = arguments.value(&["--provider", "-P"]) {
        return Ok(Some(provider));
    }

    let in_data = |data: PathBuf| data.join("settings/providers.json");
    let flag = |name| arguments.value(&[name]).map(PathBuf::from);
    let variable = |name| host.variable(name).map(PathBuf::from);
    let home = flag("--config").unwrap_or_else(|| host.folder("CLINE_DIR", ".cline"));
    let file = flag("--data-dir")
        .map(in_data)
        .or_else(|| variable("CLINE_PROVIDER_SETTINGS_PATH"))
        .unwrap_or_else(|| in_data(variable("CLINE_DATA_DIR").unwrap_or(home.join("data"))));
    Ok(host.json(&file)?["lastUsedProvider"].as_str().map(str::to_owned))
}
