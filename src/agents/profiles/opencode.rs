//! opencode

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agents::outcome::Outcome::{Failed, Refused, Unknown};
use crate::agents::outcome::Sign::{Head, Opens};
use crate::agents::profile::Mark::{Aside, SideCall, SummaryPrompt};
use crate::agents::profile::Profile;
use crate::agents::setup::{Launch, Surroundings};
use crate::agents::tools::Tool::{Edit, Read, Shell, Todo};

const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

pub static OPENCODE: Profile = Profile {
    program: "opencode",
    headers: &[("user-agent", "opencode/"), ("x-opencode-session-id", "")],
    openings: &[
        ("Generate a title for this conversation:", SideCall),
        ("Continue if you have next steps", Aside),
    ],
    whole_texts: &[("What did we do so far?", SummaryPrompt)],
    tools: &[
        ("bash", Shell),
        ("edit", Edit),
        ("multiedit", Edit),
        ("write", Edit),
        ("patch", Edit),
        ("read", Read),
        ("glob", Read),
        ("grep", Read),
        ("list", Read),
        ("webfetch", Read),
        ("todowrite", Todo),
        ("todoread", Todo),
    ],
    signs: &[
        Opens("The user has specified a rule which prevents you", Refused),
        Opens("The user rejected permission", Refused),
        Opens("The arguments provided to the tool are invalid", Failed),
        Head(" tool was called with invalid arguments", Failed),
        Opens("File not found:", Failed),
        Opens("Could not find oldString", Failed),
        Opens("[Old tool result content cleared]", Unknown),
    ],
    marks_failed_commands: false,
    set_up: Some(set_up),
    ..Profile::BLANK
};

/// It lays the configuration in a variable over that in its files.
fn set_up(around: &mut dyn Surroundings) -> Result<Launch, String> {
    let user = around
        .variable("XDG_CONFIG_HOME")
        .map_or_else(|| around.folder("", ".config"), PathBuf::from)
        .join("opencode");
    let names = |folder: PathBuf| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let project = around
        .folders_down_to_here()
        .into_iter()
        .flat_map(|folder| [folder.join(".opencode"), folder]);
    let files = names(user)
        .into_iter()
        .chain(around.variable("OPENCODE_CONFIG").map(PathBuf::from))
        .chain(project.flat_map(names));
    let mut layers: Vec<Value> = files.map(|file| around.json(&file)).collect::<Result<_, _>>()?;
    let own = around.variable(CONTENT).and_then(|text| serde_json::from_str(&text).ok());
    let mut config = own.filter(Value::is_object).unwrap_or_else(|| json!({}));
    layers.push(config.clone());

    let built_in = json!({"options": {"baseURL": around.gateway() + "/v1"}});
    let mut providers = json!({"openai": built_in, "anthropic": built_in});
    for (name, provider) in
        layers.iter().filter_map(|layer| layer["provider"].as_object()).flatten()
    {
        if let Some(base) = provider["options"]["baseURL"].as_str() {
            let variable = base.strip_prefix("{env:").and_then(|rest| rest.strip_suffix('}'));
            let Some(base) = variable.map_or(Some(base.to_owned()), |name| around.variable(name))
            else {
                continue;
            };
            providers[name] = json!({"options": {"baseURL": around.detour(&base, "")?}});
        }
    }
    lay_over(&mut config, json!({"provider": providers}));
    Ok(Launch { variables: vec![(CONTENT, config.to_string())], ..Launch::default() })
}

fn lay_over(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, value)| lay_over(under.entry(key).or_insert(Value::Null), value));
        }
        (under, over) => *under = over,
    }
}
