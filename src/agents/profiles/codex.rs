//! Codex

use crate::agents::outcome::Outcome::{Failed, Refused, Unknown};
use crate::agents::outcome::Sign::{ExitInHead, ExitInScript, Head, Opens};
use crate::agents::profile::Mark::{Aside, SideCall, Summary};
use crate::agents::profile::Profile;
use crate::agents::setup::{Launch, Surroundings};
use crate::agents::tools::Tool::{Edit, Read, Script, Shell, Todo};
use crate::wire::Quirks;

pub static CODEX: Profile = Profile {
    program: "codex",
    headers: &[("originator", "codex"), ("user-agent", "codex"), ("x-codex-turn-metadata", "")],
    // It leaves after 300 s of comments, and reads a failure only from `response.failed`.
    quirks: Quirks {
        ignores_comments: true,
        ignores_error_events: true,
        stops_only_at_400: true,
        ..Quirks::NONE
    },
    wrappers: &[
        "environment_context",
        "user_instructions",
        "user_shell_command",
        "turn_aborted",
        "subagent_notification",
    ],
    openings: &[
        ("You are performing a CONTEXT CHECKPOINT COMPACTION", SideCall),
        ("Another language model started to solve this problem", Summary),
        ("# AGENTS.md instructions", Aside),
    ],
    tools: &[
        ("exec_command", Shell),
        ("shell", Shell),
        ("shell_command", Shell),
        ("local_shell_call", Shell),
        ("shell_call", Shell),
        ("exec", Script),
        ("apply_patch", Edit),
        ("apply_patch_call", Edit),
        ("view_image", Read),
        ("update_plan", Todo),
    ],
    signs: &[
        ExitInHead("Process exited with code "),
        ExitInHead("Exit code: "),
        Head("Process running with session ID", Unknown),
        Opens("Script failed", Failed),
        ExitInScript { opening: "Script completed", lead: r#"\"exit_code\":"# },
        Opens("unsupported call:", Failed),
        Opens("failed to parse function arguments", Failed),
        Opens("apply_patch verification failed", Failed),
        Opens("exec command rejected by user", Refused),
        Opens("patch rejected", Refused),
    ],
    set_up: Some(set_up),
    ..Profile::BLANK
};

/// `-c` beats its file, for the built-in provider and for the user's own.
fn set_up(around: &mut dyn Surroundings) -> Result<Launch, String> {
    let config = around.toml(&around.folder("CODEX_HOME", ".codex").join("config.toml"))?;
    let built_in = match config["openai_base_url"].as_str() {
        Some(base) => around.detour(base, "")?,
        None => around.gateway() + "/v1",
    };
    let mut settings = vec![format!("openai_base_url={built_in:?}")];
    for (name, provider) in config["model_providers"].as_object().into_iter().flatten() {
        if let Some(base) = provider["base_url"].as_str() {
            settings
                .push(format!("model_providers.{name}.base_url={:?}", around.detour(base, "")?));
        }
    }
    let arguments = settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]).collect();
    Ok(Launch { arguments, ..Launch::default() })
}
