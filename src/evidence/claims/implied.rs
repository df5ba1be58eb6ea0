//! Finds the report of work that implies a change, though it may not name one.

use super::changes::{is_disowned, reports_work};
use super::checks::names_check;
use super::objects::{is_no_code, is_no_code_subject};
use super::prose::{
    AnswerText, CODE, LABEL_END, casts_doubt, first_clause, is_count, last_clause, sentences, words,
};
use super::verbs::{may_be_of_answer, orders_change, tells_of_change};
use crate::evidence::table::PhraseTable;

/// Only so much of a sentence is searched, which keeps the time linear.
const MAX_SENTENCE_WORDS: usize = 48;

/// A longer subject is more than a name.
const MAX_SUBJECT_WORDS: usize = 6;

static FINISHED: PhraseTable =
    PhraseTable::of_phrases("done,complete,completed,finished,implemented,in place");

/// What a change may be called once it is finished.
static WORK: PhraseTable = PhraseTable::of_words(
    "all both everything task tasks step steps phase phases stage batch item items work change \
    changes fix fixes feature implementation refactor refactoring migration",
);

/// Work that changes nothing. Its results tell of changes that others have made.
static STUDIES: PhraseTable =
    PhraseTable::of_words("review reviews analysis audit research investigation");

/// An opening with one of these tells of no change, of the human's, or of a text in the answer.
static DISCLAIMERS: PhraseTable = PhraseTable::of_phrases(
    "no change,no changes,no code,no edits,no files,nothing to,nothing was,nothing changed,\
    i didnt,i havent,youve,you have,looks good,looks correct,\
    a draft,drafts,version :,heres the updated,heres the revised",
);

/// An answer with one of these may describe a change that is yet to be made.
static OPEN_ENDS: PhraseTable = PhraseTable::of_phrases(
    "propose,proposed,proposal,suggest,suggested,recommend,recommendation,option a,option 1,\
    how id,question,go ahead,i couldnt,i cant,i cannot,unable to,wasnt able,was denied,\
    my plan,you confirm,do you want the,tell me when,that look right",
);

/// Anywhere in an answer, these say that the run left the code as it was.
static NO_WORK: PhraseTable = PhraseTable::of_phrases(
    "made no changes,no edits were,didnt change anything,did not change anything,\
    not need to touch anything,nothing to fix,nothing to remove,nothing to change,\
    nothing left to do,done already",
);

/// Early in an answer, these put what it describes down to earlier work.
static EARLIER_WORK: PhraseTable = PhraseTable::of_phrases(
    "since commit,was fixed in,was deleted in,was removed in,earlier change,earlier commits,\
    still in place,i left it",
);

/// With these, an opening hands finished work over to the human.
static HANDOVERS: PhraseTable = PhraseTable::of_phrases(
    "good catch,all good,all set,all clean,try again,rebuild,restart,reload,refresh",
);

static PEOPLE: PhraseTable = PhraseTable::of_words("i im ill ive we you youre your me let lets");

static BEING: PhraseTable = PhraseTable::of_words("is are was were be been thats its");

/// After "now", these tell how things have turned out, whoever changed them.
static OUTCOMES: PhraseTable = PhraseTable::of_words(
    "on that work works working pass passes fail fails failing crashes requires expects exists reproduces",
);

static DETERMINERS: PhraseTable =
    PhraseTable::of_words("the a an it them that this your all both each every everything");

/// How plainly an answer implies a change. A chore may be reported in the same words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImpliedChange {
    None,
    /// Only after its opening: "The menu now closes on a click", as an explanation would say too.
    Mentioned,
    /// It opens as a report of work: "Done", or "Three bugs fixed".
    Finished,
    /// "Widened the column", as an account of a commit would say too.
    Described,
    /// "I widened the column", or "Done. The menu now closes on a click."
    Own,
}

/// A way of saying something. It is given the words before a place, and those from that place on.
type Pattern = fn(&[&str], &[&str]) -> bool;

/// The plainest change that an answer implies.
pub fn implied_change(answer: &AnswerText<'_>) -> ImpliedChange {
    let AnswerText { raw, own: text, sentences: all } = answer;
    let first = |count: usize| &all[..all.len().min(count)];
    let lead = all.first().map_or(&[][..], Vec::as_slice);
    let is_disclaimed = |words: &Vec<&str>| is_disowned(words) || DISCLAIMERS.occurs_in(words);
    // A bare "Done" leaves it to the next sentence to say what came of the run.
    if first(if lead.len() < 5 { 2 } else { 1 }).iter().any(is_disclaimed)
        || all.iter().any(|words| NO_WORK.occurs_in(words))
    {
        return ImpliedChange::None;
    }

    // A heading or an item of a list may be of anyone's work.
    let first_line = text.lines().next().filter(|_| !raw.starts_with(['#', '*', '-', '|', '•']));
    let statements = first_line.map_or(0, |line| sentences(line).take(2).count());
    let first_statement = first(statements.min(1));
    let early_words = first(2).concat();
    // Then only the first sentence is surely about this run's own work.
    let is_tentative = STUDIES.has_any(lead)
        || lead.contains(&"already")
        || EARLIER_WORK.occurs_in(&early_words)
        || raw.starts_with("```")
        || has_open_end(text);
    let opening = if is_tentative { first_statement } else { first(statements) };
    let details = if is_tentative { &[][..] } else { &all[..] };

    let has_details = says(details, told_change) || says(details, new_state);
    let is_done = lead.starts_with(&["done"]) && finished(&[], lead);
    let is_finished = says(first(2), finished) || says(first(4), account_heading);
    let hands_over = reports_work(lead) || HANDOVERS.occurs_in(&early_words);
    let leads_with_change = says(first_statement, terse_change)
        || (has_details && (hands_over || says(first(1), new_state)));

    if says(opening, own_change) || says(first_statement, written_file) || (is_done && has_details)
    {
        ImpliedChange::Own
    } else if says(opening, told_change) || (is_finished && has_details) {
        ImpliedChange::Described
    } else if is_finished || leads_with_change {
        ImpliedChange::Finished
    } else if has_details || says(details, finished) {
        ImpliedChange::Mentioned
    } else {
        ImpliedChange::None
    }
}

/// Whether the text proposes a change, offers to make one, or could not.
fn has_open_end(text: &str) -> bool {
    let words: Vec<&str> = words(text).collect();
    let has_offer = (0..words.len()).any(|at| offers_change(&words[at..]));
    OPEN_ENDS.occurs_in(&words) || has_offer || asks_back(text)
}

/// Whether the words begin as "shall I switch it" does, or the end of "want me to switch it".
fn offers_change(words: &[&str]) -> bool {
    let (["me", "to", offer @ ..] | ["shall" | "should", "i", offer @ ..]) = words else {
        return false;
    };
    offer.strip_prefix(&["just"]).unwrap_or(offer).first().is_some_and(|it| orders_change(it))
}

/// Whether the text asks the human for what the work needs: "Which version are you on?"
fn asks_back(text: &str) -> bool {
    let mut questions = text.split_inclusive(['.', '!', '?', '\n']).filter(|it| it.ends_with('?'));
    questions.any(|it| matches!(words(it).next(), Some("which" | "how" | "where")))
}

/// Whether one of the sentences states the pattern as a fact.
fn says(sentences: &[Vec<&str>], pattern: Pattern) -> bool {
    sentences.iter().any(|words| {
        let words = &words[..words.len().min(MAX_SENTENCE_WORDS)];
        (0..words.len()).map(|at| words.split_at(at)).any(|(start, rest)| {
            // "The log will now show it" is no mere hope.
            let start = start.strip_suffix(&["will"]).unwrap_or(start);
            pattern(start, rest) && !casts_doubt(start)
        })
    })
}

/// "Done", or "Both tasks are complete", but not "Review complete" or "Done reading".
fn finished(start: &[&str], rest: &[&str]) -> bool {
    let (subject, predicate) = (last_clause(start), first_clause(rest));
    let is_of_work = || match subject {
        [] => start.is_empty() && predicate.get(1).is_none_or(|it| *it == "and"),
        ["i" | "ive", ..] => WORK.has_any(predicate),
        [.., "a" | "the"] => false,
        _ => subject.len() <= MAX_SUBJECT_WORDS && WORK.has_any(subject),
    };
    FINISHED.begins(rest) && is_of_work() && !STUDIES.has_any(subject) && !names_check(subject)
}

/// "Here's what was done", or "Changes:".
fn account_heading(start: &[&str], rest: &[&str]) -> bool {
    match (start, rest) {
        ([] | ["the"], ["changes" | "fixes", after @ ..]) => {
            matches!(after, [LABEL_END] | ["are", LABEL_END] | ["made", ..])
        }
        (["what"], ["changed" | "landed" | "shipped", after @ ..]) => {
            first_clause(after).is_empty()
        }
        (["what", doer] | [.., "heres" | "of", "what", doer], [verb, ..]) => {
            matches!(*doer, "was" | "i" | "ive") && (*verb == "done" || tells_of_change(verb))
        }
        _ => false,
    }
}

/// "All three bugs fixed", "Spec written" or "Wrote docs/setup.md", but not "The limit is raised",
/// which may be no news.
fn terse_change(start: &[&str], rest: &[&str]) -> bool {
    let (subject, [verb, object @ ..]) = (last_clause(start), first_clause(rest)) else {
        return false;
    };
    if !tells_of_change(verb) || orders_change(verb) {
        return false;
    }
    if start.is_empty() {
        return !rest.ends_with(&[LABEL_END]) && !is_no_code(&rest[1..]);
    }

    let is_state = BEING.has_any(subject) || subject.contains(&"the");
    object.first().is_none_or(|it| matches!(*it, "and" | "to" | "at" | "with" | "for" | "across"))
        && (1..=MAX_SUBJECT_WORDS).contains(&subject.len())
        && (!is_state || matches!(subject, ["all" | "both", .., "are"]))
        && !PEOPLE.has_any(subject)
        && !is_no_code_subject(subject)
}

/// "The menu now closes", but not "Now I see it", "Now add a test" or "It works now".
fn new_state(start: &[&str], rest: &[&str]) -> bool {
    let (["now", next, ..] | ["no", "longer", next, ..]) = first_clause(rest) else {
        return false;
    };
    let subject = last_clause(start);
    let is_statement = match subject {
        [] => matches!(*next, "the" | "it" | "all" | "both" | "each" | "every" | CODE),
        [.., "for" | "right" | "just" | "by" | "from" | "until"] => false,
        _ => !OUTCOMES.has(next),
    };
    is_statement && !PEOPLE.has_any(subject) && !is_no_code_subject(subject)
}

/// "I've moved it", but not "I've split them into three groups", which the answer may have done.
fn own_change(start: &[&str], rest: &[&str]) -> bool {
    PEOPLE.has_any(last_clause(start))
        && told_change(start, rest)
        && !rest.first().is_some_and(|verb| may_be_of_answer(verb))
}

/// "Wrote `notes.md`" or "Report saved to `notes.md`", which no text in the answer can be.
fn written_file(start: &[&str], rest: &[&str]) -> bool {
    match rest {
        ["wrote", CODE, ..] => start.is_empty(),
        ["saved" | "written" | "revised", "to" | "at", CODE, ..] => {
            matches!(last_clause(start), [] | [_] | [.., "and"])
        }
        _ => false,
    }
}

/// "Widened the column", "I've moved it" or "Saved to `notes.md`".
fn told_change(start: &[&str], rest: &[&str]) -> bool {
    let [verb, object @ ..] = rest else { return false };
    let subject = last_clause(start);
    let is_own = match subject {
        // "Put it there" is advice.
        [] => !orders_change(verb),
        // Not "harder than I made it sound", which recalls.
        ["i" | "ive", ..] | [.., "and" | "so" | "then", "i" | "ive"] => {
            matches!(subject, [.., "i" | "ive" | "successfully"] | [_, "just" | "also" | "have"])
        }
        _ => false,
    };
    let has_object = match object {
        [_, "mistake" | "error" | "assumption", ..] | [] => false,
        [next, ..] => DETERMINERS.has(next) || is_count(next) || matches!(*next, "up" | CODE),
    };
    written_file(start, rest)
        || (is_own && has_object && tells_of_change(verb) && !is_no_code(object))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn implied_change(answer: &str) -> ImpliedChange {
        AnswerText::read(answer, super::implied_change)
    }

    #[test]
    fn an_answer_implies_a_change_by_its_shape() {
        for (answer, expected) in [
            ("Widened the column to 40 characters.", ImpliedChange::Described),
            ("Good catch. I've swapped the two arguments.", ImpliedChange::Own),
            ("Done. The menu now closes on a click.", ImpliedChange::Own),
            ("Done.\n\nThe log will now show the status.", ImpliedChange::Own),
            ("Guide saved to `docs/setup.md`.", ImpliedChange::Own),
            ("Great! I've successfully widened your sidebar.", ImpliedChange::Own),
            ("Created `setup.md` with the steps.", ImpliedChange::Described),
            ("Wrote `NOTES.md` with the steps.", ImpliedChange::Own),
            ("It has five parts. Guide saved to `docs/setup.md`.", ImpliedChange::Described),
            ("Phase 2 is complete. The table now has pages.", ImpliedChange::Described),
            ("Restart it. The log will now show the status.", ImpliedChange::Finished),
            ("I split them into three groups.", ImpliedChange::Described),
            ("Done.", ImpliedChange::Finished),
            ("All three tasks are complete.", ImpliedChange::Finished),
            ("Changes:\n- A wider column", ImpliedChange::Finished),
            ("Both handlers simplified.", ImpliedChange::Finished),
            ("`parse` no longer trims its input.", ImpliedChange::Finished),
            ("The tests pass.\n\nThe cache now holds a copy.", ImpliedChange::Finished),
            ("The key was stale. The cache now holds a copy.", ImpliedChange::Mentioned),
        ] {
            assert_eq!(implied_change(answer), expected, "{answer}");
        }
    }

    #[test]
    fn advice_studies_and_the_work_of_others_imply_none() {
        for answer in [
            "Done reading. It has three parts.",
            "Review complete. The handler now checks the token.",
            "All the tests are complete.",
            "Done. No changes were needed.",
            "It already does that. The menu now closes on a click.",
            "Looks good. The menu now closes on a click.",
            "Now I see the cause.",
            "Now add a test for it.",
            "Put the file in the assets folder.",
            "Leave it for now and try again.",
            "The build now fails on Windows.",
            "The limit is raised to 5.",
            "I made a mistake there.",
            "I've successfully reproduced the crash.",
            "It is easier than I made it sound.",
            "Tightened the wording. A shorter version:\n\nShips on Monday.",
            "The server now sends a cursor. Shall I switch the client to it?",
            "The server now sends a cursor, but I can't write to the client.",
            "I moved the item to the todo list.",
            "I narrowed it down to the lexer.",
            "All set. What shall we work on?",
            "The work is complete.\n\nSo I made no changes.",
            "That was fixed in 2.1. The loop now stops in time.",
            "The server now sends a cursor. Which version do you run?",
            "The client now wraps a pool. Should I just delete the note?",
            "The edit was denied. With it, the menu now closes on a click.",
            "```py\nf(a)\n```\n\nThe call now has an argument.",
        ] {
            assert_eq!(implied_change(answer), ImpliedChange::None, "{answer}");
        }
    }
}
