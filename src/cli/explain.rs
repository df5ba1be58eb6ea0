//! `steadygate explain`

mod input;

use std::fmt::Write as _;
use std::io::{self, Write};

use super::CliError;
use crate::agents::Dialogue;
use crate::config::Config;
use crate::rules::{NotePlace, Notes, RuleMode, RuleOptions, Verdict};
use crate::wire::{Payload, PayloadVariant};

/// How much of a long message is quoted.
const MAX_SHOWN_CHARS: usize = 100;

/// The arguments of `steadygate explain`.
#[derive(Debug, clap::Args)]
pub struct ExplainArgs {
    /// A request's body in any dialect, or a human's words; `-` is standard input
    file: String,
    /// What the assistant said before those words
    #[arg(long, value_name = "TEXT")]
    after: Option<String>,
    /// Print only the body as it would be sent, with its notes
    #[arg(long)]
    body: bool,
}

pub fn run(args: &ExplainArgs, config: &Config) -> Result<(), CliError> {
    let body = input::body(&args.file, args.after.as_deref())?;
    let request = input::parse(&body)?;
    let dialogue = Dialogue::read(&request.history, None);
    let (mut verdicts, evidence) = config.rules.evaluate(&dialogue, &RuleOptions::default(), None);

    if args.body {
        let notes = Notes::of(&verdicts, &dialogue).take_edits(|_| false);
        let payload = Payload::new(&body, &request, notes);
        let pieces = payload
            .pieces(PayloadVariant { omits_usage_option: true, ..PayloadVariant::default() });
        return Ok(io::stdout().write_all(&pieces.concat())?);
    }

    verdicts.sort_by_key(|verdict| verdict.place);
    let mut paragraphs: Vec<String> = verdicts
        .chunk_by(|one, next| one.place == next.place)
        .map(|it| paragraph(it, &dialogue))
        .collect();
    if dialogue.is_side_call {
        paragraphs.push(
            "This is an agent's side call, so its own prompt and what follows get no note."
                .to_owned(),
        );
    } else if dialogue.human.is_empty() {
        paragraphs.push("None of the text in this request is a human's.".to_owned());
    }

    let findings: Vec<&str> = evidence.findings().map(|finding| finding.kind.into()).collect();
    paragraphs.extend((!findings.is_empty()).then(|| format!("findings: {}", findings.join(", "))));
    Ok(writeln!(io::stdout(), "{}", paragraphs.join("\n\n"))?)
}

/// Describes the verdicts on one place in the dialogue.
fn paragraph(verdicts: &[Verdict<'_>], dialogue: &Dialogue<'_, '_>) -> String {
    let (mut text, side) = match verdicts[0].place {
        NotePlace::BeforeWords(turn) => (
            format!("human turn {}: {}", turn + 1, quoted(&dialogue.human[turn].words)),
            "before the words",
        ),
        NotePlace::AfterResult(call) => (
            format!("result of tool call {}: {}", call + 1, quoted(dialogue.actions[call].name())),
            "after the result",
        ),
    };

    for verdict in verdicts {
        let state = match (verdict.text(), verdict.mode) {
            (None, _) => "does not fire",
            (Some(_), RuleMode::Inject) => "fires",
            (Some(_), RuleMode::Observe) => "would fire, but only observes",
            (Some(_), RuleMode::Off) => "would fire, but is off",
        };
        // Writing to a string cannot fail.
        let _ = write!(text, "\n  {}: {state}", verdict.rule);

        for reason in &verdict.reasons {
            let subject =
                if reason.words.is_empty() { "the message".into() } else { quoted(&reason.words) };
            let _ = write!(text, "\n    {subject} {}", reason.meaning);
        }

        if let Some(note) = verdict.text() {
            let note = note.trim().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
            let _ = write!(text, "\n    its note, {side} with a blank line between:\n{note}");
        }
    }
    text
}

/// Quotes `text`, cut to [`MAX_SHOWN_CHARS`].
fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
