//! What a clause does: order a deletion, order something else, ask, forbid or merely tell.

pub mod command;
pub mod indirect;
pub mod work;

use super::syntax::clause::{Clause, ClauseLink};
use super::{CleanupVocabulary, Words};

/// What a clause does, such as ordering, asking or forbidding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseAct<'s> {
    /// An order to delete, with the words for what is to go.
    Delete(Words<'s>),
    /// "Clean up", which means deleting only if it is said of junk.
    Tidy(Words<'s>),
    /// A cleanup command that may be an order or a paste.
    Command,
    /// "Run this", of a command that stands elsewhere.
    RunIt,
    /// "Run" and a cleanup command.
    RunCommand,
    /// Looking, sparing, asking or reporting, which belong in a cleanup.
    Assist,
    Work,
    Question,
    /// A prohibition, with the words for what is forbidden.
    Forbid(Words<'s>),
    /// An event, on which what follows would happen: "when the user logs out".
    Event,
    Statement,
}

impl<'s> ClauseAct<'s> {
    pub fn of(clause: &Clause<'s>, vocabulary: &CleanupVocabulary) -> Self {
        let words = clause.words;
        if let Some(act) = Self::of_command(words, vocabulary) {
            act
        } else if let Some(forbidden) = vocabulary.negations.strip(words) {
            Self::Forbid(forbidden)
        } else if let Some(act) = Self::of_deletion(clause, vocabulary) {
            act
        } else if vocabulary.sparing_verbs.begins(words) || asks_for_report(words, vocabulary) {
            Self::Assist
        } else if let Some(object) = vocabulary.harmless_verbs.strip(words) {
            if vocabulary.inquiries.occurs_in(object) { Self::Work } else { Self::Assist }
        } else if vocabulary.questions.begins(words) {
            Self::Question
        } else if let Some(condition) = vocabulary.conditions.strip(words) {
            Self::of_condition(words, condition, vocabulary)
        } else if let Some(object) = indirect::object(clause, vocabulary) {
            Self::Delete(object)
        } else if work::is_ordered(clause, vocabulary)
            || work::is_requested_indirectly(words, vocabulary)
        {
            Self::Work
        } else {
            Self::Statement
        }
    }

    pub fn deletes(self) -> bool {
        matches!(self, Self::Delete(_) | Self::Tidy(_) | Self::Command | Self::RunCommand)
    }

    /// Whether `next` only goes on with `clause`. "I scan /tmp and delete old files" orders nothing
    /// in its second half either, nor does "don't stop the server and wipe the logs".
    pub fn is_continued_by(
        self,
        clause: &Clause<'_>,
        next: &Clause<'_>,
        vocabulary: &CleanupVocabulary,
    ) -> bool {
        let is_spared_list = clause.ends_in_pause
            && vocabulary.sparing_verbs.strip(clause.words).is_some_and(<[_]>::is_empty);
        let tells = match self {
            Self::Forbid(_) => true,
            Self::Statement => vocabulary.actors.begins(clause.words),
            // "Ask before you go and delete it".
            _ => clause.words.windows(2).any(|pair| pair == ["before", "you"]),
        };

        let turns_to_reader = next.is_addressed || matches!(next.lead_in, [.., "you" | "u"]);
        !turns_to_reader && (is_spared_list || tells && next.link == ClauseLink::Tight)
    }

    fn of_command(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Self> {
        if command::is_cleanup(words, vocabulary) {
            return Some(Self::Command);
        }

        let command = vocabulary.run_verbs.strip(words)?;
        if command::is_cleanup(command, vocabulary) {
            return Some(Self::RunCommand);
        }

        // "Run the script to delete the logs" is for what it names last.
        let purpose =
            command.rsplit(|word| *word == "to").next().filter(|it| it.len() < command.len());
        if let Some(object) = purpose.and_then(|it| vocabulary.delete_verbs.strip(it)) {
            return Some(Self::Delete(object));
        }

        let rest = vocabulary.pronouns.strip(command).unwrap_or(command);
        let is_bare = vocabulary.fillers.strip_all(rest).is_empty();
        (is_bare && !vocabulary.harmless_verbs.begins(words)).then_some(Self::RunIt)
    }

    fn of_condition(words: &[&str], condition: &[&str], vocabulary: &CleanupVocabulary) -> Self {
        // A lone "after" is what is left of "after I confirm".
        let is_personal = words.len() == 1 || vocabulary.people.begins(condition);
        if work::follows_condition(words, vocabulary) {
            Self::Work
        } else if is_personal && !vocabulary.later.begins(words) {
            Self::Statement
        } else {
            Self::Event
        }
    }

    fn of_deletion(clause: &Clause<'s>, vocabulary: &CleanupVocabulary) -> Option<Self> {
        let words = clause.words;
        if let Some(object) = indirect::means(words, vocabulary) {
            return Some(Self::Delete(object));
        }

        // "Would you mind clearing" and "it would help if you cleared" ask, where "clearing" tells.
        let is_softened = vocabulary.softeners.occurs_in(clause.lead_in);
        let politely = vocabulary.gone.strip(words).filter(|_| is_softened);
        let object = vocabulary.delete_verbs.strip(words).or(politely)?;

        let only_tells = words[0].ends_with("ing") && !is_softened;
        if only_tells || is_noun(clause, object, vocabulary) {
            Some(Self::Statement)
        } else if work::is_mixed_in(object, vocabulary) {
            Some(Self::Work)
        } else if vocabulary.tidy_verbs.strip(words) == Some(object) {
            Some(Self::Tidy(object))
        } else {
            Some(Self::Delete(object))
        }
    }
}

/// "Give me a short recap", but not "give me a script".
fn asks_for_report(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    vocabulary.reporting_verbs.strip(words).is_some_and(|wanted| {
        let name = vocabulary.object_ends.before(wanted);
        vocabulary.reports.occurs_in(name) && !vocabulary.inquiries.occurs_in(wanted)
    })
}

/// Whether a verb of deleting only names something: "Trash:", "delete key does nothing".
fn is_noun(clause: &Clause<'_>, object: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    match vocabulary.relatives.before(object) {
        [word] if vocabulary.predicates.has(word) => true,
        ["directory" | "directories" | "folder" | "folders", ..]
            if vocabulary.folder_names.begins(clause.words) =>
        {
            true
        }
        [] => {
            clause.link != ClauseLink::Tight
                && vocabulary.lone_nouns.strip(clause.words) == Some(&[])
        }
        own => vocabulary.complaints.occurs_in(own),
    }
}
