//! How the cost changes with a second core, with calls that wait, and beside very large requests.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::sleep;

use crate::contenders::{Contender, Kind};
use crate::family::usage;
use crate::loads::{Load, Template};
use crate::support::{Api, millis};
use crate::upstream::Upstream;
use crate::{Spread, measure, requests, rounds};

/// The clients and the upstream share the second core with the gateway.
pub async fn cores() {
    println!(
        "| cores | Calls a second on one core | On two | CPU a call on one, µs | On two |\n|---|---|---|---|---|"
    );
    for load in [Load::Small, Load::Agent(Api::Chat), Load::Translated(Api::Messages)] {
        let upstream = Upstream::start(load != Load::Small, load.answers());
        let mut gateways = Vec::new();
        for cores in ["0", "0,1"] {
            gateways.push((
                Contender::start(Kind::Steadygate, load, &upstream, cores).await,
                Vec::new(),
            ));
        }
        for _ in 0..rounds() {
            for (gateway, runs) in &mut gateways {
                runs.push(measure::run(gateway, load).await);
            }
        }
        let both = |figure: fn(&measure::Run) -> f64| {
            let [one, two] = [0, 1].map(|at| Spread::of(gateways[at].1.iter().map(figure)).median);
            format!("{one:.0} | {two:.0}")
        };
        println!("| {} | {} | {} |", load.name(), both(|it| it.rate), both(|it| it.cpu_us));
    }
    println!();
}

/// Small calls arrive while the upstream answers 503, and wait until it is back.
pub async fn outage() {
    println!(
        "| outage: calls waiting | KiB for each | CPU a second while they wait, ms | CPU a call in all, µs |\n|---|---|---|---|"
    );
    let (load, template) = (Load::Small, Load::Small.request());
    // A gateway takes connections up to about half its limit on open files.
    let (open_files, _) = rlimit::Resource::NOFILE.get().unwrap();
    let most = u32::try_from(open_files / 2 - 100).unwrap_or(u32::MAX).min(10_000);
    for calls in [most / 10, most] {
        let upstream = Upstream::start(false, load.answers());
        let gateway = Contender::start(Kind::Steadygate, load, &upstream, "0").await;
        measure::call_until(Instant::now(), &gateway, load, &template, 0).await;
        sleep(millis(1000)).await;
        let idle = usage(gateway.pid());

        upstream.set_down(true);
        let call = async |number: u32| {
            sleep(Duration::from_secs(4) * number / calls).await;
            measure::call_until(Instant::now(), &gateway, load, &template, number as usize).await;
        };
        let watch = async {
            sleep(Duration::from_secs(6)).await;
            let before = usage(gateway.pid());
            sleep(Duration::from_secs(5)).await;
            let after = usage(gateway.pid());
            upstream.set_down(false);
            (after.resident_kib, after.cpu.saturating_sub(before.cpu) / 5)
        };
        let (_, (resident_kib, waiting)) = tokio::join!(join_all((0..calls).map(call)), watch);

        gateway.assert_all_metered().await;
        println!(
            "| {calls} | {:.0} | {} | {} |",
            (resident_kib - idle.resident_kib) / f64::from(calls),
            waiting.as_millis(),
            (gateway.cpu().saturating_sub(idle.cpu) / calls).as_micros()
        );
    }
    println!();
}

/// Paced streams, while requests of 20 MB come one after another.
pub async fn crowded() {
    println!("| crowded | An event's delay at p50, ms | At p99 | The longest |\n|---|---|---|---|");
    let upstream = Upstream::start(true, Load::Paced.answers());
    let large = Template::new(&requests::conversation(Api::Chat, 20_000_000).to_string()).fill(0);
    for kind in [Kind::None, Kind::Nginx, Kind::Steadygate] {
        let gateway = Contender::start(kind, Load::Paced, &upstream, "0").await;
        let mut runs = Vec::new();
        for _ in 0..rounds() {
            let end = Instant::now() + measure::UNDER_LOAD;
            let send_large = async {
                while Instant::now() < end {
                    let response =
                        gateway.call(Api::Chat, large.clone(), None).send().await.unwrap();
                    assert!(Load::Paced.is_whole(&response.bytes().await.unwrap()));
                }
            };
            runs.push(tokio::join!(measure::run(&gateway, Load::Paced), send_large).0);
        }
        let [p50, p99, max] = [0, 1, 2].map(|at| {
            Spread::of(runs.iter().map(|it| [it.p50_ms, it.p99_ms, it.max_ms][at])).median
        });
        println!("| {} | {p50:.2} | {p99:.2} | {max:.2} |", kind.name());
    }
    println!();
}
