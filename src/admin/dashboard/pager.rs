//! Long tables, a page at a time.

use crate::ledger::PageRange;

/// A table's page number, and the links to the previous and next pages.
pub struct Pager {
    pub number: u32,
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Pager {
    const LEN: u32 = 50;

    /// The rows of page `number`, plus one, which tells whether another page follows.
    pub fn rows_to_read(number: u32) -> PageRange {
        PageRange {
            limit: Self::LEN + 1,
            offset: number.saturating_sub(1).saturating_mul(Self::LEN),
        }
    }

    /// Cuts `rows` to one page, and builds the links.
    pub fn cut<T>(number: u32, rows: &mut Vec<T>, link_to: impl Fn(&str) -> String) -> Self {
        let next = number.max(1).checked_add(1).filter(|_| rows.len() > Self::LEN as usize);
        rows.truncate(Self::LEN as usize);

        let link_to = |number: u32| link_to(&number.to_string());
        Self {
            number: number.max(1),
            previous: (number > 1).then(|| link_to(number - 1)),
            next: next.map(link_to),
        }
    }
}
