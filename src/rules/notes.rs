//! Turns the rules' verdicts on a request into edits of its body.

use std::collections::BTreeMap;

use super::RuleMode;
use super::phrases::Reason;
use crate::agents::Dialogue;
use crate::wire::Edit;

/// Where a note goes: before a human turn or after a tool's result, by its index in the dialogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NotePlace {
    BeforeWords(usize),
    AfterResult(usize),
}

/// One rule's decision about one place in a conversation.
#[derive(Debug)]
pub struct Verdict<'r> {
    pub rule: &'r str,
    pub mode: RuleMode,
    pub place: NotePlace,
    /// The note, without its brackets. `None` if the rule's condition does not hold.
    pub note: Option<String>,
    pub reasons: Vec<Reason>,
}

/// The notes for one request: the edits that add them, and the rules that fired.
#[derive(Debug, Default)]
pub struct Notes {
    pub edits: Vec<Edit>,
    /// The rules whose text is in the request, each once.
    pub injected: Vec<String>,
    /// The rules that fired but only observe, each once.
    pub observed: Vec<String>,
}

impl Verdict<'_> {
    /// Exactly what is added to the request, if the rule injects.
    pub fn text(&self) -> Option<String> {
        self.note.as_ref().map(|note| match self.place {
            NotePlace::BeforeWords(_) => format!("[Note: {note}]\n\n"),
            NotePlace::AfterResult(_) => format!("\n\n[Note: {note}]"),
        })
    }
}

impl Notes {
    pub fn of(verdicts: &[Verdict<'_>], dialogue: &Dialogue<'_, '_>) -> Self {
        let edit = |place, text: &str| match place {
            NotePlace::BeforeWords(turn) => Some(dialogue.human.get(turn)?.prepend(text)),
            NotePlace::AfterResult(action) => dialogue.actions.get(action)?.append(text),
        };

        let mut notes = Self::default();
        let mut texts = BTreeMap::<NotePlace, String>::new();
        for verdict in verdicts {
            let Some(text) = verdict.text() else { continue };
            let names = match verdict.mode {
                RuleMode::Observe => &mut notes.observed,
                RuleMode::Inject if edit(verdict.place, "").is_some() => {
                    texts.entry(verdict.place).or_default().push_str(&text);
                    &mut notes.injected
                }
                RuleMode::Inject | RuleMode::Off => continue,
            };
            if !names.iter().any(|name| name == verdict.rule) {
                names.push(verdict.rule.to_owned());
            }
        }

        notes.edits = texts.into_iter().filter_map(|(place, text)| edit(place, &text)).collect();
        notes
    }
}
