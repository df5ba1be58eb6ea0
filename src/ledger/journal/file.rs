//! A journal's file.
//!
//! Each entry is a line: the CRC-32 of its JSON in eight hex digits, a space, and the JSON. A last
//! line without its line break is a torn write, and is never read. Damage costs only its own line.
//! The writer holds the file's lock, so a file that nobody has locked will not grow any more.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::entry::JournalEntry;

const EXTENSION: &str = "journal";

/// With the space after it.
const CHECKSUM_LEN: usize = 9;

/// Past this length a new file is begun, so that the old one can be deleted once it is folded.
const MAX_LEN: u64 = 4 << 20;

/// The journal that this process appends to.
#[derive(Debug)]
pub struct OwnJournal {
    data_dir: PathBuf,
    process: String,
    number: u64,
    file: File,
    len: u64,
}

/// Any process's journal, open for reading.
#[derive(Debug)]
pub struct Journal {
    /// Its process and its number.
    pub name: String,
    /// Its writer has died, or gone on to another file.
    pub is_closed: bool,
    pub len: u64,
    path: PathBuf,
    file: File,
}

/// Consecutive whole lines of a journal, without their line breaks.
#[derive(Debug)]
pub struct Chunk {
    /// Each with the offset at which it starts.
    pub lines: Vec<(u64, Vec<u8>)>,
    /// The offset at which the last of them ends.
    pub end: u64,
    pub has_more: bool,
}

/// Where a line starts in one process's journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinePlace {
    pub file_number: u64,
    pub offset: u64,
}

impl OwnJournal {
    pub fn create(data_dir: &Path, process: &str, number: u64) -> io::Result<Self> {
        let folder = folder(data_dir);
        fs::create_dir_all(&folder)?;

        // It gets its name only when it is locked, or another process could take it for finished.
        let unnamed = folder.join(format!("{process}-{number:06}"));
        let file = File::create(&unnamed)?;
        file.lock()?;
        fs::rename(&unnamed, unnamed.with_extension(EXTENSION))?;

        Ok(Self {
            data_dir: data_dir.to_owned(),
            process: process.to_owned(),
            number,
            file,
            len: 0,
        })
    }

    /// The old one is deleted once it is folded.
    pub fn begin_new_file(&mut self) -> io::Result<()> {
        *self = Self::create(&self.data_dir, &self.process, self.number + 1)?;
        Ok(())
    }

    /// Appends a line, in a new file if this one is full. What a failed append leaves behind, the
    /// next one writes over.
    pub fn append(&mut self, line: &[u8]) -> io::Result<LinePlace> {
        if self.len >= MAX_LEN {
            self.begin_new_file()?;
        }
        self.file.write_all_at(line, self.len)?;
        let place = LinePlace { file_number: self.number, offset: self.len };
        self.len += line.len() as u64;
        Ok(place)
    }
}

impl Journal {
    /// All in the data folder, each process's in the order in which they were written.
    pub fn all(data_dir: &Path) -> io::Result<Vec<Self>> {
        let is_gone = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
        let entries = match fs::read_dir(folder(data_dir)) {
            Err(error) if is_gone(&error) => return Ok(Vec::new()),
            entries => entries?,
        };

        let mut journals = Vec::new();
        for entry in entries {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == EXTENSION) {
                match Self::open(path) {
                    Err(error) if is_gone(&error) => {}
                    journal => journals.push(journal?),
                }
            }
        }
        journals.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(journals)
    }

    fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::open(&path)?;
        // Asked before the length, which is then final.
        let is_closed = file.try_lock_shared().is_ok();
        let len = file.metadata()?.len();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, is_closed, len, path, file })
    }

    pub fn process(&self) -> &str {
        self.name.rsplit_once('-').map_or(&self.name, |(process, _)| process)
    }

    pub fn number(&self) -> Option<u64> {
        self.name.rsplit_once('-')?.1.parse().ok()
    }

    /// The whole lines from offset `start` on, until they pass `max_len` bytes.
    pub fn read(&self, start: u64, max_len: u64) -> io::Result<Chunk> {
        let mut reader = BufReader::with_capacity(64 << 10, &self.file);
        reader.seek(SeekFrom::Start(start))?;

        let mut chunk = Chunk { lines: Vec::new(), end: start, has_more: false };
        while chunk.end < self.len && !chunk.has_more {
            let mut line = Vec::new();
            let len = reader.read_until(b'\n', &mut line)?;
            if line.pop() != Some(b'\n') {
                break;
            }
            chunk.lines.push((chunk.end, line));
            chunk.end += len as u64;
            chunk.has_more = chunk.end - start >= max_len;
        }
        Ok(chunk)
    }

    /// False once it has been folded and deleted.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn delete(self) {
        // Another process may have been quicker. If it stays, the next fold tries again.
        let _ = fs::remove_file(self.path);
    }
}

/// An entry's line, with its line break.
pub fn encode(entry: &JournalEntry) -> Vec<u8> {
    let mut line = Vec::with_capacity(2048);
    line.resize(CHECKSUM_LEN, b' ');
    // Only a map with keys other than strings could fail.
    let _ = serde_json::to_writer(&mut line, entry);
    let checksum = checksum(&line[CHECKSUM_LEN..]);
    line[..CHECKSUM_LEN].copy_from_slice(checksum.as_bytes());
    line.push(b'\n');
    line
}

/// From a line without its line break.
pub fn decode(line: &[u8]) -> io::Result<JournalEntry> {
    match line.split_at_checked(CHECKSUM_LEN) {
        Some((stated, json)) if stated == checksum(json).as_bytes() => {
            Ok(JournalEntry::parse(json)?)
        }
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "its checksum is wrong")),
    }
}

fn checksum(json: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(json))
}

fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join("journals")
}
