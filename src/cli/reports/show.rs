//! `steadygate show`

use std::io::{self, Write};

use crate::capture::{CaptureFolder, CapturedCall, CapturedMessage};
use crate::cli::{CliError, print_stderr};
use crate::config::Config;

/// The arguments of `steadygate show`.
#[derive(Debug, clap::Args)]
pub struct ShowArgs {
    /// The call's x-steadygate-request-id, which is also its record's id
    request_id: String,
    /// Print only the request's body as it was last sent, for `curl --data-binary @-`
    #[arg(long)]
    body: bool,
}

pub fn show(args: &ShowArgs, config: &Config) -> Result<(), CliError> {
    let folder = CaptureFolder::in_data_dir(&config.data_dir);
    let id = &args.request_id;
    let unreadable =
        |cause| CliError::Message(format!("cannot read the capture of {id:?}: {cause}"));
    let call = folder.read(id).map_err(unreadable)?.ok_or_else(|| {
        CliError::Message(format!(
            "there is no capture of {id:?} in {}. A call is captured only under `run --capture` or [capture], \
            by the gateway that served it, and is deleted after capture.keep",
            folder.path().display()
        ))
    })?;

    if !args.body {
        return Ok(print(&call, &mut io::stdout().lock())?);
    }
    let request = call.last_request().filter(|request| !request.is_cut).ok_or_else(|| {
        CliError::Message(
            "there was no room to capture all of that request: raise capture.max_size".to_owned(),
        )
    })?;
    if request.body.contains(r#""***""#) {
        print_stderr(&"the body may have had a credential where it now has ***");
    }
    Ok(io::stdout().write_all(request.body.as_bytes())?)
}

fn print(call: &CapturedCall, out: &mut impl Write) -> io::Result<()> {
    let CapturedCall { id, session, owner, started_at, outcome, attempts } = call;
    let outcome = <&str>::from(outcome);
    writeln!(out, "Call {id} in session {session} of {owner}, started {started_at:.3}: {outcome}")?;

    for (number, attempt) in (1..).zip(attempts) {
        writeln!(
            out,
            "\n--- Attempt {number}, to upstream {}\nPOST {}",
            attempt.upstream, attempt.url
        )?;
        print_message(&attempt.request, out)?;
        if attempt.repeats_body {
            writeln!(out, "[the same body as before]")?;
        }

        match attempt.status.zip(attempt.answer.as_ref()) {
            Some((status, answer)) => {
                writeln!(out, "\n--- Its answer\nHTTP {status}")?;
                print_message(answer, out)?;
            }
            None => writeln!(out, "\n--- No answer came")?,
        }
    }
    Ok(())
}

fn print_message(message: &CapturedMessage, out: &mut impl Write) -> io::Result<()> {
    for (name, value) in &message.headers {
        writeln!(out, "{name}: {value}")?;
    }
    writeln!(out)?;

    // An upstream's bytes must not steer the terminal.
    for line in message.body.lines() {
        writeln!(out, "{}", line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"))?;
    }
    if message.is_cut {
        writeln!(out, "[there was no room for the rest]")?;
    }
    Ok(())
}
