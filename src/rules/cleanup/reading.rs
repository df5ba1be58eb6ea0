//! Reads a text clause after clause.

use super::act::Act;
use super::clause::{Clause, Link, clauses};
use super::findings::{Finding, Findings};
use super::noun::{self, Noun};
use super::target::{Setting, Target};
use super::{Vocabulary, doubt};
use crate::rules::sentences::Sentence;

struct Reading<'v> {
    vocabulary: &'v Vocabulary,
    setting: Setting,
    findings: Findings,
}

pub fn findings(sentences: &[Sentence<'_>], setting: Setting, vocabulary: &Vocabulary) -> Findings {
    let mut reading = Reading { vocabulary, setting, findings: Findings::default() };
    for sentence in sentences {
        reading.read_sentence(sentence);
    }
    reading.findings
}

impl Reading<'_> {
    fn read_sentence(&mut self, sentence: &Sentence<'_>) {
        let (vocabulary, words) = (self.vocabulary, &sentence.words);
        if let Some(at) = vocabulary.doubts.position(words) {
            self.findings.note(Finding::Doubt("describes software or takes it back"), &words[at..]);
        }
        // A bare "delete the logs?" wonders, where "can you delete the logs?" asks.
        let wonders = sentence.is_question && !vocabulary.requests.occurs_in(words);
        let mut previous: Option<(Clause<'_>, Act<'_>)> = None;
        for clause in clauses(words, vocabulary) {
            if previous.is_some_and(|(before, act)| act.runs_on(&before, &clause, vocabulary)) {
                self.setting.follow(clause.words, vocabulary);
                continue;
            }
            let act = Act::of(&clause, vocabulary);
            self.read_clause(&clause, act, previous.map(|(_, act)| act));
            previous = Some((clause, act));
        }
        if wonders && self.findings.has_deletion() {
            self.findings.note(Finding::Doubt(doubt::QUESTION), words);
        }
    }

    fn read_clause(&mut self, clause: &Clause<'_>, act: Act<'_>, previous: Option<Act<'_>>) {
        let mut doubt = doubt::anywhere(clause, act, previous, self.vocabulary);
        if self.findings.has_deletion() {
            doubt = doubt.or_else(|| doubt::after_order(clause, act, self.vocabulary));
        }
        for finding in
            [doubt.map(Finding::Doubt), self.finding(clause, act, previous)].into_iter().flatten()
        {
            self.findings.note(finding, clause.words);
        }
        self.follow_topic(clause, act);
    }

    fn finding(
        &self,
        clause: &Clause<'_>,
        act: Act<'_>,
        previous: Option<Act<'_>>,
    ) -> Option<Finding> {
        match act {
            Act::Tidy(object) if !self.is_junk(object) => {
                self.deletion(object).filter(|finding| *finding == Finding::OtherDeletion)
            }
            Act::Delete(object) | Act::Tidy(object) => self.deletion(object),
            Act::Command if !clause.is_addressed => Some(Finding::Command),
            Act::Command | Act::RunCommand => Some(Finding::Deletion),
            Act::RunIt
                if self.findings.has_order() && self.vocabulary.go_aheads.begins(clause.words) =>
            {
                None
            }
            Act::RunIt => Some(Finding::RunRequest),
            Act::Work => Some(Finding::Work),
            Act::Statement if self.is_list_item(clause, previous) => Some(Finding::Deletion),
            Act::Statement | Act::Musing => {
                (clause.link == Link::Start && clause.words.len() > 2).then_some(Finding::Story)
            }
            Act::Assist | Act::Question | Act::Forbid(_) | Act::Event => None,
        }
    }

    fn deletion(&self, object: &[&str]) -> Option<Finding> {
        match Target::of(object, self.setting, self.vocabulary) {
            Target::Files => Some(Finding::Deletion),
            Target::Other => Some(Finding::OtherDeletion),
            Target::Unknown => None,
        }
    }

    fn follow_topic(&mut self, clause: &Clause<'_>, act: Act<'_>) {
        let (vocabulary, words) = (self.vocabulary, clause.words);
        match act {
            // After "keep the tests", "the rest" is still files.
            Act::Forbid(_) | Act::Assist if self.setting.topic == Target::Files => {}
            Act::Assist => self.setting.follow(&words[1..], vocabulary),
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
    fn is_list_item(&self, clause: &Clause<'_>, previous: Option<Act<'_>>) -> bool {
        matches!(previous, Some(Act::Delete(_)))
            && matches!(clause.words, [name] if Noun::of(name, self.vocabulary) == Noun::Files)
    }
}
