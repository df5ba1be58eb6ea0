//! The verbs with which a change is ordered, and then told of.

use crate::evidence::table::PhraseTable;

/// Many are said of other things than code too, so none is a claim by itself.
static ALTERING: PhraseTable = PhraseTable::of_words(
    "add address adjust align append apply bump cap center change clamp clarify clean collapse \
    combine condense configure consolidate convert correct create cut decrease deduplicate delete \
    disable document drop edit eliminate enable enhance exclude expand export expose extend \
    extract fix flip guard harden hide hook implement improve increase inline insert \
    integrate introduce limit lower make migrate modify move narrow normalize optimize patch pin \
    polish port put raise redesign reduce refactor refine reformat register relax remove rename \
    reorder reorganize repair replace resize resolve restore restructure restyle revert revise \
    rewire reword rework rewrite scaffold set shift shorten shrink simplify solve split strip swap \
    switch tighten tone transform trim tune tweak unify update upgrade use widen wire wrap write",
);

static IRREGULAR_PASTS: PhraseTable = PhraseTable::of_words(
    "built cut hid hidden made put rebuilt redid rewritten rewrote set shrank split written wrote",
);

/// These are as often said of an answer, or of the search for it, as of code.
static PRESENTING: PhraseTable = PhraseTable::of_words(
    "built combine condense cut exclude extract limit made put simplify split written wrote",
);

/// Whether a word can order a change: "widen".
pub(super) fn orders_change(word: &str) -> bool {
    ALTERING.has(word)
}

/// Whether a word can tell of a change: "widened", "moved", "swapped", "simplified" or "wrote".
pub(super) fn tells_of_change(word: &str) -> bool {
    // "Used the search" and "narrowed it down" tell how a cause was found.
    !matches!(word, "used" | "narrowed")
        && (IRREGULAR_PASTS.has(word) || is_past_of(&ALTERING, word))
}

/// Whether a verb may be said of the answer itself: "I split them into three groups".
pub(super) fn may_be_of_answer(verb: &str) -> bool {
    PRESENTING.has(verb) || is_past_of(&PRESENTING, verb)
}

/// Whether a word is the regular past tense of one of the verbs.
fn is_past_of(verbs: &PhraseTable, word: &str) -> bool {
    let Some(stem) = word.strip_suffix("ed") else { return false };
    // Without the second "p" of "swapped", or the "i" of "simplified".
    let short_stem = stem.strip_suffix(char::is_alphabetic).unwrap_or(stem);
    verbs.has_any(&[stem, short_stem, &format!("{stem}e"), &format!("{short_stem}y")])
}
