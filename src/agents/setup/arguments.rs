//! An agent's own arguments, as a set-up reads and changes them.

use std::ffi::OsString;
use std::ops::Range;

/// The arguments after the agent's program. An option is looked for under each of its names, as
/// `--name value`, `--name=value` or `-nvalue`, and only before `--`.
#[derive(Debug, Default)]
pub struct Arguments(pub Vec<OsString>);

impl Arguments {
    /// The first word, if it is one of `names`.
    pub fn subcommand<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        names.iter().copied().find(|name| self.0.first().is_some_and(|first| first == name))
    }

    /// The first of `names` that is given, with a value or without.
    pub fn flag<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        let is_given = |name: &&str| {
            let mut words = self.before_dashes().iter().filter_map(|word| word.to_str());
            words.any(|word| word.split('=').next() == Some(name))
        };
        names.iter().copied().find(is_given)
    }

    /// The last value of an option.
    pub fn value(&self, names: &[&str]) -> Option<String> {
        self.values(names).pop()
    }

    pub fn values(&self, names: &[&str]) -> Vec<String> {
        self.find(names).into_iter().map(|(_, value)| value).collect()
    }

    /// Removes an option, and gives its values.
    pub fn take(&mut self, names: &[&str]) -> Vec<String> {
        let (ranges, values): (Vec<_>, _) = self.find(names).into_iter().unzip();
        for range in ranges.into_iter().rev() {
            self.0.drain(range);
        }
        values
    }

    pub fn prepend(&mut self, name: &str, value: &str) {
        self.0.splice(..0, [name.into(), value.into()]);
    }

    fn before_dashes(&self) -> &[OsString] {
        self.0.split(|word| word == "--").next().unwrap_or_default()
    }

    fn find(&self, names: &[&str]) -> Vec<(Range<usize>, String)> {
        let mut found = Vec::new();
        let mut words = self.before_dashes().iter().map(|word| word.to_string_lossy()).enumerate();
        while let Some((at, word)) = words.next() {
            if names.contains(&&*word) {
                found.extend(words.next().map(|(_, value)| (at..at + 2, value.into_owned())));
            } else if let Some(value) = names.iter().find_map(|name| attached_value(&word, name)) {
                found.push((at..at + 1, value.to_owned()));
            }
        }
        found
    }
}

fn attached_value<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    let rest = word.strip_prefix(name)?;
    rest.strip_prefix('=').or((!name.starts_with("--")).then_some(rest))
}
