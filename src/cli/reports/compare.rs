//! `steadygate compare`

use std::io::{self, Write};

use crate::cli::store::with_store;
use crate::cli::{CliError, print_stderr};
use crate::config::Config;
use crate::reports::{self, CompareQuery};

pub async fn compare(query: &CompareQuery, config: &Config) -> Result<(), CliError> {
    with_store(config, async |store| {
        let comparison = reports::compare(store, query).await?;
        comparison.remarks.iter().for_each(|remark| print_stderr(remark));
        Ok(io::stdout().write_all(comparison.text(query.format).as_bytes())?)
    })
    .await
}
