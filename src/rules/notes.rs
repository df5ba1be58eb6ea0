//! Turns the rules' verdicts on a request into edits of its body.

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
    /// What a note that repeats `cleanup`'s limits says where `cleanup` is withheld.
    pub note_without_cleanup: Option<String>,
    pub reasons: Vec<Reason>,
}

/// The notes for one request: the edits that add them, and the rules that fired.
#[derive(Debug, Default)]
pub struct Notes {
    planned: Vec<PlannedNote>,
    /// The rules whose text is in the request, each once.
    pub injected: Vec<String>,
    /// The rules that fired but only observe, each once.
    pub observed: Vec<String>,
    /// The rules that fired, but withhold their notes from this session.
    pub withheld: Vec<String>,
}

/// The edit for one note, which goes in unless its rule is withheld.
#[derive(Debug)]
struct PlannedNote {
    rule: String,
    edit: Edit,
    without_cleanup: Option<Edit>,
}

impl NotePlace {
    fn wrap(self, note: &str) -> String {
        match self {
            Self::BeforeWords(_) => format!("[Note: {note}]\n\n"),
            Self::AfterResult(_) => format!("\n\n[Note: {note}]"),
        }
    }

    /// `None` if there is no text to put the note in.
    fn edit(self, note: &str, dialogue: &Dialogue<'_, '_>) -> Option<Edit> {
        match self {
            Self::BeforeWords(turn) => Some(dialogue.human.get(turn)?.prepend(&self.wrap(note))),
            Self::AfterResult(action) => dialogue.actions.get(action)?.append(&self.wrap(note)),
        }
    }
}

impl<'r> Verdict<'r> {
    pub(super) fn new(
        rule: &'r str,
        mode: RuleMode,
        place: NotePlace,
        note: Option<&str>,
        reasons: Vec<Reason>,
    ) -> Self {
        Self { rule, mode, place, note: note.map(Into::into), note_without_cleanup: None, reasons }
    }

    /// Exactly what is added to the request, if the rule injects.
    pub fn text(&self) -> Option<String> {
        self.note.as_ref().map(|note| self.place.wrap(note))
    }
}

impl Notes {
    pub fn of(verdicts: &[Verdict<'_>], dialogue: &Dialogue<'_, '_>) -> Self {
        let mut notes = Self::default();
        for verdict in verdicts {
            let Some(note) = &verdict.note else { continue };
            let names = match verdict.mode {
                RuleMode::Off => continue,
                RuleMode::Observe => &mut notes.observed,
                RuleMode::Inject => {
                    let edit_for = |note: &String| verdict.place.edit(note, dialogue);
                    let Some(edit) = edit_for(note) else { continue };
                    let without_cleanup = verdict.note_without_cleanup.as_ref().and_then(edit_for);
                    let rule = verdict.rule.to_owned();
                    notes.planned.push(PlannedNote { rule, edit, without_cleanup });
                    &mut notes.injected
                }
            };
            if !names.iter().any(|name| name == verdict.rule) {
                names.push(verdict.rule.to_owned());
            }
        }
        notes
    }

    /// Takes out the edits, but for those of the rules that are withheld. Notes in one place go in
    /// one after the other.
    pub fn take_edits(&mut self, is_withheld: impl Fn(&str) -> bool) -> Vec<Edit> {
        self.withheld = self.injected.extract_if(.., |rule| is_withheld(rule)).collect();
        let given = self.planned.drain(..).filter(|note| !self.withheld.contains(&note.rule));
        given
            .map(|note| {
                note.without_cleanup.filter(|_| is_withheld("cleanup")).unwrap_or(note.edit)
            })
            .collect()
    }
}
