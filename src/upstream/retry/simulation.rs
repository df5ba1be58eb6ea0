//! Outages, rate limits and stalls on a paused clock, under default settings.

mod simulator;

use std::time::Duration;

use simulator::{Arrival, SimulatedReply, Simulator, status};

use crate::upstream::failure::Cause;

const NEAR: Duration = Duration::from_millis(2);
const FAR: Duration = Duration::from_millis(100);
const SECOND: Duration = Duration::from_secs(1);

/// A function that makes a failing reply.
type Failing = fn() -> SimulatedReply;

const OUTAGES: [(&str, Failing); 6] = [
    ("503", || status(503, None)),
    ("500", || status(500, None)),
    ("522", || status(522, None)),
    ("504", || status(504, None)),
    ("resets", || SimulatedReply::Fail(Cause::Closed(String::new()))),
    ("a restart", || SimulatedReply::Fail(Cause::Connect(String::new()))),
];

fn down_for(time: Duration, failure: Failing) -> impl Fn(&Arrival<'_>) -> SimulatedReply {
    move |it| if it.now < time { failure() } else { SimulatedReply::Answer(SECOND) }
}

#[tokio::test(start_paused = true)]
async fn agents_outlast_an_outage_and_are_soon_answered_without_flooding_the_upstream() {
    for (name, failure) in OUTAGES {
        for (agents, seconds) in [(200, 3), (200, 30), (200, 300), (20, 30), (3, 30)] {
            let outage = SECOND * seconds;
            let log = Simulator::new("", FAR, down_for(outage, failure)).run(agents, 1).await;

            let case = format!("{agents} agents, {seconds} s of {name}");
            assert_eq!(log.failed_calls(), 0, "{case}");
            // A few calls cannot probe often with the attempts that may be billed.
            if agents == 200 || name != "resets" {
                assert!(log.took() < outage + 10 * SECOND, "{case}: {:?}", log.took());
            }
            let allowed = 2 * agents + 5 * seconds as usize;
            assert!(log.attempts.len() <= allowed, "{case}: {} attempts", log.attempts.len());
            let in_first_second = log.accepted.iter().filter(|at| **at < log.accepted[0] + SECOND);
            assert!(in_first_second.count() <= 30, "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_agent_outlasts_five_minutes_unless_it_may_be_its_own_fault() {
    for (name, failure) in OUTAGES {
        let log = Simulator::new("", FAR, down_for(300 * SECOND, failure)).run(1, 1).await;
        match name {
            "500" => assert!(log.failed_calls() == 1 && (60..66).contains(&log.took().as_secs())),
            "resets" => assert_eq!((log.failed_calls(), log.attempts.len()), (0, 8)),
            _ => assert!(log.failed_calls() == 0 && log.took() < 307 * SECOND, "{name}"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn slow_failures_get_four_attempts_that_span_five_minutes() {
    for delay in [3, 125] {
        let timeout = move |_: &Arrival<'_>| {
            let SimulatedReply::Fail(cause) = status(524, None) else {
                return SimulatedReply::Stall;
            };
            SimulatedReply::FailAfter(SECOND * delay, cause)
        };
        let log = Simulator::new("", FAR, timeout).run(1, 1).await;
        assert_eq!((log.failed_calls(), log.attempts.len()), (1, 4));
        assert!(log.attempts[3].0 > 300 * SECOND);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_that_outlasts_the_deadline_ends_every_call_then() {
    let log = Simulator::new("", FAR, |_| status(503, None)).run(200, 1).await;
    assert_eq!(log.failed_calls(), 200);
    assert!(log.calls.iter().all(|(_, ended, _)| (594..=600).contains(&ended.as_secs())));
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_calls_are_released_within_twenty_seconds() {
    let log = Simulator::new("", FAR, down_for(60 * SECOND, OUTAGES[0].1)).run(10_000, 1).await;
    assert!(log.failed_calls() == 0 && log.took() < 80 * SECOND, "{:?}", log.took());
}

#[tokio::test(start_paused = true)]
async fn a_request_that_fails_among_answers_ends_soon_and_slows_nobody() {
    for (code, attempts) in [(500, 4), (503, 8)] {
        let upstream = move |it: &Arrival<'_>| {
            if it.agent < 3 { status(code, None) } else { SimulatedReply::Answer(SECOND / 5) }
        };
        let log = Simulator::new("", NEAR, upstream).run(10, 200).await;
        assert_eq!(log.failed_calls(), 3);
        assert!(
            (0..3).all(|agent| (attempts..=attempts + 1).contains(&log.attempts_of(agent))),
            "{code}"
        );
        let mut answered = log.calls.iter().filter(|(_, _, was_answered)| *was_answered);
        assert!(answered.all(|(started, ended, _)| ended.abs_diff(*started) < SECOND / 4));
    }
}

#[tokio::test(start_paused = true)]
async fn chance_failures_kill_no_call_and_stall_no_run() {
    // Without failures a run takes 300 s. Frequent 429s cannot be told from a limit, and slow it most.
    let cases =
        [(500, 0.3, 360), (503, 0.3, 360), (503, 0.6, 450), (429, 0.1, 360), (429, 0.3, 750)];
    for (code, rate, seconds) in cases {
        let upstream = move |_: &Arrival<'_>| {
            if fastrand::f64() < rate {
                status(code, None)
            } else {
                SimulatedReply::Answer(10 * SECOND)
            }
        };
        let log = Simulator::new("", FAR, upstream).run(100, 30).await;
        assert_eq!(log.failed_calls(), 0, "{code} at {rate}");
        assert!(log.took() < seconds * SECOND, "{code} at {rate}: {:?}", log.took());
    }
}

#[tokio::test(start_paused = true)]
async fn quick_calls_that_often_fail_are_neither_blamed_nor_taken_for_an_outage() {
    for (rate, seconds) in [(0.1, 15), (0.3, 40), (0.6, 150)] {
        let upstream = move |_: &Arrival<'_>| {
            if fastrand::f64() < rate { status(500, None) } else { SimulatedReply::Answer(NEAR) }
        };
        let log = Simulator::new("", NEAR, upstream).run(500, 20).await;
        assert!(
            log.failed_calls() == 0 && log.took() < seconds * SECOND,
            "{rate}: {} {:?}",
            log.failed_calls(),
            log.took()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_calls_at_once_is_found_and_used() {
    for (agents, limit) in [(200, 50), (12, 4)] {
        for (calls, answer) in [(1, SECOND), (5, SECOND), (5, SECOND / 4), (3, 30 * SECOND)] {
            for (round_trip, retry_after) in [(NEAR, None), (FAR, None), (NEAR, Some(SECOND))] {
                let upstream = move |it: &Arrival<'_>| {
                    if it.in_flight < limit {
                        SimulatedReply::Answer(answer)
                    } else {
                        status(429, retry_after)
                    }
                };
                let log = Simulator::new("", round_trip, upstream).run(agents, calls).await;

                let ideal = answer * u32::try_from(agents * calls / limit).unwrap();
                let case = format!(
                    "{limit} at once, {calls} of {answer:?}, {round_trip:?}, {retry_after:?}"
                );
                check_limit(&log, ideal, &case);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_calls_in_some_time_is_found_and_used() {
    /// A rate limiter: how long an arrival must wait, given the limit and its window.
    type Wait = fn(&Arrival<'_>, usize, Duration) -> Duration;
    let sliding: Wait = |it, limit, window| {
        let oldest = it.accepted.iter().rev().nth(limit - 1);
        oldest.map_or(Duration::ZERO, |oldest| (*oldest + window).saturating_sub(it.now))
    };
    let fixed: Wait = |it, limit, window| {
        let into = Duration::from_nanos_u128(it.now.as_nanos() % window.as_nanos());
        let taken = it.accepted.iter().rev().take_while(|at| **at + into >= it.now).count();
        if taken < limit { Duration::ZERO } else { window.saturating_sub(into) }
    };
    let bucket: Wait = |it, limit, window| {
        let gap = window / u32::try_from(limit).unwrap();
        let full_at = it.accepted.iter().fold(Duration::ZERO, |full_at, at| full_at.max(*at) + gap);
        (full_at + gap).saturating_sub(it.now + window)
    };
    for (kind, wait) in [("sliding", sliding), ("fixed", fixed), ("bucket", bucket)] {
        for (agents, calls, limit, window) in
            [(200, 1, 100, 5), (200, 5, 100, 5), (20, 10, 10, 1), (5, 20, 1, 1), (50, 6, 60, 60)]
        {
            for (round_trip, answer, states_wait) in
                [(NEAR, NEAR, false), (FAR, SECOND, false), (FAR, SECOND, true)]
            {
                let window = SECOND * window;
                let upstream = move |it: &Arrival<'_>| match wait(it, limit, window) {
                    Duration::ZERO => SimulatedReply::Answer(answer),
                    wait => {
                        status(429, states_wait.then(|| Duration::from_secs(wait.as_secs() + 1)))
                    }
                };
                let log = Simulator::new("", round_trip, upstream).run(agents, calls).await;

                let ideal = window * u32::try_from(agents * calls / limit - 1).unwrap() + answer;
                let case = format!(
                    "{limit} in {window:?} ({kind}), {agents} agents of {calls}, {round_trip:?}, {states_wait}"
                );
                check_limit(&log, ideal, &case);
            }
        }
    }
}

fn check_limit(log: &simulator::SimulationLog, ideal: Duration, case: &str) {
    assert!(log.took() <= 2 * ideal, "{case}: {:?} for {ideal:?}", log.took());
    assert!(log.failed_attempts() < log.calls.len(), "{case}: {} 429s", log.failed_attempts());
    assert_eq!(log.failed_calls(), 0, "{case}");
}

#[tokio::test(start_paused = true)]
async fn once_a_limit_is_lifted_calls_soon_run_at_full_speed() {
    let limits: [fn(&Arrival<'_>) -> bool; 3] = [
        |_| true,
        |it| it.in_flight >= 5,
        |it| it.accepted.last().is_some_and(|last| it.now < *last + SECOND),
    ];
    for is_limited in limits {
        let upstream = move |it: &Arrival<'_>| {
            if it.now < 60 * SECOND && is_limited(it) {
                status(429, None)
            } else {
                SimulatedReply::Answer(SECOND)
            }
        };
        let log = Simulator::new("", FAR, upstream).run(200, 30).await;
        let late = log.calls.iter().filter(|(started, _, _)| *started > 72 * SECOND);
        assert!(late.clone().count() > 1000 && log.failed_calls() == 0);
        assert!(
            late.clone().all(|(started, ended, _)| ended.abs_diff(*started) < SECOND * 11 / 10)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn configured_limits_are_kept_and_used() {
    let log = Simulator::new("max_concurrent = 7", NEAR, |_| SimulatedReply::Answer(SECOND))
        .run(70, 1)
        .await;
    assert_eq!((log.most_in_flight, log.took().as_secs()), (7, 10));

    let log =
        Simulator::new("rpm = 120", NEAR, |_| SimulatedReply::Answer(SECOND)).run(300, 1).await;
    assert!(log.accepted.windows(121).all(|it| it[120] + 5 * NEAR >= it[0] + 60 * SECOND));
    assert_eq!(log.took().as_secs(), 150);
}

#[tokio::test(start_paused = true)]
async fn calls_that_all_hang_at_once_are_hedged_after_five_minutes() {
    let hanging = |it: &Arrival<'_>| {
        if it.now.as_secs() == 1 { SimulatedReply::Stall } else { SimulatedReply::Answer(SECOND) }
    };
    let log = Simulator::new("", FAR, hanging).run(200, 3).await;
    assert!(
        log.failed_calls() == 0 && (300..310).contains(&log.took().as_secs()),
        "{:?}",
        log.took()
    );
}

#[tokio::test(start_paused = true)]
async fn stalls_are_hedged_but_no_more_than_one_call_in_twenty_and_slowness_is_not() {
    let stalling = |rate| {
        move |_: &Arrival<'_>| {
            if fastrand::f64() < rate {
                SimulatedReply::Stall
            } else {
                SimulatedReply::Answer(SECOND)
            }
        }
    };
    let log = Simulator::new("", FAR, stalling(0.02)).run(200, 25).await;
    let longest =
        log.calls.iter().map(|(started, ended, _)| ended.abs_diff(*started)).max().unwrap();
    assert!(log.failed_calls() == 0 && (10..60).contains(&longest.as_secs()), "{longest:?}");

    let log = Simulator::new("", FAR, stalling(0.5)).run(200, 1).await;
    let hedges = log.attempts.iter().filter(|(at, _)| (SECOND..60 * SECOND).contains(at)).count();
    assert!((10..=12).contains(&hedges), "{hedges}");

    let log =
        Simulator::new("", FAR, |_| SimulatedReply::Answer(SECOND * fastrand::u32(600..2400)))
            .run(20, 10)
            .await;
    assert!(log.attempts.len() <= 202, "{}", log.attempts.len());
}
