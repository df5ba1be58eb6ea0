//! Runs that live and answers that arrive whole while the upstream fails, on default settings and beside
//! no gateway. `cargo bench --bench reliability [-- outages limits stalls chance REQUESTS]`
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]
#![expect(clippy::cast_precision_loss, reason = "counts are small")]

mod bursts;
mod chance;
#[path = "../../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;

const PARTS: [&str; 4] = ["outages", "limits", "stalls", "chance"];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let requests = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(20_000);
    let named: Vec<String> = std::env::args().filter(|arg| PARTS.contains(&&**arg)).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|it| it == part);
    if is_wanted("outages") {
        bursts::outages().await;
    }
    if is_wanted("limits") {
        bursts::limits().await;
    }
    if is_wanted("stalls") {
        bursts::stalls().await;
    }
    if is_wanted("chance") {
        chance::table(requests).await;
    }
}
