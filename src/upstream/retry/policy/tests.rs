use super::*;
use crate::units::{ConfigDuration, Count};
use crate::upstream::routing::TargetTier;

const HEALTHY: TargetState = TargetState {
    upstream: 0,
    is_known: true,
    is_sticky: false,
    is_cooling_down: false,
    is_barred: false,
    tier: TargetTier { fallback_rank: 0, needs_translation: false },
    is_in_outage: false,
    pause: Duration::ZERO,
    failure_rate: 0.0,
};
const BACKUP: TargetState = TargetState { upstream: 1, ..HEALTHY };

const UNAVAILABLE: PastAttempt = PastAttempt {
    target: 0,
    started: Duration::ZERO,
    ended: Duration::ZERO,
    class: FailureClass::Transient,
    fault: Fault::Upstream,
    cost: FailureCost::Free,
    reach: Reach::NotRun,
    peers: PeerOutcomes::Alone,
    jitter: 0.0,
};
const RESET: PastAttempt =
    PastAttempt { cost: FailureCost::Billed, reach: Reach::MayHaveRun, ..UNAVAILABLE };
const SERVER_ERROR: PastAttempt =
    PastAttempt { class: FailureClass::Doubtful, reach: Reach::MayHaveRun, ..UNAVAILABLE };
const QUICK_504: PastAttempt = PastAttempt { class: FailureClass::Doubtful, ..UNAVAILABLE };
const SLOW_504: PastAttempt = PastAttempt { cost: FailureCost::BilledAndSlow, ..SERVER_ERROR };
const REFUSED: PastAttempt =
    PastAttempt { fault: Fault::Address, reach: Reach::NotArrived, ..UNAVAILABLE };
const LIMITED: PastAttempt = PastAttempt { fault: Fault::RateLimit, ..UNAVAILABLE };
const BAD_REQUEST: PastAttempt =
    PastAttempt { class: FailureClass::Final, fault: Fault::Request, ..UNAVAILABLE };
const DENIED: PastAttempt = PastAttempt { fault: Fault::Credential, ..BAD_REQUEST };

/// One row of a test's table: the policy's input.
struct Case {
    now: u64,
    failures: Vec<PastAttempt>,
    repeatable: Repeatable,
    targets: Vec<TargetState>,
    retry: RetrySettings,
}

/// The first of `count` such failures began with the call, and the others came just now, at
/// `now` seconds.
fn after(count: usize, failure: PastAttempt, now: u64) -> Case {
    let at = Duration::from_secs(now);
    let mut failures = vec![PastAttempt { started: at, ended: at, ..failure }; count];
    if count > 1 {
        failures[0] = failure;
    }
    Case {
        now,
        failures,
        repeatable: Repeatable::Always,
        targets: vec![HEALTHY],
        retry: RetrySettings::default(),
    }
}

fn new_call() -> Case {
    after(0, UNAVAILABLE, 0)
}

impl Case {
    fn to<const N: usize>(self, targets: [TargetState; N]) -> Self {
        Self { targets: targets.into(), ..self }
    }

    fn among(mut self, peers: PeerOutcomes) -> Self {
        self.failures.iter_mut().skip(1).for_each(|it| it.peers = peers);
        self
    }

    fn then(mut self, failure: PastAttempt) -> Self {
        self.failures.push(failure);
        self
    }

    fn repeatable(self, repeatable: Repeatable) -> Self {
        Self { repeatable, ..self }
    }

    fn set(mut self, change: impl FnOnce(&mut RetrySettings)) -> Self {
        change(&mut self.retry);
        self
    }

    /// Such as `1 now, 0 in 0.2 s`, with in brackets the wait for as long as nobody is answered.
    fn decided(&self) -> String {
        let now = Duration::from_secs(self.now);
        let call = RetryState {
            now,
            failures: &self.failures,
            repeatable: self.repeatable,
            targets: &self.targets,
        };
        let wait = |until: Duration| format!("{:.1} s", until.saturating_sub(now).as_secs_f64());
        let describe =
            |it: &TargetChoice| match (wait(it.not_before), wait(it.not_before_while_silent)) {
                _ if it.not_before_while_silent == now => format!("{} now", it.target),
                (soon, late) if soon == late => format!("{} in {soon}", it.target),
                (soon, late) => format!("{} in {soon} ({late})", it.target),
            };
        match decide(call, &self.retry) {
            RetryDecision::Try(choices) => {
                choices.iter().map(describe).collect::<Vec<_>>().join(", ")
            }
            RetryDecision::TryDespitePause(target) => format!("{target} despite its pause"),
            RetryDecision::GiveUp(reason) => format!("{reason:?}"),
        }
    }
}

fn check(table: impl IntoIterator<Item = (Case, &'static str)>) {
    for (row, (case, expected)) in table.into_iter().enumerate() {
        assert_eq!(case.decided(), expected, "row {row}");
    }
}

#[test]
fn passing_trouble_is_retried_until_the_deadline_or_a_count_that_was_set() {
    let attempts = |most| move |it: &mut RetrySettings| it.max_attempts = Some(Count(most));
    let doubtful =
        |most| move |it: &mut RetrySettings| it.max_doubtful_attempts = Some(Count(most));
    check([
        (new_call(), "0 now"),
        (new_call().set(|it| it.deadline = ConfigDuration::secs(0)), "0 now"),
        (after(1, UNAVAILABLE, 0), "0 in 0.2 s"),
        (after(3, UNAVAILABLE, 1), "0 in 0.8 s"),
        (after(150, UNAVAILABLE, 590), "0 in 2.5 s"),
        (after(1, PastAttempt { jitter: 1.0, ..UNAVAILABLE }, 0), "0 in 0.4 s"),
        (after(150, PastAttempt { jitter: 1.0, ..UNAVAILABLE }, 590), "0 in 5.0 s"),
        (after(150, UNAVAILABLE, 599), "DeadlinePassed"),
        (after(150, QUICK_504, 500), "0 in 2.5 s"),
        (after(2, UNAVAILABLE, 1).set(attempts(3)), "0 in 0.4 s"),
        (after(3, UNAVAILABLE, 1).set(attempts(3)), "TooManyAttempts"),
        (after(2, QUICK_504, 1).set(doubtful(2)), "TooManyDoubtfulAttempts"),
        (after(1, BAD_REQUEST, 0).to([HEALTHY, BACKUP]), "FinalFailure"),
    ]);
}

#[test]
fn billed_attempts_are_few_and_spaced_to_span_the_deadline() {
    check([
        (after(1, RESET, 0), "0 in 0.2 s"),
        (after(4, RESET, 3), "0 in 1.6 s (7.7 s)"),
        (after(7, RESET, 130), "0 in 2.5 s (300.0 s)"),
        (after(7, RESET, 500), "0 in 2.5 s (70.0 s)"),
        (
            after(7, RESET, 10).set(|it| it.max_backoff = Some(ConfigDuration::secs(5))),
            "0 in 2.5 s (5.0 s)",
        ),
        (after(8, RESET, 430), "TooManyBilledAttempts"),
        (after(8, RESET, 9).set(|it| it.max_attempts = Some(Count(99))), "TooManyBilledAttempts"),
        (after(1, SLOW_504, 0), "0 in 0.2 s (2.0 s)"),
        (after(3, SLOW_504, 30), "0 in 0.8 s (300.0 s)"),
        (after(4, SLOW_504, 330), "TooManyBilledAttempts"),
    ]);
}

#[test]
fn other_calls_show_whether_the_request_is_at_fault() {
    let flaky = TargetState { failure_rate: 0.3, ..HEALTHY };
    check([
        (after(3, SERVER_ERROR, 1).among(PeerOutcomes::Answered), "0 in 0.8 s"),
        (after(4, SERVER_ERROR, 2).among(PeerOutcomes::Answered), "RequestAtFault"),
        (after(7, UNAVAILABLE, 9).among(PeerOutcomes::Answered), "0 in 2.5 s"),
        (after(8, UNAVAILABLE, 9).among(PeerOutcomes::Answered), "RequestAtFault"),
        (after(11, SERVER_ERROR, 9).among(PeerOutcomes::Answered).to([flaky]), "0 in 2.5 s"),
        (after(12, SERVER_ERROR, 9).among(PeerOutcomes::Answered).to([flaky]), "RequestAtFault"),
        (after(50, LIMITED, 90).among(PeerOutcomes::Answered), "0 in 2.5 s"),
        (after(20, SERVER_ERROR, 59), "0 in 2.5 s"),
        (after(20, SERVER_ERROR, 60), "DoubtfulForTooLong"),
        (after(2, SERVER_ERROR, 200), "0 in 0.4 s"),
        (after(90, SERVER_ERROR, 400).among(PeerOutcomes::Failing), "0 in 2.5 s"),
    ]);
}

#[test]
fn an_address_that_has_never_answered_gets_about_ten_seconds() {
    let unknown = TargetState { is_known: false, ..HEALTHY };
    check([
        (after(5, REFUSED, 6).to([unknown]), "0 in 2.5 s"),
        (after(6, REFUSED, 8).to([unknown]), "UnknownAddress"),
        (after(6, REFUSED, 8).to([unknown, BACKUP]), "1 now"),
        (after(60, REFUSED, 300), "0 in 2.5 s"),
    ]);
}

#[test]
fn backups_and_other_keys_are_used_at_once() {
    let paused = |seconds| TargetState { pause: Duration::from_secs(seconds), ..HEALTHY };
    let sticky = TargetState { is_sticky: true, ..HEALTHY };
    let spent = TargetState { is_cooling_down: true, ..HEALTHY };
    let at_backup = PastAttempt { target: 1, ended: Duration::from_nanos(1), ..UNAVAILABLE };
    check([
        (after(1, UNAVAILABLE, 0).to([HEALTHY, BACKUP]), "1 now, 0 in 0.2 s"),
        (after(1, UNAVAILABLE, 0).then(at_backup).to([HEALTHY, BACKUP]), "0 in 0.2 s, 1 in 0.2 s"),
        (after(1, DENIED, 0).to([HEALTHY, BACKUP]), "1 now"),
        (after(1, DENIED, 0), "FinalFailure"),
        (new_call().to([sticky, BACKUP]), "0 now, 1 in 2.0 s"),
        (new_call().to([TargetState { is_barred: true, ..sticky }, BACKUP]), "1 now"),
        (new_call().to([TargetState { is_barred: true, ..HEALTHY }]), "Barred"),
        // Two keys of one upstream.
        (after(1, LIMITED, 0).to([HEALTHY, HEALTHY]), "0 now, 1 now"),
        (after(1, UNAVAILABLE, 0).to([HEALTHY, HEALTHY]), "0 in 0.2 s, 1 in 0.2 s"),
        (new_call().to([spent, HEALTHY]), "1 now"),
        (new_call().to([spent, spent]), "0 now, 1 now"),
        // The queue sees to a pause that ends in time.
        (after(1, LIMITED, 0).to([paused(599)]), "0 now"),
        (after(1, LIMITED, 0).to([paused(601)]), "PauseTooLong"),
        (new_call().to([paused(601), BACKUP]), "1 now"),
        (new_call().to([paused(601)]), "0 despite its pause"),
    ]);
}

#[test]
fn a_request_that_must_not_run_twice_is_repeated_only_where_it_did_not_run() {
    check([
        (after(1, UNAVAILABLE, 0).repeatable(Repeatable::UnlessRun), "0 in 0.2 s"),
        (after(1, RESET, 0).repeatable(Repeatable::UnlessRun), "NotRepeatable"),
        (after(1, SERVER_ERROR, 0).repeatable(Repeatable::UnlessRun), "NotRepeatable"),
        (after(1, REFUSED, 0).repeatable(Repeatable::UnlessArrived), "0 in 0.2 s"),
        (after(1, UNAVAILABLE, 0).repeatable(Repeatable::UnlessArrived), "NotRepeatable"),
        (after(1, REFUSED, 0).repeatable(Repeatable::Never), "NotRepeatable"),
        (after(1, DENIED, 0).to([HEALTHY, BACKUP]).repeatable(Repeatable::Never), "1 now"),
    ]);
}
