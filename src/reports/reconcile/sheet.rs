//! A file as rows of text under a header, whether a provider wrote it or a spreadsheet saved it.

use csv::{ReaderBuilder, StringRecord};
use serde_json::{Map, Value};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many rows of titles and notes may stand above the header.
const MAX_ROWS_ABOVE: usize = 30;

/// The cells of some columns of a table.
pub struct Sheet {
    /// Of the columns, in the form that [`column_name`] gives them.
    names: Vec<String>,
    pub rows: Vec<SheetRow>,
    /// Otherwise a comma in a number may be its decimal mark.
    pub has_commas_between: bool,
}

/// One row that is not empty.
pub struct SheetRow {
    /// Such as `line 7`, for errors.
    pub place: String,
    /// Some cell starts with "total" or "sum".
    pub may_be_total: bool,
    cells: Vec<String>,
}

impl Sheet {
    /// Keeps only the `wanted` columns. `None` if no row `is_header`.
    pub fn read(
        text: &str,
        wanted: &[&str],
        is_header: impl Fn(&[String]) -> bool,
    ) -> Result<Option<Self>, String> {
        if text.trim_start().starts_with(['[', '{'])
            && let Ok(document) = serde_json::from_str(text)
        {
            return Ok(Self::of_json(&document, wanted, is_header));
        }

        // The reader counts a line only at its `\n`.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        for separator in SEPARATORS {
            let reader = ReaderBuilder::new()
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            // Text in memory, in rows of any length, has no errors.
            let mut records = reader.into_records().flatten();
            let header = records
                .by_ref()
                .take(MAX_ROWS_ABOVE)
                .map(|it| names_in(&it))
                .find(|it| is_header(it));
            if let Some(header) = header {
                return Self::of_csv(
                    &header,
                    records.map(|it| (line_of(&it, &text), it)),
                    wanted,
                    separator,
                )
                .map(Some);
            }
        }
        Ok(None)
    }

    /// Empty if there is no such column.
    pub fn cell<'r>(&self, row: &'r SheetRow, name: &str) -> &'r str {
        let at = self.names.iter().position(|it| *it == column_name(name));
        at.and_then(|at| row.cells.get(at)).map_or("", String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(&column_name(name))
    }

    fn of_csv(
        header: &[String],
        records: impl Iterator<Item = (u64, StringRecord)>,
        wanted: &[&str],
        separator: u8,
    ) -> Result<Self, String> {
        let names = kept(header, wanted);
        if let Some(name) =
            names.iter().find(|name| header.iter().filter(|it| it == name).count() > 1)
        {
            return Err(format!("it has two columns named {name}"));
        }
        let places: Vec<usize> =
            names.iter().filter_map(|name| header.iter().position(|it| it == name)).collect();

        let mut rows = Vec::new();
        for (line, record) in records {
            let is_header_again = places
                .iter()
                .all(|at| record.get(*at).is_some_and(|it| column_name(it) == header[*at]));
            if is_header_again || record.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let place = format!("line {line}");
            if record.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
                return Err(format!(
                    "{place} has more cells than the header; a cell with a separator in it needs quotes"
                ));
            }
            let is_total = |cell: &str| {
                ["total", "grandtotal", "sum"].iter().any(|it| column_name(cell).starts_with(it))
            };
            let cells =
                places.iter().map(|at| record.get(*at).unwrap_or_default().trim().to_owned());
            rows.push(SheetRow {
                place,
                may_be_total: record.iter().take(3).any(is_total),
                cells: cells.collect(),
            });
        }
        Ok(Self { names, rows, has_commas_between: separator == b',' })
    }

    /// A list of objects, by itself or as `data`, as LiteLLM's API gives its logs.
    fn of_json(
        document: &Value,
        wanted: &[&str],
        is_header: impl Fn(&[String]) -> bool,
    ) -> Option<Self> {
        let items = document.as_array().or_else(|| document["data"].as_array())?;
        let objects: Vec<&Map<String, Value>> =
            items.iter().map(Value::as_object).collect::<Option<_>>()?;
        let header: Vec<String> = objects.first()?.keys().map(|name| column_name(name)).collect();
        let names = kept(&header, wanted);

        let row = |(index, object): (usize, &Map<String, Value>)| {
            let cell =
                |name: &String| match object.iter().find(|(key, _)| column_name(key) == *name) {
                    None | Some((_, Value::Null)) => String::new(),
                    Some((_, Value::String(text))) => text.clone(),
                    Some((_, other)) => other.to_string(),
                };
            SheetRow {
                place: format!("entry {}", index + 1),
                may_be_total: false,
                cells: names.iter().map(cell).collect(),
            }
        };
        let rows = objects.into_iter().enumerate().map(row).collect();
        is_header(&header).then_some(Self { names, rows, has_commas_between: true })
    }
}

/// Without letter case, spaces and punctuation, so that `Start Time` is `startTime`.
pub fn column_name(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

/// A record's position is before the empty lines above it.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    record.position().map_or(0, |at| {
        let rest =
            usize::try_from(at.byte()).ok().and_then(|at| text.get(at..)).unwrap_or_default();
        at.line() + rest.bytes().take_while(|byte| *byte == b'\n').count() as u64
    })
}

fn names_in(record: &StringRecord) -> Vec<String> {
    record.iter().map(column_name).collect()
}

fn kept(header: &[String], wanted: &[&str]) -> Vec<String> {
    wanted.iter().map(|name| column_name(name)).filter(|name| header.contains(name)).collect()
}
