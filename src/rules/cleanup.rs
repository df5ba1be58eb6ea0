//! Is the whole job deleting files?
//!
//! A missed note costs little and a wrong one can get files deleted. So a text is a cleanup only if
//! some clause plainly orders files deleted, and no clause asks for anything else.
//!
//! [`voice`] keeps the writer's own words, [`clause`] splits them, [`act`] says what each clause
//! does, [`target`] what a deletion is aimed at, and [`findings`] weighs it all. A [`brief`] has
//! parts that tell more than its sentences do.

mod act;
mod brief;
mod clause;
mod command;
mod findings;
mod noun;
mod object;
mod plan;
mod reading;
mod sieve;
mod target;
mod vocabulary;
mod voice;
mod wish;
mod work;

pub use plan::{offers_other_work, speaks_of_deleting_files};
pub use sieve::Prefilter;
pub use vocabulary::Vocabulary;

use super::phrases::Reason;
use super::sentences::sentences;
use crate::text::start_of;
pub use brief::Brief;
use target::TextContext;

type Words<'s> = &'s [&'s str];

pub const MAX_TEXT_LEN: usize = 16_000;

/// Longer text that is no brief is a paste, in which no single order is the whole job.
const MAX_PLAIN_LEN: usize = 8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Cleanup,
    /// It asks for other work.
    Other,
    /// A remark, a question, or anything else that gives no clear order.
    Unclear,
}

/// The job that a human's text gives, and the words that decided it.
pub fn read(text: &str, vocabulary: &Vocabulary) -> (Job, Vec<Reason>) {
    let brief = (text.len() <= MAX_TEXT_LEN).then(|| Brief::parse(text)).flatten();
    let setting = TextContext::of(start_of(text, MAX_TEXT_LEN), vocabulary);
    if let Some(findings) = brief.and_then(|brief| brief.findings(setting, vocabulary)) {
        return findings.verdict();
    }
    read_plain(text, setting, vocabulary)
}

fn read_plain(text: &str, setting: TextContext, vocabulary: &Vocabulary) -> (Job, Vec<Reason>) {
    if text.len() > MAX_PLAIN_LEN {
        return (Job::Other, vec![Reason::new(&[], "is too long to be a single job")]);
    }
    let said = voice::own_words(text, vocabulary);
    let mut sentences = sentences(&said);
    for word in sentences.iter_mut().flat_map(|sentence| &mut sentence.words) {
        *word = vocabulary.corrected(word);
    }
    if let [sentence] = &mut sentences[..] {
        voice::as_order(&mut sentence.words, vocabulary);
    }
    reading::findings(&sentences, setting, vocabulary).verdict()
}
