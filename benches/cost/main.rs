//! What a call costs through each gateway, beside nginx copying its bytes. `benches/cost/run` starts
//! it. Arguments choose gateways and loads by name. Linux only.
#![expect(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "a benchmark")]

mod answers;
mod chart;
mod contenders;
#[path = "../support/family.rs"]
mod family;
mod loads;
mod measure;
mod memory;
mod requests;
mod scaling;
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

/// A table of the benchmark.
enum Part {
    Load(Load),
    Memory,
    Cores,
    Outage,
    Crowded,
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
    let loads = Load::ALL.map(|load| (load.name(), Part::Load(load)));
    let others = [
        ("memory", Part::Memory),
        ("cores", Part::Cores),
        ("outage", Part::Outage),
        ("crowded", Part::Crowded),
    ];

    let mut panels = Vec::new();
    for part in chosen(loads.into_iter().chain(others)) {
        match part {
            Part::Load(load) => panels.push((load.name(), compare(load, &kinds).await)),
            Part::Memory => memory::compare(&kinds[1..]).await,
            Part::Cores => scaling::cores().await,
            Part::Outage => scaling::outage().await,
            Part::Crowded => scaling::crowded().await,
        }
    }
    // The loads that all the gateways take.
    panels.retain(|(name, _)| ["small", "strangers", "chat", "paced"].contains(name));
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/cost.svg");
    std::fs::write(path, chart::draw(&panels)).unwrap();
    println!("The chart is in {path}");
}

fn is_named(name: &str) -> bool {
    std::env::args().any(|it| it.eq_ignore_ascii_case(name))
}

fn rounds() -> usize {
    if is_named("quick") { 1 } else { 3 }
}

/// Those that the arguments name, or all if they name none.
fn chosen<T>(all: impl Iterator<Item = (&'static str, T)>) -> Vec<T> {
    let (named, others): (Vec<_>, Vec<_>) = all.partition(|(name, _)| is_named(name));
    if named.is_empty() { others } else { named }.into_iter().map(|(_, it)| it).collect()
}

/// Gives each gateway's CPU as a multiple of nginx's.
async fn compare(load: Load, kinds: &[Kind]) -> Vec<(&'static str, Spread)> {
    let upstream = Upstream::start(!matches!(load, Load::Small | Load::Strangers), load.answers());
    let mut contenders = Vec::new();
    for kind in kinds.iter().filter(|kind| kind.can_take(load)) {
        contenders.push((Contender::start(*kind, load, &upstream, "0").await, Vec::new()));
    }
    // In turns, so that all meet the same moods of the machine. The first round warms them up.
    for round in 0..=rounds() {
        for (contender, runs) in &mut contenders {
            runs.extend(Some(measure::run(contender, load).await).filter(|_| round > 0));
        }
    }

    println!(
        "| {} | CPU a call, µs | × nginx | Calls a second | Added p50, ms | Added p99, ms |",
        load.name()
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
