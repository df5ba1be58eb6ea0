//! A run's closing line, and its `--report` file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;

use super::agent::AgentExit;
use crate::cli::{CliError, print_stderr};
use crate::gateway::{RunOutcome, RunSummary};
use crate::ledger::{Record, SessionSummary};
use crate::money::Usd;
use crate::reports;
use crate::reports::work::{count, findings, work};

/// Prints the run's closing line, and writes its final report. `remedy` says how to get past the
/// session's cap.
pub fn close(
    session: &SessionSummary,
    summary: &RunSummary,
    exit: &AgentExit,
    has_refused_bypass: bool,
    remedy: &str,
    file: Option<&ReportFile>,
) -> Result<(), CliError> {
    match exit {
        AgentExit::NotStarted(problem) => print_stderr(problem),
        // The refusal says why no call arrived.
        AgentExit::Status { .. } if has_refused_bypass && summary.calls == 0 => {}
        AgentExit::Status { .. } => print_stderr(&closing_line(session, summary, remedy)),
    }
    file.map_or(Ok(()), |file| file.write(&RunReport::of(session, summary)))
}

/// Prints what went wrong beside the agent. That, and a run without a call, turn its success into a failure.
pub fn exit_code(
    exit: AgentExit,
    summary: &RunSummary,
    steps: impl IntoIterator<Item = Result<(), CliError>>,
) -> ExitCode {
    let problems =
        steps.into_iter().filter_map(Result::err).inspect(|problem| print_stderr(problem)).count();
    exit.into_exit_code(problems == 0 && summary.outcome() != RunOutcome::NoCalls)
}

fn closing_line(session: &SessionSummary, summary: &RunSummary, remedy: &str) -> String {
    let SessionSummary { id, totals, budget_usd, .. } = session;
    let mut parts = vec![reports::line(totals)];
    if totals.possibly_billed() != Some(Usd::ZERO) && totals.cost() != Some(Usd::ZERO) {
        parts.push(format!("{} possibly billed", reports::brief(totals.possibly_billed())));
    }
    parts.extend([
        count(summary.calls as u64, "call"),
        count(summary.absorbed_failures as u64, "failure") + " absorbed",
        format!("session {id}"),
    ]);

    let ending = match (summary.outcome(), &summary.refusal, &summary.early_refusal) {
        (RunOutcome::NoCalls, _, Some(code)) => {
            return format!("no call went upstream: the gateway refused the agent with {code}");
        }
        (RunOutcome::NoCalls, ..) => {
            return "no call arrived; the agent must read OPENAI_BASE_URL, OPENAI_API_BASE or ANTHROPIC_BASE_URL".to_owned();
        }
        (_, Some((code, _)), _) if code == Record::MODEL_UNPRICED => {
            "; stopped, since a budget needs the model's price under [prices]".to_owned()
        }
        (RunOutcome::BudgetExceeded, ..) => {
            let periodic = summary
                .stopped_by
                .as_ref()
                .and_then(|it| Some((it.subject(&session.owner)?, it.cap_usd, it.until?)));
            match periodic {
                Some((subject, cap, until)) => {
                    format!("; stopped by the budget of {subject}, ${cap}, until {until}")
                }
                None => format!(
                    "; stopped by its budget of ${}, {remedy}",
                    budget_usd.unwrap_or_default()
                ),
            }
        }
        (RunOutcome::LoopDetected, ..) => {
            "; stopped in a loop, by rules.loop.stop_after".to_owned()
        }
        (RunOutcome::UpstreamFailed, ..) => "; its last call failed".to_owned(),
        (RunOutcome::Ok, ..) => String::new(),
    };

    let unpriced = (summary.stand_in_usd > Usd::ZERO).then(|| {
        let charged = summary.stand_in_usd.brief();
        format!("unpriced calls took {charged} of its budget, at a stand-in rate")
    });
    let score = session.score.map(|score| format!("score: {}", score.value()));
    let clauses = [Some(parts.join(", ")), unpriced, work(session), findings(session), score];
    clauses.into_iter().flatten().collect::<Vec<_>>().join("; ") + &ending
}

/// Where `--report` writes.
pub enum ReportFile {
    /// Replaced whole, so that a reader sees all of it or none.
    Plain(PathBuf),
    /// A link, a pipe or a device.
    Other(PathBuf),
    Stdout,
    Stderr,
}

/// The JSON that `--report` writes: the session, and how the run ended.
#[derive(Serialize)]
pub struct RunReport<'a> {
    #[serde(flatten)]
    session: &'a SessionSummary,
    ended: RunOutcome,
    failures_absorbed: usize,
    /// It was written while the agent still ran.
    provisional: bool,
}

impl<'a> RunReport<'a> {
    pub fn of(session: &'a SessionSummary, summary: &RunSummary) -> Self {
        Self {
            session,
            ended: summary.outcome(),
            failures_absorbed: summary.absorbed_failures,
            provisional: false,
        }
    }

    pub fn provisional(self) -> Self {
        Self { provisional: true, ..self }
    }
}

impl ReportFile {
    /// Finds out before the run that the file cannot be written, and removes an earlier run's report.
    pub fn claim(path: PathBuf) -> Result<Self, CliError> {
        Ok(match path.to_str() {
            Some("-" | "/dev/stdout") => Self::Stdout,
            Some("/dev/stderr") => Self::Stderr,
            _ if fs::symlink_metadata(&path).is_ok_and(|it| !it.is_file() && !it.is_dir()) => {
                Self::Other(path)
            }
            _ => {
                let claimed = File::create(&path).and_then(|_| fs::remove_file(&path));
                claimed.map_err(|cause| unwritable(&path, &cause))?;
                Self::Plain(path)
            }
        })
    }

    pub fn write(&self, report: &RunReport<'_>) -> Result<(), CliError> {
        let text = serde_json::to_string_pretty(report).map_err(io::Error::other)? + "\n";
        match self {
            Self::Plain(path) => {
                let partial = path.with_added_extension("partial");
                let written = fs::write(&partial, text).and_then(|()| fs::rename(partial, path));
                written.map_err(|cause| unwritable(path, &cause))
            }
            // A provisional report could not be replaced on these.
            _ if report.provisional => Ok(()),
            Self::Other(path) => fs::write(path, text).map_err(|cause| unwritable(path, &cause)),
            Self::Stdout => Ok(io::stdout().write_all(text.as_bytes())?),
            Self::Stderr => Ok(io::stderr().write_all(text.as_bytes())?),
        }
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> CliError {
    CliError::Message(format!("cannot write the report {}: {cause}", path.display()))
}
