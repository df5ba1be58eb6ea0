//! Finds an agent that makes the same tool calls, with the same results, over and over.

use std::iter;
use std::ops::Range;

use super::shell::for_each_command;
use super::table::PhraseTable;
use crate::agents::{self, Dialogue, DialogueEvent, ToolAction, ToolKind};

/// This many times running is a loop.
const LOOP_LEN: usize = 5;

/// Words in the name of a tool that looks how something else is getting on, or takes one step of many.
static POLLING_TOOLS: PhraseTable = PhraseTable::of_words(
    "check click heartbeat inbox key keypress logs next output press progress screenshot scroll \
    snapshot status stdin step tail tasklist",
);

/// These may also fail for as long as they have to wait.
static WAITING_TOOLS: PhraseTable =
    PhraseTable::of_words("await listen monitor poll receive sleep wait watch");

/// Words anywhere in a command that waits, or asks whether a server is up. In doubt, it does.
static WAITING_WORDS: PhraseTable = PhraseTable::of_words("sleep health healthz readyz");

/// Words after which the real command is yet to come.
static COMMAND_LEADS: PhraseTable =
    PhraseTable::of_words("bash do sh sudo then timeout until while");

/// Names that end like a log's, and are none.
const NO_LOGS: [&str; 3] = ["a.out", "console.log", "System.out"];

/// The starts of commands that poll.
static POLLING_COMMANDS: PhraseTable = PhraseTable::of_phrases(
    "wait,watch,tail -f,pgrep,ps,jobs,lsof,ping,nc,pg_isready,journalctl,squeue,nvidia-smi,\
    systemctl status,systemctl is-active,gh run,gh pr checks,gh pr view,gh pr status,glab ci,\
    docker ps,docker logs,docker inspect,docker compose ps,docker compose logs,kubectl get,\
    kubectl logs,kubectl describe,kubectl rollout,kubectl wait,tmux capture-pane,xdotool",
);

/// Words in a short result that say that something is not over yet.
static UNFINISHED: PhraseTable = PhraseTable::of_phrases(
    "pending,queued,in progress,inprogress,still,not yet,not ready,status running,state running,\
    is running,done false,ready false,finished false,completed false,processing,waiting,provisioning,building,deploying,starting",
);

/// A longer result is a command's own output, in which such words prove nothing.
const MAX_STATUS_LEN: usize = 400;

/// The repeats in a conversation.
#[derive(Debug, Default)]
pub struct Loops {
    /// For each loop, the index of the action whose result made it one.
    pub found: Vec<usize>,
    /// How many times running the conversation's last tool calls were made, since the human spoke.
    pub trailing_len: usize,
}

impl Loops {
    pub(super) fn read(dialogue: &Dialogue<'_, '_>) -> Self {
        let actions = &dialogue.actions;
        let mut loops = Self::default();
        let mut previous = 0..0;
        let mut is_polling = false;

        for event in &dialogue.events {
            match event {
                DialogueEvent::Batch(batch)
                    if is_repeat(&actions[previous.clone()], &actions[batch.clone()]) =>
                {
                    if loops.trailing_len == 1 && !is_polling {
                        is_polling = actions[batch.clone()].iter().any(polls);
                    }
                    loops.trailing_len += usize::from(!is_polling);
                    if loops.trailing_len == LOOP_LEN {
                        loops.found.push(last_result(batch, actions));
                    }
                    previous = batch.clone();
                }
                DialogueEvent::Batch(batch) => {
                    loops.trailing_len = 1;
                    is_polling = false;
                    previous = batch.clone();
                }
                DialogueEvent::Human(_) | DialogueEvent::Summary | DialogueEvent::Gap => {
                    loops.trailing_len = 0;
                    previous = 0..0;
                }
                DialogueEvent::Said(_) | DialogueEvent::Nudge => {}
            }
        }
        loops
    }
}

fn is_repeat(previous: &[ToolAction<'_, '_>], batch: &[ToolAction<'_, '_>]) -> bool {
    previous.len() == batch.len()
        && iter::zip(previous, batch).all(|(one, next)| agents::is_same_call(one, next))
}

fn last_result(batch: &Range<usize>, actions: &[ToolAction<'_, '_>]) -> usize {
    batch.clone().max_by_key(|index| actions[*index].order()).unwrap_or(batch.start)
}

/// Whether the call may rightly be made again and again, until something else has happened.
fn polls(action: &ToolAction<'_, '_>) -> bool {
    let result = action.call.result.iter().flat_map(|result| &result.texts);
    let mut statuses = result.filter(|text| text.escaped().len() <= MAX_STATUS_LEN);
    let says_unfinished = statuses.any(|text| {
        let words = words_of(&text.unescape());
        words == ["running"] || UNFINISHED.occurs_in(&words)
    });

    agents::is_inconclusive(action)
        || (says_unfinished && !action.outcome.went_wrong())
        || match action.tool {
            ToolKind::Shell | ToolKind::Script => runs_polling_command(action),
            ToolKind::Edit => false,
            _ => is_polling_tool(action) || reads_log(action.call.raw_arguments()),
        }
}

fn is_polling_tool(action: &ToolAction<'_, '_>) -> bool {
    let mut words = words_of(action.name());
    words.push(action.name().to_lowercase());
    let is_named_in = |table: &PhraseTable| words.iter().any(|word| table.has(word));
    is_named_in(&WAITING_TOOLS) || (is_named_in(&POLLING_TOOLS) && !action.outcome.went_wrong())
}

fn runs_polling_command(action: &ToolAction<'_, '_>) -> bool {
    let Some(shell) = action.shell() else { return false };
    // A script's other calls, such as one that waits for a process, cannot be seen.
    let mut is_polling = shell.is_partial || shell.is_oversized;
    for line in &shell.commands {
        is_polling |= reads_log(line);
        is_polling |= words_of(line).iter().any(|word| WAITING_WORDS.has(word));
        for_each_command(line, |command| {
            let words = command.words.unwrap_or_default();
            let words: Vec<&str> = words.iter().flat_map(|it| it.split_whitespace()).collect();
            let has_lead = words.first().is_some_and(|first| COMMAND_LEADS.has(first));
            let starts = if has_lead { 3 } else { 1 };
            is_polling |=
                (0..words.len().min(starts)).any(|at| POLLING_COMMANDS.begins(&words[at..]));
        });
    }
    is_polling
}

/// Whether it names a file that another process is likely to be writing.
fn reads_log(arguments: &str) -> bool {
    let words = arguments.split(|c: char| c.is_whitespace() || "\"'\\;|".contains(c));
    let words = words.filter(|word| !NO_LOGS.contains(&word.trim_start_matches("./")));
    let mut endings = words.filter_map(|word| word.rsplit_once('.')).map(|(_, ending)| ending);
    !arguments.contains('>') && endings.any(|ending| matches!(ending, "log" | "output" | "out"))
}

/// The words of a text or of a name such as `TaskOutput`, in lower case.
fn words_of(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut was_lowercase = false;
    for letter in text.chars() {
        if was_lowercase && letter.is_uppercase() {
            spaced.push(' ');
        }
        was_lowercase = letter.is_lowercase();
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
