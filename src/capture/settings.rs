//! The `[capture]` table.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::units::{Age, Size, read_word};

/// Which calls are captured, and how much is kept of them for how long.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct CaptureSettings {
    #[serde(deserialize_with = "read_word")]
    pub calls: CapturedCalls,
    /// Of all files together.
    pub max_size: Size,
    pub keep: Age,
}

/// The calls whose requests and answers are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum CapturedCalls {
    Off,
    /// Those whose client got no whole answer
    Failed,
    All,
}

impl Default for CaptureSettings {
    fn default() -> Self {
        Self {
            calls: CapturedCalls::Off,
            max_size: Size::mebibytes(1024),
            keep: Age(Duration::from_hours(7 * 24)),
        }
    }
}
