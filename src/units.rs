//! The kinds of value that settings take, read as people type them.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use rust_decimal::Decimal;
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::money::parse_dollars;

/// Reads a number or a string with `parse`, and says what is `allowed` when that fails.
pub fn read_scalar<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    allowed: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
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

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }
    }

    deserializer.deserialize_any(Scalar(allowed, parse))
}

/// A length of time, such as `200ms` or `5m`. At most a year, so that adding it to now is safe.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl Span {
    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    fn parse(text: &str) -> Option<Self> {
        let duration = humantime::parse_duration(&text.to_lowercase()).ok()?;
        (duration <= Duration::from_hours(365 * 24)).then_some(Self(duration))
    }

    /// For timeouts, where zero would fail every call.
    pub fn above_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"a time above zero with its unit, such as "10s" or "5m", up to a year"#;
        read_scalar(deserializer, allowed, |text| {
            Self::parse(text).filter(|span| !span.0.is_zero())
        })
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"a time with its unit, such as "200ms" or "5m", up to a year"#;
        read_scalar(deserializer, allowed, Self::parse)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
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

/// How many times something may happen: at least once.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Count(pub usize);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, "a whole number from 1 to 1000", |text| {
            text.parse().ok().filter(|count| (1..=1000).contains(count)).map(Self)
        })
    }
}

/// Dollars per million tokens, exactly as typed.
#[derive(Clone, Copy, Debug)]
pub struct Rate(pub Decimal);

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#"dollars from 0 to 100000, such as 5, 0.14 or "$5.00""#;
        read_scalar(deserializer, allowed, |text| {
            parse_dollars(text).filter(|dollars| *dollars <= Decimal::from(100_000)).map(Self)
        })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.0.normalize())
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

serialize_as_displayed!(Span, Size, Rate);
