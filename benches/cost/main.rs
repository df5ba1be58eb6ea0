//! What a call costs through each gateway, beside nginx copying its bytes. `benches/cost/run` starts
//! it. Arguments choose gateways and loads by name. Linux only.
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

mod chart;
mod contenders;
#[path = "../support/family.rs"]
mod family;
mod loads;
mod measure;
#[path = "../../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the tests")]
mod support;
mod upstream;

use contenders::{Contender, Kind};
use loads::Load;
use measure::Run;
use rustix::thread::{CpuSet, sched_setaffinity};
use upstream::Upstream;

/// The median of several runs, and their range.
#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    low: f64,
    high: f64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut second_core = CpuSet::new();
    second_core.set(1);
    sched_setaffinity(None, &second_core).unwrap();
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut kinds = chosen(
        Kind::ALL.into_iter().filter(|kind| kind.is_installed()).map(|kind| (kind.name(), kind)),
    );
    kinds.retain(|kind| !matches!(kind, Kind::None | Kind::Nginx));
    kinds.splice(..0, [Kind::None, Kind::Nginx]);
    let extras = [("memory", None)].into_iter();
    let loads = chosen(Load::ALL.into_iter().map(|load| (load.name(), Some(load))).chain(extras));

    let mut panels = Vec::new();
    for load in loads {
        match load {
            Some(load) => panels.push((load.name(), compare(load, &kinds).await)),
            None => compare_memory(&kinds[1..]).await,
        }
    }
    // The chart compares all the gateways, and not all of them translate.
    panels.retain(|(name, _)| {
        Load::ALL.iter().any(|it| it.name() == *name && it.client() == support::Api::Chat)
    });
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/cost.svg");
    std::fs::write(path, chart::draw(&panels)).unwrap();
    println!("The chart is in {path}");
}

fn is_named(name: &str) -> bool {
    std::env::args().any(|it| it.eq_ignore_ascii_case(name))
}

/// Those that the arguments name, or all if they name none.
fn chosen<T>(all: impl Iterator<Item = (&'static str, T)>) -> Vec<T> {
    let (named, others): (Vec<_>, Vec<_>) = all.partition(|(name, _)| is_named(name));
    if named.is_empty() { others } else { named }.into_iter().map(|(_, it)| it).collect()
}

/// Gives each gateway's CPU as a multiple of nginx's.
async fn compare(load: Load, kinds: &[Kind]) -> Vec<(&'static str, Spread)> {
    let upstream = Upstream::start(load.script());
    let mut contenders = Vec::new();
    for kind in kinds.iter().filter(|kind| kind.can_take(load)) {
        contenders.push((Contender::start(*kind, &upstream, "0").await, Vec::new()));
    }
    // In turns, so that all meet the same moods of the machine. The first round warms them up.
    for round in 0..=if is_named("quick") { 1 } else { 5 } {
        for (contender, runs) in &mut contenders {
            runs.extend(Some(measure::run(contender, load).await).filter(|_| round > 0));
        }
    }

    println!(
        "| {}: {} | CPU a call, µs | × nginx | Calls a second | Added p50, ms | Added p99, ms |",
        load.name(),
        load.description()
    );
    println!("|---|---|---|---|---|---|");
    let (direct, nginx, mut ratios) = (&contenders[0].1, &contenders[1].1, Vec::new());
    for (contender, runs) in &contenders {
        contender.assert_all_metered().await;
        let against = |base: &[Run], figure: fn(&Run, &Run) -> f64| {
            Spread::of(runs.iter().zip(base).map(|(run, base)| figure(run, base)))
        };
        let (name, ratio) =
            (contender.kind.name(), against(nginx, |run, nginx| run.cpu_us / nginx.cpu_us));
        println!(
            "| {name} | {:.0} | {ratio} | {:.0} | {:.2} | {:.2} |",
            against(direct, |run, _| run.cpu_us).median,
            against(direct, |run, _| run.rate).median,
            against(direct, |run, direct| run.p50_ms - direct.p50_ms).median,
            against(direct, |run, direct| run.p99_ms - direct.p99_ms).median,
        );
        ratios.extend((contender.kind != Kind::None).then_some((name, ratio)));
    }
    println!();
    ratios
}

async fn compare_memory(kinds: &[Kind]) {
    println!(
        "| memory | Idle, MiB | Streams open | KiB for each, after a 100 KB request |\n|---|---|---|---|"
    );
    for kind in kinds {
        let (streams, mut idle, mut each) = (kind.streams_to_hold(), Vec::new(), Vec::new());
        for _ in 0..3 {
            let held = measure::hold_streams(*kind, streams, "0").await;
            idle.push(held.idle_kib / 1024.0);
            each.push(held.kib_each);
        }
        println!(
            "| {} | {:.1} | {streams} | {} |",
            kind.name(),
            Spread::of(idle).median,
            Spread::of(each)
        );
    }
    // Each stream takes two descriptors, in the gateway and again here.
    let limit = rlimit::getrlimit(rlimit::Resource::NOFILE).unwrap().0;
    let streams = u32::try_from(10_000.min(limit / 2 - 50)).unwrap();
    let held = measure::hold_streams(Kind::Steadygate, streams, "0,1").await;
    println!(
        "\nsteadygate held {streams} streams on two cores, in {:.0} KiB each, and ended and metered them all.\n",
        held.kib_each
    );
}

impl Spread {
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self { median: values[values.len() / 2], low: values[0], high: values[values.len() - 1] }
    }
}

impl std::fmt::Display for Spread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self { median, low, high }, places) = (self, if self.median < 10.0 { 2 } else { 0 });
        write!(f, "{median:.places$} ({low:.places$} to {high:.places$})")
    }
}
