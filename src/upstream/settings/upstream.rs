//! One `[[upstreams]]` table.

use std::path::PathBuf;

use http::HeaderName;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::address::BaseUrl;
use super::headers::ExtraHeaders;
use super::models::ModelMap;
use crate::units::{Positive, read_scalar};
use crate::wire::{DIALECTS, Dialect};

const DEFAULT_URL: &str = "https://llm.smoo.ai/v1";

/// One `[[upstreams]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `url`")]
pub struct UpstreamSettings {
    /// Unset: the URL's host and port.
    #[serde(default, deserialize_with = "read_name")]
    name: Option<String>,
    pub url: BaseUrl,
    /// One, or a pool of them.
    #[serde(default, deserialize_with = "read_variables", serialize_with = "write_one_or_more")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_key_env: Vec<String>,
    #[serde(default, deserialize_with = "read_one_or_more", serialize_with = "write_one_or_more")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_key_file: Vec<PathBuf>,
    /// Unset: the header that the call's dialect uses.
    #[serde(default, deserialize_with = "read_header")]
    pub key_header: Option<String>,
    #[serde(default, skip_serializing_if = "ExtraHeaders::is_empty")]
    pub headers: ExtraHeaders,
    /// Gives it the client's credential although it is not the first keyless upstream.
    #[serde(default)]
    pub forward_credential: bool,
    /// Patterns of model names. Unset: every model.
    pub serves: Option<Vec<String>>,
    /// Unset: every dialect for which it has a route.
    #[serde(default, deserialize_with = "read_dialects")]
    pub dialects: Option<Vec<String>>,
    /// From a name or a pattern that clients ask for to the name that is sent.
    #[serde(default, skip_serializing_if = "ModelMap::is_empty")]
    pub models: ModelMap<String>,
    /// Calls in flight, each until its stream has ended.
    pub max_concurrent: Option<Positive>,
    /// Attempts a minute, evenly spaced.
    pub rpm: Option<Positive>,
    /// Lower goes first. Unset: its place in the file, from 1.
    #[serde(default, deserialize_with = "read_priority")]
    pub priority: Option<i64>,
    /// Its share of the sessions among upstreams of the same priority. Unset: 1.
    pub weight: Option<Positive>,
    #[serde(skip)]
    pub choice: ChosenBy,
}

/// Who chose an upstream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChosenBy {
    #[default]
    Operator,
    /// None was configured, and this is the built-in one.
    Nobody,
    /// It is where the agent of a `run` would have sent these dialects.
    Agent,
    /// The agent's own settings name it, as the one with this index.
    ExtraBase(usize),
}

impl ChosenBy {
    pub fn is_agents(self) -> bool {
        matches!(self, Self::Agent | Self::ExtraBase(_))
    }

    /// Whether it takes a call that the agent meant for this extra base URL, or for none.
    pub fn takes(self, extra_base: Option<usize>) -> bool {
        match self {
            Self::Operator | Self::Nobody => true,
            Self::Agent => extra_base.is_none(),
            Self::ExtraBase(index) => extra_base == Some(index),
        }
    }
}

impl UpstreamSettings {
    pub fn at(url: BaseUrl) -> Self {
        Self {
            name: None,
            url,
            api_key_env: Vec::new(),
            api_key_file: Vec::new(),
            key_header: None,
            headers: ExtraHeaders::default(),
            forward_credential: false,
            serves: None,
            dialects: None,
            models: ModelMap::default(),
            max_concurrent: None,
            rpm: None,
            priority: None,
            weight: None,
            choice: ChosenBy::Operator,
        }
    }

    /// The upstream of a gateway that was given none.
    pub fn fallback() -> Result<Self, String> {
        Ok(Self {
            name: Some("smoo".to_owned()),
            choice: ChosenBy::Nobody,
            ..Self::at(DEFAULT_URL.parse()?)
        })
    }

    pub fn of_demo(url: BaseUrl) -> Self {
        Self { name: Some("simulated".to_owned()), ..Self::at(url) }
    }

    pub fn of_agent(url: BaseUrl, dialects: &[&str]) -> Self {
        let dialects = Some(dialects.iter().map(|name| (*name).to_owned()).collect());
        Self { dialects, choice: ChosenBy::Agent, ..Self::at(url) }
    }

    pub fn of_extra_base((index, url): (usize, BaseUrl)) -> Self {
        Self { choice: ChosenBy::ExtraBase(index), ..Self::at(url) }
    }

    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.url.authority())
    }

    /// The variables that hold its secrets.
    pub fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.api_key_env.iter().chain(self.headers.variables())
    }

    pub fn has_own_key(&self) -> bool {
        !self.api_key_env.is_empty() || !self.api_key_file.is_empty()
    }

    /// The key at fault and what is wrong with it, where this table contradicts itself or one that
    /// stands `earlier`.
    pub fn conflict(&self, earlier: &[Self]) -> Option<(&'static str, String)> {
        let name = self.name();

        if earlier.iter().any(|other| other.name() == name) {
            let key = if self.name.is_some() { "name" } else { "url" };
            let problem =
                format!("two upstreams are named `{name}`; give each a `name` of its own");
            return Some((key, problem));
        }

        let (key, problem) = if !self.api_key_env.is_empty() && !self.api_key_file.is_empty() {
            ("api_key_file", "expected `api_key_env` or `api_key_file`, and not both")
        } else if self.has_own_key() && self.forward_credential {
            ("forward_credential", "an upstream with its own key never gets the client's")
        } else if !self.has_own_key() && self.key_header.is_some() {
            ("key_header", "expected `api_key_env` or `api_key_file` beside it")
        } else {
            return None;
        };
        Some((key, problem.to_owned()))
    }
}

fn read_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    read_scalar(from, "a name of 1 to 64 printable characters", |name| {
        let fits = (1..=64).contains(&name.len()) && !name.contains(char::is_control);
        fits.then(|| Some(name.to_owned()))
    })
}

fn read_header<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    read_scalar(from, r#"a header's name, such as "api-key""#, |name| {
        HeaderName::try_from(name).ok().map(|name| Some(name.to_string()))
    })
}

fn read_priority<'de, D: Deserializer<'de>>(from: D) -> Result<Option<i64>, D::Error> {
    read_scalar(from, "a whole number, of which the lowest goes first", |text| {
        text.parse().ok().map(Some)
    })
}

/// Never quotes the value, since people paste the key itself here.
fn read_variables<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let read = |text: String| {
        let name = text.trim().trim_start_matches('$').trim_matches(['{', '}']);
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_name && !name.is_empty()).then(|| name.to_owned()).ok_or_else(|| {
            de::Error::custom(
                r#"expected the name of a variable that holds the key, such as "OPENAI_API_KEY", or a list of such names"#,
            )
        })
    };
    read_one_or_more(from)?.into_iter().map(read).collect()
}

fn read_one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    /// A value, or a list of them.
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a name in quotes, or a list of them")]
    enum OneOrMore<T> {
        One(T),
        More(Vec<T>),
    }

    match OneOrMore::deserialize(from)? {
        OneOrMore::One(one) => Ok(vec![one]),
        OneOrMore::More(more) if more.is_empty() => {
            Err(de::Error::custom("expected at least one name in the list"))
        }
        OneOrMore::More(more) => Ok(more),
    }
}

fn write_one_or_more<S: Serializer>(all: &[impl Serialize], to: S) -> Result<S::Ok, S::Error> {
    if let [one] = all { one.serialize(to) } else { all.serialize(to) }
}

fn read_dialects<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let known = DIALECTS.map(Dialect::name);
    let names = Vec::<String>::deserialize(from)?;
    if names.is_empty() || names.iter().any(|name| !known.contains(&name.as_str())) {
        return Err(de::Error::custom(format!("expected a list of one or more of {known:?}")));
    }
    Ok(Some(names))
}
