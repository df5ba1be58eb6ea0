//! Collects the signals of a plain text, clause by clause.

use super::CleanupVocabulary;
use super::act::ClauseAct;
use super::signals::{DELETIONS, NO_ORDER, QUESTION, Signal, Signals};
use super::syntax::clause::{Clause, ClauseLink, clauses};
use super::syntax::noun::{self, NounKind};
use super::target::{DeletionTarget, TextContext};
use crate::rules::sentences::Sentence;

const MAY_ASK_FOR_MORE: &str = "may ask for more";

/// Reads a text's clauses in order, keeping track of its topic and the signals so far.
struct ClauseReader<'v> {
    vocabulary: &'v CleanupVocabulary,
    context: TextContext,
    signals: Signals,
}

pub fn signals(
    sentences: &[Sentence<'_>],
    context: TextContext,
    vocabulary: &CleanupVocabulary,
) -> Signals {
    let mut reader = ClauseReader { vocabulary, context, signals: Signals::default() };
    for sentence in sentences {
        reader.read_sentence(sentence);
    }
    reader.signals
}

impl ClauseReader<'_> {
    fn read_sentence(&mut self, sentence: &Sentence<'_>) {
        let vocabulary = self.vocabulary;
        let words = &sentence.words;
        if let Some(at) = vocabulary.doubts.position(words) {
            self.signals.add(Signal::Doubt(NO_ORDER), &words[at..]);
        }

        // A bare "delete the logs?" wonders, where "can you delete the logs?" asks.
        let wonders = sentence.is_question && !vocabulary.requests.occurs_in(words);
        let mut previous: Option<(Clause<'_>, ClauseAct<'_>)> = None;
        for clause in clauses(words, vocabulary) {
            if previous
                .is_some_and(|(before, act)| act.is_continued_by(&before, &clause, vocabulary))
            {
                self.context.follow(clause.words, vocabulary);
                continue;
            }
            let act = ClauseAct::of(&clause, vocabulary);
            let previous_act = previous.replace((clause, act)).map(|(_, act)| act);
            let doubt = self.doubt(&clause, act, previous_act).map(Signal::Doubt);
            for signal in doubt.into_iter().chain(self.signal(&clause, act, previous_act)) {
                self.signals.add(signal, clause.words);
            }
            self.follow_topic(&clause, act);
        }

        if wonders && self.signals.has(DELETIONS) {
            self.signals.add(Signal::Doubt(QUESTION), words);
        }
    }

    /// Why a clause, which follows `previous` in its sentence, casts doubt on any order to delete.
    fn doubt(
        &self,
        clause: &Clause<'_>,
        act: ClauseAct<'_>,
        previous: Option<ClauseAct<'_>>,
    ) -> Option<&'static str> {
        let (words, vocabulary) = (clause.words, self.vocabulary);
        let is_ordered = self.signals.has(DELETIONS);
        let is_tacked_on = previous.is_some_and(ClauseAct::deletes) && act == ClauseAct::Statement;
        match act {
            ClauseAct::Question => Some(QUESTION),
            ClauseAct::Forbid(what) if is_whole_job(what, vocabulary) => Some("forbids it"),
            _ if is_tacked_on && is_second_job(clause, vocabulary) => Some(MAY_ASK_FOR_MORE),
            _ if is_ordered && vocabulary.troubles.occurs_in(words) => Some(MAY_ASK_FOR_MORE),
            _ if is_ordered && vocabulary.retractions.strip_all(words).is_empty() => {
                Some("takes it back")
            }
            _ if !act.deletes() => None,
            _ if previous == Some(ClauseAct::Event) => Some("deletes on some event"),
            _ => is_for_later(words, vocabulary).then_some("deletes later or repeatedly"),
        }
    }

    fn signal(
        &self,
        clause: &Clause<'_>,
        act: ClauseAct<'_>,
        previous: Option<ClauseAct<'_>>,
    ) -> Option<Signal> {
        let repeats_order =
            self.signals.has(&[Signal::Deletion]) && self.vocabulary.go_aheads.begins(clause.words);
        // In "delete Intermediate, Binaries and Saved", a later name shows all to be files.
        let is_file_name =
            matches!(clause.words, [it] if NounKind::of(it, self.vocabulary) == NounKind::Files);
        let is_sentence = clause.link == ClauseLink::Start && clause.words.len() > 2;
        match act {
            ClauseAct::Tidy(object) if !self.is_junk(object) => {
                self.deletion(object).filter(|signal| *signal == Signal::OtherDeletion)
            }
            ClauseAct::Delete(object) | ClauseAct::Tidy(object) => self.deletion(object),
            ClauseAct::Command if !clause.is_addressed => Some(Signal::Command),
            ClauseAct::Command | ClauseAct::RunCommand => Some(Signal::Deletion),
            ClauseAct::RunIt if !repeats_order => Some(Signal::RunRequest),
            ClauseAct::Work => Some(Signal::Work),
            ClauseAct::Statement
                if is_file_name && matches!(previous, Some(ClauseAct::Delete(_))) =>
            {
                Some(Signal::Deletion)
            }
            ClauseAct::Statement if is_sentence => Some(Signal::Narration),
            _ => None,
        }
    }

    fn deletion(&self, object: &[&str]) -> Option<Signal> {
        match DeletionTarget::of(object, self.context, self.vocabulary) {
            DeletionTarget::Files => Some(Signal::Deletion),
            DeletionTarget::Other => Some(Signal::OtherDeletion),
            DeletionTarget::Unknown => None,
        }
    }

    fn follow_topic(&mut self, clause: &Clause<'_>, act: ClauseAct<'_>) {
        let vocabulary = self.vocabulary;
        let words = clause.words;
        match act {
            // After "keep the tests", "the rest" is still files.
            ClauseAct::Forbid(_) | ClauseAct::Assist
                if self.context.topic == DeletionTarget::Files => {}
            ClauseAct::Assist => self.context.follow(&words[1..], vocabulary),
            _ => self.context.follow(words, vocabulary),
        }
    }

    /// Whether cleaning these up can only mean deleting them, and not tidying them.
    fn is_junk(&self, object: &[&str]) -> bool {
        let CleanupVocabulary { disk_words, pronouns, fillers, .. } = self.vocabulary;
        let is_junk = |word: &&str| noun::marks_junk(word, self.vocabulary) || disk_words.has(word);
        let is_pronoun = object.iter().all(|word| pronouns.has(word) || fillers.has(word));
        object.iter().any(is_junk) || is_pronoun && self.context.has_disk
    }
}

/// "Don't delete anything" forbids the whole job, and "don't delete src/" a part of it.
fn is_whole_job(forbidden: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let forbidden = vocabulary.lead_ins.strip_all(forbidden);
    let object = vocabulary.delete_verbs.strip(forbidden).unwrap_or(forbidden);
    !forbidden.is_empty() && vocabulary.everything.strip_all(object).is_empty()
}

/// Whether a clause that is tacked on to an order is more to do, and not more to delete or a remark.
fn is_second_job(clause: &Clause<'_>, vocabulary: &CleanupVocabulary) -> bool {
    let CleanupVocabulary { determiners, subjects, junk_words, predicates, .. } = vocabulary;
    let words = clause.words;
    let Some(second) = words.get(1) else { return false };

    let is_noun = [determiners, subjects, junk_words].iter().any(|list| list.begins(words))
        || words.iter().take(2).any(|word| NounKind::of(word, vocabulary).may_be_files());
    let is_command = second.starts_with('-');
    is_command || clause.link == ClauseLink::Tight && !is_noun && !predicates.occurs_in(words)
}

/// Whether a deletion is a policy and not an order for the present: "on exit", "after 30 days".
fn is_for_later(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let is_delay = |it: &[&str]| matches!(it[0], "after" | "every") && it[1].parse::<u8>().is_ok();
    vocabulary.later.occurs_in(words) || words.windows(3).any(is_delay)
}
