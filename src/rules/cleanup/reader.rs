//! Collects the signals of a plain text, clause by clause.

use super::CleanupVocabulary;
use super::act::ClauseAct;
use super::signals::{NO_ORDER, QUESTION, Signal, Signals};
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
            self.read_clause(&clause, act, previous.map(|(_, act)| act));
            previous = Some((clause, act));
        }

        if wonders && self.signals.has_deletion() {
            self.signals.add(Signal::Doubt(QUESTION), words);
        }
    }

    fn read_clause(
        &mut self,
        clause: &Clause<'_>,
        act: ClauseAct<'_>,
        previous: Option<ClauseAct<'_>>,
    ) {
        let mut doubt = doubt(clause, act, previous, self.vocabulary);
        if self.signals.has_deletion() {
            doubt = doubt.or_else(|| doubt_after_order(clause, act, self.vocabulary));
        }
        let signal = self.signal(clause, act, previous);

        if let Some(doubt) = doubt {
            self.signals.add(Signal::Doubt(doubt), clause.words);
        }
        if let Some(signal) = signal {
            self.signals.add(signal, clause.words);
        }
        self.follow_topic(clause, act);
    }

    fn signal(
        &self,
        clause: &Clause<'_>,
        act: ClauseAct<'_>,
        previous: Option<ClauseAct<'_>>,
    ) -> Option<Signal> {
        match act {
            ClauseAct::Tidy(object) if !self.is_junk(object) => {
                self.deletion(object).filter(|signal| *signal == Signal::OtherDeletion)
            }
            ClauseAct::Delete(object) | ClauseAct::Tidy(object) => self.deletion(object),
            ClauseAct::Command if !clause.is_addressed => Some(Signal::Command),
            ClauseAct::Command | ClauseAct::RunCommand => Some(Signal::Deletion),
            ClauseAct::RunIt
                if self.signals.has_order() && self.vocabulary.go_aheads.begins(clause.words) =>
            {
                None
            }
            ClauseAct::RunIt => Some(Signal::RunRequest),
            ClauseAct::Work => Some(Signal::Work),
            ClauseAct::Statement if self.is_list_item(clause, previous) => Some(Signal::Deletion),
            ClauseAct::Statement | ClauseAct::OpeningQuestion => {
                let is_narration = clause.link == ClauseLink::Start && clause.words.len() > 2;
                is_narration.then_some(Signal::Narration)
            }
            ClauseAct::Assist | ClauseAct::Question | ClauseAct::Forbid(_) | ClauseAct::Event => {
                None
            }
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

    /// In "delete Intermediate, Binaries and Saved", a later name shows all to be files.
    fn is_list_item(&self, clause: &Clause<'_>, previous: Option<ClauseAct<'_>>) -> bool {
        matches!(previous, Some(ClauseAct::Delete(_)))
            && matches!(clause.words, [name] if NounKind::of(name, self.vocabulary) == NounKind::Files)
    }
}

/// Why a clause, following `previous` in its sentence, casts doubt wherever it stands.
fn doubt(
    clause: &Clause<'_>,
    act: ClauseAct<'_>,
    previous: Option<ClauseAct<'_>>,
    vocabulary: &CleanupVocabulary,
) -> Option<&'static str> {
    let follows_deletion = previous.is_some_and(ClauseAct::deletes);
    match act {
        ClauseAct::Question => Some(QUESTION),
        ClauseAct::Forbid(what) if is_whole_job(what, vocabulary) => Some("forbids it"),
        ClauseAct::Statement if follows_deletion && is_second_job(clause, vocabulary) => {
            Some(MAY_ASK_FOR_MORE)
        }
        _ if !act.deletes() => None,
        _ if previous == Some(ClauseAct::Event) => Some("deletes on some event"),
        _ => is_for_later(clause.words, vocabulary).then_some("deletes later or repeatedly"),
    }
}

/// Why a clause casts doubt when a deletion has been ordered before it.
fn doubt_after_order(
    clause: &Clause<'_>,
    act: ClauseAct<'_>,
    vocabulary: &CleanupVocabulary,
) -> Option<&'static str> {
    if vocabulary.retractions.strip_all(clause.words).is_empty() {
        Some("takes it back")
    } else if vocabulary.troubles.occurs_in(clause.words) {
        Some(MAY_ASK_FOR_MORE)
    } else {
        (act == ClauseAct::OpeningQuestion && clause.link == ClauseLink::Start).then_some(QUESTION)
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
    let is_delay = |words: &[&str]| match words {
        ["after" | "every", count, _unit] => count.parse::<u8>().is_ok(),
        _ => false,
    };
    vocabulary.later.occurs_in(words) || words.windows(3).any(is_delay)
}
