//! Qwen Code

use crate::agents::outcome::Outcome::{Failed, Refused};
use crate::agents::outcome::Sign::{ExitInTail, Head, Opens};
use crate::agents::profile::Mark::{Aside, Priming, SideCall, Summary};
use crate::agents::profile::Profile;
use crate::agents::setup::{Launch, Surroundings};
use crate::agents::tools::Tool::{Edit, Read, Shell, Todo};
use crate::wire::Quirks;

const SYSTEM_SETTINGS: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";

pub static QWEN_CODE: Profile = Profile {
    program: "qwen",
    headers: &[("user-agent", "qwencode/")],
    // It leaves after 240 s of comments.
    quirks: Quirks { ignores_comments: true, retries_only_503: true, ..Quirks::NONE },
    wrappers: &["system-reminder"],
    openings: &[
        ("Managed memory has", SideCall),
        ("This is the Qwen Code. We are setting up the context", Priming),
        ("<state_snapshot>", Summary),
        ("The connection dropped mid-response.", Aside),
    ],
    whole_texts: &[("Please continue.", Aside)],
    canned_replies: &["Got it. Thanks for the context!"],
    tools: &[
        ("run_shell_command", Shell),
        ("edit", Edit),
        ("replace", Edit),
        ("write_file", Edit),
        ("notebook_edit", Edit),
        ("read_file", Read),
        ("read_many_files", Read),
        ("grep_search", Read),
        ("list_directory", Read),
        ("web_fetch", Read),
        ("tool_search", Read),
        ("todo_write", Todo),
    ],
    signs: &[
        ExitInTail("Exit Code: "),
        Head("was denied by permission rules", Refused),
        Head("not found in registry", Failed),
        Opens("params must have required property", Failed),
        Opens("File not found:", Failed),
        Opens("Failed to edit", Failed),
    ],
    set_up: Some(set_up),
    ..Profile::BLANK
};

/// A base URL under `modelProviders` beats the variable, and the system's settings beat the user's.
fn set_up(around: &mut dyn Surroundings) -> Result<Launch, String> {
    let system =
        around.variable(SYSTEM_SETTINGS).unwrap_or("/etc/qwen-code/settings.json".to_owned());
    let mut settings = around.json(system.as_ref())?;
    let user = around.json(&around.folder("QWEN_HOME", ".qwen").join("settings.json"))?;
    let project = around.json(".qwen/settings.json".as_ref())?;
    let mut launch = Launch::default();
    if let Some(base) = user["security"]["auth"]["baseUrl"]
        .as_str()
        .filter(|_| around.variable("OPENAI_BASE_URL").is_none())
    {
        launch.variables.push(("OPENAI_BASE_URL", around.detour(base, "")?));
    }
    let layers = [&settings, &project, &user].map(|layer| layer["modelProviders"].as_object());
    let Some(mut providers) = layers.into_iter().flatten().next().cloned() else {
        return Ok(launch);
    };
    for (kind, models) in
        providers.iter_mut().filter(|(kind, _)| !matches!(kind.as_str(), "gemini" | "vertex-ai"))
    {
        for model in models.as_array_mut().into_iter().flatten() {
            if let Some(base) = model["baseUrl"].as_str() {
                model["baseUrl"] =
                    around.detour(base, if kind == "anthropic" { "/v1" } else { "" })?.into();
            }
        }
    }
    settings["modelProviders"] = providers.into();
    launch
        .variables
        .push((SYSTEM_SETTINGS, around.scratch_file("settings.json", &settings.to_string())?));
    Ok(launch)
}
