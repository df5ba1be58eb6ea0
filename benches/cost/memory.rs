//! What a gateway holds when it is idle, and for each open stream.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

use crate::contenders::{Contender, Kind};
use crate::family::{Usage, usage};
use crate::loads::{Load, Template};
use crate::support::{Api, millis};
use crate::upstream::Upstream;
use crate::{Spread, answers, requests};

struct Held {
    idle: Usage,
    kib_each: f64,
}

pub async fn compare(kinds: &[Kind]) {
    println!(
        "| memory | Idle after a priced call, MiB | Of that, not files' pages | Streams open | KiB for each |\n|---|---|---|---|---|"
    );
    for kind in kinds {
        let (streams, mut runs) = (kind.streams_to_hold(), Vec::new());
        for _ in 0..if kind.is_a_peer() { 1 } else { crate::rounds() } {
            runs.push(hold_streams(*kind, streams).await);
        }
        let median = |figure: fn(&Held) -> f64| Spread::of(runs.iter().map(figure)).median;
        println!(
            "| {} | {:.1} | {:.1} | {streams} | {:.0} |",
            kind.name(),
            median(|it| it.idle.resident_kib / 1024.0),
            median(|it| it.idle.own_kib / 1024.0),
            median(|it| it.kib_each)
        );
    }
    println!();
}

/// Opens the streams 50 at a time, each after a request of 100 KB, and keeps them waiting for their endings.
async fn hold_streams(kind: Kind, streams: u32) -> Held {
    let api = Api::Chat;
    let (may_end, ends) = watch::channel(true);
    let events = answers::events(api, &["begun".to_owned()], &[]);
    let upstream = Upstream::start(true, move |_| {
        let (start, ending) = (events[..2].concat(), events[2..].concat());
        let mut ends = ends.clone();
        let ending =
            async move { ends.wait_for(|it| *it).await.map(|_| ending).unwrap_or_default() };
        stream::iter([start]).chain(stream::once(ending)).map(Bytes::from).boxed()
    });
    let contender = Contender::start(kind, Load::Agent(api), &upstream, "0").await;
    let body = Template::new(&requests::conversation(api, 100_000).to_string()).fill(0);
    let open = async |session: u32| {
        let call = contender.call(api, body.clone(), Some(session as usize));
        let mut response = call.send().await.unwrap();
        assert!(response.chunk().await.unwrap().is_some() && response.status() == 200);
        response
    };

    open(0).await.text().await.unwrap();
    tokio::time::sleep(millis(2000)).await;
    let idle = usage(contender.pid());

    may_end.send_replace(false);
    let start = Instant::now();
    let responses: Vec<_> = stream::iter(0..streams).map(open).buffer_unordered(50).collect().await;
    tokio::time::sleep(millis(2000)).await;
    let kib_each = (usage(contender.pid()).resident_kib - idle.resident_kib) / f64::from(streams);
    assert!(start.elapsed() < Duration::from_mins(1), "the first streams may have timed out");

    may_end.send_replace(true);
    for response in responses {
        assert!(api.has_ended(&response.text().await.unwrap()));
    }
    contender.assert_all_metered().await;
    Held { idle, kib_each }
}
