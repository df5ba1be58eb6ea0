//! The programs that people put before an agent, and how the agent is found behind them.

use std::path::Path;

use super::profile::Profile;
use super::profiles::ALL;

/// These pass their environment and their last arguments on. Each comes with its own options that
/// take a value.
const WRAPPERS: [(&str, &[&str]); 23] = [
    ("env", &["-u", "--unset", "-C", "--chdir"]),
    ("timeout", &["-s", "--signal", "-k", "--kill-after"]),
    ("time", &["-o", "--output", "-f", "--format"]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("nice", &[]),
    ("ionice", &[]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("caffeinate", &[]),
    ("exec", &[]),
    ("npx", NODE_OPTIONS),
    ("pnpx", NODE_OPTIONS),
    ("bunx", NODE_OPTIONS),
    ("npm exec", NODE_OPTIONS),
    ("pnpm dlx", NODE_OPTIONS),
    ("pnpm exec", &[]),
    ("yarn dlx", NODE_OPTIONS),
    ("bun x", NODE_OPTIONS),
    ("uvx", PYTHON_OPTIONS),
    ("uv run", PYTHON_OPTIONS),
    ("uv tool run", PYTHON_OPTIONS),
    ("pipx run", PYTHON_OPTIONS),
    ("poetry run", &[]),
];
const NODE_OPTIONS: &[&str] = &["-p", "--package", "--registry", "--cache", "--prefix"];
const PYTHON_OPTIONS: &[&str] = &["--from", "--with", "--spec", "-p", "--python"];

/// These start a program in an environment, or with arguments, that a run cannot see or change.
const OPAQUE_WRAPPERS: [&str; 19] = [
    "aws-vault",
    "bwrap",
    "direnv",
    "doas",
    "docker",
    "doppler",
    "dotenv",
    "dotenvx",
    "firejail",
    "flock",
    "mise",
    "op",
    "podman",
    "screen",
    "ssh",
    "su",
    "sudo",
    "tmux",
    "xargs",
];
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "fish"];

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, value)| is_name(name) && !value.starts_with('='))
}

/// The index of the program that the wrappers at the start of `words` lead to.
pub fn program_index(words: &[String]) -> usize {
    let mut at = 0;
    while let Some(len) = words.get(at..).and_then(wrapper_len) {
        at += len;
    }
    at
}

/// How many words the wrapper at the start of `words` takes up, with its options.
fn wrapper_len(words: &[String]) -> Option<usize> {
    let program = file_name(words.first()?);
    if program.starts_with("python") && words.get(1)? == "-m" {
        return Some(2);
    }

    let typed = || [program].into_iter().chain(words[1..].iter().map(String::as_str));
    let (name, value_options) = WRAPPERS
        .into_iter()
        .find(|(name, _)| name.split(' ').eq(typed().take(name.split(' ').count())))?;

    let mut len = name.split(' ').count();
    while let Some(word) = words.get(len) {
        let is_option_or_number = word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if value_options.contains(&word.as_str()) {
            len += 2;
        } else if is_option_or_number || assignment(word).is_some() {
            len += 1;
        } else {
            break;
        }
    }
    Some(len)
}

/// The agent that `word` names, by its program's path or by its package with any version.
pub fn agent_named(word: &str) -> Option<&'static Profile> {
    let path = Path::new(word);
    // A user's `pi.py` is no agent of ours, but a `claude.sh` most likely starts one.
    let program = path.file_stem().filter(|_| path.extension().is_none_or(|it| it != "py"));
    let is_package = |name: &str| {
        word.strip_prefix(name)
            .is_some_and(|version| version.is_empty() || version.starts_with(['@', '=']))
    };

    ALL.into_iter().filter(|it| it.set_up.is_some()).find(|it| {
        program.is_some_and(|name| name == it.program)
            || is_package(it.package)
            || is_package(it.program)
    })
}

/// Finds an agent that `program`, which is no agent itself, goes on to start. Gives the name of the
/// wrapper that hides it, and its profile.
pub fn hidden_agent<'a>(
    wrappers: &'a [String],
    program: &'a str,
    arguments: &[String],
) -> Option<(&'a str, &'static Profile)> {
    let name = file_name(program);
    if OPAQUE_WRAPPERS.contains(&name) {
        return Some((name, arguments.iter().find_map(|word| agent_in_script(word))?));
    }

    if SHELLS.contains(&name) {
        let is_script_flag = |word: &String| word.starts_with('-') && word.ends_with('c');
        let script = arguments.get(arguments.iter().position(is_script_flag)? + 1)?;
        return Some((name, agent_in_script(script)?));
    }

    // After an option that is not listed, what looked like the program may be that option's value.
    let last = wrappers.last()?;
    if !last.starts_with('-') || ["--", "-m"].contains(&last.as_str()) {
        return None;
    }
    let agent = agent_in_script(program).or_else(|| agent_named(arguments.first()?))?;
    Some((file_name(wrappers.first()?), agent))
}

fn agent_in_script(script: &str) -> Option<&'static Profile> {
    script.split([';', '&', '|', '(', '`', '\n']).find_map(|command| {
        let is_before_command = |word: &&str| {
            assignment(word).is_some()
                || ["do", "then", "else", "if", "while", "until", "!", "{"].contains(word)
        };
        let words = command.split_whitespace().skip_while(is_before_command);
        let words: Vec<_> =
            words.map(|word| word.trim_matches(['"', '\'', ')']).to_owned()).collect();
        agent_named(words.get(program_index(&words))?)
    })
}

/// A use of a wrapper that keeps the run's variables or arguments from the agent, or moves it to
/// another folder's settings.
pub fn hiding_option(wrappers: &[String]) -> Option<String> {
    wrappers.iter().enumerate().find_map(|(at, wrapper)| {
        let mut options = wrappers[at + 1..].iter();
        match file_name(wrapper) {
            "env" => {
                let option = options.next().filter(|it| it.starts_with('-') && *it != "--")?;
                Some(format!("env {}", option.split('=').next().unwrap_or(option)))
            }
            // Without `--`, it takes the agent's options for its own.
            "npm" if !options.any(|it| it == "--") => Some("npm exec".to_owned()),
            _ => None,
        }
    })
}
