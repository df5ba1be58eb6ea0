//! `--score-command`, which judges the agent's work once it has exited.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::Stdio;

use tokio::process::Command;

use super::agent::{AgentExit, AgentProcess};
use crate::cli::CliError;
use crate::ledger::{Ledger, Score, owner};

/// How much of the end of the command's output is searched for its last line.
const MAX_TAIL_LEN: u64 = 4096;

/// Runs `command`, and stores its verdict as the session's score.
pub async fn record(command: &str, session: &str, ledger: &Ledger) -> Result<(), CliError> {
    // A file, since a pipe would stay open as long as anything that the command leaves running.
    let mut output = tempfile::tempfile()?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).env("STEADYGATE_SESSION", session);
    shell.stdin(Stdio::null()).stdout(output.try_clone()?);

    let mut process = AgentProcess::start(shell);
    let exit = loop {
        if let Some(exit) = process.wait().await {
            break exit;
        }
    };

    let score = match exit {
        AgentExit::NotStarted(problem) => Err(problem.to_string()),
        AgentExit::Status { status, .. } => {
            read(&pass_on(&mut output)?, status.and_then(|it| it.code()))
        }
    };
    let score = score.map_err(|problem| {
        CliError::Message(format!("--score-command gave no score: {problem}"))
    })?;
    ledger.set_score(session, owner::LOCAL, Some(score)).await;
    Ok(())
}

/// Copies the output to standard error, which keeps the agent's own output clean, and gives its end.
fn pass_on(output: &mut File) -> io::Result<String> {
    let len = output.metadata()?.len();
    output.rewind()?;
    let _ = io::copy(&mut output.take(len), &mut io::stderr());

    output.seek(SeekFrom::Start(len.saturating_sub(MAX_TAIL_LEN)))?;
    let mut tail = Vec::new();
    output.take(MAX_TAIL_LEN).read_to_end(&mut tail)?;
    Ok(String::from_utf8_lossy(&tail).into_owned())
}

fn read(output: &str, exit_code: Option<i32>) -> Result<Score, String> {
    let exit_code = match exit_code {
        None => return Err("a signal ended it".to_owned()),
        Some(code @ (126 | 127)) => {
            return Err(format!("the shell could not run it (status {code})"));
        }
        Some(code) => code,
    };

    let line =
        output.trim().lines().last().unwrap_or_default().trim().trim_start_matches('\u{feff}');
    let labelled = line.split_once([':', '=']);
    let labelled = labelled.filter(|(label, _)| label.trim().eq_ignore_ascii_case("score"));
    let line = labelled.map_or(line, |(_, figure)| figure.trim());

    let is_figure = line.contains(|c: char| c.is_ascii_digit())
        && line.chars().all(|c| c.is_ascii_digit() || "+-.,%/ ".contains(c));
    match line.parse::<f64>() {
        Ok(number) => {
            number.try_into().map_err(|expected| format!("it printed {line:?}, {expected}"))
        }
        // Going by the exit status would pass off "0,2" or "3/10" as a 1.
        Err(_) if is_figure => {
            Err(format!("it printed {line:?}, expected a plain number such as 0.75"))
        }
        Err(_) => Ok((exit_code == 0).into()),
    }
}
