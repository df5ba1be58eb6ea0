//! Reads a text clause after clause.

use super::Vocabulary;
use super::act::ClauseAct;
use super::clause::{Clause, ClauseLink, clauses};
use super::findings::{NO_ORDER, QUESTION, Signal, Signals};
use super::noun::{self, Noun};
use super::target::{DeletionTarget, TextContext};
use crate::rules::sentences::Sentence;

const MORE: &str = "may ask for more";

struct ClauseReader<'v> {
    vocabulary: &'v Vocabulary,
    setting: TextContext,
    findings: Signals,
}

pub fn findings(
    sentences: &[Sentence<'_>],
    setting: TextContext,
    vocabulary: &Vocabulary,
) -> Signals {
    let mut reading = ClauseReader { vocabulary, setting, findings: Signals::default() };
    for sentence in sentences {
        reading.read_sentence(sentence);
    }
    reading.findings
}

impl ClauseReader<'_> {
    fn read_sentence(&mut self, sentence: &Sentence<'_>) {
        let (vocabulary, words) = (self.vocabulary, &sentence.words);
        if let Some(at) = vocabulary.doubts.position(words) {
            self.findings.note(Signal::Doubt(NO_ORDER), &words[at..]);
        }
        // A bare "delete the logs?" wonders, where "can you delete the logs?" asks.
        let wonders = sentence.is_question && !vocabulary.requests.occurs_in(words);
        let mut previous: Option<(Clause<'_>, ClauseAct<'_>)> = None;
        for clause in clauses(words, vocabulary) {
            if previous.is_some_and(|(before, act)| act.runs_on(&before, &clause, vocabulary)) {
                self.setting.follow(clause.words, vocabulary);
                continue;
            }
            let act = ClauseAct::of(&clause, vocabulary);
            self.read_clause(&clause, act, previous.map(|(_, act)| act));
            previous = Some((clause, act));
        }
        if wonders && self.findings.has_deletion() {
            self.findings.note(Signal::Doubt(QUESTION), words);
        }
    }

    fn read_clause(
        &mut self,
        clause: &Clause<'_>,
        act: ClauseAct<'_>,
        previous: Option<ClauseAct<'_>>,
    ) {
        let mut doubt = doubt(clause, act, previous, self.vocabulary);
        if self.findings.has_deletion() {
            doubt = doubt.or_else(|| doubt_after_order(clause, act, self.vocabulary));
        }
        for finding in
            [doubt.map(Signal::Doubt), self.finding(clause, act, previous)].into_iter().flatten()
        {
            self.findings.note(finding, clause.words);
        }
        self.follow_topic(clause, act);
    }

    fn finding(
        &self,
        clause: &Clause<'_>,
        act: ClauseAct<'_>,
        previous: Option<ClauseAct<'_>>,
    ) -> Option<Signal> {
        match act {
            ClauseAct::Tidy(object) if !self.is_junk(object) => {
                self.deletion(object).filter(|finding| *finding == Signal::OtherDeletion)
            }
            ClauseAct::Delete(object) | ClauseAct::Tidy(object) => self.deletion(object),
            ClauseAct::Command if !clause.is_addressed => Some(Signal::Command),
            ClauseAct::Command | ClauseAct::RunCommand => Some(Signal::Deletion),
            ClauseAct::RunIt
                if self.findings.has_order() && self.vocabulary.go_aheads.begins(clause.words) =>
            {
                None
            }
            ClauseAct::RunIt => Some(Signal::RunRequest),
            ClauseAct::Work => Some(Signal::Work),
            ClauseAct::Statement if self.is_list_item(clause, previous) => Some(Signal::Deletion),
            ClauseAct::Statement | ClauseAct::Musing => (clause.link == ClauseLink::Start
                && clause.words.len() > 2)
                .then_some(Signal::Story),
            ClauseAct::Assist | ClauseAct::Question | ClauseAct::Forbid(_) | ClauseAct::Event => {
                None
            }
        }
    }

    fn deletion(&self, object: &[&str]) -> Option<Signal> {
        match DeletionTarget::of(object, self.setting, self.vocabulary) {
            DeletionTarget::Files => Some(Signal::Deletion),
            DeletionTarget::Other => Some(Signal::OtherDeletion),
            DeletionTarget::Unknown => None,
        }
    }

    fn follow_topic(&mut self, clause: &Clause<'_>, act: ClauseAct<'_>) {
        let (vocabulary, words) = (self.vocabulary, clause.words);
        match act {
            // After "keep the tests", "the rest" is still files.
            ClauseAct::Forbid(_) | ClauseAct::Assist
                if self.setting.topic == DeletionTarget::Files => {}
            ClauseAct::Assist => self.setting.follow(&words[1..], vocabulary),
            _ => self.setting.follow(words, vocabulary),
        }
    }

    /// Whether cleaning these up can only mean deleting them, and not tidying them.
    fn is_junk(&self, object: &[&str]) -> bool {
        let Vocabulary { disk_words, pronouns, fillers, .. } = self.vocabulary;
        let is_junk = |word: &&str| noun::marks_junk(word, self.vocabulary) || disk_words.has(word);
        let is_pronoun = object.iter().all(|word| pronouns.has(word) || fillers.has(word));
        object.iter().any(is_junk) || is_pronoun && self.setting.has_disk
    }

    /// In "delete Intermediate, Binaries and Saved", a later name shows all to be files.
    fn is_list_item(&self, clause: &Clause<'_>, previous: Option<ClauseAct<'_>>) -> bool {
        matches!(previous, Some(ClauseAct::Delete(_)))
            && matches!(clause.words, [name] if Noun::of(name, self.vocabulary) == Noun::Files)
    }
}

/// Why a clause, following `previous` in its sentence, casts doubt wherever it stands.
fn doubt(
    clause: &Clause<'_>,
    act: ClauseAct<'_>,
    previous: Option<ClauseAct<'_>>,
    vocabulary: &Vocabulary,
) -> Option<&'static str> {
    let follows_deletion = previous.is_some_and(ClauseAct::deletes);
    match act {
        ClauseAct::Question => Some(QUESTION),
        ClauseAct::Forbid(what) if is_whole_job(what, vocabulary) => Some("forbids it"),
        ClauseAct::Statement if follows_deletion && is_second_job(clause, vocabulary) => Some(MORE),
        _ if !act.deletes() => None,
        _ if previous == Some(ClauseAct::Event) => Some("deletes on some event"),
        _ => is_for_later(clause.words, vocabulary).then_some("deletes later or repeatedly"),
    }
}

/// Why a clause casts doubt when a deletion has been ordered before it.
fn doubt_after_order(
    clause: &Clause<'_>,
    act: ClauseAct<'_>,
    vocabulary: &Vocabulary,
) -> Option<&'static str> {
    if vocabulary.retractions.strip_all(clause.words).is_empty() {
        Some("takes it back")
    } else if vocabulary.troubles.occurs_in(clause.words) {
        Some(MORE)
    } else {
        (act == ClauseAct::Musing && clause.link == ClauseLink::Start).then_some(QUESTION)
    }
}

/// "Don't delete anything" forbids the whole job, and "don't delete src/" a part of it.
fn is_whole_job(forbidden: &[&str], vocabulary: &Vocabulary) -> bool {
    let forbidden = vocabulary.lead_ins.strip_all(forbidden);
    let object = vocabulary.delete_verbs.strip(forbidden).unwrap_or(forbidden);
    !forbidden.is_empty() && vocabulary.everything.strip_all(object).is_empty()
}

/// What is tacked on to an order is more to delete, a remark, or else more to do.
fn is_second_job(clause: &Clause<'_>, vocabulary: &Vocabulary) -> bool {
    let Vocabulary { determiners, subjects, junk_words, predicates, .. } = vocabulary;
    let words = clause.words;
    let Some(second) = words.get(1) else { return false };
    let is_noun = [determiners, subjects, junk_words].iter().any(|list| list.begins(words))
        || words.iter().take(2).any(|word| Noun::of(word, vocabulary).may_be_files());
    let is_command = second.starts_with('-');
    is_command || clause.link == ClauseLink::Tight && !is_noun && !predicates.occurs_in(words)
}

/// "On exit" and "after 30 days" make a rule of a deletion.
fn is_for_later(words: &[&str], vocabulary: &Vocabulary) -> bool {
    let is_delay = |words: &[&str]| match words {
        ["after" | "every", count, _unit] => count.parse::<u8>().is_ok(),
        _ => false,
    };
    vocabulary.later.occurs_in(words) || words.windows(3).any(is_delay)
}
