//! Makes, changes, rotates and revokes gateway keys.

use std::io;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::ManageError;
use super::refuse_fleet_node;
use crate::access::secret;
use crate::ledger::edits::TermsEdit;
use crate::ledger::labels::{self, MAX_LEN, MAX_TAGS};
use crate::ledger::{Change, ChangeAction, ChangeKind, ChangeSource, Key, Store, owner};

const MAX_NAME_LEN: usize = 64;
const MAX_PATTERNS: usize = 256;

/// Changes the keys of one store, and logs each change as having come by one way.
#[derive(Clone, Copy)]
pub struct KeyManager<'a> {
    pub store: &'a Store,
    pub via: ChangeSource,
}

/// A key with a new secret, which is stored nowhere.
pub struct IssuedKey {
    pub key: Key,
    pub secret: String,
    /// Until when its earlier secrets work. `None` if its name never had any.
    pub others_retire_at: Option<Timestamp>,
}

impl KeyManager<'_> {
    /// `hand_over` is given the secret before the key counts, since one that nobody has seen would
    /// lock the holder out.
    pub async fn create(
        self,
        name: &str,
        set_terms: impl FnOnce(&mut Key) -> Result<(), String>,
        hand_over: impl FnOnce(&str) -> io::Result<()>,
    ) -> Result<IssuedKey, ManageError> {
        let name =
            parse_name(name).map_err(|problem| ManageError::Invalid(format!("name: {problem}")))?;
        let mut key = Key { name, created_at: Timestamp::now(), ..Key::default() };
        set_terms(&mut key).and_then(|()| check_terms(&mut key)).map_err(ManageError::Invalid)?;

        let salt = self.store.salt().await?;
        let mut edit = self.begin().await?;
        let others_retire_at = match edit.find_key(&key.name).await? {
            Some(Key { revoked_at: None, .. }) => return Err(ManageError::KeyExists(key.name)),
            revoked => revoked.map(|_| Timestamp::UNIX_EPOCH),
        };
        edit.save_key(&key).await?;

        let change =
            self.change(&key, ChangeAction::Created).with_terms(&Value::Null, &terms(&key));
        let secret = issue_secret(&mut edit, &key, &salt, Timestamp::UNIX_EPOCH, hand_over).await?;
        edit.commit(&change).await?;
        Ok(IssuedKey { key, secret, others_retire_at })
    }

    pub async fn update(
        self,
        name: &str,
        set_terms: impl FnOnce(&mut Key) -> Result<(), String>,
    ) -> Result<Key, ManageError> {
        let mut edit = self.begin().await?;
        let mut key = find_unrevoked(&mut edit, name).await?;
        let before = terms(&key);
        set_terms(&mut key).and_then(|()| check_terms(&mut key)).map_err(ManageError::Invalid)?;

        let change = self.change(&key, ChangeAction::Updated).with_terms(&before, &terms(&key));
        if !change.after.is_empty() {
            edit.save_key(&key).await?;
            edit.commit(&change).await?;
        }
        Ok(key)
    }

    /// The old secret goes on working for `grace`.
    pub async fn rotate(
        self,
        name: &str,
        grace: Duration,
        hand_over: impl FnOnce(&str) -> io::Result<()>,
    ) -> Result<IssuedKey, ManageError> {
        let too_long = |_| ManageError::Invalid("the grace is too long".to_owned());
        let retired_at = Timestamp::now().checked_add(grace).map_err(too_long)?;
        let salt = self.store.salt().await?;
        let mut edit = self.begin().await?;
        let key = find_unrevoked(&mut edit, name).await?;

        let secret = issue_secret(&mut edit, &key, &salt, retired_at, hand_over).await?;
        let grace = json!({"grace": (!grace.is_zero()).then(|| humantime::format_duration(grace).to_string())});
        edit.commit(&self.change(&key, ChangeAction::Rotated).with_terms(&Value::Null, &grace))
            .await?;
        Ok(IssuedKey { key, secret, others_retire_at: Some(retired_at) })
    }

    pub async fn revoke(self, name: &str) -> Result<(), ManageError> {
        let mut edit = self.begin().await?;
        let mut key = find(&mut edit, name).await?;
        if key.revoked_at.is_none() {
            key.revoked_at = Some(Timestamp::now());
            edit.save_key(&key).await?;
            edit.commit(&self.change(&key, ChangeAction::Revoked)).await?;
        }
        Ok(())
    }

    async fn begin(self) -> Result<TermsEdit, ManageError> {
        refuse_fleet_node(self.store).await?;
        Ok(TermsEdit::begin(self.store).await?)
    }

    fn change(self, key: &Key, action: ChangeAction) -> Change {
        Change::new(self.via, ChangeKind::Key, &key.name, action)
    }
}

pub fn parse_name(name: &str) -> Result<String, String> {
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

pub fn parse_pattern(text: &str) -> Result<String, &'static str> {
    let is_pattern = |it: &&str| {
        !matches!(*it, "" | "none" | "all")
            && it.len() <= MAX_LEN
            && !it.contains(|c: char| c.is_control() || c == ',')
    };
    Some(text.trim())
        .filter(is_pattern)
        .map(str::to_owned)
        .ok_or("expected a model's name, a pattern such as 'gpt-*', or '*' for every model")
}

/// Refuses terms that could not be typed as flags, and brings the others into their stored form.
fn check_terms(key: &mut Key) -> Result<(), String> {
    let patterns: Result<Vec<_>, _> = key.models.iter().map(|it| parse_pattern(it)).collect();
    key.models = patterns.map_err(|problem| format!("models: {problem}"))?;
    if key.models.iter().any(|it| it == "*") {
        key.models.clear();
    }

    for (name, value) in &key.tags {
        let tag = format!("{name}={value}");
        if super::budgets::parse_tag(&tag).is_err()
            || labels::tag(&tag) != Ok((name.clone(), value.clone()))
        {
            return Err(format!(
                "tags: expected names and values such as team and infra, without commas or outer spaces, in at most {MAX_LEN} bytes"
            ));
        }
    }
    if key.tags.len() > MAX_TAGS {
        return Err(format!("a key may have {MAX_TAGS} tags at most"));
    } else if key.models.len() > MAX_PATTERNS {
        return Err(format!("a key may name {MAX_PATTERNS} models at most"));
    }

    // The store keeps no finer time, and the log must not take the rest for a change.
    key.expires_at =
        key.expires_at.and_then(|at| Timestamp::from_millisecond(at.as_millisecond()).ok());
    Ok(())
}

/// As the log has them, where a limit that is not set is null.
fn terms(key: &Key) -> Value {
    json!({
        "budget_usd": key.budget_usd,
        "period": key.period,
        "models": Some(&key.models).filter(|it| !it.is_empty()),
        "rpm": key.rpm,
        "tags": Some(&key.tags).filter(|it| !it.is_empty()),
        "expires_at": key.expires_at,
    })
}

async fn issue_secret(
    edit: &mut TermsEdit,
    key: &Key,
    salt: &[u8],
    others_retire_at: Timestamp,
    hand_over: impl FnOnce(&str) -> io::Result<()>,
) -> Result<String, ManageError> {
    let secret = secret::generate().map_err(ManageError::SecretLost)?;
    edit.replace_secret(&key.name, &secret::hash(salt, secret.as_bytes()), others_retire_at)
        .await?;
    hand_over(&secret).map_err(ManageError::SecretLost)?;
    Ok(secret)
}

async fn find(edit: &mut TermsEdit, name: &str) -> Result<Key, ManageError> {
    edit.find_key(name).await?.ok_or_else(|| ManageError::NoKey(name.to_owned()))
}

async fn find_unrevoked(edit: &mut TermsEdit, name: &str) -> Result<Key, ManageError> {
    let key = find(edit, name).await?;
    if key.revoked_at.is_some() { Err(ManageError::KeyRevoked(key.name)) } else { Ok(key) }
}
