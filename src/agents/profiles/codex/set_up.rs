//! Codex's last `-c` outranks all but its managed configuration. Every provider gets one, since a
//! resumed session may go on with any.

use std::path::Path;

use serde_json::{Value, json};

use crate::agents::sdks::OPENAI;
use crate::agents::setup::formats::merge_into;
use crate::agents::setup::{Arguments, Bypass, Launch, SetUpHost};

const CHATGPT_BASE: &str = "https://chatgpt.com/backend-api";
const LOCAL_BASE: &str = "CODEX_OSS_BASE_URL";
const LOCAL_PORTS: [(&str, &str); 2] = [("ollama", "11434"), ("lmstudio", "1234")];
const MANAGED_FILES: [&str; 2] = ["/etc/codex/managed_config.toml", "/etc/codex/requirements.toml"];

/// How Codex is logged in.
enum CodexLogin {
    ChatGpt,
    StoredKey,
    /// A key in the environment, or none at all.
    Variable,
}

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    let arguments = &mut launch.arguments;
    let subcommand = arguments.subcommand(&["agents", "cloud", "queue", "remote-control"]);
    if let Some(option) = arguments.flag(&["--cloud", "--remote"]).or(subcommand) {
        host.report_bypass(Bypass::other_process(option));
    }
    check_managed_configuration(host)?;

    let mut overrides = arguments.take(&["--config", "-c"]);
    let config = effective_config(host, arguments, &overrides)?;
    let base = built_in_base(host, arguments, &config)?;
    overrides.extend(base.iter().map(|base| format!("openai_base_url={base:?}")));
    overrides.extend(own_providers(host, &config, base.as_deref()));
    launch.variables.extend(local_base(host, arguments, &config).map(|base| (LOCAL_BASE, base)));

    for setting in overrides.iter().rev() {
        arguments.prepend("-c", setting);
    }
    Ok(())
}

/// Merges Codex's configuration. A project's own file is left out, since it cannot change where
/// calls go.
fn effective_config(
    host: &dyn SetUpHost,
    arguments: &Arguments,
    overrides: &[String],
) -> Result<Value, String> {
    let home = host.folder("CODEX_HOME", ".codex");
    let mut config = host.toml(Path::new("/etc/codex/config.toml"))?;
    if arguments.flag(&["--ignore-user-config"]).is_none() {
        merge_into(&mut config, host.toml(&home.join("config.toml"))?);
    }
    if let Some(profile) = arguments.value(&["--profile", "-p"]) {
        merge_into(&mut config, host.toml(&home.join(format!("{profile}.config.toml")))?);
    }

    for (key, value) in overrides.iter().filter_map(|setting| setting.split_once('=')) {
        let as_toml = toml::from_str::<Value>(&format!("value = {value}"));
        let value = as_toml.map_or_else(|_| json!(value.trim()), |mut it| it["value"].take());
        let nested = key.trim().rsplit('.').fold(value, |inner, name| json!({name: inner}));
        merge_into(&mut config, nested);
    }
    Ok(config)
}

/// The login decides which host the built-in provider calls.
fn built_in_base(
    host: &mut dyn SetUpHost,
    arguments: &Arguments,
    config: &Value,
) -> Result<Option<String>, String> {
    if let Some(base) = config["openai_base_url"].as_str().filter(|base| !base.is_empty()) {
        return Ok(host.proxy_base_url(base, ""));
    }

    Ok(match login(host, arguments, config)? {
        CodexLogin::ChatGpt => {
            let base = config["chatgpt_base_url"].as_str().unwrap_or(CHATGPT_BASE);
            host.proxy_base_url(&format!("{}/codex", base.trim_end_matches('/')), "")
        }
        CodexLogin::StoredKey => host.proxy_base_url(OPENAI.default_base, ""),
        CodexLogin::Variable => Some(host.gateway() + "/v1"),
    })
}

fn login(
    host: &dyn SetUpHost,
    arguments: &Arguments,
    config: &Value,
) -> Result<CodexLogin, String> {
    // Its terminal interface does not read this key.
    let is_headless = arguments.flag(&["exec", "e", "review"]).is_some();
    if is_headless && host.variable("CODEX_API_KEY").is_some() {
        return Ok(CodexLogin::Variable);
    }
    if host.variable("CODEX_ACCESS_TOKEN").is_some() {
        return Ok(CodexLogin::ChatGpt);
    }

    if let Some(store @ ("keyring" | "auto")) = config["cli_auth_credentials_store"].as_str() {
        let store = format!("cli_auth_credentials_store={store}");
        let status = host.run_agent(&["-c", &store, "login", "status"]).unwrap_or_default();
        return match status.split_once("Logged in") {
            Some((_, how)) if how.contains("API key") => Ok(CodexLogin::StoredKey),
            Some(_) => Ok(CodexLogin::ChatGpt),
            None if status.contains("Not logged in") => Ok(CodexLogin::Variable),
            None => {
                Err("`codex login status` does not say whose login is in the keyring".to_owned())
            }
        };
    }

    let auth = host.json(&host.folder("CODEX_HOME", ".codex").join("auth.json"))?;
    Ok(match auth["auth_mode"].as_str() {
        Some(mode) if mode.eq_ignore_ascii_case("apikey") => CodexLogin::StoredKey,
        None if auth["OPENAI_API_KEY"].is_string() => CodexLogin::StoredKey,
        None if auth["tokens"].is_null() => CodexLogin::Variable,
        _ => CodexLogin::ChatGpt,
    })
}

/// The overrides for the providers under `model_providers`.
fn own_providers(
    host: &mut dyn SetUpHost,
    config: &Value,
    built_in_base: Option<&str>,
) -> Vec<String> {
    let selected = config["model_provider"].as_str().unwrap_or_default();
    let is_bedrock = |name: &str| name.starts_with("amazon-bedrock");
    if is_bedrock(selected) {
        host.report_bypass(Bypass::unmetered_provider(selected));
    }
    if selected.contains('.') {
        let cause = format!("`-c` cannot reach the provider {selected}, whose name has a dot");
        host.report_bypass(Bypass::new(cause, "Rename it"));
    }

    let providers = config["model_providers"].as_object().into_iter().flatten();
    let reachable = providers.filter(|(name, _)| !name.contains('.') && !is_bedrock(name));
    let overrides = reachable.filter_map(|(name, provider)| {
        let base = match provider["base_url"].as_str() {
            Some(base) => host.proxy_base_url(base, "")?,
            None if provider["requires_openai_auth"] == true => built_in_base?.to_owned(),
            None => host.proxy_base_url(OPENAI.default_base, "")?,
        };
        Some(format!("model_providers.{name}.base_url={base:?}"))
    });
    overrides.collect()
}

/// The built-in local providers take their base URL only from a variable, which they share.
fn local_base(host: &mut dyn SetUpHost, arguments: &Arguments, config: &Value) -> Option<String> {
    let is_oss = arguments.flag(&["--oss"]).is_some();
    let in_config = config[if is_oss { "oss_provider" } else { "model_provider" }].as_str();
    let provider = arguments.value(&["--local-provider"]).filter(|_| is_oss);
    let provider = provider.as_deref().or(in_config);
    let usual_port = LOCAL_PORTS.into_iter().find(|(name, _)| Some(*name) == provider);
    if !is_oss && usual_port.is_none() {
        return None;
    }

    let port = host.variable("CODEX_OSS_PORT").or(usual_port.map(|(_, port)| port.to_owned()));
    let base = host.variable(LOCAL_BASE).or(port.map(|port| format!("http://localhost:{port}/v1")));
    if base.is_none() {
        let cause = "`--oss` does not say which local provider it means";
        host.report_bypass(Bypass::new(cause, "Add `--local-provider`"));
    }
    host.proxy_base_url(&base?, "")
}

fn check_managed_configuration(host: &mut dyn SetUpHost) -> Result<(), String> {
    for file in MANAGED_FILES.map(Path::new) {
        let managed = host.toml(file)?;
        let routing_keys = ["openai_base_url", "model_provider", "model_providers"];
        if routing_keys.iter().any(|key| !managed[key].is_null()) {
            host.report_bypass(Bypass::managed_settings(file));
        }
    }
    Ok(())
}
