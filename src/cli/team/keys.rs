//! `steadygate keys`

mod flags;
mod list;

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use flags::KeyFlags;
use jiff::Timestamp;

use super::FormatFlag;
use crate::cli::store::open_store;
use crate::cli::{CliError, examples, print_stderr};
use crate::config::Config;
use crate::ledger::{ChangeSource, Key, KeyStatus, Store};
use crate::manage::forget;
use crate::manage::keys::{self, KeyManager};
use crate::reports::words::counted;

/// The subcommands of `steadygate keys`.
#[derive(Debug, clap::Subcommand)]
pub enum KeysCommand {
    /// Make a key, and print it this once
    #[command(after_help = examples::KEYS_CREATE)]
    Create {
        /// What reports call it
        #[arg(value_parser = keys::parse_name)]
        name: String,
        #[command(flatten)]
        flags: KeyFlags,
    },
    /// Change a key's terms; those that are not named stay
    #[command(after_help = examples::KEYS_UPDATE)]
    Update {
        name: String,
        #[command(flatten)]
        flags: KeyFlags,
    },
    /// Give a key a new secret, and print it this once
    #[command(after_help = examples::KEYS_ROTATE)]
    Rotate {
        name: String,
        /// How long the old secret goes on working
        #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
        grace: Duration,
    },
    /// Stop a key for good; its spend stays in the reports
    #[command(after_help = examples::KEYS_REVOKE)]
    Revoke { name: String },
    /// Erase a key and its holder's sessions, tags and captures; the amounts stay, under no name
    #[command(after_help = examples::KEYS_FORGET)]
    Forget { name: String },
    /// Show the keys, and their spend in this period
    #[command(after_help = examples::KEYS_LIST)]
    List(FormatFlag),
}

pub async fn run(command: KeysCommand, config: &Config) -> Result<(), CliError> {
    let store = match command {
        KeysCommand::Create { .. } => config.store().create().await?,
        _ => open_store(config).await?,
    };

    let keys = KeyManager { store: &store, via: ChangeSource::Cli };
    let result = match command {
        KeysCommand::List(format) => list::print(&store, format).await,
        KeysCommand::Create { name, flags } => create(keys, &name, flags, config).await,
        KeysCommand::Update { name, flags } => update(keys, &name, flags).await,
        KeysCommand::Rotate { name, grace } => rotate(keys, &name, grace).await,
        KeysCommand::Revoke { name } => revoke(keys, &name).await,
        KeysCommand::Forget { name } => forget(&store, name, config).await,
    };

    store.close().await;
    result
}

async fn create(
    keys: KeyManager<'_>,
    name: &str,
    flags: KeyFlags,
    config: &Config,
) -> Result<(), CliError> {
    let issued = keys.create(name, |key| flags.apply(key), print_secret).await?;
    if issued.others_retire_at.is_some() {
        print_stderr(&"a revoked key had this name, and its sessions and spend pass to this one");
    }
    print_expiry(&issued.key);
    print_stderr(&format_args!(
        "key {name} is in {}. Its secret is not shown again.",
        config.store()
    ));
    Ok(())
}

async fn update(keys: KeyManager<'_>, name: &str, flags: KeyFlags) -> Result<(), CliError> {
    if flags.is_empty() {
        return Err(CliError::Message("name what to change, such as --budget 80".to_owned()));
    }
    print_expiry(&keys.update(name, |key| flags.apply(key)).await?);
    print_stderr(&format_args!("key {name} is updated"));
    Ok(())
}

async fn rotate(keys: KeyManager<'_>, name: &str, grace: Duration) -> Result<(), CliError> {
    let issued = keys.rotate(name, grace, print_secret).await?;
    print_expiry(&issued.key);
    let retired_at = issued.others_retire_at.unwrap_or_default();
    print_stderr(&format_args!("the old secret of key {name} works until {retired_at:.0}"));
    Ok(())
}

async fn revoke(keys: KeyManager<'_>, name: &str) -> Result<(), CliError> {
    keys.revoke(name).await?;
    print_stderr(&format_args!("key {name} is revoked"));
    Ok(())
}

async fn forget(store: &Store, name: String, config: &Config) -> Result<(), CliError> {
    let calls = forget::forget(store, &name, ChangeSource::Cli).await?;
    print_stderr(&format_args!(
        "key {name} is forgotten, and the totals keep {} under no name",
        counted(calls, "call")
    ));

    let captures =
        forget::erase_captures(&config.data_dir, UNIX_EPOCH, move |owner, _| owner == name).await;
    captures.map(drop).map_err(|cause| {
        CliError::Message(format!(
            "its captures could not be deleted, which the next gateway here will do: {cause}"
        ))
    })
}

fn print_secret(secret: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{secret}")
}

/// Prints when the key expires, to show how `--expires` was read.
fn print_expiry(key: &Key) {
    if let Some(expiry) = key.expires_at {
        let verb =
            if key.status(Timestamp::now()) == KeyStatus::Expired { "expired" } else { "expires" };
        print_stderr(&format_args!("key {} {verb} at {expiry:.0}", key.name));
    }
}
