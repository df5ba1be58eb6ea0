//! A script that an agent written in JavaScript loads into its own process. It sees each call's
//! final URL, so it outranks every setting, and no file has to be read.

use serde_json::json;

use super::SetUpHost;
use crate::agents::sdks::SDKS;

/// Writes the script, ending with the agent's `own_part`, and gives its path.
pub fn write(host: &mut dyn SetUpHost, own_part: &str) -> Result<String, String> {
    let sdks = SDKS.map(|sdk| {
        json!({"base": format!("{}{}", sdk.default_base, sdk.after_base), "keyVariables": sdk.key_variables})
    });
    let run = json!({"gateway": host.gateway(), "hook": host.hook(), "sdks": sdks});

    let script = format!("const run = {run};\n{}\n{own_part}", include_str!("hook.js"));
    host.scratch_file("steadygate.js", &script)
}
