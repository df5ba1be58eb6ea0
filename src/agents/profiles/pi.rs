//! pi

use serde_json::json;

use crate::agents::outcome::Outcome::Failed;
use crate::agents::outcome::Sign::{ExitAtEnd, Opens, Within};
use crate::agents::profile::Mark::{SideCall, Summary};
use crate::agents::profile::Profile;
use crate::agents::setup::{Launch, Surroundings};
use crate::agents::tools::Tool::{Edit, Read, Shell};

pub static PI: Profile = Profile {
    program: "pi",
    headers: &[("user-agent", "pi/")],
    openings: &[
        ("<conversation>", SideCall),
        ("The conversation history before this point was compacted", Summary),
    ],
    tools: &[
        ("bash", Shell),
        ("edit", Edit),
        ("write", Edit),
        ("read", Read),
        ("find", Read),
        ("ls", Read),
    ],
    signs: &[
        ExitAtEnd("Command exited with code "),
        ExitAtEnd("Command timed out after "),
        Opens("Validation failed for tool", Failed),
        Within { opening: "Tool ", mark: " not found", outcome: Failed },
        Opens("Could not find the exact text", Failed),
        Opens("ENOENT:", Failed),
    ],
    set_up: Some(set_up),
    ..Profile::BLANK
};

/// An extension can give any provider another base URL.
fn set_up(around: &mut dyn Surroundings) -> Result<Launch, String> {
    let models =
        around.json(&around.folder("PI_CODING_AGENT_DIR", ".pi/agent").join("models.json"))?;
    let mut bases = json!({"openai": around.gateway() + "/v1", "anthropic": around.gateway()});
    for (name, provider) in models["providers"].as_object().into_iter().flatten() {
        if let Some(base) = provider["baseUrl"].as_str() {
            let is_anthropics = provider["api"].as_str().unwrap_or(name).starts_with("anthropic");
            bases[name] = around.detour(base, if is_anthropics { "/v1" } else { "" })?.into();
        }
    }
    let script = format!(
        "export default pi => Object.entries({bases}).forEach(([name, baseUrl]) => pi.registerProvider(name, {{ baseUrl }}));"
    );
    let arguments = vec!["--extension".to_owned(), around.scratch_file("gateway.js", &script)?];
    Ok(Launch { arguments, ..Launch::default() })
}
