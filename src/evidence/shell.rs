//! Splits a line of shell into its simple commands. It runs nothing, and expands nothing.

use std::mem;

/// One simple command of a shell script.
#[derive(Debug, Default)]
pub struct ShellCommand {
    /// `None` if its quotes do not match.
    pub words: Option<Vec<String>>,
    /// Its output goes to a file other than a log.
    pub writes_file: bool,
}

/// Calls `each` on every command of a script. A list of short commands would take 70 times the
/// script's length in memory.
pub fn for_each_command(script: &str, mut each: impl FnMut(ShellCommand)) {
    let mut source = String::new();
    let mut writes_file = false;
    let mut rest = script;
    let mut quote = None;
    let mut heredoc_end = None;

    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        match (quote, next) {
            (None | Some('"'), '\\') => {
                let len = rest.chars().next().map_or(0, char::len_utf8);
                source.extend(["\\", &rest[..len]]);
                rest = &rest[len..];
            }
            (None, '#') if source.is_empty() || source.ends_with(' ') => {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            }
            (None, '<' | '>') => {
                let target;
                (target, rest) = redirection(rest);
                match (next, target) {
                    ('<', RedirectTarget::Heredoc(word)) => heredoc_end = Some(word),
                    ('>', RedirectTarget::File(path)) => {
                        writes_file |=
                            !(path.starts_with("/dev/") || path.rsplit('.').next() == Some("log"));
                    }
                    _ => {}
                }
            }
            (None, ';' | '&' | '|' | '(' | ')' | '`' | '\n') => {
                each(ShellCommand {
                    words: shell_words::split(&mem::take(&mut source)).ok(),
                    writes_file: mem::take(&mut writes_file),
                });
                if let Some(end) = heredoc_end.take_if(|_| next == '\n') {
                    let body = rest.split_inclusive('\n').take_while(|line| line.trim() != end);
                    rest = rest[body.map(str::len).sum::<usize>()..]
                        .split_once('\n')
                        .map_or("", |(_, after)| after);
                }
            }
            _ => {
                if matches!(next, '"' | '\'') && quote.is_none_or(|open| open == next) {
                    quote = quote.xor(Some(next));
                }
                source.push(next);
            }
        }
    }

    each(ShellCommand { words: shell_words::split(&source).ok(), writes_file });
}

/// What a `<` or `>` redirects from or to.
enum RedirectTarget<'s> {
    File(&'s str),
    /// The word that ends a here-document.
    Heredoc(&'s str),
    Descriptor,
}

/// Reads what follows a `<` or `>`, and gives the rest.
fn redirection(text: &str) -> (RedirectTarget<'_>, &str) {
    let operand = text.trim_start_matches(['<', '>', '&', '-', '|']);
    let operator = &text[..text.len() - operand.len()];
    let operand = operand.trim_start_matches(' ');
    let (word, rest) = operand
        .split_at(operand.find([' ', ';', '&', '|', ')', '\n', '<', '>']).unwrap_or(operand.len()));
    let word = word.trim_matches(['"', '\'']);

    let target = match operator {
        "<" | "<-" => RedirectTarget::Heredoc(word),
        "&" | "&-" => RedirectTarget::Descriptor,
        _ => RedirectTarget::File(word),
    };
    (target, rest)
}
