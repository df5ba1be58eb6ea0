//! The cleanup trigger: is the whole job deleting files?
//!
//! A missed note costs little and a wrong one can get files deleted. So a text is a cleanup only if
//! some clause plainly orders files deleted, and no clause asks for anything else.
//!
//! [`pasted`] keeps the writer's own words, [`syntax`] splits them into clauses, [`act`] says what
//! each clause does, [`target`] what a deletion is aimed at, and [`signals`] weighs it all.
//! [`reader`] drives these for plain text, and [`brief`] for structured Markdown.

mod act;
mod brief;
mod pasted;
mod plan;
mod reader;
mod signals;
mod syntax;
mod target;
mod vocabulary;

pub use plan::{offers_other_work, speaks_of_deleting_files};
pub use vocabulary::CleanupVocabulary;

use super::phrases::{Phrases, Reason};
use super::sentences::{Words, sentences};
use crate::text::start_of;
use act::indirect::PARTICLES;
use brief::MarkdownBrief;
use syntax::clause;
use target::TextContext;

pub const MAX_TEXT_LEN: usize = 16_000;

/// Longer text that is no brief is a paste, in which no single order is the whole job.
const MAX_PLAIN_LEN: usize = 8000;

/// Fewer words with letters that English lacks may be names of files or people.
const MIN_FOREIGN_WORDS: usize = 3;

/// The kind of job that a human's text asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestedJob {
    Cleanup,
    /// It asks for other work.
    Other,
    /// A remark, a question, or anything else that gives no clear order.
    Unclear,
}

/// Whether a text has any of the words that an order to delete takes. Most have none, and this is
/// much quicker than to [`read`] them.
pub fn may_order_deletion(text: &str, vocabulary: &CleanupVocabulary) -> bool {
    let text = start_of(text, MAX_TEXT_LEN).to_lowercase().replace(['\'', '’'], "");
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '-');
    let words: Vec<&str> =
        words.filter(|it| !it.is_empty()).map(|it| vocabulary.corrected(it)).collect();

    let CleanupVocabulary { delete_verbs, gone, taking_verbs, wants, modals, .. } = vocabulary;
    let CleanupVocabulary { cleanup_commands, cleaning_subcommands, deleting_arguments, .. } =
        vocabulary;
    let lists = [delete_verbs, gone, cleanup_commands, cleaning_subcommands, deleting_arguments];
    let is_told = |it: &str| it.strip_suffix('s').is_some_and(|verb| delete_verbs.has(verb));
    let follows = |list: &Phrases, end| list.after(&words).is_some_and(|rest| rest.contains(end));

    lists.iter().any(|list| list.occurs_in(&words))
        || words.iter().any(|word| is_told(word) || word.starts_with("--vacuum"))
        || PARTICLES.iter().any(|end| follows(taking_verbs, end) || follows(wants, end))
        || follows(modals, &"go")
}

/// The job that a human's text gives, and the words that decided it.
pub fn read(text: &str, vocabulary: &CleanupVocabulary) -> (RequestedJob, Vec<Reason>) {
    let brief = (text.len() <= MAX_TEXT_LEN).then(|| MarkdownBrief::parse(text)).flatten();
    let context = TextContext::of(start_of(text, MAX_TEXT_LEN), vocabulary);

    if let Some(signals) = brief.and_then(|brief| brief.signals(context, vocabulary)) {
        return signals.verdict();
    }
    if text.len() > MAX_PLAIN_LEN {
        return (RequestedJob::Other, vec![Reason::new(&[], "is too long to be a single job")]);
    }

    let said = pasted::own_words(text, vocabulary);
    let mut sentences = sentences(&said);
    let words = sentences.iter().flat_map(|sentence| &sentence.words);
    let is_foreign = |letter: char| letter.is_alphabetic() && !letter.is_ascii();
    if words.filter(|word| word.contains(is_foreign)).count() >= MIN_FOREIGN_WORDS {
        let reason = Reason::new(&[], "may ask for more in another language");
        return (RequestedJob::Unclear, vec![reason]);
    }

    for word in sentences.iter_mut().flat_map(|sentence| &mut sentence.words) {
        *word = vocabulary.corrected(word);
    }
    if let [sentence] = &mut sentences[..] {
        clause::to_imperative(&mut sentence.words, vocabulary);
    }

    reader::signals(&sentences, context, vocabulary).verdict()
}
