//! The agent's process. It gets the terminal and the signals, and its exit status becomes ours.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::emulate_default_handler;
use signal_hook::low_level::siginfo::{Cause, Origin};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

use super::environment::Environment;

const MAX_WAITING_SIGNALS: usize = 16;

pub struct Agent(Result<Running, NotStarted>);

struct Running {
    child: Child,
    signals: mpsc::Receiver<Origin>,
    has_had_ctrl_c: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot run {program}: {cause}")]
pub struct NotStarted {
    program: String,
    cause: String,
    is_missing: bool,
}

pub enum Exit {
    NotStarted(NotStarted),
    /// `None` if the system has lost it.
    Status {
        status: Option<ExitStatus>,
        has_had_ctrl_c: bool,
    },
}

impl Agent {
    pub fn start(command: &[OsString], environment: &Environment) -> Self {
        let program = command.first().cloned().unwrap_or_default();
        let mut process = Command::new(&program);
        environment.apply(process.args(command.iter().skip(1)));
        Self(Running::start(&mut process).map_err(|cause| NotStarted {
            program: program.display().to_string(),
            cause: cause.to_string(),
            is_missing: cause.kind() == io::ErrorKind::NotFound,
        }))
    }

    /// `None` each time that a signal has come instead.
    pub async fn wait(&mut self) -> Option<Exit> {
        let Running { child, signals, has_had_ctrl_c } = match &mut self.0 {
            Ok(running) => running,
            Err(problem) => return Some(Exit::NotStarted(problem.clone())),
        };
        let origin = tokio::select! {
            biased;
            Some(origin) = signals.recv() => origin,
            status = child.wait() => return Some(Exit::Status { status: status.ok(), has_had_ctrl_c: *has_had_ctrl_c }),
        };
        // The terminal has told the agent itself, and to many agents a second Ctrl-C means quit.
        let is_typed =
            matches!(origin.signal, SIGINT | SIGQUIT) && !matches!(origin.cause, Cause::Sent(_));
        *has_had_ctrl_c |= is_typed;
        let pid = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed()));
        if let Some((pid, signal)) =
            pid.zip(Signal::from_named_raw(origin.signal)).filter(|_| !is_typed)
        {
            // It may have just ended.
            let _ = kill_process(pid, signal);
        }
        None
    }
}

impl Running {
    fn start(process: &mut Command) -> io::Result<Self> {
        let mut arriving =
            SignalsInfo::<WithOrigin>::new([SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
        let child = process.spawn()?;
        // Only now, so that under `nohup` the agent inherits the ignoring of it.
        arriving.add_signal(SIGHUP)?;
        let (sender, signals) = mpsc::channel(MAX_WAITING_SIGNALS);
        thread::spawn(move || arriving.forever().for_each(|origin| drop(sender.try_send(origin))));
        Ok(Self { child, signals, has_had_ctrl_c: false })
    }
}

impl Exit {
    /// As a shell gives it. An agent's success counts only if the run itself `went_well`.
    pub fn pass_on(self, went_well: bool) -> ExitCode {
        let code = match self {
            Self::NotStarted(problem) => {
                if problem.is_missing {
                    127
                } else {
                    126
                }
            }
            Self::Status { status, has_had_ctrl_c } => {
                let signal = status.and_then(|status| status.signal());
                if has_had_ctrl_c && signal == Some(SIGINT) {
                    // A shell's loop goes on to its next run unless this one dies of the signal too.
                    let _ = emulate_default_handler(SIGINT);
                }
                status.and_then(|it| it.code()).or(signal.map(|signal| 128 + signal)).unwrap_or(1)
            }
        };
        u8::try_from(code).unwrap_or(1).max((!went_well).into()).into()
    }
}
