//! What a run leaves behind: one line, and on request a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::cli::Error;
use crate::gateway::{Ending, Story};
use crate::ledger::SessionSummary;
use crate::money::Usd;
use crate::reports;

pub fn closing_line(session: &SessionSummary, story: &Story) -> String {
    let SessionSummary { id, totals, budget_usd, .. } = session;
    let count = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let mut parts = vec![reports::line(totals)];
    if totals.possibly_billed() != Some(Usd::ZERO) && totals.cost() != Some(Usd::ZERO) {
        parts.push(format!("{} possibly billed", reports::brief(totals.possibly_billed())));
    }
    parts.extend([
        count(story.calls, "call"),
        count(story.absorbed, "failure") + " absorbed",
        format!("session {id}"),
    ]);
    let ending = match (story.ending(), &story.refusal, &story.turned_away) {
        (Ending::NoCalls, _, Some(code)) => {
            return format!("no call went upstream: the gateway refused the agent with {code}");
        }
        (Ending::NoCalls, ..) => {
            return "no call arrived; the agent must read OPENAI_BASE_URL, OPENAI_API_BASE or ANTHROPIC_BASE_URL".to_owned();
        }
        (_, Some((code, _)), _) if code == "model_unpriced" => {
            "; stopped, since a budget needs the model's price under [prices]".to_owned()
        }
        (Ending::BudgetExceeded, ..) => format!(
            "; stopped by its budget of ${}, go on with --session {} --budget USD",
            budget_usd.unwrap_or_default(),
            shell_words::quote(id)
        ),
        (Ending::UpstreamFailed, ..) => "; its last call failed".to_owned(),
        (Ending::Ok, ..) => String::new(),
    };
    parts.join(", ") + &ending
}

pub struct ReportFile {
    path: PathBuf,
    /// Otherwise it is something like `/dev/stdout`, which cannot be replaced.
    is_plain: bool,
}

impl ReportFile {
    /// Finds out before the run that the file cannot be written, and removes an earlier run's report.
    pub fn claim(path: PathBuf) -> Result<Self, Error> {
        let is_plain = fs::symlink_metadata(&path).map_or(true, |it| it.is_file() || it.is_dir());
        if is_plain {
            File::create(&path)
                .and_then(|_| fs::remove_file(&path))
                .map_err(|cause| unwritable(&path, &cause))?;
        }
        Ok(Self { path, is_plain })
    }

    /// For the case that there is no time for [`Self::write`].
    pub fn write_draft(&self, session: &SessionSummary, story: &Story) {
        if self.is_plain {
            let _ = self.write(session, story);
        }
    }

    pub fn write(&self, session: &SessionSummary, story: &Story) -> Result<(), Error> {
        #[derive(Serialize)]
        struct Report<'a> {
            #[serde(flatten)]
            session: &'a SessionSummary,
            ended: Ending,
            failures_absorbed: usize,
        }

        let report = Report { session, ended: story.ending(), failures_absorbed: story.absorbed };
        let text = serde_json::to_string_pretty(&report).map_err(io::Error::other)? + "\n";
        self.put(&text).map_err(|cause| unwritable(&self.path, &cause))
    }

    /// A reader sees all of a plain file or none.
    fn put(&self, text: &str) -> io::Result<()> {
        if !self.is_plain {
            let is_file = self.path.is_file() && !self.path.starts_with("/dev");
            let mut target = File::options()
                .create(true)
                .write(true)
                .append(!is_file)
                .truncate(is_file)
                .open(&self.path)?;
            return target.write_all(text.as_bytes());
        }
        let partial = self.path.with_added_extension("partial");
        fs::write(&partial, text)?;
        fs::rename(partial, &self.path)
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::Usage(format!("cannot write the report {}: {cause}", path.display()))
}
