//! The command of a run, and the set-up of the agent that it starts.

use std::ffi::OsString;
use std::mem;

use super::profile::Profile;
use super::setup::{Arguments, Bypass, Launch, SetUpHost};
use super::wrappers::{agent_named, assignment, hidden_agent, hiding_option, program_index};

/// The command that `steadygate run` starts, split at the program that its wrappers lead to.
#[derive(Debug)]
pub struct CommandLine {
    /// Any wrappers, and the program.
    launcher: Vec<OsString>,
    arguments: Arguments,
}

impl CommandLine {
    pub fn read(mut words: Vec<OsString>) -> Self {
        let program_at = program_index(&as_text(&words));
        let arguments = Arguments(words.split_off(words.len().min(program_at + 1)));
        Self { launcher: words, arguments }
    }

    /// The command without the program's own arguments.
    pub fn launcher(&self) -> &[OsString] {
        &self.launcher
    }

    pub fn words(&self) -> impl Iterator<Item = &OsString> {
        self.launcher.iter().chain(&self.arguments.0)
    }

    /// The variables that `env` sets before the program.
    pub fn assignments(&self) -> impl Iterator<Item = (String, String)> {
        let found = self.launcher.iter().filter_map(|word| assignment(word.to_str()?));
        found.map(|(name, value)| (name.to_owned(), value.to_owned()))
    }

    /// Removes any `name=…` before the program, so that `env` does not undo a variable that the run
    /// has set.
    pub fn drop_assignments_to(&mut self, name: &str) {
        self.launcher
            .retain(|word| word.to_str().and_then(assignment).is_none_or(|it| it.0 != name));
    }

    /// Points a known agent at the gateway, and gives the variables that it needs for that.
    pub fn set_up(
        &mut self,
        host: &mut dyn SetUpHost,
    ) -> Result<Vec<(&'static str, String)>, String> {
        let launcher = as_text(&self.launcher);
        let Some((program, wrappers)) = launcher.split_last() else { return Ok(Vec::new()) };
        let hidden_by = |wrapper: &str, agent: &Profile| {
            let cause =
                format!("{} is started by `{wrapper}`, which hides its set-up", agent.program);
            Bypass::new(cause, "Put `steadygate run` right before the agent's own command")
        };

        let Some(agent) = agent_named(program) else {
            if let Some((wrapper, agent)) =
                hidden_agent(wrappers, program, &as_text(&self.arguments.0))
            {
                host.report_bypass(hidden_by(wrapper, agent));
            }
            return Ok(Vec::new());
        };
        if let Some(wrapper) = hiding_option(wrappers) {
            host.report_bypass(hidden_by(&wrapper, agent));
        }

        let Some(set_up) = agent.set_up else { return Ok(Vec::new()) };
        let mut launch =
            Launch { arguments: mem::take(&mut self.arguments), variables: Vec::new() };
        set_up(host, &mut launch).map_err(|problem| {
            format!("cannot point {} at the gateway: {problem}", agent.program)
        })?;
        self.arguments = launch.arguments;
        Ok(launch.variables)
    }
}

fn as_text(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}
