//! What a process and its living descendants use together, from Linux's `/proc`.

use std::fs;
use std::time::Duration;

pub struct Usage {
    /// Of every thread, in user and kernel mode.
    pub cpu: Duration,
    pub resident_kib: f64,
    /// The part of that which is not the pages of its program and other files.
    pub own_kib: f64,
}

pub fn usage(pid: u32) -> Usage {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    let ticks: u32 = fields.skip(11).take(2).map(|ticks| ticks.parse::<u32>().unwrap()).sum();
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kib = |figure| {
        let value =
            status.lines().find_map(|line| line.strip_prefix(figure)?.split_whitespace().next());
        value.map_or(0.0, |it| it.parse().unwrap())
    };
    let own = Usage {
        cpu: Duration::from_millis(10) * ticks,
        resident_kib: kib("VmRSS:"),
        own_kib: kib("RssAnon:"),
    };
    children(pid).into_iter().map(usage).fold(own, |sum, child| Usage {
        cpu: sum.cpu + child.cpu,
        resident_kib: sum.resident_kib + child.resident_kib,
        own_kib: sum.own_kib + child.own_kib,
    })
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists.split_whitespace().map(|child| child.parse().unwrap()).collect()
}
