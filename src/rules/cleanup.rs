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
mod prefilter;
mod reader;
mod signals;
mod syntax;
mod target;
mod vocabulary;

pub use brief::MarkdownBrief;
pub use plan::{offers_other_work, speaks_of_deleting_files};
pub use prefilter::Prefilter;
pub use vocabulary::CleanupVocabulary;

use super::phrases::Reason;
use super::sentences::{Words, sentences};
use crate::text::start_of;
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

/// The job that a human's text gives, and the words that decided it.
pub fn read(text: &str, vocabulary: &CleanupVocabulary) -> (RequestedJob, Vec<Reason>) {
    let brief = (text.len() <= MAX_TEXT_LEN).then(|| MarkdownBrief::parse(text)).flatten();
    let context = TextContext::of(start_of(text, MAX_TEXT_LEN), vocabulary);

    if let Some(signals) = brief.and_then(|brief| brief.signals(context, vocabulary)) {
        return signals.verdict();
    }
    read_plain(text, context, vocabulary)
}

fn read_plain(
    text: &str,
    context: TextContext,
    vocabulary: &CleanupVocabulary,
) -> (RequestedJob, Vec<Reason>) {
    if text.len() > MAX_PLAIN_LEN {
        return (RequestedJob::Other, vec![Reason::new(&[], "is too long to be a single job")]);
    }

    let said = pasted::own_words(text, vocabulary);
    let mut sentences = sentences(&said);
    let words = sentences.iter().flat_map(|sentence| &sentence.words);
    if words.filter(|word| is_foreign(word)).count() >= MIN_FOREIGN_WORDS {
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

fn is_foreign(word: &str) -> bool {
    word.contains(|letter: char| letter.is_alphabetic() && !letter.is_ascii())
}
