//! The 95% interval of a difference between two means.
//!
//! It is Welch's interval, after both samples have been given the lowest and the highest value that
//! either has. For passes and failures that is the interval of Agresti and Caffo. For costs it keeps
//! a small sample that has missed the long tail from looking certain.

use serde::Serialize;

/// With fewer sessions in either group, no interval is given.
pub const MIN_SESSIONS: usize = 8;

/// One measure's values, one for each session.
pub type Sample = Vec<f64>;

/// One group's mean less another's, with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Difference {
    /// `None` if either has too few values.
    pub fn between(sample: &[f64], baseline: &[f64]) -> Option<Self> {
        if sample.len().min(baseline.len()) < MIN_SESSIONS {
            return None;
        }

        let all = || sample.iter().chain(baseline).copied();
        let is_pass_or_fail = all().all(|value| [0.0, 1.0].contains(&value));
        let extremes = if is_pass_or_fail {
            [0.0, 1.0]
        } else {
            [all().reduce(f64::min)?, all().reduce(f64::max)?]
        };
        let [own, other] = [sample, baseline].map(|values| [values, &extremes].concat());

        let centre = mean(&own)? - mean(&other)?;
        let variance = variance_of_mean(&own)? + variance_of_mean(&other)?;
        let margin = student_975(count(&own) + count(&other) - 2.0) * variance.sqrt();

        let estimate = mean(sample)? - mean(baseline)?;
        let most = if is_pass_or_fail { 1.0 } else { f64::INFINITY };
        Some(Self {
            estimate,
            low: estimate.min(centre - margin).max(-most),
            high: estimate.max(centre + margin).min(most),
        })
    }

    /// Whether chance alone would hardly have made it. Sums of equal amounts may differ by a rounding.
    pub fn is_clear(&self) -> bool {
        const ROUNDING: f64 = 1e-10;
        self.low > ROUNDING || self.high < -ROUNDING
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / count(values))
}

fn variance_of_mean(values: &[f64]) -> Option<f64> {
    let mean = mean(values)?;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some(squares / (count(values) - 1.0) / count(values))
}

/// The 97.5th percentile of Student's t, by the Cornish-Fisher series.
fn student_975(degrees: f64) -> f64 {
    1.959_964 + 2.372_272 / degrees + 2.822_499 / degrees.powi(2)
}

#[expect(clippy::cast_precision_loss, reason = "no store has 2^52 sessions")]
fn count(values: &[f64]) -> f64 {
    values.len() as f64
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use fastrand::Rng;

    use super::*;

    const ROUNDS: u32 = 1000;

    /// A way to draw a session's value, and the true mean of that.
    type Population = (fn(&mut Rng) -> f64, f64);

    fn normal(random: &mut Rng) -> f64 {
        (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
    }

    fn passes(random: &mut Rng, rate: f64) -> f64 {
        (random.f64() < rate).into()
    }

    /// The shares of intervals that hold the true difference, and that leave out zero.
    fn simulate([one, other]: [Population; 2], sizes: [usize; 2]) -> (f64, f64) {
        let random = &mut Rng::with_seed(7);
        let (mut covering, mut clear) = (0, 0);
        for _ in 0..ROUNDS {
            let sample: Sample = (0..sizes[0]).map(|_| one.0(random)).collect();
            let baseline: Sample = (0..sizes[1]).map(|_| other.0(random)).collect();
            let difference = Difference::between(&sample, &baseline).unwrap();
            covering += u32::from((difference.low..=difference.high).contains(&(one.1 - other.1)));
            clear += u32::from(difference.is_clear());
        }
        (f64::from(covering) / f64::from(ROUNDS), f64::from(clear) / f64::from(ROUNDS))
    }

    #[test]
    fn intervals_cover_the_true_difference_for_passes_scores_and_long_tailed_costs() {
        let half: Population = (|it| passes(it, 0.5), 0.5);
        let most: Population = (|it| passes(it, 0.9), 0.9);
        let rare: Population = (|it| passes(it, 0.03), 0.03);
        let score: Population = (normal, 0.0);
        let wider: Population = (|it| 1.0 + 3.0 * normal(it), 1.0);
        let cost: Population = (|it| normal(it).exp(), 0.5_f64.exp());
        let dearer: Population = (|it| 2.0 * normal(it).exp(), 2.0 * 0.5_f64.exp());

        let pairs = [
            [half, half],
            [most, half],
            [rare, rare],
            [score, score],
            [wider, score],
            [cost, cost],
            [dearer, cost],
        ];
        for (index, pair) in pairs.into_iter().enumerate() {
            for sizes in [[8, 8], [10, 40], [25, 25], [200, 200]] {
                let (coverage, _) = simulate(pair, sizes);
                // Eight sessions often miss a long tail.
                let least = if sizes[0] == 8 { 0.92 } else { 0.94 };
                assert!(coverage >= least, "pair {index} of {sizes:?}: {coverage}");
            }
        }

        // Nor are they wider than they need be.
        assert!(simulate([half, half], [200, 200]).0 < 0.97);
        assert!(simulate([most, half], [25, 25]).1 > 0.85);
    }

    #[test]
    fn too_few_sessions_get_no_interval_and_all_passing_is_no_certainty() {
        assert!(Difference::between(&[1.0; 7], &[0.0; 100]).is_none());
        let alike = Difference::between(&[1.0; 10], &[1.0; 10]).unwrap();
        assert!(alike.low < -0.2 && alike.high > 0.2);
        assert!(Difference::between(&[1.0; 8], &[0.0; 8]).unwrap().high <= 1.0);
        assert!(!Difference::between(&[0.003; 9], &[0.003; 31]).unwrap().is_clear());
    }
}
