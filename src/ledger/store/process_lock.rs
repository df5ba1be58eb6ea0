//! Tells live processes from dead ones. Each holds a lock file, which the kernel lets go of
//! however the process ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use uuid::Uuid;

/// The lock file by which other processes know that this one is alive.
#[derive(Debug)]
pub struct ProcessLock {
    pub id: String,
    path: PathBuf,
    _lock: File,
}

impl ProcessLock {
    /// Also clears away the files of the dead, so the caller must hold the store's start lock:
    /// another process could be between making its file and locking it.
    pub fn take(data_dir: &Path, address: SocketAddr) -> io::Result<Self> {
        let folder = folder(data_dir);
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if is_unlocked(&path) {
                // Its owner may have just removed it.
                let _ = fs::remove_file(path);
            }
        }

        let id = Uuid::new_v4().simple().to_string();
        let path = folder.join(&id);
        let mut lock = File::create(&path)?;
        lock.lock()?;
        write!(lock, "{address}")?;
        Ok(Self { id, path, _lock: lock })
    }
}

impl Drop for ProcessLock {
    fn drop(&mut self) {
        // The next start clears it otherwise.
        let _ = fs::remove_file(&self.path);
    }
}

pub fn is_dead(data_dir: &Path, process: &str) -> bool {
    is_unlocked(&folder(data_dir).join(process))
}

/// Where the gateways that now run on this store listen.
pub fn listeners(data_dir: &Path) -> Vec<SocketAddr> {
    let files = fs::read_dir(folder(data_dir)).into_iter().flatten().flatten();
    let held = files.map(|file| file.path()).filter(|path| !is_unlocked(path));
    held.filter_map(|path| fs::read_to_string(path).ok()?.parse().ok()).collect()
}

/// In doubt, a process is alive.
fn is_unlocked(path: &Path) -> bool {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => true,
        Ok(Err(TryLockError::WouldBlock | TryLockError::Error(_))) => false,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join("processes")
}
