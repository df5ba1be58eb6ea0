//! Takes apart the words after a verb of deleting.

use super::Vocabulary;
use super::noun::Noun;

/// As in "the old logs | in /var/log".
pub struct Object<'s> {
    pub name: &'s [&'s str],
    pub rest: &'s [&'s str],
    /// The word that says what it is: "logs".
    pub head: Option<&'s str>,
}

impl<'s> Object<'s> {
    pub fn parse(words: &'s [&'s str], vocabulary: &Vocabulary) -> Self {
        // What the user spares is often source, and says nothing of the target.
        let words = &words[..vocabulary.exceptions.position(words).unwrap_or(words.len())];
        let words = vocabulary.portions.strip_all(words);
        let (name, rest) = words.split_at(name_len(words, vocabulary));
        Self { name, rest, head: head(name, vocabulary) }
    }

    /// Whether any word of the name is of a kind.
    pub fn names(&self, is_kind: fn(Noun) -> bool, vocabulary: &Vocabulary) -> bool {
        self.name.iter().any(|word| is_kind(Noun::of(word, vocabulary)))
    }
}

fn name_len(words: &[&str], vocabulary: &Vocabulary) -> usize {
    if let [first, next, ..] = words
        && vocabulary.contents.has(first)
        && !Noun::of(next, vocabulary).is_software()
    {
        return 1;
    }
    // Before any noun, "that" is a determiner and "older" an adjective.
    let is_modifier =
        |word: &&&str| vocabulary.determiners.has(word) || vocabulary.adjectives.has(word);
    let start = words.iter().take_while(is_modifier).count();
    vocabulary.object_ends.position(&words[start..]).map_or(words.len(), |end| start + end)
}

fn head<'s>(name: &[&'s str], vocabulary: &Vocabulary) -> Option<&'s str> {
    let is_filler = |word: &str| vocabulary.fillers.has(word) || word.parse::<u32>().is_ok();
    let last = name.iter().copied().rfind(|word| !is_filler(word))?;
    let names_a_tool = ["er", "or", "tion"].iter().any(|ending| last.ends_with(ending));
    if names_a_tool || Noun::of(last, vocabulary) != Noun::Unknown {
        return Some(last);
    }
    // A plural seldom describes what follows, short of "the logs viewer": "the files npm made".
    let is_plural = |word: &&str| {
        word.ends_with('s') && matches!(Noun::of(word, vocabulary), Noun::Files | Noun::Store)
    };
    name.iter().copied().find(is_plural).or(Some(last))
}
