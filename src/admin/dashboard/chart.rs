//! The geometry of charts. Every coordinate is a percentage, so that one SVG fits any width.

use std::fmt::Write;

use jiff::{Timestamp, ZonedDateTime};

use super::words;
use crate::ledger::SpendIncrement;
use crate::money::Usd;

/// The most steps drawn in a line. More could not be told apart.
const MAX_STEPS: usize = 1000;

/// A percentage, as SVG takes it.
#[derive(Clone, Copy)]
pub struct Percent(f64);

impl Percent {
    #[expect(clippy::cast_precision_loss, reason = "far finer than a pixel")]
    pub fn of(part: impl TryInto<i64>, whole: impl TryInto<i64>) -> Self {
        let part = part.try_into().unwrap_or(i64::MAX);
        let whole = whole.try_into().unwrap_or(i64::MAX);
        Self((100.0 * part as f64 / whole.max(1) as f64).clamp(0.0, 100.0))
    }

    /// Raises it to `least`, so that something brief stays visible.
    pub fn at_least(self, least: f64) -> Self {
        Self(self.0.max(least))
    }
}

impl std::fmt::Display for Percent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.2}%", self.0)
    }
}

/// A labelled position on an axis.
pub struct Tick {
    pub at: Percent,
    pub label: String,
}

/// A chart's vertical axis, from zero at the bottom to a round amount at the top.
pub struct Scale {
    step: i64,
    top: i64,
}

impl Scale {
    fn up_to(highest: Usd) -> Self {
        let highest = highest.nanos().max(1_000_000);
        let steps = (6..18).flat_map(|power| [1, 2, 5].map(|lead| lead * 10_i64.pow(power)));
        let step = steps.into_iter().find(|step| highest / 4 < *step).unwrap_or(highest);
        Self { step, top: ((highest - 1) / step + 1).saturating_mul(step) }
    }

    /// The position of `amount`, measured from the top.
    fn position(&self, amount: Usd) -> Percent {
        Percent::of(self.top - amount.nanos(), self.top)
    }

    pub fn ticks(&self) -> Vec<Tick> {
        let amounts = (0..=self.top / self.step).map(|index| Usd::from_nanos(index * self.step));
        let label = |amount: Usd| match amount.nanos() {
            _ if self.step % 1_000_000_000 == 0 => {
                format!("${}", words::number((amount.nanos() / 1_000_000_000).unsigned_abs()))
            }
            1.. if self.step % 10_000_000 == 0 => format!("${:.2}", amount.dollars()),
            _ => amount.brief(),
        };
        amounts.map(|amount| Tick { at: self.position(amount), label: label(amount) }).collect()
    }
}

/// A chart of stacked bars: spend over time, by series.
pub struct BarChart {
    pub scale: Scale,
    pub times: Vec<Tick>,
    pub bars: Vec<Bar>,
}

/// One series' rectangle in a stacked bar.
pub struct Bar {
    pub x: Percent,
    pub y: Percent,
    pub width: Percent,
    pub height: Percent,
    pub series: usize,
    pub title: String,
}

impl BarChart {
    /// Each column has a label, and an amount for each of the `series`.
    pub fn new(columns: &[(String, Vec<Usd>)], series: &[&str]) -> Self {
        let sums = columns.iter().map(|(_, amounts)| amounts.iter().copied().sum());
        let scale = Scale::up_to(sums.max().unwrap_or_default());
        let mut bars = Vec::new();
        let across = |tenths: usize| Percent::of(tenths, columns.len() * 10);

        for (column, (label, amounts)) in columns.iter().enumerate() {
            let mut sum = Usd::ZERO;
            for (index, (name, amount)) in series.iter().zip(amounts).enumerate() {
                if *amount <= Usd::ZERO {
                    continue;
                }
                sum += *amount;
                bars.push(Bar {
                    x: across(column * 10 + 1),
                    y: scale.position(sum),
                    width: across(8),
                    height: Percent::of(amount.nanos(), scale.top),
                    series: index,
                    title: format!("{label}, {name}: {}", amount.brief()),
                });
            }
        }

        let labelled = columns.iter().enumerate().rev().step_by(columns.len().div_ceil(7).max(1));
        let times = labelled
            .map(|(column, (label, _))| Tick { at: across(column * 10 + 5), label: label.clone() });
        Self { scale, times: times.collect(), bars }
    }
}

/// A line chart of a session's cumulative spend, with its cap.
pub struct SpendCurve {
    pub scale: Scale,
    pub times: [String; 2],
    /// In a box of 100 by 100.
    pub path: String,
    pub cap: Option<Tick>,
}

impl SpendCurve {
    pub fn new(
        start: Timestamp,
        increments: &[SpendIncrement],
        cap: Option<Usd>,
        now: &ZonedDateTime,
    ) -> Option<Self> {
        let start = start.min(increments.first()?.at);
        let end = increments.last()?.at;
        let spend = increments.iter().map(|it| it.spend).sum::<Usd>();
        let scale = Scale::up_to(spend.max(cap.unwrap_or_default()));

        // The last step gets a little room to show.
        let span = end.duration_since(start).as_millis() * 103 / 100;
        let mut path = "M0,100".to_owned();
        let mut sum = Usd::ZERO;
        for step in increments.chunks(increments.len().div_ceil(MAX_STEPS)) {
            sum += step.iter().map(|it| it.spend).sum();
            let across = Percent::of(step.last()?.at.duration_since(start).as_millis(), span);
            write!(path, "H{:.2}V{:.2}", across.0, scale.position(sum).0).ok()?;
        }

        Some(Self {
            times: [start, end].map(|at| words::moment(at, now)),
            path: path + "H100",
            cap: cap
                .map(|cap| Tick { at: scale.position(cap), label: format!("Cap {}", cap.brief()) }),
            scale,
        })
    }
}
