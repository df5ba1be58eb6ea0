//! What `/metrics` shows. Every label's value is ours or the operator's, but for a bounded set of models.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use rust_decimal::prelude::ToPrimitive;
use strum::VariantArray;

use crate::ledger::{FleetHealth, Outcome, Record, StoreHealth};
use crate::money::Usd;
use crate::wire::Tokens;

const PREFIX: &str = "steadygate";

/// Only a model that an upstream has answered for gets a label of its own, and only so many do.
const MAX_MODELS: usize = 100;
const OTHER_MODELS: &str = "(other)";

const FIRST_TOKEN_BUCKETS: [f64; 12] =
    [0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0, 300.0];

/// A label's name and value.
type Label = (&'static str, Cow<'static, str>);
/// A family of metrics with `N` labels.
type LabelledMetric<const N: usize, M = Counter> = Family<[Label; N], M>;
/// A counter of dollars.
type Dollars = Counter<f64, AtomicU64>;
/// A family of histograms of seconds, with one label.
type Timings = Family<[Label; 1], Histogram, fn() -> Histogram>;

/// The Prometheus metrics that are counted as calls run and end.
#[derive(Debug)]
pub struct Metrics {
    registry: Registry,
    models: Mutex<HashSet<String>>,
    pub in_flight: Gauge,
    calls: LabelledMetric<1>,
    attempts: LabelledMetric<1>,
    failures: LabelledMetric<4>,
    rescues: Counter,
    lost: Counter,
    first_token: Timings,
    queued: Counter<f64, AtomicU64>,
    tokens: LabelledMetric<2>,
    cost: LabelledMetric<2, Dollars>,
    possibly_billed: LabelledMetric<1, Dollars>,
    unpriced: Counter,
    estimated: Counter,
    notes: LabelledMetric<2>,
    refusals: LabelledMetric<1>,
    pub last_reload_failed: Gauge,
}

/// The state of the store, the fleet and the upstreams, read at each scrape.
#[derive(Debug)]
pub struct Readings {
    pub store: StoreHealth,
    pub fleet: Option<FleetHealth>,
    pub upstreams: Vec<UpstreamReading>,
}

/// The state of one upstream at a scrape.
#[derive(Debug)]
pub struct UpstreamReading {
    pub name: String,
    pub is_breaker_open: bool,
    pub waiting_calls: usize,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = Registry::with_prefix(PREFIX);
        let it = &mut registry;
        let first_token = Timings::new_with_constructor(|| Histogram::new(FIRST_TOKEN_BUCKETS));
        it.register(
            "first_token_seconds",
            "From a call's start to its answer's, retries included",
            first_token.clone(),
        );

        let metrics = Self {
            models: Mutex::default(),
            in_flight: register(it, "calls_in_flight", "Calls under way"),
            calls: register(it, "calls", "Calls on metered routes, by how they ended"),
            attempts: register(it, "attempts", "Attempts, whatever came of them"),
            failures: register(it, "attempt_failures", "Attempts that failed"),
            rescues: register(
                it,
                "rescues",
                "Calls that were answered whole after a failed attempt",
            ),
            lost: register(
                it,
                "lost_calls",
                "Calls that broke off, or failed for a cause that a retry might have mended",
            ),
            first_token,
            queued: register(it, "queued_seconds", "Time that calls have waited for an upstream"),
            tokens: register(it, "tokens", "Tokens, in kinds that do not overlap"),
            cost: register(it, "cost_usd", "What priced calls cost, estimates included"),
            possibly_billed: register(
                it,
                "possibly_billed_usd",
                "The likely cost of failed attempts that may have run",
            ),
            unpriced: register(
                it,
                "unpriced_calls",
                "Calls whose cost is unknown, and so in no sum",
            ),
            estimated: register(it, "estimated_calls", "Calls whose cost is an estimate"),
            notes: register(it, "notes", "Calls in which a rule fired"),
            refusals: register(it, "refusals", "Requests that the gateway itself turned away"),
            last_reload_failed: register(
                it,
                "last_reload_failed",
                "1 if the last SIGHUP met a bad configuration",
            ),
            registry,
        };

        // Prometheus sees no increase in a series that is born at 1.
        for outcome in Outcome::VARIANTS.iter().filter(|it| **it != Outcome::Running) {
            drop(metrics.calls.get_or_create(&[static_label("outcome", outcome.into())]));
        }
        metrics
    }

    pub fn count_refusal(&self, code: &str) {
        self.refusals.get_or_create(&[owned_label("code", code)]).inc();
    }

    pub(super) fn count_call(&self, record: &Record) {
        self.calls.get_or_create(&[static_label("outcome", record.outcome.into())]).inc();
        self.rescues.inc_by(record.was_rescued().into());
        self.lost.inc_by(record.was_lost().into());
        self.queued.inc_by(Duration::from_millis(record.queued_ms.into()).as_secs_f64());
        self.unpriced.inc_by(record.cost_usd.is_none().into());
        self.estimated.inc_by(record.estimated.into());
        record.refusal.iter().for_each(|code| self.count_refusal(code));

        let fired = [
            ("inject", &record.rules),
            ("observe", &record.observed_rules),
            ("observe", &record.withheld_rules),
        ];
        for (mode, rules) in fired {
            for rule in rules {
                self.notes
                    .get_or_create(&[owned_label("rule", rule), static_label("mode", mode)])
                    .inc();
            }
        }

        for attempt in &record.attempts {
            let upstream = || owned_label("upstream", &attempt.upstream);
            self.attempts.get_or_create(&[upstream()]).inc();
            if let Some(failure) = &attempt.failure {
                let status = attempt.status.map(|status| status.to_string()).unwrap_or_default();
                let labels = [
                    upstream(),
                    owned_label("class", &failure.class),
                    owned_label("failure", &failure.kind),
                    owned_label("status", &status),
                ];
                self.failures.get_or_create(&labels).inc();
            }
        }

        self.count_usage(record);
    }

    fn count_usage(&self, record: &Record) {
        let upstream = || owned_label("upstream", &record.upstream);
        for attempt in record.billing.iter().flat_map(|it| &it.unanswered) {
            if let Some((amount, _)) = attempt.cost.filter(|(amount, _)| *amount > Usd::ZERO) {
                let upstream = owned_label("upstream", &attempt.upstream);
                self.possibly_billed.get_or_create(&[upstream]).inc_by(dollars(amount));
            }
        }

        let Some(first_token) = record.first_token_ms else { return };
        self.first_token
            .get_or_create(&[upstream()])
            .observe(Duration::from_millis(first_token.into()).as_secs_f64());

        let model = self.model_label(&record.model);
        let Tokens { input, cache_read, cache_write, output } = record.tokens;
        let kinds = [
            ("input", input),
            ("cache_read", cache_read),
            ("cache_write", cache_write),
            ("output", output),
        ];
        for (kind, count) in kinds.into_iter().filter(|(_, count)| *count > 0) {
            self.tokens.get_or_create(&[model.clone(), static_label("kind", kind)]).inc_by(count);
        }

        if let Some(cost) = record.cost_usd {
            self.cost.get_or_create(&[model, upstream()]).inc_by(dollars(cost));
        }
    }

    fn model_label(&self, name: &str) -> Label {
        let mut models = self.models.lock();
        let has_label =
            models.contains(name) || (models.len() < MAX_MODELS && models.insert(name.to_owned()));
        if has_label { owned_label("model", name) } else { static_label("model", OTHER_MODELS) }
    }

    /// In Prometheus's text format.
    pub fn render(&self, readings: &Readings) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry)?;
        prometheus_text::encode(&mut text, &readings.registry())?;
        Ok(text)
    }
}

impl Readings {
    fn registry(&self) -> Registry {
        let Self { store, fleet, upstreams } = self;
        let mut registry = Registry::with_prefix(PREFIX);

        let gauges = [
            (
                "store_writable",
                "0 while the data folder cannot be written",
                Some(store.writable.into()),
            ),
            (
                "waiting_records",
                "Records that wait while the store cannot be written",
                Some(store.waiting_records),
            ),
            (
                "unshipped_records",
                "Entries of the outbox, not yet in Postgres",
                Some(fleet.as_ref().map_or(0, |it| it.unshipped_records)),
            ),
            (
                "refused_records",
                "Those of them that Postgres would not take",
                fleet.as_ref().map(|it| it.refused_records),
            ),
            (
                "database_reachable",
                "0 while Postgres is out of reach",
                fleet.as_ref().map(|it| it.reachable.into()),
            ),
        ];
        for (name, help, value) in gauges {
            if let Some(value) = value {
                registry.register(name, help, ConstGauge::<u64>::new(value));
            }
        }
        register::<Counter>(&mut registry, "dropped_records", "Records lost to a full queue")
            .inc_by(store.dropped_records);

        let open: LabelledMetric<1, Gauge> =
            register(&mut registry, "breaker_open", "1 while an upstream keeps failing");
        let queued: LabelledMetric<1, Gauge> =
            register(&mut registry, "queued_calls", "Calls that wait for an upstream");
        for upstream in upstreams {
            let label = [owned_label("upstream", &upstream.name)];
            open.get_or_create(&label).set(upstream.is_breaker_open.into());
            queued.get_or_create(&label).set(upstream.waiting_calls.try_into().unwrap_or(i64::MAX));
        }

        let build: LabelledMetric<1, Gauge> = register(&mut registry, "build_info", "Always 1");
        build.get_or_create(&[static_label("version", env!("CARGO_PKG_VERSION"))]).set(1);
        registry
    }
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn static_label(label: &'static str, value: &'static str) -> Label {
    (label, value.into())
}

fn owned_label(label: &'static str, value: &str) -> Label {
    (label, value.to_owned().into())
}

fn dollars(amount: Usd) -> f64 {
    amount.dollars().to_f64().unwrap_or_default()
}
