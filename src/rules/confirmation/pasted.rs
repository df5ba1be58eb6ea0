//! Separates what the human wrote from what they pasted.
//!
//! Output that is pasted before a yes backs it up, and is dropped. After the yes it may be a new
//! task, so it is never dropped there.

use super::ConfirmationVocabulary;
use crate::rules::sentences::fold;

const FENCE: &str = "```";

/// The reply, folded and without the output that it opens with. `None` if it ends in a code block.
pub fn own_words(reply: &str, vocabulary: &ConfirmationVocabulary) -> Option<String> {
    if let Some(unclosed) = reply.trim().strip_suffix(FENCE) {
        let whole_reply = unclosed.strip_prefix(FENCE).filter(|text| !text.contains(FENCE));
        return whole_reply.map(fold);
    }
    if !reply.matches(FENCE).count().is_multiple_of(2) {
        return None;
    }

    let folded = fold(reply.trim());
    let opens_with_output =
        folded.lines().next().is_some_and(|line| opens_output(line, vocabulary));
    let Some((earlier, last)) = folded.rsplit_once('\n').filter(|_| opens_with_output) else {
        return Some(folded);
    };

    let written =
        earlier.lines().skip_while(|line| opens_output(line, vocabulary) || continues_output(line));
    Some(written.chain([last]).collect::<Vec<_>>().join("\n"))
}

/// The "Proceed?" at the end of a code block in which a plan is set out.
pub fn ask_in_block<'p>(proposal: &'p str, vocabulary: &ConfirmationVocabulary) -> Option<&'p str> {
    let (_, line) = proposal.trim_end().strip_suffix(FENCE)?.trim_end().rsplit_once("\n\n")?;
    let verb = line.strip_suffix('?')?.split([' ', ',']).next()?;
    vocabulary.bare_asks.has(&verb.to_lowercase()).then_some(line)
}

fn opens_output(line: &str, vocabulary: &ConfirmationVocabulary) -> bool {
    let label = line.split_whitespace().next().unwrap_or_default();
    vocabulary.output_labels.has(label.trim_end_matches([':', '!']))
        || ["error:", "exception:"].iter().any(|class| label.ends_with(class))
        || is_columns(line)
}

fn is_columns(line: &str) -> bool {
    (line.contains('\t') || line.contains("   ")) && line.split_whitespace().any(is_technical)
}

/// Blank, indented, or at least half figures and paths.
fn continues_output(line: &str) -> bool {
    let tokens = line.split_whitespace();
    line.starts_with(' ')
        || tokens.clone().filter(|it| is_technical(it)).count() * 2 >= tokens.count()
}

fn is_technical(token: &str) -> bool {
    token.contains(|c: char| c.is_ascii_digit() || "/_=[]{}%".contains(c))
}
