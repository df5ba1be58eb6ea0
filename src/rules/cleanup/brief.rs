//! Reads a Markdown brief as a whole. Its headline and steps say what the job is, while its context,
//! its hints and its list of things to keep order nothing.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::act::ClauseAct;
use super::clause::{ClauseLink, clauses};
use super::findings::{NO_ORDER, QUESTION, Signal, Signals};
use super::noun::Noun;
use super::object::Object;
use super::target::{DeletionTarget, TextContext};
use super::{Job, Vocabulary, command, voice};
use crate::rules::sentences::{Sentence, fold, sentences};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Block {
    FrontMatter,
    Heading,
    Prose,
    Code,
}

pub struct Brief(Vec<(Block, String)>);

impl Brief {
    /// `None` unless the text has a heading, front matter, numbered steps or a block of code.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut blocks, mut is_numbered, mut quotes) = (Vec::<(Block, String)>::new(), false, 0);
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TASKLISTS;
        for event in Parser::new_ext(&text.replace('\u{a0}', " "), options) {
            let mut open = |block| blocks.push((block, String::new()));
            match event {
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                _ if quotes > 0 => {}
                Event::Start(Tag::List(first_number)) => is_numbered |= first_number.is_some(),
                Event::Start(Tag::MetadataBlock(_)) => open(Block::FrontMatter),
                Event::Start(Tag::Heading { .. }) => open(Block::Heading),
                Event::Start(Tag::Item | Tag::Paragraph) => open(Block::Prose),
                Event::Start(Tag::CodeBlock(_)) => open(Block::Code),
                Event::Text(text) | Event::Code(text) => blocks.last_mut()?.1.push_str(&text),
                Event::SoftBreak | Event::HardBreak => blocks.last_mut()?.1.push(' '),
                _ => {}
            }
        }
        if let Some((Block::FrontMatter, text)) = blocks.first_mut() {
            *text = description(text);
        }
        for (_, code) in blocks.iter_mut().filter(|(block, _)| *block == Block::Code) {
            *code = code.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
        }
        blocks.retain(|(_, text)| !text.trim().is_empty());
        let has_structure = blocks.iter().any(|(block, _)| *block != Block::Prose);
        (blocks.len() > 1 && (has_structure || is_numbered)).then_some(Self(blocks))
    }

    /// `None` unless it asks for other work, or is headed as a cleanup and orders one.
    pub fn findings(&self, setting: TextContext, vocabulary: &Vocabulary) -> Option<Signals> {
        let headline_len = self.headline_len(vocabulary);
        let is_headed = self.is_headed(headline_len, setting, vocabulary);
        let mut findings = Signals::default();
        for (at, block, said) in self.without_asides(headline_len, vocabulary) {
            for (nth, Sentence { words, .. }) in sentences(&said).iter().enumerate() {
                let is_prose = block != Block::Code || command::is_cleanup(words, vocabulary);
                let marks = match block {
                    Block::Heading if at < headline_len && vocabulary.other_jobs.begins(words) => {
                        &vocabulary.other_jobs
                    }
                    _ if is_prose => &vocabulary.code_work,
                    _ => &vocabulary.build_commands,
                };
                let ordered = vocabulary.promises.before(words);
                if is_headed && let Some(mark) = marks.find_in(ordered) {
                    findings.note(Signal::Work, mark);
                }
                if at < headline_len && names_files(ordered, vocabulary) {
                    findings.note(Signal::Deletion, words);
                }
                if is_prose {
                    read_step(
                        words,
                        at <= headline_len && nth == 0,
                        setting,
                        vocabulary,
                        &mut findings,
                    );
                }
            }
        }
        Some(findings).filter(|it| it.has_other_work() || (is_headed && it.has_deletion()))
    }

    /// Each block's place, kind and own words, but for hints, context and lists of things to keep.
    fn without_asides(
        &self,
        headline_len: usize,
        vocabulary: &Vocabulary,
    ) -> impl Iterator<Item = (usize, Block, String)> {
        let mut aside = None;
        self.0.iter().enumerate().filter_map(move |(at, (block, text))| {
            let said = voice::own_words(text, vocabulary);
            // What a heading has set aside, only another heading takes up again.
            let is_label = text.ends_with(':') && aside != Some(Block::Heading);
            if at >= headline_len && (*block == Block::Heading || is_label) {
                let is_aside = sentences(&said)
                    .last()
                    .is_some_and(|it| vocabulary.asides.occurs_in(&it.words));
                aside = is_aside.then_some(*block);
            }
            aside.is_none().then_some((at, *block, said))
        })
    }

    /// The title, with the description or label before it.
    fn headline_len(&self, vocabulary: &Vocabulary) -> usize {
        let is_preamble = |(block, text): &&(Block, String)| {
            *block == Block::FrontMatter
                || vocabulary.labels.has(fold(text).trim_start_matches("your "))
        };
        1 + self.0.iter().take(2).take_while(is_preamble).count()
    }

    fn is_headed(
        &self,
        headline_len: usize,
        setting: TextContext,
        vocabulary: &Vocabulary,
    ) -> bool {
        let is_titled = self.0.iter().take(headline_len).any(|it| names_cleanup(&it.1, vocabulary));
        match &self.0[0] {
            (Block::Code, _) => false,
            // Without a title, only an order heads a brief.
            (Block::Prose, text) => {
                let (job, reasons) = super::read_plain(text, setting, vocabulary);
                is_titled && job != Job::Other && !reasons.is_empty() && !text.contains('?')
            }
            _ => is_titled,
        }
    }
}

fn names_cleanup(headline: &str, vocabulary: &Vocabulary) -> bool {
    let folded = fold(&headline.replace(['/', '-', ':'], " "));
    sentences(&folded)
        .first()
        .is_some_and(|it| vocabulary.delete_verbs.occurs_in(vocabulary.promises.before(&it.words)))
}

/// A headline need be no order: "Safe cleanup of old caches".
fn names_files(words: &[&str], vocabulary: &Vocabulary) -> bool {
    let is_files = |word: &&str| matches!(Noun::of(word, vocabulary), Noun::Files | Noun::Store);
    vocabulary.delete_verbs.position(words).is_some_and(|at| {
        (at < 4 || words[at - 1] == "to")
            && !words[at].ends_with("ing")
            && words[at + 1..].iter().any(is_files)
    })
}

/// Under such a headline, a step that only runs or checks something is taken to serve the cleanup.
fn read_step(
    words: &[&str],
    sets_job: bool,
    setting: TextContext,
    vocabulary: &Vocabulary,
    findings: &mut Signals,
) {
    if sets_job && let Some(doubt) = vocabulary.doubts.find_in(words) {
        findings.note(Signal::Doubt(NO_ORDER), doubt);
    }
    // The rest of a sentence that spares something names what it spares.
    let words = vocabulary.promises.before(words);
    for clause in clauses(words, vocabulary) {
        let act = ClauseAct::of(&clause, vocabulary);
        let finding = match act {
            // What follows its subject only tells: "these are safe and regenerate".
            ClauseAct::Statement if clause.link == ClauseLink::Start && !clause.ends_in_pause => {
                break;
            }
            ClauseAct::Delete(object) | ClauseAct::Tidy(object) => {
                // "Cleanup tips" are no files, however much the text speaks of disks.
                let setting =
                    if act == ClauseAct::Tidy(object) { TextContext::default() } else { setting };
                let object = vocabulary.labels.before(object);
                let name = Object::parse(object, vocabulary).name;
                match [object, name].map(|it| DeletionTarget::of(it, setting, vocabulary)) {
                    _ if vocabulary.determiners.strip_all(object).is_empty() => continue,
                    [DeletionTarget::Files, _] => Signal::Deletion,
                    [_, DeletionTarget::Other] if sets_job => Signal::OtherDeletion,
                    _ => continue,
                }
            }
            ClauseAct::Question | ClauseAct::Musing if sets_job => Signal::Doubt(QUESTION),
            ClauseAct::Command | ClauseAct::RunCommand => Signal::Deletion,
            ClauseAct::Work
                if vocabulary.advice.occurs_in(words)
                    || vocabulary.reports.occurs_in(clause.words)
                    || clause.words.get(1) == Some(&"no") =>
            {
                continue;
            }
            ClauseAct::Work if vocabulary.other_jobs.begins(clause.words) => Signal::Work,
            _ => continue,
        };
        findings.note(finding, clause.words);
    }
}

/// With the lines that it is folded over.
fn description(front_matter: &str) -> String {
    let mut lines = front_matter.split_once("description:").map_or("", |(_, value)| value).lines();
    let lines = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' ')));
    lines.map(|line| line.trim_matches([' ', '"', '>', '|'])).collect::<Vec<_>>().join(" ")
}
