//! `/admin/api/keys` and below.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use http::StatusCode;
use jiff::ZonedDateTime;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::admin::input::{PathName, read_json};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::{ChangeSource, Key, Period, Store, Tags, queries};
use crate::manage::keys::{IssuedKey, KeyManager};
use crate::manage::{ManageError, forget};
use crate::moment::TimeBound;
use crate::units::{Cap, ConfigDuration};

/// The body of a request to make or change a key. What it leaves out stays as it is.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct KeyBody {
    name: Option<String>,
    budget_usd: Patch<Cap>,
    period: Option<Period>,
    models: Patch<Vec<String>>,
    rpm: Patch<NonZeroU32>,
    tags: Patch<Tags>,
    expires_at: Patch<String>,
}

/// A member that may be left out, be null to clear a term, or have a value.
#[derive(Default)]
enum Patch<T> {
    #[default]
    Keep,
    Set(Option<T>),
}

pub(super) async fn list(reader: StoreAccess) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"keys": queries::keys(&reader.store).await?})))
}

pub(super) async fn create(
    State(admin): State<AdminState>,
    access: StoreAccess,
    body: Body,
) -> Result<(StatusCode, Json<Value>), ApiError> {
    let example = r#"{"name": "alice", "budget_usd": "50", "tags": {"team": "infra"}}"#;
    let mut body: KeyBody = read_json(body, "invalid_terms", example).await?;
    let name = body.name.take().unwrap_or_default();
    let issued = manager(&access).create(&name, |key| body.apply(key), |_| Ok(())).await?;
    Ok((StatusCode::CREATED, with_secret(&admin, &access.store, issued).await?))
}

pub(super) async fn update(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    access: StoreAccess,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    let body: KeyBody =
        read_json(body, "invalid_terms", r#"{"budget_usd": "80", "rpm": null}"#).await?;
    manager(&access).update(&name, |key| body.apply(key)).await?;
    changed(&admin, &access.store, &name).await
}

pub(super) async fn revoke(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    access: StoreAccess,
) -> Result<Json<Value>, ApiError> {
    manager(&access).revoke(&name).await?;
    changed(&admin, &access.store, &name).await
}

pub(super) async fn rotate(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    access: StoreAccess,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    /// The body of a request to rotate a key.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object")]
    struct RotateBody {
        grace: Option<ConfigDuration>,
    }

    let RotateBody { grace } =
        read_json(body, "invalid_terms", r#"{"grace": "24h"}, or empty"#).await?;
    let issued =
        manager(&access).rotate(&name, grace.map_or(Duration::ZERO, |it| it.0), |_| Ok(())).await?;
    with_secret(&admin, &access.store, issued).await
}

pub(super) async fn forget(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    access: StoreAccess,
) -> Result<Json<Value>, ApiError> {
    let requests = forget::forget(&access.store, &name, ChangeSource::Api).await?;
    admin.pull_change().await;
    Ok(Json(json!({"requests": requests})))
}

fn manager(access: &StoreAccess) -> KeyManager<'_> {
    KeyManager { store: &access.store, via: ChangeSource::Api }
}

/// The key as it is listed, once this node has its change.
async fn changed(admin: &AdminState, store: &Store, name: &str) -> Result<Json<Value>, ApiError> {
    admin.pull_change().await;
    let key =
        queries::key(store, name).await?.ok_or_else(|| ManageError::NoKey(name.to_owned()))?;
    Ok(Json(json!(key)))
}

async fn with_secret(
    admin: &AdminState,
    store: &Store,
    issued: IssuedKey,
) -> Result<Json<Value>, ApiError> {
    let mut answer = changed(admin, store, &issued.key.name).await?;
    answer["key"] = issued.secret.into();
    Ok(answer)
}

impl KeyBody {
    fn apply(self, key: &mut Key) -> Result<(), String> {
        if self.name.is_some_and(|name| name != key.name) {
            return Err("a key cannot be renamed, since its sessions go by its name".to_owned());
        }
        key.period = self.period.unwrap_or(key.period);
        self.budget_usd.apply(|usd| key.budget_usd = usd.map(|cap| cap.0));
        self.models.apply(|models| key.models = models.unwrap_or_default());
        self.rpm.apply(|rpm| key.rpm = rpm);
        self.tags.apply(|tags| key.tags = tags.unwrap_or_default());

        if let Patch::Set(expiry) = self.expires_at {
            let expiry =
                expiry.map(|text| TimeBound::read_ahead(&text, &ZonedDateTime::now())).transpose();
            key.expires_at = expiry.map_err(|problem| format!("expires_at: {problem}"))?;
        }
        Ok(())
    }
}

impl<T> Patch<T> {
    fn apply(self, set: impl FnOnce(Option<T>)) {
        if let Self::Set(value) = self {
            set(value);
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Option::deserialize(from).map(Self::Set)
    }
}
