//! Qwen Code's system settings outrank its other files, so it gets a copy of them with every model's
//! base URL changed. A model that they do not list goes by the SDKs' variables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::sdks::{ANTHROPIC, OPENAI, Sdk};
use crate::agents::setup::formats::{dotenv, expand, merge_into};
use crate::agents::setup::{Arguments, Bypass, Launch, SetUpHost};

const SYSTEM_SETTINGS: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
const SYSTEM_DEFAULTS: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const SYSTEM_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode"
} else {
    "/etc/qwen-code"
};

/// `qwen-oauth` takes its host from its login.
const UNMETERED_PROTOCOLS: [&str; 3] = ["gemini", "vertex-ai", "qwen-oauth"];

/// The settings that Qwen Code would use outside `steadygate run`.
struct QwenSettings {
    settings: Value,
    /// From `.env` files and from `env` in the settings. Its environment outranks them.
    file_variables: HashMap<String, String>,
}

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    let system_file = host.variable(SYSTEM_SETTINGS);
    let system_file =
        system_file.map_or_else(|| Path::new(SYSTEM_FOLDER).join("settings.json"), PathBuf::from);
    let defaults_file = host.variable(SYSTEM_DEFAULTS);
    let defaults_file = defaults_file
        .map_or_else(|| system_file.with_file_name("system-defaults.json"), PathBuf::from);

    let effective = QwenSettings::read(host, &launch.arguments, &defaults_file, &system_file)?;
    effective.find_bypasses(host, &launch.arguments);

    let flag = launch.arguments.take(&["--openai-base-url", "--openaiBaseUrl"]).pop();
    let is_anthropic = effective.protocol(host, &launch.arguments).as_deref() == Some("anthropic");
    let (for_openai, for_anthropic) = if is_anthropic { (None, flag) } else { (flag, None) };
    let openai = effective.base(host, &OPENAI, for_openai, !is_anthropic);
    let anthropic = effective.base(host, &ANTHROPIC, for_anthropic, is_anthropic);

    let mut system = host.json(&system_file)?;
    merge_into(&mut system, effective.models_through_gateway(host, &openai, &anthropic));
    launch.variables.extend([
        (OPENAI.base_variables[0], openai),
        (ANTHROPIC.base_variables[0], anthropic),
        (SYSTEM_SETTINGS, host.scratch_file("settings.json", &system.to_string())?),
        // Or it would look for them beside the copy.
        (SYSTEM_DEFAULTS, defaults_file.display().to_string()),
    ]);
    Ok(())
}

impl QwenSettings {
    fn read(
        host: &dyn SetUpHost,
        arguments: &Arguments,
        defaults: &Path,
        system: &Path,
    ) -> Result<Self, String> {
        let mut effective = Self { settings: json!({}), file_variables: HashMap::new() };
        if arguments.flag(&["--bare"]).is_some() {
            return Ok(effective);
        }

        let user = host.folder("QWEN_HOME", ".qwen");
        for file in
            [defaults, &user.join("settings.json"), Path::new(".qwen/settings.json"), system]
        {
            merge_into(&mut effective.settings, host.json(file)?);
        }

        let in_settings = effective.settings["env"].as_object().into_iter().flatten();
        effective.file_variables = in_settings
            .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
            .collect();

        let home = host.folder("", "");
        for file in [home.join(".env"), user.join(".env")] {
            effective.file_variables.extend(dotenv(&host.text(&file)?));
        }
        effective.file_variables.extend(dotenv(&nearest_dotenv(host, &home)?));
        Ok(effective)
    }

    fn variable(&self, host: &dyn SetUpHost, name: &str) -> Option<String> {
        host.variable(name)
            .or_else(|| self.file_variables.get(name).filter(|it| !it.is_empty()).cloned())
    }

    fn expanded(&self, host: &dyn SetUpHost, setting: &Value) -> Option<String> {
        let text = setting.as_str().filter(|text| !text.is_empty())?;
        Some(expand(text, |name| self.variable(host, name)))
    }

    /// The protocol that Qwen Code starts with.
    fn protocol(&self, host: &dyn SetUpHost, arguments: &Arguments) -> Option<String> {
        let is_set = |name| self.variable(host, name).is_some();
        let by_variables = [
            ("qwen-oauth", is_set("QWEN_OAUTH")),
            (
                "openai",
                is_set("OPENAI_API_KEY") && (is_set("OPENAI_MODEL") || is_set("QWEN_MODEL")),
            ),
            ("gemini", is_set("GEMINI_API_KEY") && is_set("GEMINI_MODEL")),
            (
                "vertex-ai",
                is_set("GOOGLE_MODEL")
                    && (is_set("GOOGLE_API_KEY") || is_set("GOOGLE_CLOUD_PROJECT")),
            ),
            ("anthropic", is_set("ANTHROPIC_API_KEY") && is_set("ANTHROPIC_MODEL")),
        ];

        arguments
            .value(&["--auth-type", "--authType"])
            .or_else(|| self.expanded(host, &self.settings["security"]["auth"]["selectedType"]))
            .or_else(|| Some(by_variables.into_iter().find(|(_, applies)| *applies)?.0.to_owned()))
    }

    fn find_bypasses(&self, host: &mut dyn SetUpHost, arguments: &Arguments) {
        let protocol = self.protocol(host, arguments);
        if let Some(protocol) = protocol.filter(|it| UNMETERED_PROTOCOLS.contains(&it.as_str())) {
            host.report_bypass(Bypass::unmetered_provider(&protocol));
        }

        let in_settings = &self.settings["tools"]["sandbox"];
        let is_sandboxed = match self.variable(host, "QWEN_SANDBOX") {
            Some(value) => !["0", "false", "sandbox-exec"].contains(&value.as_str()),
            None => {
                arguments.flag(&["--sandbox", "-s"]).is_some()
                    || in_settings == true
                    || in_settings.is_string()
            }
        };
        if is_sandboxed {
            let cause = "in its sandbox's container, Qwen Code has neither the run's settings nor its gateway";
            host.report_bypass(Bypass::new(cause, "Turn the sandbox off"));
        }
    }

    /// What to put into the SDK's variable.
    fn base(
        &self,
        host: &mut dyn SetUpHost,
        sdk: &Sdk,
        flag: Option<String>,
        is_selected: bool,
    ) -> String {
        let in_settings = self.expanded(host, &self.settings["security"]["auth"]["baseUrl"]);
        let base = flag.or_else(|| self.variable(host, sdk.base_variables[0]));
        match base.or(in_settings.filter(|_| is_selected)) {
            Some(base) => host.proxy_base_url(&base, sdk.after_base).unwrap_or(base),
            None => host.gateway() + sdk.in_base,
        }
    }

    /// Settings with all its listed models. One without a base URL gets `openai` or `anthropic`.
    fn models_through_gateway(
        &self,
        host: &mut dyn SetUpHost,
        openai: &str,
        anthropic: &str,
    ) -> Value {
        let mut providers =
            self.settings["modelProviders"].as_object().cloned().unwrap_or_default();
        let mut changed = json!({});
        for (provider, models) in &mut providers {
            let protocol = self.settings["providerProtocol"][provider].as_str().unwrap_or(provider);
            let (sdk, default) = match protocol {
                "anthropic" => (&ANTHROPIC, anthropic),
                protocol if UNMETERED_PROTOCOLS.contains(&protocol) => continue,
                _ => (&OPENAI, openai),
            };

            for model in models.as_array_mut().into_iter().flatten().filter(|it| it.is_object()) {
                let own = self.expanded(host, &model["baseUrl"]);
                let base = own.map_or(Some(default.to_owned()), |own| {
                    host.proxy_base_url(&own, sdk.after_base)
                });
                let Some(base) = base else { continue };
                // By this it tells the chosen model from others of the same name.
                if model["baseUrl"].is_string()
                    && model["baseUrl"] == self.settings["model"]["baseUrl"]
                {
                    changed["model"] = json!({"baseUrl": base});
                }
                model["baseUrl"] = json!(base);
            }
        }

        if !providers.is_empty() {
            changed["modelProviders"] = providers.into();
        }
        changed
    }
}

/// The text of the first `.env` file on the way up from the working folder.
fn nearest_dotenv(host: &dyn SetUpHost, home: &Path) -> Result<String, String> {
    for folder in host.working_folder().ancestors().take_while(|folder| *folder != home) {
        for file in [".qwen/.env", ".env"] {
            let text = host.text(&folder.join(file))?;
            if !text.is_empty() {
                return Ok(text);
            }
        }
    }
    Ok(String::new())
}
