//! `steadygate prices update`

use std::error::Error as StdError;
use std::fs::File;
use std::io::{self, Read, Write};
use std::time::Duration;

use jiff::Timestamp;
use url::{Position, Url};

use super::StoredPrices;
use crate::cli::CliError;
use crate::config::Config;
use crate::ledger::StoreLocation;
use crate::pricing::PriceData;
use crate::proxy;
use crate::text::decode;
use crate::upstream::root_cause;

/// The data is about 1 MB.
const MAX_LEN: usize = 32 << 20;
const TIMEOUT: Duration = Duration::from_mins(1);

/// Any error in reading or checking the price data.
type FetchError = Box<dyn StdError>;

pub async fn run(from: &str, config: &Config) -> Result<(), CliError> {
    let url = Url::parse(from).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    // A URL's password or query may be a secret.
    let source = url.as_ref().map_or(from, |it| &it[Position::BeforeHost..Position::AfterPath]);

    let bytes = match &url {
        Some(url) => download(url).await,
        None => read_file(from),
    };
    let (data, models) = bytes.and_then(|bytes| parse_feed(&bytes, source)).map_err(|cause| {
        CliError::Message(format!(
            "the prices are unchanged, since {source} cannot be used: {cause}"
        ))
    })?;

    // Makes the folder as a gateway would.
    StoreLocation { database: None, ..config.store() }.create().await?.close().await;
    let stored = StoredPrices::in_folder(&config.data_dir);
    let path = stored.path.display();
    stored
        .write(&data)
        .map_err(|cause| CliError::Message(format!("cannot write {path}: {cause}")))?;
    Ok(writeln!(io::stdout(), "Stored the prices of {models} models from {source} in {path}.")?)
}

/// Parses the price data, and counts its models.
fn parse_feed(bytes: &[u8], source: &str) -> Result<(PriceData, usize), FetchError> {
    if bytes.len() > MAX_LEN {
        return Err(format!("it is over the limit of {} MiB", MAX_LEN >> 20).into());
    }
    let data = PriceData::from_feed(&decode(bytes)?, source.to_owned(), Timestamp::now())?;
    let models = data.count_models()?;
    Ok((data, models))
}

/// Stops once it is over the limit, as does [`download`].
fn read_file(path: &str) -> Result<Vec<u8>, FetchError> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_LEN as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn download(url: &Url) -> Result<Vec<u8>, FetchError> {
    let download = async {
        let client = proxy::client_for(url).timeout(TIMEOUT).build()?;
        let mut answer = client.get(url.clone()).send().await?.error_for_status()?;
        let mut bytes = Vec::new();
        while bytes.len() <= MAX_LEN
            && let Some(chunk) = answer.chunk().await?
        {
            bytes.extend(chunk);
        }
        Ok(bytes)
    };
    download.await.map_err(|error: reqwest::Error| root_cause(&error.without_url()).into())
}
