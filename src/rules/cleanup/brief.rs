//! Reads a Markdown brief as a whole. Its headline and steps say what the job is, while its context,
//! its hints and its list of things to keep order nothing.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::act::{ClauseAct, command};
use super::signals::{NO_ORDER, QUESTION, Signal, Signals};
use super::syntax::clause::{ClauseLink, clauses};
use super::syntax::noun::NounKind;
use super::syntax::object::ObjectPhrase;
use super::target::{DeletionTarget, TextContext};
use super::{CleanupVocabulary, RequestedJob, Words, pasted};
use crate::rules::sentences::{Sentence, fold, sentences};

/// Other work is mentioned in passing if the brief speaks of deleting so many times more.
const DELETIONS_PER_MENTION: usize = 3;

/// The kind of a Markdown block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BlockKind {
    FrontMatter,
    Heading,
    Prose,
    Code,
}

/// A task written as structured Markdown, held as the kind and text of each block.
pub struct MarkdownBrief(Vec<(BlockKind, String)>);

impl MarkdownBrief {
    /// `None` unless the text has a heading, front matter, numbered steps or a block of code.
    pub fn parse(text: &str) -> Option<Self> {
        let mut blocks = Vec::<(BlockKind, String)>::new();
        let mut is_numbered = false;
        let mut quotes = 0;
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TASKLISTS;
        for event in Parser::new_ext(&text.replace('\u{a0}', " "), options) {
            let mut open = |block| blocks.push((block, String::new()));
            match event {
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                _ if quotes > 0 => {}
                Event::Start(Tag::List(first_number)) => is_numbered |= first_number.is_some(),
                Event::Start(Tag::MetadataBlock(_)) => open(BlockKind::FrontMatter),
                Event::Start(Tag::Heading { .. }) => open(BlockKind::Heading),
                Event::Start(Tag::Item | Tag::Paragraph) => open(BlockKind::Prose),
                Event::Start(Tag::CodeBlock(_)) => open(BlockKind::Code),
                Event::Text(text) | Event::Code(text) => blocks.last_mut()?.1.push_str(&text),
                Event::SoftBreak | Event::HardBreak => blocks.last_mut()?.1.push(' '),
                _ => {}
            }
        }

        if let Some((BlockKind::FrontMatter, text)) = blocks.first_mut() {
            *text = description(text);
        }
        for (_, code) in blocks.iter_mut().filter(|(block, _)| *block == BlockKind::Code) {
            *code = code.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
        }
        blocks.retain(|(_, text)| !text.trim().is_empty());

        let has_structure = blocks.iter().any(|(block, _)| *block != BlockKind::Prose);
        (blocks.len() > 1 && (has_structure || is_numbered)).then_some(Self(blocks))
    }

    /// The brief's signals. `None` unless it asks for other work, or is headed as a cleanup and
    /// orders one.
    ///
    /// Its summary, which is the headline and the block after it, decides. Further down, other work
    /// counts if it is a step, or if it comes up often: a long cleanup mentions much in passing.
    pub fn signals(&self, context: TextContext, vocabulary: &CleanupVocabulary) -> Option<Signals> {
        let headline_len = self.headline_len(vocabulary);
        let has_cleanup_headline = self.has_cleanup_headline(headline_len, context, vocabulary);

        let blocks: Vec<_> = self.without_asides(headline_len, vocabulary).collect();
        let blocks: Vec<_> =
            blocks.iter().map(|(at, kind, it)| (*at, *kind, sentences(it))).collect();

        let deletes = |it: &&Sentence<'_>| vocabulary.delete_verbs.occurs_in(&it.words);
        let deletions = blocks.iter().flat_map(|(.., said)| said).filter(deletes).count();
        let summary = blocks.iter().filter(|(at, ..)| *at <= headline_len).flat_map(|(.., it)| it);
        let is_about_files = summary.filter(deletes).any(|it| has_files(&it.words, vocabulary));
        let mut may_mention = if is_about_files { deletions / DELETIONS_PER_MENTION } else { 0 };

        let mut signals = Signals::default();
        for &(at, block, ref said) in &blocks {
            for (nth, sentence) in said.iter().enumerate() {
                // The rest of a sentence that spares something names what it spares.
                let words = vocabulary.promises.before(&sentence.words);
                let is_prose = block != BlockKind::Code || command::is_cleanup(words, vocabulary);
                let is_title = block == BlockKind::Heading && at < headline_len;
                let marks = match is_prose {
                    true if is_title && vocabulary.other_jobs.begins(words) => {
                        &vocabulary.other_jobs
                    }
                    true => &vocabulary.code_work,
                    false => &vocabulary.build_commands,
                };
                if has_cleanup_headline && let Some(mark) = marks.find_in(words) {
                    signals.add(Signal::Work, mark);
                }

                let sets_job = at <= headline_len && nth == 0;
                let step = if is_prose { words } else { &[] };
                for (signal, words) in read_step(step, sets_job, context, vocabulary) {
                    let is_step =
                        nth == 0 && words.get(1).is_some_and(|it| vocabulary.determiners.has(it));
                    match signal {
                        Signal::Work if !sets_job && !is_step && may_mention > 0 => {
                            may_mention -= 1;
                        }
                        Signal::OtherDeletion if is_about_files => {}
                        _ => signals.add(signal, words),
                    }
                }
            }
        }

        Some(signals)
            .filter(|it| it.has_other_work() || (has_cleanup_headline && it.has_deletion()))
    }

    /// Each block's index, kind and own words, leaving out hints, context and lists of things to keep.
    fn without_asides(
        &self,
        headline_len: usize,
        vocabulary: &CleanupVocabulary,
    ) -> impl Iterator<Item = (usize, BlockKind, String)> {
        let mut aside = None;
        self.0.iter().enumerate().filter_map(move |(at, (block, text))| {
            let said = pasted::own_words(text, vocabulary);
            // An aside that a heading opens ends only at another heading.
            let is_label = text.ends_with(':') && aside != Some(BlockKind::Heading);
            if at >= headline_len && (*block == BlockKind::Heading || is_label) {
                let is_aside = sentences(&said)
                    .last()
                    .is_some_and(|it| vocabulary.asides.occurs_in(&it.words));
                aside = is_aside.then_some(*block);
            }
            aside.is_none().then_some((at, *block, said))
        })
    }

    /// How many blocks the headline has: the title, and any description or label before it.
    fn headline_len(&self, vocabulary: &CleanupVocabulary) -> usize {
        let is_preamble = |(block, text): &&(BlockKind, String)| {
            *block == BlockKind::FrontMatter
                || vocabulary.labels.has(fold(text).trim_start_matches("your "))
        };
        1 + self.0.iter().take(2).take_while(is_preamble).count()
    }

    /// Whether the headline announces a cleanup.
    fn has_cleanup_headline(
        &self,
        headline_len: usize,
        context: TextContext,
        vocabulary: &CleanupVocabulary,
    ) -> bool {
        let is_titled = self.0.iter().take(headline_len).any(|it| names_cleanup(&it.1, vocabulary));
        match &self.0[0] {
            (BlockKind::Code, _) => false,
            // Without a title, only an order heads a brief.
            (BlockKind::Prose, text) => {
                let opening = text.split_once(". ").map_or(&text[..], |(first, _)| first);
                let (job, reasons) = super::read_plain(opening, context, vocabulary);
                let is_order = !reasons.is_empty()
                    || sentences(&fold(opening))
                        .iter()
                        .any(|it| names_files(&it.words, vocabulary));
                is_titled && is_order && job != RequestedJob::Other && !text.contains('?')
            }
            _ => is_titled,
        }
    }
}

fn names_cleanup(headline: &str, vocabulary: &CleanupVocabulary) -> bool {
    let folded = fold(&headline.replace(['/', '-', ':'], " "));
    sentences(&folded)
        .first()
        .is_some_and(|it| vocabulary.delete_verbs.occurs_in(vocabulary.promises.before(&it.words)))
}

fn has_files(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let is_files =
        |word| matches!(NounKind::of(word, vocabulary), NounKind::Files | NounKind::Store);
    // One "file" is cleaned up by editing it.
    words.iter().any(|word| *word != "file" && is_files(word))
}

/// Whether a headline speaks of deleting files. It need be no order: "Safe cleanup of old caches".
fn names_files(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    (0..words.len()).any(|at| {
        (at < 4 || matches!(words[at - 1], "to" | "and"))
            && !words[at].ends_with("ing")
            && vocabulary
                .delete_verbs
                .strip(&words[at..])
                .is_some_and(|it| has_files(it, vocabulary))
    })
}

/// The signals of one sentence. `sets_job` says that it belongs to the summary.
///
/// In a brief, a step that only runs or checks something is taken to serve the cleanup.
fn read_step<'s>(
    words: Words<'s>,
    sets_job: bool,
    context: TextContext,
    vocabulary: &CleanupVocabulary,
) -> Vec<(Signal, Words<'s>)> {
    let mut found = Vec::new();
    if sets_job {
        found.extend(vocabulary.doubts.find_in(words).map(|it| (Signal::Doubt(NO_ORDER), it)));
        found.extend(names_files(words, vocabulary).then_some((Signal::Deletion, words)));
    }

    for clause in clauses(words, vocabulary) {
        let act = ClauseAct::of(&clause, vocabulary);
        let signal = match act {
            // What follows its subject only tells: "these are safe and regenerate".
            ClauseAct::Statement if clause.link == ClauseLink::Start && !clause.ends_in_pause => {
                break;
            }
            ClauseAct::Delete(object) | ClauseAct::Tidy(object) => {
                // "Cleanup tips" are no files, however much the text speaks of disks.
                let context =
                    if act == ClauseAct::Tidy(object) { TextContext::default() } else { context };
                let object = vocabulary.labels.before(object);
                let name = ObjectPhrase::parse(object, vocabulary).name;
                match [object, name].map(|it| DeletionTarget::of(it, context, vocabulary)) {
                    _ if vocabulary.determiners.strip_all(object).is_empty() => continue,
                    _ if act == ClauseAct::Tidy(object) && name.ends_with(&["file"]) => continue,
                    [DeletionTarget::Files, _] => Signal::Deletion,
                    [_, DeletionTarget::Other] if sets_job => Signal::OtherDeletion,
                    _ => continue,
                }
            }
            ClauseAct::Question | ClauseAct::OpeningQuestion if sets_job => Signal::Doubt(QUESTION),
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
        found.push((signal, clause.words));
    }
    found
}

/// The front matter's `description`, with the lines that it is folded over.
fn description(front_matter: &str) -> String {
    let mut lines = front_matter.split_once("description:").map_or("", |(_, value)| value).lines();
    let lines = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' ')));
    lines.map(|line| line.trim_matches([' ', '"', '>', '|'])).collect::<Vec<_>>().join(" ")
}
