//! What a client asks of the gateway itself, in `x-steadygate-*` headers and the URL's prefix.

use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;

use crate::gateway::agent_run::AgentRun;
use crate::gateway::request_url::RequestUrl;
use crate::ledger::labels::{self, MAX_LEN, MAX_TAGS};
use crate::ledger::{Key, SessionSource, Tags};
use crate::money::Usd;
use crate::rules::{RuleMode, RuleOptions, Rules};
use crate::units::Cap;
use crate::upstream::CommitMode;
use crate::wire::ErrorReply;

/// A call's own settings, from its `x-steadygate-*` headers and its URL's prefix.
#[derive(Debug)]
pub struct CallOptions {
    pub session: Option<(String, SessionSource)>,
    pub tags: Tags,
    pub rules: RuleOptions,
    pub commit: Option<CommitMode>,
    /// The most that the session may spend from now on.
    pub cap: Option<Usd>,
}

impl CallOptions {
    /// A value that cannot be read is refused: guessing would put spend in the wrong place.
    pub fn read(headers: &HeaderMap, url: &RequestUrl, rules: &Rules) -> Result<Self, ErrorReply> {
        let session = match (text(headers, "x-steadygate-session")?, &url.session) {
            (Some(id), _) => Some((session_id(id)?, SessionSource::Header)),
            (None, Some(encoded)) => {
                let id = percent_decode_str(encoded).decode_utf8().unwrap_or_default();
                Some((session_id(&id)?, SessionSource::Prefix))
            }
            (None, None) => None,
        };

        let ceiling = match text(headers, "x-steadygate-rules")?.map(str::to_lowercase).as_deref() {
            None => RuleMode::Inject,
            Some("observe") => RuleMode::Observe,
            Some("off") => RuleMode::Off,
            Some(_) => {
                return Err(invalid(
                    "x-steadygate-rules must be `off` or `observe`, or be left out.",
                ));
            }
        };

        let workflow = text(headers, "x-steadygate-workflow")?.map(|name| rules.workflow(name));
        let workflow = workflow
            .transpose()
            .map_err(|problem| invalid(&format!("x-steadygate-workflow: {problem}.")))?;
        let rules = RuleOptions { max_mode: ceiling, workflow };

        let commit = match text(headers, "x-steadygate-commit")?.map(str::to_lowercase).as_deref() {
            None => None,
            Some("auto") => Some(CommitMode::Auto),
            Some("first-token") => Some(CommitMode::FirstToken),
            Some("complete") => Some(CommitMode::Complete),
            Some(_) => {
                return Err(invalid(
                    "x-steadygate-commit must be `auto`, `first-token` or `complete`, or be left out.",
                ));
            }
        };

        let cap = text(headers, "x-steadygate-budget-usd")?.map(str::parse::<Cap>).transpose();
        let cap =
            cap.map_err(|problem| invalid(&format!("x-steadygate-budget-usd: {problem}.")))?;

        Ok(Self { session, tags: tags(headers)?, rules, commit, cap: cap.map(|cap| cap.0) })
    }

    /// Applies the key's and the run's settings, which override the client's.
    pub fn with_overrides(mut self, key: Option<&Key>, run: Option<&AgentRun>) -> Self {
        if let Some(key) = key {
            self.tags.extend(key.tags.clone());
        }
        if let Some(run) = run {
            self.session = Some((run.session.clone(), SessionSource::Run));
            self.tags.extend(run.tags.clone());
            self.rules.max_mode = self.rules.max_mode.min(run.rules.max_mode);
            self.rules.workflow = run.rules.workflow.clone().or(self.rules.workflow);
        }
        self
    }
}

/// An empty header, which is what an unset shell variable makes, counts as absent.
fn text<'h>(headers: &'h HeaderMap, name: &str) -> Result<Option<&'h str>, ErrorReply> {
    let Some(value) = headers.get(name) else { return Ok(None) };
    let text =
        str::from_utf8(value.as_bytes()).map_err(|_| invalid(&format!("{name} must be UTF-8.")))?;
    Ok(Some(text.trim()).filter(|text| !text.is_empty()))
}

fn session_id(id: &str) -> Result<String, ErrorReply> {
    labels::session_id(id).map_err(|problem| {
        let message = format!("the session's id is not allowed: {problem}.");
        ErrorReply::new(StatusCode::BAD_REQUEST, "invalid_session", message)
    })
}

fn tags(headers: &HeaderMap) -> Result<Tags, ErrorReply> {
    let malformed = || {
        invalid(&format!(
            "x-steadygate-tags must look like `team=infra,task=42`, with at most {MAX_TAGS} tags of \
            {MAX_LEN} printable bytes each."
        ))
    };

    let mut tags = Tags::new();
    for list in headers.get_all("x-steadygate-tags") {
        let list = str::from_utf8(list.as_bytes()).map_err(|_| malformed())?;
        for tag in list.split(',').filter(|tag| !tag.trim().is_empty()) {
            tags.extend([labels::tag(tag).map_err(|_| malformed())?]);
        }
    }
    if tags.len() > MAX_TAGS { Err(malformed()) } else { Ok(tags) }
}

fn invalid(message: &str) -> ErrorReply {
    ErrorReply::new(StatusCode::BAD_REQUEST, "invalid_header", message)
}
