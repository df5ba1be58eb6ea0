//! What a single word names, by the vocabulary or by its form.

use crate::rules::cleanup::CleanupVocabulary;

/// The kind of thing that a word names, by how surely it means files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NounKind {
    /// Files and nothing else: "folders", "tarballs", `~/tmp`, `*.bak`.
    Files,
    /// Files, unless they sit in a program: "cache", "logs".
    Store,
    /// Files, unless the talk is of something else: "images", "exports".
    Media,
    /// Files only where files are in sight: "packages", "versions".
    Vague,
    /// A file that is edited more often than deleted: `main.rs`.
    Source,
    /// No files: "rows", "imports", "tickets".
    Other,
    Unknown,
}

impl NounKind {
    pub fn of(word: &str, vocabulary: &CleanupVocabulary) -> Self {
        let extension = extension(word).unwrap_or_default();
        if vocabulary.file_nouns.has(word) || vocabulary.junk_names.has(word) {
            Self::Files
        } else if vocabulary.store_nouns.has(word) {
            Self::Store
        } else if vocabulary.media_nouns.has(word) {
            Self::Media
        } else if vocabulary.vague_nouns.has(word) {
            Self::Vague
        } else if vocabulary.other_nouns.has(word) || word.contains('(') {
            Self::Other
        } else if vocabulary.source_names.has(word) || vocabulary.source_extensions.has(extension) {
            if word.contains('*') { Self::Files } else { Self::Source }
        } else if is_path(word, vocabulary) || vocabulary.file_extensions.has(extension) {
            Self::Files
        } else if word.strip_suffix('s').is_some_and(|it| vocabulary.file_extensions.has(it))
            || word.ends_with("cache")
        {
            Self::Store
        } else if looks_like_folder(word, vocabulary) {
            Self::Media
        } else {
            Self::Unknown
        }
    }

    pub fn may_be_files(self) -> bool {
        matches!(self, Self::Files | Self::Store | Self::Media | Self::Vague)
    }

    pub fn is_software(self) -> bool {
        matches!(self, Self::Source | Self::Other)
    }
}

/// `.direnv`, `zig-out`, `sstate-cache`.
fn looks_like_folder(word: &str, vocabulary: &CleanupVocabulary) -> bool {
    word.starts_with('.') && word.len() > 2
        || word.contains('/') && word.split('/').any(|part| vocabulary.file_nouns.has(part))
        || word.rsplit_once(['-', '_']).is_some_and(|(_, last)| vocabulary.folder_names.has(last))
}

/// A folder or glob by its form. `/users` may as well be a route, and "try/except" is two words.
pub fn is_path(word: &str, vocabulary: &CleanupVocabulary) -> bool {
    const STARTS: [&str; 6] = ["~/", "./", "../", "*.", "%", "$home"];

    let is_folder = |part| vocabulary.folder_names.has(part) || vocabulary.junk_names.has(part);
    let is_drive = matches!(word.as_bytes(), [b'a'..=b'z', b':', b'\\' | b'/', ..]);
    let has_known_part =
        word.contains('/') && (word.starts_with('.') || word.split('/').any(is_folder));
    let is_deep = word.starts_with('/') && word.matches('/').count() > 1 && !word.contains("api");
    let has_form = word.ends_with(['/', '*'])
        || word.contains('\\') && !word.starts_with('\\')
        || STARTS.iter().any(|start| word.starts_with(start));

    let is_comment_mark = word.trim_matches(['/', '*']).is_empty();
    let is_lookalike = word.len() == 1 || is_comment_mark || word.contains("://");

    !is_lookalike && (is_drive || has_known_part || is_deep || has_form)
}

/// Whether a word shows that the talk is of a disk: "drive", "40gb", `/var/log`.
pub fn points_to_disk(word: &str, vocabulary: &CleanupVocabulary) -> bool {
    let unit = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_size = unit.len() < word.len() && vocabulary.size_units.has(unit);
    is_size || vocabulary.disk_words.has(word) || is_path(word, vocabulary)
}

/// Whether a word marks files as disposable, so that cleaning them cannot mean tidying them.
pub fn marks_junk(word: &str, vocabulary: &CleanupVocabulary) -> bool {
    let is_junk = |part| vocabulary.junk_words.has(part) || vocabulary.junk_names.has(part);
    let is_source = vocabulary.source_names.has(word);
    !is_source && (is_junk(word) || word.split(['/', '\\', '.', '_', '-']).any(is_junk))
}

/// Whether deleting "from" this is editing it: a program, a document or a single file.
pub fn has_contents(word: &str, vocabulary: &CleanupVocabulary) -> bool {
    let is_file_name = !word.starts_with('.')
        && extension(word).is_some_and(|extension| vocabulary.file_extensions.has(extension));
    is_file_name || vocabulary.documents.has(word) || NounKind::of(word, vocabulary).is_software()
}

/// Whether a path leads into a project's source, where "remove the mixins" is an edit.
pub fn is_in_source(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    words.iter().flat_map(|word| word.split('/')).any(|part| vocabulary.source_folders.has(part))
}

fn extension(word: &str) -> Option<&str> {
    word.rsplit_once('.').map(|(_, extension)| extension)
}
