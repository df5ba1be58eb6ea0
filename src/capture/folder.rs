//! The folder of captures, which only its user can read, and which several processes may share.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use jiff::Timestamp;
use serde::Deserialize;
use tempfile::NamedTempFile;
use uuid::Uuid;

use super::file::CapturedCall;
use super::settings::{CaptureSettings, CapturedCalls};

/// The folder is listed again, to find other processes' files, after this many times as long as
/// the last listing took.
const LISTING_PAUSE: u32 = 50;

/// The captures of one data folder, a file for each call.
#[derive(Debug)]
pub struct CaptureFolder {
    path: PathBuf,
    /// The oldest first.
    files: VecDeque<StoredFile>,
    total_len: u64,
    next_listing: Instant,
    /// So that a full disk is logged once, and not for every call.
    is_failing: bool,
}

/// A file in the folder.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct StoredFile {
    written_at: SystemTime,
    path: PathBuf,
    len: u64,
}

impl CaptureFolder {
    pub fn in_data_dir(data_dir: &Path) -> Self {
        Self {
            path: data_dir.join("captures"),
            files: VecDeque::new(),
            total_len: 0,
            next_listing: Instant::now(),
            is_failing: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has(&self, id: &str) -> bool {
        self.file_of(id).is_some_and(|path| path.exists())
    }

    /// `None` if that call has no capture.
    pub fn read(&self, id: &str) -> io::Result<Option<CapturedCall>> {
        let Some(path) = self.file_of(id) else { return Ok(None) };
        match fs::read(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            read => Ok(Some(serde_json::from_slice(&read?)?)),
        }
    }

    /// Deletes the captures for which `is_erased` holds, given their owner and their start. It
    /// reads only the files that were written after `written_after`. This blocks.
    pub fn erase(
        &self,
        written_after: SystemTime,
        is_erased: impl Fn(&str, Timestamp) -> bool,
    ) -> io::Result<u64> {
        /// As much of a [`CapturedCall`] as says whose it is.
        #[derive(Deserialize)]
        struct CaptureOwner {
            owner: String,
            started_at: Timestamp,
        }

        let unless_gone = |error: io::Error| {
            if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
        };
        let entries = match fs::read_dir(&self.path) {
            Ok(entries) => entries,
            Err(error) => return unless_gone(error).map(|()| 0),
        };
        let mut erased = 0;
        for entry in entries {
            let entry = entry?;
            if entry.metadata().and_then(|it| it.modified()).is_ok_and(|at| at < written_after) {
                continue;
            }

            let path = entry.path();
            let json = fs::read(&path).or_else(|error| unless_gone(error).map(|()| Vec::new()))?;
            let call = serde_json::from_slice::<CaptureOwner>(&json);
            if call.is_ok_and(|call| is_erased(&call.owner, call.started_at)) {
                fs::remove_file(path).or_else(unless_gone)?;
                erased += 1;
            }
        }
        Ok(erased)
    }

    pub(super) fn write_and_trim(
        &mut self,
        calls: impl Iterator<Item = CapturedCall>,
        settings: &CaptureSettings,
    ) {
        self.list_if_due();
        for call in calls {
            let written = self.write(&call, settings);
            if let Err(cause) = &written
                && !self.is_failing
            {
                tracing::warn!(id = %call.id, %cause, "the call could not be captured");
            }
            self.is_failing = written.is_err();
        }

        // While capture is off, the files may be those of a process that allows more room.
        let is_on = settings.calls != CapturedCalls::Off;
        self.trim(if is_on { settings.max_size.0 as u64 } else { u64::MAX }, settings);
    }

    fn write(&mut self, call: &CapturedCall, settings: &CaptureSettings) -> io::Result<()> {
        let path = self.file_of(&call.id).ok_or(io::ErrorKind::InvalidFilename)?;
        let json = serde_json::to_vec(call)?;
        let room_for_others = settings.max_size.0.checked_sub(json.len());
        let room_for_others = room_for_others
            .ok_or_else(|| io::Error::other("it is larger than capture.max_size"))?;
        self.trim(room_for_others as u64, settings);

        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        // It is made with mode 600, and no reader sees half of it.
        let mut file = NamedTempFile::new_in(&self.path)?;
        file.write_all(&json)?;
        file.persist(&path)?;

        let len = json.len() as u64;
        self.total_len += len;
        self.files.push_back(StoredFile { written_at: SystemTime::now(), path, len });
        Ok(())
    }

    /// Deletes the files that are too old, and then the oldest until the rest fit in `room`.
    fn trim(&mut self, room: u64, settings: &CaptureSettings) {
        let is_old =
            |file: &StoredFile| file.written_at.elapsed().is_ok_and(|age| age > settings.keep.0);
        while let Some(file) = self.files.pop_front_if(|file| self.total_len > room || is_old(file))
        {
            // Another process may have been quicker.
            let _ = fs::remove_file(&file.path);
            self.total_len -= file.len;
        }
    }

    fn list_if_due(&mut self) {
        let started = Instant::now();
        if started < self.next_listing {
            return;
        }

        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let stored = entries.filter_map(|entry| {
            let about = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some(StoredFile {
                written_at: about.modified().ok()?,
                path: entry.path(),
                len: about.len(),
            })
        });
        self.files = stored.collect();
        self.files.make_contiguous().sort();
        self.total_len = self.files.iter().map(|file| file.len).sum();
        self.next_listing = Instant::now() + started.elapsed() * LISTING_PAUSE;
    }

    /// `None` unless `id` is a request's id, so that it cannot lead out of the folder.
    fn file_of(&self, id: &str) -> Option<PathBuf> {
        Some(self.path.join(format!("{}.json", Uuid::try_parse(id.trim()).ok()?)))
    }
}
