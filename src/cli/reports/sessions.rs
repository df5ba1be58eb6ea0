//! `steadygate sessions`

use std::io::{self, Write};

use futures_util::TryStreamExt;

use crate::cli::store::with_store;
use crate::cli::{CliError, print_stderr};
use crate::config::Config;
use crate::reports::{self, SessionsQuery};

pub async fn sessions(query: &SessionsQuery, config: &Config) -> Result<(), CliError> {
    with_store(config, async |store| {
        let default_cap = config.budget.default_cap();
        let (mut pieces, remarks) = reports::list_sessions(store, query, default_cap).await?;
        for remark in remarks {
            print_stderr(&remark);
        }

        while let Some(text) = pieces.try_next().await? {
            io::stdout().write_all(text.as_bytes())?;
        }
        Ok(())
    })
    .await
}
