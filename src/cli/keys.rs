//! `steadygate keys`

mod flags;
mod list;

use std::io::{self, Write};
use std::time::Duration;

use flags::KeyFlags;
use jiff::Timestamp;

use super::reports::open_store;
use super::{CliError, examples, print_stderr};
use crate::access::secret;
use crate::config::Config;
use crate::ledger::queries;
use crate::ledger::{Key, KeyEdit, KeyStatus, Store, owner};

const MAX_NAME_LEN: usize = 64;

/// The subcommands of `steadygate keys`.
#[derive(Debug, clap::Subcommand)]
pub enum KeysCommand {
    /// Make a key, and print it this once
    #[command(after_help = examples::KEYS_CREATE)]
    Create {
        /// What reports call it
        #[arg(value_parser = parse_new_name)]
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
    /// Show the keys, and their spend in this period
    #[command(after_help = examples::KEYS_LIST)]
    List {
        /// How to print them
        #[arg(long, default_value = "table", ignore_case = true)]
        format: list::KeysFormat,
    },
}

pub async fn run(command: KeysCommand, config: &Config) -> Result<(), CliError> {
    let store = match command {
        KeysCommand::Create { .. } => config.store().create().await?,
        _ => open_store(config).await?,
    };

    let result = match command {
        KeysCommand::List { format } => list::print(&store, format).await,
        // The change would reach only this node, and soon be overwritten.
        _ if store.is_fleet_node().await => Err(CliError::Usage(
            "this data folder is a node's in a fleet, whose keys are in Postgres; add --database-url".to_owned(),
        )),
        KeysCommand::Create { name, flags } => create(&store, name, flags, config).await,
        KeysCommand::Update { name, flags } => update(&store, &name, flags).await,
        KeysCommand::Rotate { name, grace } => rotate(&store, &name, grace).await,
        KeysCommand::Revoke { name } => revoke(&store, &name).await,
    };

    store.close().await;
    result
}

async fn create(
    store: &Store,
    name: String,
    flags: KeyFlags,
    config: &Config,
) -> Result<(), CliError> {
    let salt = store.salt().await?;
    let mut edit = queries::edit_keys(store).await?;
    match edit.find(&name).await? {
        Some(Key { revoked_at: None, .. }) => {
            return Err(CliError::Usage(format!(
                "there is already a key {name}; `keys rotate {name}` gives it a new secret"
            )));
        }
        Some(_) => print_stderr(&format_args!(
            "a revoked key had this name, and its sessions and spend pass to this one"
        )),
        None => {}
    }

    let mut key = Key { name, created_at: Timestamp::now(), ..Key::default() };
    flags.apply(&mut key)?;
    edit.save(&key).await?;
    issue_secret(edit, &key, &salt, Timestamp::UNIX_EPOCH).await?;

    print_stderr(&format_args!(
        "key {} is in {}. Its secret is not shown again.",
        key.name,
        config.store()
    ));
    Ok(())
}

async fn update(store: &Store, name: &str, flags: KeyFlags) -> Result<(), CliError> {
    if flags.is_empty() {
        return Err(CliError::Usage("name what to change, such as --budget 80".to_owned()));
    }

    let mut edit = queries::edit_keys(store).await?;
    let mut key = find_unrevoked(&mut edit, name).await?;
    flags.apply(&mut key)?;
    edit.save(&key).await?;
    edit.commit().await?;

    print_expiry(&key);
    print_stderr(&format_args!("key {name} is updated"));
    Ok(())
}

async fn rotate(store: &Store, name: &str, grace: Duration) -> Result<(), CliError> {
    let salt = store.salt().await?;
    let mut edit = queries::edit_keys(store).await?;
    let key = find_unrevoked(&mut edit, name).await?;
    let retired_at = Timestamp::now()
        .checked_add(grace)
        .map_err(|_| CliError::Usage("--grace is too long".to_owned()))?;
    issue_secret(edit, &key, &salt, retired_at).await?;
    print_stderr(&format_args!("the old secret of key {name} works until {retired_at:.0}"));
    Ok(())
}

async fn revoke(store: &Store, name: &str) -> Result<(), CliError> {
    let mut edit = queries::edit_keys(store).await?;
    let mut key = find(&mut edit, name).await?;
    key.revoked_at.get_or_insert_with(Timestamp::now);
    edit.save(&key).await?;
    edit.commit().await?;
    print_stderr(&format_args!("key {name} is revoked"));
    Ok(())
}

/// Gives `key` a new secret and prints it. It commits only after printing, since a secret that
/// nobody has seen would lock the holder out.
async fn issue_secret(
    mut edit: KeyEdit,
    key: &Key,
    salt: &[u8],
    others_retire_at: Timestamp,
) -> Result<(), CliError> {
    let secret = secret::generate()?;
    edit.replace_secret(&key.name, &secret::hash(salt, secret.as_bytes()), others_retire_at)
        .await?;

    let printed = writeln!(io::stdout(), "{secret}");
    printed.map_err(|cause| {
        CliError::Usage(format!("cannot print the key, so nothing was changed: {cause}"))
    })?;

    edit.commit().await?;
    print_expiry(key);
    Ok(())
}

async fn find(edit: &mut KeyEdit, name: &str) -> Result<Key, CliError> {
    let shown = secret::quote_unless_secret(name);
    edit.find(name).await?.ok_or_else(|| {
        CliError::Usage(format!("there is no key named {shown}; `keys list` lists them"))
    })
}

async fn find_unrevoked(edit: &mut KeyEdit, name: &str) -> Result<Key, CliError> {
    let key = find(edit, name).await?;
    if key.revoked_at.is_some() {
        return Err(CliError::Usage(format!(
            "key {name} has been revoked; `keys create {name}` makes a new one"
        )));
    }
    Ok(key)
}

/// Prints when the key expires, to show how `--expires` was read.
fn print_expiry(key: &Key) {
    if let Some(expiry) = key.expires_at {
        let verb =
            if key.status(Timestamp::now()) == KeyStatus::Expired { "expired" } else { "expires" };
        print_stderr(&format_args!("key {} {verb} at {expiry:.0}", key.name));
    }
}

fn parse_new_name(name: &str) -> Result<String, String> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "._-@+".contains(c));
    if !is_plain || name.len() > MAX_NAME_LEN {
        Err(format!(
            "expected up to {MAX_NAME_LEN} bytes of letters, digits and ._-@+, with a letter or digit first"
        ))
    } else if !owner::is_key(name) || secret::is_gateway_key(name.as_bytes()) {
        Err("the gateway itself uses this name, so choose another".to_owned())
    } else {
        Ok(name.to_owned())
    }
}
