//! The exports of LiteLLM, OpenRouter, Anthropic and OpenAI, as rows of cost.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde_json::Value;

use super::amounts::AmountReader;
use super::dates::{DateOrder, DateReader};
use super::sheet::{Sheet, SheetRow, column_name};
use crate::ledger::labels::to_label;

/// The columns of one provider's export. Of several for one thing, the first with a value counts.
#[derive(Debug)]
pub struct ExportFormat {
    pub provider: &'static str,
    /// `None` if a row is a day's sum, and not a call.
    pub id: Option<&'static str>,
    time: &'static [&'static str],
    model: &'static [&'static str],
    cost: &'static str,
    /// By how many millionths of a dollar the provider may have rounded a row.
    rounding: i64,
}

static FORMATS: [ExportFormat; 4] = [
    ExportFormat {
        provider: "LiteLLM",
        id: Some("request_id"),
        time: &["startTime"],
        model: &["model_group", "model"],
        cost: "spend",
        rounding: 0,
    },
    ExportFormat {
        provider: "OpenRouter",
        id: Some("generation_id"),
        time: &["created_at"],
        model: &["model_permaslug"],
        cost: "cost_total",
        rounding: 1,
    },
    ExportFormat {
        provider: "Anthropic",
        id: None,
        time: &["usage_date_utc"],
        model: &["model"],
        cost: "cost_usd",
        rounding: 5000,
    },
    ExportFormat {
        provider: "OpenAI",
        id: None,
        time: &["start_time_iso", "start_time"],
        model: &["line_item"],
        cost: "amount_value",
        rounding: 0,
    },
];

/// What the provider charged on the user's own key there, which the ledger counts as cost too.
const OWN_KEY_COST: &str = "byok_usage_inference";
const CURRENCY: &str = "amount_currency";

/// LiteLLM has its own id for a call in one of these, where `request_id` is the answer's.
const CALL_ID: &str = "litellm_call_id";
const METADATA: &str = "metadata";

/// A provider's export of what it charged.
#[derive(Debug)]
pub struct ProviderExport {
    pub(super) format: &'static ExportFormat,
    pub(super) rows: Vec<ExportRow>,
    pub(super) days: RangeInclusive<Date>,
    /// Calls that it has more than once, as when two exports are joined.
    pub(super) repeats: usize,
}

/// One call, or a part of one day's cost.
#[derive(Debug)]
pub struct ExportRow {
    pub ids: Vec<String>,
    pub day: Date,
    /// Empty if the export does not say.
    pub model: String,
    pub cost: Decimal,
}

impl ExportFormat {
    /// The most by which rounding can put `rows` of it and the ledger apart.
    pub fn tolerance(&self, rows: usize) -> Decimal {
        Decimal::new(self.rounding, 6) * Decimal::from(rows) + Decimal::new(5, 7)
    }

    fn fits(&self, has: impl Fn(&str) -> bool) -> bool {
        has(self.cost) && self.time.iter().any(|it| has(it))
    }
}

impl ProviderExport {
    /// An error names the line and the cause.
    pub fn read(text: &str, order: Option<DateOrder>) -> Result<Self, String> {
        let of_formats = FORMATS
            .iter()
            .flat_map(|it| [it.time, it.model, it.id.as_slice(), &[it.cost]].concat());
        let wanted: Vec<&str> =
            of_formats.chain([OWN_KEY_COST, CURRENCY, CALL_ID, METADATA]).collect();
        let is_header = |names: &[String]| {
            FORMATS.iter().any(|it| it.fits(|name| names.contains(&column_name(name))))
        };
        let sheet = Sheet::read(text, &wanted, is_header)?.ok_or_else(unknown_format)?;
        let format =
            FORMATS.iter().find(|it| it.fits(|name| sheet.has(name))).ok_or_else(unknown_format)?;

        let reader = RowReader::new(&sheet, format, order);
        let mut rows: Vec<ExportRow> = Vec::new();
        let mut by_id = HashMap::new();
        let mut repeats = 0;
        for row in &sheet.rows {
            let Some(read) =
                reader.read(row).map_err(|problem| format!("{}: {problem}", row.place))?
            else {
                continue;
            };
            match read.ids.first().and_then(|id| by_id.insert(id.clone(), read.cost)) {
                None => rows.push(read),
                Some(cost) if cost == read.cost => repeats += 1,
                Some(_) => {
                    return Err(format!(
                        "{}: an earlier row has the same id, and another cost",
                        row.place
                    ));
                }
            }
        }

        let days = rows.iter().map(|row| row.day);
        let (first, last) =
            days.clone().min().zip(days.max()).ok_or("it has a header, and no row")?;
        Ok(Self { format, rows, days: first..=last, repeats })
    }

    /// Single calls cost fractions of a cent, so whole cents throughout suggest a cell format.
    pub(super) fn seems_rounded(&self) -> bool {
        self.format.id.is_some() && self.rows.iter().all(|row| row.cost.round_dp(2) == row.cost)
    }
}

fn unknown_format() -> String {
    let columns =
        FORMATS.iter().map(|it| format!("{} and {} ({})", it.time[0], it.cost, it.provider));
    format!(
        "it is no export of costs: expected CSV, or a flat JSON list, with the columns {}",
        columns.collect::<Vec<_>>().join(", or ")
    )
}

/// Reads the rows of one sheet.
struct RowReader<'s> {
    sheet: &'s Sheet,
    format: &'static ExportFormat,
    amounts: AmountReader,
    dates: DateReader,
}

impl<'s> RowReader<'s> {
    fn new(sheet: &'s Sheet, format: &'static ExportFormat, order: Option<DateOrder>) -> Self {
        let amounts = sheet.rows.iter().map(|row| sheet.cell(row, format.cost));
        let dates = sheet.rows.iter().map(|row| first_value(sheet, row, format.time));
        Self {
            sheet,
            format,
            amounts: AmountReader::new(amounts, sheet.has_commas_between),
            dates: DateReader::new(dates, order),
        }
    }

    /// `None` for a sum that somebody has added.
    fn read(&self, row: &SheetRow) -> Result<Option<ExportRow>, String> {
        let Self { sheet, format, amounts, dates } = self;
        let cell = |name| sheet.cell(row, name);
        let day = match dates.read(first_value(sheet, row, format.time)) {
            Err(_) if row.may_be_total => return Ok(None),
            day => day.map_err(|problem| format!("{}: {problem}", format.time[0]))?,
        };
        if !matches!(&*cell(CURRENCY).to_lowercase(), "" | "usd") {
            return Err(format!(
                "its currency is {:?}, and the ledger's is US dollars",
                cell(CURRENCY)
            ));
        }

        let amount =
            |name| amounts.read(cell(name)).map_err(|problem| format!("{name}: {problem}"));
        // OpenAI lists a day without cost with no amount and no currency.
        let is_empty_day =
            sheet.has(CURRENCY) && cell(CURRENCY).is_empty() && cell(format.cost).is_empty();
        let mut cost = if is_empty_day { Decimal::ZERO } else { amount(format.cost)? };
        if !cell(OWN_KEY_COST).is_empty() {
            cost += amount(OWN_KEY_COST)?;
        }

        let metadata: Value = serde_json::from_str(cell(METADATA)).unwrap_or_default();
        let ids = [
            format.id.map_or("", cell),
            cell(CALL_ID),
            metadata[CALL_ID].as_str().unwrap_or_default(),
        ];
        // OpenAI's line item is like `gpt-5-2025-08-07, cached input`.
        let model = first_value(sheet, row, format.model).split(',').next().unwrap_or_default();
        let ids = ids.into_iter().filter(|id| !id.is_empty()).map(to_label).collect();
        Ok(Some(ExportRow { ids, day, model: to_label(model), cost }))
    }
}

fn first_value<'r>(sheet: &Sheet, row: &'r SheetRow, names: &[&str]) -> &'r str {
    names.iter().map(|name| sheet.cell(row, name)).find(|cell| !cell.is_empty()).unwrap_or_default()
}
