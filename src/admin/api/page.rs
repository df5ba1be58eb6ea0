//! `limit` and `offset`, by which long lists are read a page at a time.

use crate::admin::ApiError;
use crate::ledger::PageRange;

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

/// The page of a list that a request asks for.
#[derive(Clone, Copy)]
pub struct ApiPage(PageRange);

impl ApiPage {
    pub fn new(limit: Option<u32>, offset: u32) -> Result<Self, ApiError> {
        match limit.unwrap_or(DEFAULT_LIMIT) {
            limit @ 1..=MAX_LIMIT => Ok(Self(PageRange { limit, offset })),
            _ => Err(ApiError::invalid_query(format!("limit must be from 1 to {MAX_LIMIT}."))),
        }
    }

    /// The page, plus one row, which tells whether another page follows.
    pub fn rows_to_read(self) -> PageRange {
        PageRange { limit: self.0.limit + 1, ..self.0 }
    }

    /// Gives the next page's offset, if there is a next page.
    pub fn cut<T>(self, rows: &mut Vec<T>) -> Option<u32> {
        let PageRange { limit, offset } = self.0;
        let has_more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        offset.checked_add(limit).filter(|_| has_more)
    }
}
