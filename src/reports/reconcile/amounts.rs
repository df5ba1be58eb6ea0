//! Amounts as spreadsheets write them.

use rust_decimal::Decimal;

use crate::money::parse_amount;

/// Reads the amounts of one file, which has one decimal mark throughout.
#[derive(Clone, Copy)]
pub struct AmountReader {
    /// `None` if no amount shows it.
    mark: Option<char>,
}

impl AmountReader {
    /// Finds the mark in the first of `cells` that can be read in only one way.
    pub fn new<'c>(mut cells: impl Iterator<Item = &'c str>, has_commas_between: bool) -> Self {
        let shown = cells.find_map(|cell| match (with_mark(cell, '.'), with_mark(cell, ',')) {
            (Some(_), None) => Some('.'),
            (None, Some(_)) => Some(','),
            _ => None,
        });
        Self { mark: shown.or(has_commas_between.then_some('.')) }
    }

    pub fn read(self, cell: &str) -> Result<Decimal, String> {
        let readings = ['.', ','].map(|mark| with_mark(cell, mark));
        match (self.mark, readings) {
            (Some('.'), [Some(amount), _]) | (Some(','), [_, Some(amount)]) => Ok(amount),
            (None, [Some(one), Some(other)]) if one == other => Ok(one),
            (_, [None, None]) => Err(format!("{cell:?} is not an amount of US dollars")),
            (None, _) => Err(format!(
                "{cell:?} may have a decimal mark or a thousands mark; save the amounts with more decimals"
            )),
            (Some(mark), _) => Err(format!(
                "{cell:?} has another decimal mark than the `{mark}` of the amounts before it"
            )),
        }
    }
}

/// `None` unless `cell` is an amount whose decimal mark, if it has one, is `mark`.
fn with_mark(cell: &str, mark: char) -> Option<Decimal> {
    let text = cell
        .to_lowercase()
        .replace("usd", "")
        .replace("us$", "")
        .replace('$', "")
        .replace('\u{2212}', "-");
    let text = text.trim().trim_start_matches('\'');
    let negative = text.strip_prefix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let text = negative.unwrap_or(text).trim().trim_start_matches('+');

    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<&str> =
        whole.split(|it: char| it.is_whitespace() || ".,'\u{2019}".contains(it)).collect();
    let is_grouped = groups[0].len() <= 3
        && !groups[0].starts_with('0')
        && !groups[0].is_empty()
        && groups[1..].iter().all(|group| group.len() == 3);
    if (groups.len() > 1 && !is_grouped) || fraction.contains(['.', ',']) || text.contains('_') {
        return None;
    }

    let point = if fraction.is_empty() { "" } else { "." };
    let amount = parse_amount(&[&groups.concat(), point, fraction].concat())?;
    // Far more is no cost, and could overflow a sum.
    let amount = Some(amount).filter(|it| *it < Decimal::from(1_000_000_000))?.round_dp(9);
    Some(if negative.is_some() { -amount } else { amount })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str], has_commas_between: bool) -> Result<Vec<String>, String> {
        let reader = AmountReader::new(cells.iter().copied(), has_commas_between);
        cells.iter().map(|cell| Ok(reader.read(cell)?.normalize().to_string())).collect()
    }

    #[test]
    fn one_amount_shows_the_mark_of_all() {
        assert_eq!(
            read(&["1.234", "0,003", "1.234,5", "1,2E-05"], false).unwrap(),
            ["1234", "0.003", "1234.5", "0.000012"]
        );
        assert_eq!(
            read(&["1,234", "$ 0.50", "(2.5)", "0E-6176"], false).unwrap(),
            ["1234", "0.5", "-2.5", "0"]
        );
        assert_eq!(read(&["1.234", "7"], true).unwrap(), ["1.234", "7"]);
    }

    #[test]
    fn a_doubt_is_an_error() {
        assert!(read(&["1.234", "7"], false).unwrap_err().contains("thousands mark"));
        assert!(read(&["0.5", "0,5"], false).unwrap_err().contains("another decimal mark"));
        for cell in ["", "€5", "n/a", "1e99", "1,23,4"] {
            assert!(read(&[cell], true).unwrap_err().contains("not an amount"), "{cell}");
        }
    }
}
