//! `/admin/keys/{name}`

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;
use serde::Deserialize;

use crate::admin::dashboard::key_form::KeyForm;
use crate::admin::dashboard::{PageFrame, PathName, PostedForm, render, words};
use crate::admin::{AdminState, ApiError, StoreAccess};
use crate::ledger::{ChangeSource, Key, Period, queries};
use crate::manage::ManageError;
use crate::manage::keys::{IssuedKey, KeyManager};
use crate::text::in_url;
use crate::units::ConfigDuration;

/// The page on which a key is changed, rotated or revoked.
#[derive(Template)]
#[template(path = "key.html")]
struct KeyPage {
    frame: PageFrame,
    key: Key,
    form: KeyForm,
    problem: Option<String>,
}

/// The page that shows a new secret, this once.
#[derive(Template)]
#[template(path = "secret.html")]
struct SecretPage {
    frame: PageFrame,
    issued: IssuedKey,
}

/// The form that gives a key a new secret.
#[derive(Deserialize)]
pub(super) struct RotateForm {
    grace: String,
}

pub(super) fn key_link(name: &str) -> String {
    format!("/admin/keys/{}", in_url(name))
}

pub(super) fn show_secret(frame: PageFrame, issued: IssuedKey) -> Response {
    render(&SecretPage { frame, issued })
}

pub(super) async fn show(
    PathName(name): PathName,
    frame: PageFrame,
    reader: StoreAccess,
) -> Result<Response, ApiError> {
    Ok(render(&KeyPage::read(name, frame, &reader).await?))
}

/// For a form's own URL, at which one arrives after signing in again.
pub(super) async fn go_back(PathName(name): PathName) -> Redirect {
    Redirect::to(&key_link(&name))
}

pub(super) async fn update(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    frame: PageFrame,
    access: StoreAccess,
    PostedForm(form): PostedForm<KeyForm>,
) -> Result<Response, ApiError> {
    match manager(&access).update(&name, |key| form.apply(key, &frame.now)).await {
        Err(ManageError::Invalid(problem)) => {
            Ok(KeyPage { form, ..KeyPage::read(name, frame, &access).await? }.refuse(problem))
        }
        updated => {
            updated?;
            admin.pull_change().await;
            Ok(Redirect::to("/admin/keys").into_response())
        }
    }
}

pub(super) async fn rotate(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    frame: PageFrame,
    access: StoreAccess,
    PostedForm(form): PostedForm<RotateForm>,
) -> Result<Response, ApiError> {
    let grace = Some(form.grace.trim()).filter(|it| !it.is_empty()).unwrap_or("0s");
    let Some(ConfigDuration(grace)) = ConfigDuration::parse(grace) else {
        let problem = "The old secret's time: expected one with its unit, such as 24h".to_owned();
        return Ok(KeyPage::read(name, frame, &access).await?.refuse(problem));
    };
    let issued = manager(&access).rotate(&name, grace, |_| Ok(())).await?;
    admin.pull_change().await;
    Ok(show_secret(frame, issued))
}

pub(super) async fn revoke(
    State(admin): State<AdminState>,
    PathName(name): PathName,
    access: StoreAccess,
) -> Result<Redirect, ApiError> {
    manager(&access).revoke(&name).await?;
    admin.pull_change().await;
    Ok(Redirect::to("/admin/keys"))
}

fn manager(access: &StoreAccess) -> KeyManager<'_> {
    KeyManager { store: &access.store, via: ChangeSource::Dashboard }
}

impl KeyPage {
    async fn read(name: String, frame: PageFrame, reader: &StoreAccess) -> Result<Self, ApiError> {
        let key = queries::key(&reader.store, &name).await?.ok_or(ManageError::NoKey(name))?.key;
        Ok(Self { frame, form: KeyForm::of(&key), key, problem: None })
    }

    fn refuse(self, problem: String) -> Response {
        (StatusCode::BAD_REQUEST, render(&Self { problem: Some(problem), ..self })).into_response()
    }
}
