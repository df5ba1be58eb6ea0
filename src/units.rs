//! The kinds of value that settings take, read as people type them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use rust_decimal::Decimal;
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::money::{Usd, parse_amount};

/// Reads a number or a string with `parse`, and says what is `allowed` when that fails.
pub fn read_scalar<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    allowed: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
    /// A visitor that holds a description of what is allowed, and the parser.
    struct Scalar<T>(&'static str, fn(&str) -> Option<T>);

    impl<T> Visitor<'_> for Scalar<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            (self.1)(text.trim())
                .ok_or_else(|| E::custom(format!("`{text}` is not allowed, expected {}", self.0)))
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }
    }

    deserializer.deserialize_any(Scalar(allowed, parse))
}

/// Reads one of a few words in any case of letters.
pub fn read_word<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(from)?.trim().to_lowercase().into_deserializer())
}

/// A length of time, such as `200ms` or `5m`. At most a year, so that adding it to now is safe.
#[derive(Clone, Copy, Debug)]
pub struct ConfigDuration(pub Duration);

impl ConfigDuration {
    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let duration = humantime::parse_duration(&text.to_lowercase()).ok()?;
        (duration <= Duration::from_hours(365 * 24)).then_some(Self(duration))
    }

    /// For timeouts, where zero would fail every call.
    pub fn above_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"a time above zero with its unit, such as "10s" or "5m", up to a year"#;
        read_scalar(deserializer, allowed, |text| {
            Self::parse(text).filter(|duration| !duration.0.is_zero())
        })
    }
}

impl<'de> Deserialize<'de> for ConfigDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"a time with its unit, such as "200ms" or "5m", up to a year"#;
        read_scalar(deserializer, allowed, Self::parse)
    }
}

impl fmt::Display for ConfigDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A length of time in the calendar's range, such as `90d`: from a second to a century.
#[derive(Clone, Copy, Debug)]
pub struct Age(pub Duration);

impl Age {
    pub fn parse(text: &str) -> Option<Self> {
        // To humantime `3m` is minutes and `3M` months, so the case is kept where it can be.
        let parse = humantime::parse_duration;
        let duration = parse(text).or_else(|_| parse(&text.to_lowercase())).ok()?;
        let allowed = Duration::from_secs(1)..=Duration::from_hours(100 * 366 * 24);
        allowed.contains(&duration).then_some(Self(duration))
    }
}

impl<'de> Deserialize<'de> for Age {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"a time with its unit, such as "90d", "6months" or "2y""#;
        // Whoever means months by `m` must not lose records after minutes.
        read_scalar(deserializer, allowed, |text| {
            Self::parse(text).filter(|_| !text.ends_with(['m', 'M']))
        })
    }
}

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DAY: u64 = 24 * 60 * 60;
        match self.0.as_secs() {
            seconds if seconds.is_multiple_of(DAY) => write!(f, "{}d", seconds / DAY),
            seconds => write!(f, "{seconds}s"),
        }
    }
}

/// A number of bytes above zero, such as `64MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub usize);

impl Size {
    pub const fn mebibytes(count: usize) -> Self {
        Self(count << 20)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, r#"a size above zero, such as "64MiB" or "500KB""#, |text| {
            let bytes = usize::try_from(text.parse::<ByteSize>().ok()?.as_u64()).ok()?;
            (bytes > 0).then_some(Self(bytes))
        })
    }
}

impl fmt::Display for Size {
    /// In the largest unit that keeps the number exact.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
        let exact = units.into_iter().find(|(bytes, _)| self.0.is_multiple_of(*bytes));
        let (bytes, unit) = exact.unwrap_or((1, "B"));
        write!(f, "{} {unit}", self.0 / bytes)
    }
}

/// A number of times, from 1 to 1000.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Count(pub usize);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, "a whole number from 1 to 1000", |text| {
            text.parse().ok().filter(|count| (1..=1000).contains(count)).map(Self)
        })
    }
}

/// A whole number above zero, such as a limit or a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Positive(pub u32);

impl Positive {
    pub fn as_usize(self) -> usize {
        self.0.try_into().unwrap_or(usize::MAX)
    }
}

impl<'de> Deserialize<'de> for Positive {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, "a whole number above zero", |text| {
            text.parse().ok().filter(|number| *number > 0).map(Self)
        })
    }
}

/// A number of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TokenCount(pub u32);

impl<'de> Deserialize<'de> for TokenCount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, "a number of tokens, such as 200000", |text| {
            text.parse().ok().map(Self)
        })
    }
}

/// A price in dollars per million tokens or per search, exactly as typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rate(pub Decimal);

impl Rate {
    pub fn new(dollars: Decimal) -> Option<Self> {
        (dollars <= Decimal::from(100_000)).then_some(Self(dollars))
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"dollars from 0 to 100000, such as 5, 0.14 or "$5.00""#;
        read_scalar(deserializer, allowed, |text| parse_amount(text).and_then(Self::new))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.0.normalize())
    }
}

/// The most that a budget allows.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cap(pub Usd);

impl Cap {
    const ALLOWED: &str = r#"dollars from 0 to a billion, such as 5, 0.25 or "$5.00""#;

    fn parse(text: &str) -> Option<Self> {
        let dollars = parse_amount(text).filter(|it| *it <= Decimal::from(1_000_000_000))?;
        Usd::round(dollars).map(Self)
    }
}

impl FromStr for Cap {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("expected {}", Self::ALLOWED))
    }
}

impl<'de> Deserialize<'de> for Cap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, Self::ALLOWED, Self::parse)
    }
}

macro_rules! serialize_as_displayed {
    ($($unit:ty),*) => {$(
        impl Serialize for $unit {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}

serialize_as_displayed!(ConfigDuration, Age, Size, Rate);
