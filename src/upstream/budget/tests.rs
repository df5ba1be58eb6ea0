use super::*;

/// Starts `calls` at once and retries them round by round. Gives the attempts and the answers.
fn burst(budget: &Arc<Budget>, calls: usize, mut fails: impl FnMut() -> bool) -> (usize, usize) {
    let mut open: Vec<Share> = (0..calls).map(|_| Arc::clone(budget).join(true)).collect();
    let (mut attempts, mut answers) = (0, 0);
    for round in 1..=8 {
        attempts += open.len();
        open.retain_mut(|share| {
            if fails() {
                return round < 8 && share.withdraw();
            }
            share.answered();
            answers += 1;
            false
        });
    }
    (attempts, answers)
}

#[test]
fn it_is_ample_at_30_percent_for_any_size_of_burst() {
    let mut random = fastrand::Rng::with_seed(1);
    for size in [1, 5, 64, 2000] {
        let budget = Arc::default();
        let answers: usize =
            (0..20_000 / size).map(|_| burst(&budget, size, || random.f64() < 0.3).1).sum();
        assert!(answers + 5 >= 20_000 / size * size, "{answers} answers in bursts of {size}");
    }
}

#[test]
fn an_outage_draws_about_twice_the_calls_however_healthy_the_past() {
    let budget = Arc::default();
    burst(&budget, 10_000, || false);
    let attempts: usize = (0..20).map(|_| burst(&budget, 50, || true).0).sum();
    assert!((1900..=2050).contains(&attempts), "{attempts} attempts for 1000 calls");
}

#[tokio::test(start_paused = true)]
async fn a_lone_call_uses_all_its_attempts_and_a_quiet_minute_refills_the_reserve() {
    let budget = Arc::default();
    for _ in 0..20 {
        assert_eq!(burst(&budget, 1, || true), (8, 0));
    }
    assert!(burst(&budget, 3, || true).0 < 24);
    tokio::time::advance(QUIET).await;
    assert_eq!(burst(&budget, 3, || true).0, 24);
}
