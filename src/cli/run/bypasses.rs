//! What a run does about calls that may bypass its gateway: under a budget it refuses them, and
//! otherwise it warns.

use crate::agents::Bypass;
use crate::cli::{CliError, print_stderr};

const MAX_PROVIDER_CHARS: usize = 64;

/// Tracks the ways in which the agent may bypass the gateway, and refuses or warns of each.
pub struct Bypasses {
    has_budget: bool,
    has_warned: bool,
    /// The first bypass that the running agent has announced.
    announced: Option<Bypass>,
}

impl Bypasses {
    pub fn new(has_budget: bool) -> Self {
        Self { has_budget, has_warned: false, announced: None }
    }

    pub fn check_before_start(&mut self, found: &[Bypass]) -> Result<(), CliError> {
        if found.is_empty() {
            return Ok(());
        }
        if self.has_budget {
            return Err(CliError::Message(format!(
                "not started, since {}",
                reason_to_refuse(found)
            )));
        }

        warn(found);
        self.has_warned = true;
        Ok(())
    }

    /// The agent is about to call `provider` by an API that the gateway does not speak.
    pub fn check_call(&mut self, provider: &str) -> Result<(), String> {
        let provider: String = provider.escape_debug().take(MAX_PROVIDER_CHARS).collect();
        let bypass = Bypass::unmetered_provider(&provider);
        let refusal = call_refused(&bypass);
        self.announced.get_or_insert(bypass);
        if self.has_budget { Err(refusal) } else { Ok(()) }
    }

    /// Reports an announced bypass. Call it once the agent has released the terminal.
    pub fn finish(self) -> Result<(), CliError> {
        match self.announced {
            Some(bypass) if self.has_budget => {
                return Err(CliError::Message(call_refused(&bypass)));
            }
            Some(bypass) if !self.has_warned => warn(&[bypass]),
            _ => {}
        }
        Ok(())
    }
}

fn call_refused(bypass: &Bypass) -> String {
    format!("a call was refused, since {}", reason_to_refuse(std::slice::from_ref(bypass)))
}

fn reason_to_refuse(bypasses: &[Bypass]) -> String {
    let each = bypasses.iter().map(|it| format!("{}. {}", it.cause, it.remedy));
    let each = each.collect::<Vec<_>>().join(". Also, ");
    format!("calls could go round the budget: {each}, or run without a budget.")
}

fn warn(bypasses: &[Bypass]) {
    let causes: Vec<&str> = bypasses.iter().map(|it| it.cause.as_str()).collect();
    print_stderr(&format_args!("calls may go round the gateway, unmetered: {}", causes.join("; ")));
}
