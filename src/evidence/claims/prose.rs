//! An answer's own statements, as words.

use crate::evidence::table::PhraseTable;

/// These make a sentence a denial, a wish, a condition or advice.
pub(super) static DOUBTS: PhraseTable = PhraseTable::of_words(
    "not no never nothing none cannot cant couldnt didnt dont doesnt havent hasnt isnt arent wasnt wont \
    unable without should would will could might may if once until when whether please to already \
    previously earlier shows says sure ensure verify proposed zero",
);

/// The lines outside code blocks, quotations and tables.
pub(super) fn prose(text: &str) -> impl Iterator<Item = &str> {
    // The end of an answer may begin inside a block.
    let begins_in_block = text.matches("```").count() % 2;
    let parts = text.split("```").skip(begins_in_block).step_by(2);
    parts.flat_map(str::lines).filter(|line| !line.starts_with(['>', '|']))
}

/// The statements in the prose.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let sentences = prose(text)
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['?', '!', ';']));
    sentences.filter(|sentence| !sentence.ends_with('?')).map(|sentence| words(sentence).collect())
}

pub(super) fn fold(text: &str) -> String {
    text.to_lowercase().replace(['\'', '’'], "")
}

pub(super) fn words(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
