//! Shares out the process's limit on open files, so that sockets never take the store's.

/// Files kept for the store, the log, name look-ups and the connections that are being refused.
const RESERVED: u64 = 96;

/// Allowed even where the limit is too low to share out.
const MIN_CONNECTIONS: usize = 8;

/// Assumed where the limit cannot be read.
const USUAL_LIMIT: u64 = 1024;

/// How many clients may be connected at once. As many connections may be open to upstreams.
pub fn max_connections() -> usize {
    let limit = rlimit::Resource::NOFILE.get_soft().unwrap_or(USUAL_LIMIT);
    let each_side = limit.saturating_sub(RESERVED).min(u32::MAX.into()) / 2;
    usize::try_from(each_side).unwrap_or_default().max(MIN_CONNECTIONS)
}
