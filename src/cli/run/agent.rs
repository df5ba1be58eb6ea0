//! The agent's process. It gets the terminal and the signals, and its exit status becomes ours.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::{fs, thread};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgid, getpgrp, kill_current_process_group, kill_process,
    waitid,
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::emulate_default_handler;
use signal_hook::low_level::siginfo::{Cause, Origin};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;

const CAUGHT_SIGNALS: [i32; 7] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD];
const MAX_WAITING_SIGNALS: usize = 16;

/// The agent's child process, or the reason that it could not be started.
pub struct AgentProcess(Result<RunningAgent, NotStarted>);

/// A started agent, and the signals that this process has caught for it.
struct RunningAgent {
    child: Child,
    signals: mpsc::Receiver<Origin>,
    has_had_ctrl_c: bool,
}

/// The error of an agent's command that could not be spawned.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot run {program}: {cause}")]
pub struct NotStarted {
    program: String,
    cause: String,
    is_missing: bool,
}

/// How the agent's process ended.
pub enum AgentExit {
    NotStarted(NotStarted),
    /// It ran. `status` is `None` if waiting for it failed.
    Status {
        status: Option<ExitStatus>,
        has_had_ctrl_c: bool,
    },
}

impl AgentProcess {
    pub fn start(mut process: Command) -> Self {
        Self(RunningAgent::start(&mut process).map_err(|cause| NotStarted {
            program: process.as_std().get_program().display().to_string(),
            cause: cause.to_string(),
            is_missing: cause.kind() == io::ErrorKind::NotFound,
        }))
    }

    /// Waits for the agent to exit. Returns `None` each time that a signal comes first.
    pub async fn wait(&mut self) -> Option<AgentExit> {
        let running = match &mut self.0 {
            Ok(running) => running,
            Err(problem) => return Some(AgentExit::NotStarted(problem.clone())),
        };

        loop {
            let origin = tokio::select! {
                biased;
                Some(origin) = running.signals.recv() => origin,
                status = running.child.wait() => {
                    return Some(AgentExit::Status { status: status.ok(), has_had_ctrl_c: running.has_had_ctrl_c });
                }
            };

            let Some(pid) = running.child.id().and_then(|pid| Pid::from_raw(pid.cast_signed()))
            else {
                continue;
            };
            if origin.signal == SIGCHLD {
                suspend_with_agent(pid);
            } else {
                running.has_had_ctrl_c |= is_from_keyboard(&origin);
                forward(&origin, pid);
                return None;
            }
        }
    }
}

impl RunningAgent {
    fn start(process: &mut Command) -> io::Result<Self> {
        // An ignored signal, as under `nohup`, is caught only after the spawn, so that the agent
        // inherits it as ignored.
        let ignored = ignored_signals();
        let (late, early): (Vec<_>, Vec<_>) =
            CAUGHT_SIGNALS.into_iter().partition(|signal| ignored >> (signal - 1) & 1 == 1);

        let mut caught = SignalsInfo::<WithOrigin>::new(early)?;
        let child = process.spawn()?;
        late.into_iter().try_for_each(|signal| caught.add_signal(signal))?;

        let (sender, signals) = mpsc::channel(MAX_WAITING_SIGNALS);
        thread::spawn(move || caught.forever().for_each(|origin| drop(sender.try_send(origin))));
        Ok(Self { child, signals, has_had_ctrl_c: false })
    }
}

/// The mask of the signals that this process ignores. Without `/proc`, it assumes only SIGHUP.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(1)
}

/// Whether the signal came from the terminal's keyboard, and not from another process.
fn is_from_keyboard(origin: &Origin) -> bool {
    matches!(origin.signal, SIGINT | SIGQUIT) && !matches!(origin.cause, Cause::Sent(_))
}

fn forward(origin: &Origin, agent: Pid) {
    // The terminal signals our whole group itself, and many agents quit at a second Ctrl-C.
    let is_delivered = is_from_keyboard(origin) && getpgid(Some(agent)) == Ok(getpgrp());
    if let Some(signal) = Signal::from_named_raw(origin.signal).filter(|_| !is_delivered) {
        // It may have just ended.
        let _ = kill_process(agent, signal);
    }
}

/// Suspends this process group if the agent has stopped. An agent that reads Ctrl-Z as a key
/// suspends only itself, but the shell waits on us.
fn suspend_with_agent(agent: Pid) {
    let stopped = waitid(WaitId::Pid(agent), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
    if matches!(stopped, Ok(Some(_))) && io::stdin().is_terminal() {
        let _ = kill_current_process_group(Signal::TSTP);
    }
}

impl AgentExit {
    /// Whether the agent had its chance. One that the user interrupts has not failed its task.
    pub fn can_be_scored(&self) -> bool {
        matches!(self, Self::Status { has_had_ctrl_c: false, .. })
    }

    /// The exit code, as a shell would give it. The agent's success counts only if the run itself
    /// `went_well`.
    pub fn into_exit_code(self, went_well: bool) -> ExitCode {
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
