//! A value on its way into a table.

use std::borrow::Cow;

use serde::Serialize;

use crate::money::Usd;

/// One value in a row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    /// Less than any other.
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
}

impl Cell<'_> {
    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(integer) => Cell::Integer(integer),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
        }
    }
}

macro_rules! cells {
    ($($name:ident: $source:ty => $cell:expr,)*) => {$(
        impl<'a> From<$source> for Cell<'a> {
            fn from($name: $source) -> Self {
                $cell
            }
        }
    )*};
}

cells! {
    integer: i64 => Self::Integer(integer),
    count: u64 => Self::Integer(count.cast_signed()),
    count: u32 => Self::Integer(count.into()),
    status: u16 => Self::Integer(status.into()),
    flag: bool => Self::Integer(flag.into()),
    amount: Usd => Self::Integer(amount.nanos()),
    text: &'a str => Self::Text(text.into()),
    text: &'a String => Self::Text(text.into()),
    text: String => Self::Text(text.into()),
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
