//! `steadygate prices MODEL`

use std::io::{self, Write};

use jiff::Timestamp;

use super::StoredPrices;
use crate::cli::CliError;
use crate::config::Config;
use crate::pricing::{Catalogue, CostSource, PricedModel, Rates};
use crate::reports::plain_table;

const HEADER: [&str; 8] =
    ["upstream", "prompt", "input", "cache read", "cache write", "for 1 h", "output", "source"];

/// Prompts' sizes in tokens, between the thresholds at which providers' rates step up.
const PROMPTS: [(&str, u64); 3] = [("short", 0), ("250k", 250_000), ("900k", 900_000)];

pub async fn run(model: &str, config: &Config) -> Result<(), CliError> {
    let (pricing, catalogue) = StoredPrices::pricing_of(config).await?;

    let mut rows = Vec::new();
    for upstream in &config.upstreams {
        let sent = upstream.models.get(model).map_or(model, String::as_str);
        let priced = PricedModel {
            alias: model,
            ..PricedModel::new(sent, upstream.url.without_query(), Timestamp::now())
        };

        let at_size = |(size, tokens)| Some((size, pricing.rates(priced, tokens)?));
        let mut by_size: Vec<(&str, Rates)> = PROMPTS.into_iter().filter_map(at_size).collect();
        by_size.dedup_by_key(|(_, rates)| *rates);

        let has_tiers = by_size.len() > 1;
        rows.extend(by_size.into_iter().map(|(size, rates)| {
            cells(upstream.name(), if has_tiers { size } else { "any" }, rates, &catalogue)
        }));
    }

    if rows.is_empty() {
        return Err(CliError::Message(format!(
            "{model:?} has no price in the file, in an upstream's stored list or in the {}; run \
            `steadygate prices update`, or give it one under [prices.{model:?}]",
            describe(&catalogue)
        )));
    }

    let table = plain_table(&HEADER, rows.into_iter(), |column| (2..=6).contains(&column));
    Ok(writeln!(io::stdout(), "{table}\n\nIn dollars per million tokens.")?)
}

fn cells(upstream: String, prompt: &str, rates: Rates, catalogue: &Catalogue) -> Vec<String> {
    let Rates { source, input, cache_read, cache_write, cache_write_1h, output } = rates;
    let source = match source {
        CostSource::Catalogue => describe(catalogue),
        other => <&str>::from(other).to_owned(),
    };
    let rates = [input, cache_read, cache_write, cache_write_1h, output].map(|it| it.to_string());
    [upstream, prompt.to_owned()].into_iter().chain(rates).chain([source]).collect()
}

fn describe(catalogue: &Catalogue) -> String {
    let (source, stored_at) = catalogue.origin();
    format!("catalogue ({source}, {})", stored_at.strftime("%F"))
}
