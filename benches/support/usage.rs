//! What a process uses, from Linux's `/proc`.

use std::fs;

/// A figure of `/proc/PID/status` in MiB: `VmRSS` for now, `VmHWM` for the peak.
pub fn memory(pid: u32, figure: &str) -> f64 {
    memory_if_alive(pid, figure).unwrap()
}

pub fn memory_if_alive(pid: u32, figure: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(figure))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}

pub fn sockets(pid: u32) -> usize {
    let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    let targets = files.filter_map(|file| fs::read_link(file.ok()?.path()).ok());
    targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count()
}
