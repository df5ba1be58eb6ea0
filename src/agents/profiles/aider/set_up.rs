//! aider's `--env-file` outranks its environment and its other `.env` files, so it gets a copy of
//! that file with every provider's base URL changed. Only `--set-env` and a model's own settings
//! rank higher, and they are changed too.

use std::path::PathBuf;

use serde_json::json;

use super::options::{AiderOptions, search_path};
use super::providers::{self, AiderProvider, PROVIDERS};
use crate::agents::setup::formats::scalar;
use crate::agents::setup::{Bypass, Launch, SetUpHost};

/// Without a model it takes the first of these providers that it has a key for.
const DEFAULT_PROVIDERS: [(&str, &str); 6] = [
    ("openrouter", "OPENROUTER_API_KEY"),
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("gemini", "GEMINI_API_KEY"),
    ("vertex_ai", "VERTEXAI_PROJECT"),
];

pub fn set_up(host: &mut dyn SetUpHost, launch: &mut Launch) -> Result<(), String> {
    let options = AiderOptions::read(host, &launch.arguments)?;
    for model in selected_models(host, &options) {
        if let Err(provider) = providers::of_model(&model) {
            host.report_bypass(Bypass::unmetered_provider(provider));
        }
    }

    let mut variables = Vec::new();
    for provider in &PROVIDERS {
        let base = own_base(host, &options, provider);
        if let Some(base) =
            host.proxy_base_url(base.trim_end_matches("/messages"), provider.after_base)
        {
            variables.extend(provider.base_variables.iter().map(|name| (*name, base.clone())));
        }
    }

    let mut assignments = options.values(host, "set-env");
    let given_count = assignments.len();
    assignments.retain(|it| {
        !variables.iter().any(|(name, _)| it.split('=').next().map(str::trim) == Some(name))
    });
    if assignments.len() < given_count {
        launch.arguments.take(&["--set-env"]);
        variables.push(("AIDER_SET_ENV", json!(assignments).to_string()));
    }

    if let Some(settings) = model_settings(host, &options)? {
        launch.arguments.take(&["--model-settings-file"]);
        variables.push(("AIDER_MODEL_SETTINGS_FILE", host.scratch_file("models.yml", &settings)?));
    }

    let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
    let lines = variables.iter().map(|(name, value)| format!("{name}='{}'", quoted(value)));
    let dotenv: Vec<String> = [options.last_dotenv].into_iter().chain(lines).collect();
    launch.arguments.take(&["--env-file"]);
    launch.arguments.prepend("--env-file", &host.scratch_file("aider.env", &dotenv.join("\n"))?);
    Ok(())
}

fn own_base(host: &dyn SetUpHost, options: &AiderOptions, provider: &AiderProvider) -> String {
    let variable = |name: &&str| {
        let option = options.value(host, "openai-api-base").filter(|_| *name == "OPENAI_API_BASE");
        option.or_else(|| options.variable(host, name))
    };
    provider.base_variables.iter().find_map(variable).unwrap_or(provider.usual_base.to_owned())
}

fn selected_models(host: &dyn SetUpHost, options: &AiderOptions) -> Vec<String> {
    let has_key = |(provider, variable): &(&str, &str)| {
        options.variable(host, variable).is_some()
            || options.value(host, &format!("{provider}-api-key")).is_some()
            || options
                .values(host, "api-key")
                .iter()
                .any(|it| it.split('=').next() == Some(provider))
    };
    let default = || Some(format!("{}/", DEFAULT_PROVIDERS.into_iter().find(has_key)?.0));
    let models = [
        options.value(host, "model").or_else(default),
        options.value(host, "weak-model"),
        options.value(host, "editor-model"),
    ];

    let aliases = options.values(host, "alias");
    let resolve = |model: String| {
        let mut aliases = aliases.iter().filter_map(|alias| alias.split_once(':'));
        aliases
            .rfind(|(alias, _)| alias.trim() == model)
            .map_or(model, |(_, full)| full.trim().to_owned())
    };
    models.into_iter().flatten().map(resolve).collect()
}

/// All its files of model settings as one, if any gives a model a base URL of its own.
fn model_settings(
    host: &mut dyn SetUpHost,
    options: &AiderOptions,
) -> Result<Option<String>, String> {
    let mut files = search_path(host, ".aider.model.settings.yml");
    files.extend(options.value(host, "model-settings-file").map(PathBuf::from));

    let mut lines = Vec::new();
    let mut has_base = false;
    for file in files {
        let mut after_base = "";
        let text = host.text(&file)?;
        let is_setting = |line: &&str| !line.trim_start().starts_with('#') && line.trim() != "---";
        for line in text.lines().filter(is_setting) {
            let (key, value) = line.split_once(':').unwrap_or_default();
            let mut line = line.to_owned();
            match key.trim_start_matches([' ', '-']) {
                "name" => {
                    after_base = providers::of_model(scalar(value)).map_or("", |it| it.after_base);
                }
                "api_base" | "base_url" => {
                    let base = host.proxy_base_url(scalar(value), after_base);
                    line = base.map_or(line.clone(), |base| format!("{key}: {base}"));
                    has_base = true;
                }
                _ if line.contains("api_base") || line.contains("base_url") => {
                    let cause = format!(
                        "{} has a base URL that is not on a line of its own",
                        file.display()
                    );
                    host.report_bypass(Bypass::new(cause, "Write it as `api_base: URL`"));
                }
                _ => {}
            }
            lines.push(line);
        }
    }
    Ok(has_base.then(|| lines.join("\n")))
}
