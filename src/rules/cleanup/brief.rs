//! Reads a Markdown brief as a whole. Its headline and steps say what the job is, while its context,
//! its hints and its list of things to keep order nothing.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::act::{ClauseAct, command};
use super::signals::{DELETIONS, NO_ORDER, OTHER_WORK, QUESTION, Signal, Signals};
use super::syntax::clause::{Clause, ClauseLink, clauses};
use super::syntax::noun::NounKind;
use super::syntax::object::ObjectPhrase;
use super::target::{DeletionTarget, TextContext};
use super::{CleanupVocabulary, pasted};
use crate::rules::sentences::{PAUSE, Sentence, fold, sentences};

/// How many words after a verb of deleting are searched for files.
const MAX_OBJECT_LEN: usize = 16;

/// How many words open a sentence, so that a verb among them says what it is about.
const LEADING_WORDS: usize = 4;

/// A verb after "and" that comes later than this ends a list of other jobs.
const MAX_SECOND_VERB: usize = 7;

/// The kind of a Markdown block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BlockKind {
    FrontMatter,
    Heading(HeadingLevel),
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
                Event::Start(Tag::Heading { level, .. }) => open(BlockKind::Heading(level)),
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
    pub fn signals(&self, context: TextContext, vocabulary: &CleanupVocabulary) -> Option<Signals> {
        let headline_len = self.headline_len(vocabulary);
        let has_cleanup_headline = self.has_cleanup_headline(headline_len, vocabulary);

        let mut signals = Signals::default();
        for (at, block, said) in self.without_asides(headline_len, vocabulary) {
            for (nth, Sentence { words, .. }) in sentences(&said).iter().enumerate() {
                // The rest of a sentence that spares something names what it spares.
                let words = vocabulary.promises.before(words);
                let is_prose = block != BlockKind::Code || command::is_cleanup(words, vocabulary);
                let is_heading = matches!(block, BlockKind::Heading(_));
                let is_title = is_heading && at < headline_len;
                let marks = if is_title && vocabulary.other_jobs.begins(words) {
                    &vocabulary.other_jobs
                } else if is_prose {
                    &vocabulary.code_work
                } else {
                    &vocabulary.build_commands
                };

                if (has_cleanup_headline || is_title)
                    && let Some(mark) = marks.find_in(words)
                {
                    signals.add(Signal::Work, mark);
                }
                // Under another title or description, deleting is one topic among others.
                let is_section = is_heading && !is_title && words.len() > 1;
                let is_topic = is_section && vocabulary.delete_verbs.begins(words);
                if !has_cleanup_headline && (is_topic || block == BlockKind::FrontMatter) {
                    signals.add(Signal::Work, words);
                }
                if is_prose {
                    let sets_job = at <= headline_len && nth == 0;
                    read_step(words, sets_job, context, vocabulary, &mut signals);
                }
            }
        }

        Some(signals).filter(|it| it.has(OTHER_WORK) || (has_cleanup_headline && it.has(DELETIONS)))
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
            // An aside that a heading opens ends only at a heading that is not under it.
            let may_turn = match (*block, aside) {
                (BlockKind::Heading(level), Some(BlockKind::Heading(outer))) => level <= outer,
                (BlockKind::Heading(_), _) => true,
                (_, open) => text.ends_with(':') && !matches!(open, Some(BlockKind::Heading(_))),
            };
            if at >= headline_len && may_turn {
                let words = sentences(&said).pop().unwrap_or_default().words;
                aside = vocabulary.asides.occurs_in(&words).then_some(*block);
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

    /// Whether the headline announces a cleanup: it speaks of deleting files, or opens with a word for
    /// tidying. Without a title, only an order to delete files does.
    fn has_cleanup_headline(&self, headline_len: usize, vocabulary: &CleanupVocabulary) -> bool {
        self.0.iter().take(headline_len).any(|(block, text)| {
            let folded = fold(&text.replace(['/', '-', ':'], " "));
            let first = sentences(&folded).into_iter().next().unwrap_or_default();
            let words = vocabulary.promises.before(&first.words);
            let is_no_order = |it: &Clause<'_>| match ClauseAct::of(it, vocabulary) {
                ClauseAct::Statement => it.link == ClauseLink::Start,
                act => act == ClauseAct::Work && !vocabulary.run_verbs.begins(it.words),
            };
            // In "Setup, use and cleanup" it is one job of several, and a "Controller cleanup" edits.
            let opening = words.split(|it| *it == PAUSE).next().unwrap_or_default();
            let is_no_file = |it: &&str| {
                NounKind::of(it, vocabulary) == NounKind::Other
                    && !vocabulary.labels.has(it)
                    && !vocabulary.junk_words.has(it)
            };
            let tidy_at =
                vocabulary.headlines.position(opening).filter(|_| !opening.iter().any(is_no_file));
            match block {
                BlockKind::Code => false,
                BlockKind::Heading(_) if tidy_at.is_some() => true,
                BlockKind::FrontMatter if tidy_at.is_some_and(|at| at < LEADING_WORDS) => true,
                BlockKind::Prose if text.contains('?') => false,
                BlockKind::Prose if clauses(words, vocabulary).iter().any(is_no_order) => false,
                _ => names_files(words, vocabulary),
            }
        })
    }
}

/// Whether a sentence speaks of deleting files. It need be no order: "Disk cleanup".
fn names_files(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let is_files = |it: &&str| {
        !is_one_file(it)
            && matches!(NounKind::of(it, vocabulary), NounKind::Files | NounKind::Store)
    };
    let may_lead = |at: &usize| match words[..*at].last().copied().unwrap_or_default() {
        "and" | "then" => *at < MAX_SECOND_VERB,
        before => before == "to" || (*at < LEADING_WORDS && !vocabulary.articles.has(before)),
    };
    let is_deletion = |at: usize| {
        // A description may leave out its subject: "Clears the cache".
        let verb = words[at].strip_suffix('s').filter(|_| at == 0).unwrap_or(words[at]);
        let order: Vec<&str> =
            [verb].iter().chain(words[at + 1..].iter().take(MAX_OBJECT_LEN)).copied().collect();
        let object = vocabulary.delete_verbs.strip(&order).unwrap_or_default();
        // To remove something from files, or in them, is to edit them.
        let place = object.iter().skip(1).position(|it| matches!(*it, "from" | "in" | "by"));
        let name = &object[..place.map_or(object.len(), |at| at + 1)];
        // "Keep clean, small folders" and "Free backups" delete nothing.
        let is_adjective = (at == 1 && name.starts_with(&[PAUSE]))
            || (verb == "free" && order.get(1) != Some(&"up") && !name.contains(&"space"));
        !words[at].ends_with("ing") && !is_adjective && name.iter().any(is_files)
    };
    words.windows(2).any(|it| is_files(&it[0]) && it[1] == "cleanup")
        || (0..words.len()).filter(may_lead).any(is_deletion)
}

/// One file is cleaned up by editing it.
fn is_one_file(word: &str) -> bool {
    word == "file" || (word.rfind('.').is_some_and(|at| at > 1) && !word.contains(['/', '*']))
}

/// Adds the signals of one sentence. `sets_job` says that it opens the headline or the block after it.
///
/// In a brief, a step that only runs or checks something is taken to serve the cleanup.
fn read_step(
    words: &[&str],
    sets_job: bool,
    context: TextContext,
    vocabulary: &CleanupVocabulary,
    signals: &mut Signals,
) {
    if sets_job && let Some(doubt) = vocabulary.doubts.find_in(words) {
        signals.add(Signal::Doubt(NO_ORDER), doubt);
    }
    // A command describes itself: "This removes the old logs."
    let told = vocabulary.labels.strip_all(words.strip_prefix(&["this"]).unwrap_or_default());
    let verb = told.first().and_then(|it| it.strip_suffix('s')).unwrap_or_default();
    let is_files = || DeletionTarget::of(&told[1..], context, vocabulary) == DeletionTarget::Files;
    if (vocabulary.delete_verbs.has(verb) && is_files())
        || (sets_job && names_files(words, vocabulary))
    {
        signals.add(Signal::Deletion, words);
    }

    // What is deleted after files goes with them, as a worktree's branch does.
    let mut follows_files = false;
    let is_advice = vocabulary.advice.occurs_in(words);
    for clause in clauses(words, vocabulary) {
        let act = ClauseAct::of(&clause, vocabulary);
        let is_lead_in = clause.ends_in_pause
            && (clause.words.len() < 4 || vocabulary.object_ends.begins(clause.words));
        // These only look like orders: "you may want to rebuild", "commit date".
        let is_lookalike = is_advice
            || vocabulary.reports.occurs_in(clause.words)
            || vocabulary.compounds.begins(clause.words)
            || clause.words.get(1).is_some_and(|it| *it == "no" || it.starts_with("--"));
        let signal = match act {
            // What follows its subject only tells: "these are safe and regenerate".
            ClauseAct::Statement if clause.link == ClauseLink::Start && !is_lead_in => break,
            ClauseAct::Delete(object) | ClauseAct::Tidy(object) => {
                // "Cleanup tips" are no files, however much the text speaks of disks.
                let is_tidy = act == ClauseAct::Tidy(object);
                let context = if is_tidy { TextContext::default() } else { context };
                let object = vocabulary.labels.before(object);
                let name = ObjectPhrase::parse(object, vocabulary).name;
                match [object, name].map(|it| DeletionTarget::of(it, context, vocabulary)) {
                    _ if vocabulary.determiners.strip_all(object).is_empty() => continue,
                    _ if is_tidy && name.last().is_some_and(|it| is_one_file(it)) => continue,
                    [DeletionTarget::Files, _] => Signal::Deletion,
                    [_, DeletionTarget::Other] if sets_job && !follows_files => {
                        Signal::OtherDeletion
                    }
                    _ => continue,
                }
            }
            ClauseAct::Question if sets_job => Signal::Doubt(QUESTION),
            // A page that is titled "git clean" documents it.
            ClauseAct::Command if sets_job && words.len() == 2 => continue,
            ClauseAct::Command | ClauseAct::RunCommand => Signal::Deletion,
            ClauseAct::Work if vocabulary.other_jobs.begins(clause.words) && !is_lookalike => {
                Signal::Work
            }
            _ => continue,
        };
        follows_files |= signal == Signal::Deletion;
        signals.add(signal, clause.words);
    }
}

/// The front matter's `description`, with the lines that it is folded over.
fn description(front_matter: &str) -> String {
    let mut lines = front_matter.split_once("description:").map_or("", |(_, value)| value).lines();
    let lines = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' ')));
    lines.map(|line| line.trim_matches([' ', '"', '>', '|'])).collect::<Vec<_>>().join(" ")
}
