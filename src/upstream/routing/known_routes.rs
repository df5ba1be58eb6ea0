//! Which dialects an upstream has shown that it speaks, where its settings do not say.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::wire::{DIALECTS, Dialect};

/// After this a missing route is tried again, since it may have been missing only during a deploy.
const MISSING_FOR: Duration = Duration::from_mins(10);

/// What is known of an upstream's route for each dialect.
#[derive(Debug, Default)]
pub struct KnownRoutes(Mutex<[RouteState; DIALECTS.len()]>);

/// What is known of one route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum RouteState {
    #[default]
    Unknown,
    Answers,
    MissingUntil(Instant),
}

impl KnownRoutes {
    pub fn has_answered(&self, dialect: &dyn Dialect) -> bool {
        self.0.lock()[index_of(dialect)] == RouteState::Answers
    }

    pub fn is_missing(&self, dialect: &dyn Dialect) -> bool {
        let state = self.0.lock()[index_of(dialect)];
        matches!(state, RouteState::MissingUntil(until) if Instant::now() < until)
    }

    pub fn note_answer(&self, dialect: &dyn Dialect) {
        self.0.lock()[index_of(dialect)] = RouteState::Answers;
    }

    pub fn note_missing(&self, dialect: &dyn Dialect) {
        self.0.lock()[index_of(dialect)] = RouteState::MissingUntil(Instant::now() + MISSING_FOR);
    }
}

fn index_of(dialect: &dyn Dialect) -> usize {
    DIALECTS.iter().position(|it| *it == dialect).unwrap_or(0)
}
