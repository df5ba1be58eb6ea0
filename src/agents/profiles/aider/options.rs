//! The options and variables that aider would end up with.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::agents::setup::formats::{dotenv, expand, flat_yaml, list};
use crate::agents::setup::{Arguments, SetUpHost};

/// aider's effective options. Each comes from its command line, or else an `AIDER_` variable, or
/// else `.aider.conf.yml`.
pub struct AiderOptions {
    arguments: Arguments,
    in_files: HashMap<String, Vec<String>>,
    /// From its `.env` files, which outrank its environment.
    in_dotenv: HashMap<String, String>,
    /// The text of the `.env` file that it loads last.
    pub last_dotenv: String,
}

impl AiderOptions {
    pub fn read(host: &dyn SetUpHost, arguments: &Arguments) -> Result<Self, String> {
        let mut options = Self {
            arguments: Arguments(arguments.0.clone()),
            in_files: HashMap::new(),
            in_dotenv: HashMap::new(),
            last_dotenv: String::new(),
        };

        let named = arguments.value(&["--config", "-c"]);
        let config_files =
            named.map_or_else(|| search_path(host, ".aider.conf.yml"), |it| vec![it.into()]);
        for file in config_files {
            options.in_files.extend(flat_yaml(&host.text(&file)?));
        }

        let last = options.value(host, "env-file").map(PathBuf::from);
        let last = last.unwrap_or_else(|| host.repository().unwrap_or_default().join(".env"));
        let mut files = vec![host.folder("", ".aider/oauth-keys.env")];
        files.extend(search_path(host, ".env"));
        for file in files.into_iter().chain([last]) {
            options.last_dotenv = host.text(&file)?;
            for (name, value) in dotenv(&options.last_dotenv) {
                let value = expand(&value, |name| options.loaded_variable(host, name));
                options.in_dotenv.insert(name, value);
            }
        }
        Ok(options)
    }

    pub fn value(&self, host: &dyn SetUpHost, option: &str) -> Option<String> {
        self.values(host, option).pop()
    }

    pub fn values(&self, host: &dyn SetUpHost, option: &str) -> Vec<String> {
        let given = self.arguments.values(&[&format!("--{option}")]);
        if !given.is_empty() {
            return given;
        }

        let variable = format!("AIDER_{}", option.to_uppercase().replace('-', "_"));
        match self.loaded_variable(host, &variable) {
            Some(value) => list(&value),
            None => self.in_files.get(option).cloned().unwrap_or_default(),
        }
    }

    /// A variable as it is when a call is made, after `--set-env`.
    pub fn variable(&self, host: &dyn SetUpHost, name: &str) -> Option<String> {
        let assignments = self.values(host, "set-env").join("\n");
        let assigned = dotenv(&assignments).filter(|(assigned, _)| assigned == name).last();
        assigned.map(|(_, value)| value).or_else(|| self.loaded_variable(host, name))
    }

    fn loaded_variable(&self, host: &dyn SetUpHost, name: &str) -> Option<String> {
        self.in_dotenv
            .get(name)
            .cloned()
            .or_else(|| host.variable(name))
            .filter(|it| !it.is_empty())
    }
}

/// Where it looks for a file of this name, from the lowest rank up.
pub fn search_path(host: &dyn SetUpHost, name: &str) -> Vec<PathBuf> {
    let folders = [Some(host.folder("", "")), host.repository(), Some(host.working_folder())];
    folders.into_iter().flatten().map(|folder| folder.join(name)).collect()
}
