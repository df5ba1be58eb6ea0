//! Amounts of money, as whole nanodollars.

use std::borrow::Cow;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_DOLLAR: i64 = 1_000_000_000;

/// An amount of US dollars, never negative. Prints and serialises as an exact decimal, such as
/// `0.054399`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(i64);

impl Usd {
    pub const ZERO: Self = Self(0);
    pub const SMALLEST: Self = Self(1);

    pub fn from_nanos(nanos: i64) -> Self {
        Self(nanos.max(0))
    }

    pub fn nanos(self) -> i64 {
        self.0
    }

    /// Rounds to the nearest nanodollar. `None` for an amount that is negative or out of range.
    pub fn round(dollars: Decimal) -> Option<Self> {
        let nanos = half_up(dollars.checked_mul(NANOS_PER_DOLLAR.into())?, 0).to_i64()?;
        (nanos >= 0).then_some(Self(nanos))
    }

    pub fn dollars(self) -> Decimal {
        Decimal::new(self.0, 9).normalize()
    }

    /// The amount at a glance: `$0`, `<$0.001`, `$0.019` or `$12.35`.
    pub fn brief(self) -> String {
        let to_a_tenth_cent = half_up(self.dollars(), 3);
        if self == Self::ZERO {
            "$0".to_owned()
        } else if self.0 < NANOS_PER_DOLLAR / 1000 {
            "<$0.001".to_owned()
        } else if to_a_tenth_cent < Decimal::ONE {
            format!("${to_a_tenth_cent:.3}")
        } else {
            format!("${:.2}", half_up(self.dollars(), 2))
        }
    }
}

fn half_up(amount: Decimal, places: u32) -> Decimal {
    amount.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero)
}

/// Reads an amount as people and programs write them: `5`, `5.0`, `$5.00` or `1.2e-05`.
pub fn parse_amount(text: &str) -> Option<Decimal> {
    let text = text.trim();
    let number = text.strip_prefix('$').unwrap_or(text).trim_start();
    let dollars = if number.contains(['e', 'E']) {
        dollars_from_float(number.parse().ok()?)?
    } else {
        Decimal::from_str(number).ok()?
    };
    (dollars >= Decimal::ZERO).then_some(dollars)
}

/// The decimal that a float was written as: `0.14`, not its binary neighbour.
pub fn dollars_from_float(dollars: f64) -> Option<Decimal> {
    Decimal::from_str(&dollars.to_string()).ok()
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Stops at zero.
impl Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_nanos(self.0 - other.0)
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dollars().fmt(f)
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Cow::<str>::deserialize(deserializer)?;
        let amount = parse_amount(&text).and_then(Self::round);
        amount.ok_or_else(|| de::Error::custom("expected an amount of dollars"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usd(text: &str) -> Usd {
        Usd::round(parse_amount(text).unwrap()).unwrap()
    }

    #[test]
    fn reads_the_forms_that_people_and_programs_write() {
        for five in ["5", "5.0", "$5.00", " $ 5 ", "5e0"] {
            assert_eq!(usd(five).nanos(), 5_000_000_000, "{five}");
        }
        assert_eq!(usd("1.2e-05").nanos(), 12_000);
        for bad in ["", "$", "-1", "five", "1,5", "NaN", "inf", "1e99"] {
            assert_eq!(parse_amount(bad), None, "{bad}");
        }
    }

    #[test]
    fn prints_exactly_and_rounds_half_up() {
        assert_eq!(usd("0.054399000").to_string(), "0.054399");
        assert_eq!(usd("0").to_string(), "0");
        assert_eq!(usd("100").to_string(), "100");
        assert_eq!(usd("0.0000000005").to_string(), "0.000000001");
    }

    #[test]
    fn brief_amounts_never_hide_a_small_one() {
        let cases = [
            ("0", "$0"),
            ("0.000000001", "<$0.001"),
            ("0.00099", "<$0.001"),
            ("0.001", "$0.001"),
            ("0.0185", "$0.019"),
            ("0.5", "$0.500"),
            ("0.9996", "$1.00"),
            ("12.345", "$12.35"),
        ];
        for (amount, brief) in cases {
            assert_eq!(usd(amount).brief(), brief);
        }
    }
}
