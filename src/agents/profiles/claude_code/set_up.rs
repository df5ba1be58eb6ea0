//! Claude Code's `--settings` outranks all but its managed settings. Only the last one counts, so
//! the user's own is merged into the run's.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::sdks::ANTHROPIC;
use crate::agents::setup::formats::merge_into;
use crate::agents::setup::{Arguments, Bypass, Launch, SetUpHost};

const BASE: &str = "ANTHROPIC_BASE_URL";
const SOCKET: &str = "ANTHROPIC_UNIX_SOCKET";
const FOUNDRY: &str = "CLAUDE_CODE_USE_FOUNDRY";
const FOUNDRY_BASE: &str = "ANTHROPIC_FOUNDRY_BASE_URL";
const FOUNDRY_RESOURCE: &str = "ANTHROPIC_FOUNDRY_RESOURCE";

/// Each selects a provider whose routes or signatures the gateway does not know.
const UNMETERED_SWITCHES: [&str; 7] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    SOCKET,
];
const MANAGED_FOLDERS: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    let arguments = &mut launch.arguments;
    let flags = ["--bg", "--background", "--cloud", "--remote", "--environment"];
    let subcommand = arguments.subcommand(&["agents", "attach", "respawn", "ultrareview"]);
    if let Some(option) = arguments.flag(&flags).or(subcommand) {
        host.report_bypass(Bypass::other_process(option));
    }

    let mut settings = take_own_settings(host, arguments)?;
    let mut effective = json!({});
    for file in settings_files(host, arguments)? {
        merge_into(&mut effective, host.json(&file)?);
    }
    merge_into(&mut effective, settings.clone());
    let pinned = pinned_variables(host, &effective["env"]);
    check_managed_settings(host, &pinned)?;

    merge_into(&mut settings, json!({"env": pinned}));
    // In a file, since the user's own may hold keys.
    arguments.prepend("--settings", &host.scratch_file("settings.json", &settings.to_string())?);
    Ok(())
}

/// The variables that send calls to the gateway, and keep them there if a file changes in the run.
fn pinned_variables(host: &mut dyn SetUpHost, in_settings: &Value) -> Value {
    let mut pinned = json!({});
    for switch in UNMETERED_SWITCHES {
        if variable(host, in_settings, switch).is_some_and(|value| is_on(&value)) {
            let cause =
                format!("{switch} is set, and the gateway cannot meter calls that go that way");
            host.report_bypass(Bypass::new(
                cause,
                "Unset it in the environment and in Claude Code's settings",
            ));
        } else {
            pinned[switch] = json!("");
        }
    }

    let base = match in_settings[BASE].as_str() {
        Some("") => host.proxy_base_url(ANTHROPIC.default_base, "/v1"),
        Some(base) => host.proxy_base_url(base, "/v1"),
        None => Some(host.gateway()),
    };
    if let Some(base) = base {
        pinned[BASE] = json!(base);
    }

    if !variable(host, in_settings, FOUNDRY).is_some_and(|value| is_on(&value)) {
        pinned[FOUNDRY] = json!("");
        return pinned;
    }

    let of_resource = variable(host, in_settings, FOUNDRY_RESOURCE)
        .map(|resource| format!("https://{resource}.services.ai.azure.com/anthropic"));
    let base = variable(host, in_settings, FOUNDRY_BASE).or(of_resource);
    if let Some(base) = host.proxy_base_url(&base.unwrap_or_default(), "/v1") {
        pinned[FOUNDRY_BASE] = json!(base);
        // It takes one or the other.
        pinned[FOUNDRY_RESOURCE] = json!("");
    }
    pinned
}

/// A variable as Claude Code sees it: its settings outrank its environment.
fn variable(host: &dyn SetUpHost, in_settings: &Value, name: &str) -> Option<String> {
    as_text(&in_settings[name]).or_else(|| host.variable(name)).filter(|value| !value.is_empty())
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn is_on(value: &str) -> bool {
    !["", "0", "false", "no", "off"].contains(&value.trim().to_lowercase().as_str())
}

fn check_managed_settings(host: &mut dyn SetUpHost, pinned: &Value) -> Result<(), String> {
    // That is its copy of what an organization's server hands out.
    let mut files = vec![host.folder("CLAUDE_CONFIG_DIR", ".claude").join("remote-settings.json")];
    for folder in MANAGED_FOLDERS.map(Path::new) {
        files.push(folder.join("managed-settings.json"));
        files.extend(host.files_in(&folder.join("managed-settings.d")));
    }

    for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == "json")) {
        let managed = host.json(file)?;
        let is_overruled =
            |name: &String| as_text(&managed["env"][name]).is_some_and(|it| is_on(&it));
        if pinned.as_object().is_some_and(|pinned| pinned.keys().any(is_overruled)) {
            host.report_bypass(Bypass::managed_settings(file));
        }
    }
    Ok(())
}

/// The files that `--settings` outranks, from the lowest rank up.
fn settings_files(host: &dyn SetUpHost, arguments: &Arguments) -> Result<Vec<PathBuf>, String> {
    let sources = match arguments.flag(&["--restricted"]) {
        Some(_) => Some(String::new()),
        None => arguments.value(&["--setting-sources"]),
    };
    let is_read =
        |source| sources.as_ref().is_none_or(|all| all.split(',').any(|it| it.trim() == source));

    let mut files = vec![host.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")];
    if is_read("user") {
        files.push(host.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"));
    }
    if is_read("project") {
        files.push(".claude/settings.json".into());
    }
    if is_read("local") {
        let folders = [host.working_folder()].into_iter().chain(main_checkout(host)?);
        files.extend(folders.map(|folder| folder.join(".claude/settings.local.json")));
    }
    Ok(files)
}

/// The repository's root, or in a linked worktree that of the checkout which it belongs to.
fn main_checkout(host: &dyn SetUpHost) -> Result<Option<PathBuf>, String> {
    let Some(root) = host.repository() else { return Ok(None) };
    let link = host.text(&root.join(".git"))?;
    let main = link.strip_prefix("gitdir: ").and_then(|it| it.split_once("/.git/worktrees/"));
    Ok(Some(root.join(main.map_or("", |(main, _)| main))))
}

fn take_own_settings(host: &dyn SetUpHost, arguments: &mut Arguments) -> Result<Value, String> {
    let Some(own) = arguments.take(&["--settings"]).pop() else { return Ok(json!({})) };
    if own.trim_start().starts_with('{') {
        return serde_json::from_str(&own).map_err(|_| "its --settings is not JSON".to_owned());
    }

    let file = host.working_folder().join(own);
    let text = host.text(&file)?;
    let settings = json5::from_str(&text).ok().filter(Value::is_object);
    let mut settings =
        settings.ok_or_else(|| format!("{} is missing or not a JSON object", file.display()))?;
    anchor_rules(&mut settings, file.parent().unwrap_or(&file));
    Ok(settings)
}

/// In a rule such as `Read(/secrets)`, the path starts at the folder of the file that holds it. In
/// the copy it is written in full, which takes two slashes.
fn anchor_rules(settings: &mut Value, folder: &Path) {
    let lists = settings.get_mut("permissions").and_then(Value::as_object_mut);
    for rule in lists.into_iter().flatten().filter_map(|(_, list)| list.as_array_mut()).flatten() {
        if let Some((tool @ ("Read" | "Edit" | "Write"), path)) =
            rule.as_str().and_then(|it| it.split_once("(/"))
            && !path.starts_with('/')
        {
            *rule = json!(format!("{tool}(/{}/{path}", folder.display()));
        }
    }
}
