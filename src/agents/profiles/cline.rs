//! Cline

use std::path::PathBuf;

use serde_json::Value;

use crate::agents::outcome::Outcome::{Failed, Refused};
use crate::agents::outcome::Sign::Within;
use crate::agents::profile::Profile;
use crate::agents::setup::{Launch, Surroundings};
use crate::agents::tools::Tool::{Edit, Read, Shell, Todo};

const SETTINGS: &str = "CLINE_PROVIDER_SETTINGS_PATH";

pub static CLINE: Profile = Profile {
    program: "cline",
    wrappers: &["environment_details", "mode_notice", "user_command"],
    envelopes: &["user_input", "task", "user_message"],
    tools: &[
        ("run_commands", Shell),
        ("execute_command", Shell),
        ("editor", Edit),
        ("write_to_file", Edit),
        ("replace_in_file", Edit),
        ("read_files", Read),
        ("search_codebase", Read),
        ("fetch_web_content", Read),
        ("team_task", Todo),
    ],
    signs: &[
        Within { opening: r#"{\"error\""#, mark: "requires approval", outcome: Refused },
        Within { opening: r#"{\"error\""#, mark: "rejected before execution", outcome: Failed },
        Within { opening: r#"[{\"query\""#, mark: r#"\"success\":false"#, outcome: Failed },
        Within { opening: r#"[{\"query\""#, mark: r#"\"success\": false"#, outcome: Failed },
    ],
    set_up: Some(set_up),
    ..Profile::BLANK
};

/// It reads no variable for a base URL, so it gets a copy of its providers' settings.
fn set_up(around: &mut dyn Surroundings) -> Result<Launch, String> {
    let data = around
        .variable("CLINE_DATA_DIR")
        .map_or_else(|| around.folder("CLINE_DIR", ".cline").join("data"), PathBuf::from);
    let file = around
        .variable(SETTINGS)
        .map_or_else(|| data.join("settings/providers.json"), PathBuf::from);
    let mut config = around.json(&file)?;
    let Some(providers) = config["providers"].as_object_mut() else { return Ok(Launch::default()) };
    for (name, provider) in providers {
        let Some(settings) = provider.get_mut("settings").and_then(Value::as_object_mut) else {
            continue;
        };
        let base = match (settings.get("baseUrl").and_then(Value::as_str), name.as_str()) {
            (Some(base), _) if !base.is_empty() => around.detour(base, "")?,
            (_, "anthropic" | "openai-native") => around.gateway() + "/v1",
            _ => continue,
        };
        settings.insert("baseUrl".to_owned(), base.into());
    }
    let copy = around.scratch_file("providers.json", &config.to_string())?;
    // Its shared daemon would go by other settings, or keep these after the run.
    let variables = vec![(SETTINGS, copy), ("CLINE_SESSION_BACKEND_MODE", "local".to_owned())];
    Ok(Launch { variables, ..Launch::default() })
}
