//! An upstream's `headers`, whose values may come from the environment.

use std::collections::BTreeMap;
use std::{env, fmt};

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::wire::KEY_HEADERS;

/// The gateway writes these itself.
const OF_THE_MESSAGE: [&str; 8] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
    "upgrade",
];

/// The headers that every request to an upstream gets, by their names in lower case.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ExtraHeaders(BTreeMap<String, HeaderTemplate>);

/// A header's value: a text, and perhaps a variable that follows it, as in `Basic ${TOKEN}`.
#[derive(Clone, PartialEq)]
struct HeaderTemplate {
    text: String,
    variable: Option<String>,
}

impl ExtraHeaders {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.0.values().filter_map(|template| template.variable.as_ref())
    }

    /// The headers, and the secrets in them. No error quotes a value.
    pub fn load(&self) -> Result<(HeaderMap, Vec<String>), String> {
        let mut headers = HeaderMap::new();
        let mut secrets = Vec::new();
        for (name, HeaderTemplate { text, variable }) in &self.0 {
            let secret = variable.as_ref().map(|variable| {
                let secret = env::var(variable).unwrap_or_default().trim().to_owned();
                let unset =
                    format!("the variable {variable}, for the header {name}, is unset or empty");
                if secret.is_empty() { Err(unset) } else { Ok(secret) }
            });
            let secret = secret.transpose()?;

            let value =
                HeaderValue::try_from([text, secret.as_deref().unwrap_or_default()].concat());
            let mut value =
                value.map_err(|_| format!("the header {name} must be one line of text"))?;
            value.set_sensitive(secret.is_some());
            headers.extend(HeaderName::try_from(name).ok().map(|name| (name, value)));
            secrets.extend(secret);
        }
        Ok((headers, secrets))
    }
}

impl<'de> Deserialize<'de> for ExtraHeaders {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut headers = BTreeMap::new();
        for (name, value) in BTreeMap::<String, String>::deserialize(from)? {
            let name = read_name(&name).map_err(de::Error::custom)?;
            let template = HeaderTemplate::read(&value).ok_or_else(|| {
                de::Error::custom(format!(
                    r#"for {name}, expected a text, or one that ends in a variable: "${{TOKEN}}" or "Basic ${{TOKEN}}""#
                ))
            })?;
            if headers.insert(name.clone(), template).is_some() {
                return Err(de::Error::custom(format!("the header {name} stands twice")));
            }
        }
        Ok(Self(headers))
    }
}

fn read_name(name: &str) -> Result<String, String> {
    let name = HeaderName::try_from(name.trim()).map_err(|_| "expected the names of headers")?;
    if KEY_HEADERS.contains(&name) {
        // As a mere header, anyone could spend the key without a gateway key.
        Err(format!(
            "{name} holds a key: give that with `api_key_env`, and `key_header` if need be"
        ))
    } else if OF_THE_MESSAGE.contains(&name.as_str()) {
        Err(format!("the gateway sets {name} itself"))
    } else {
        Ok(name.to_string())
    }
}

impl HeaderTemplate {
    fn read(value: &str) -> Option<Self> {
        let Some((text, variable)) = value.trim().split_once('$') else {
            // LiteLLM's way to name a variable would be sent as it is.
            let text = Some(value.trim()).filter(|it| !it.starts_with("os.environ/"))?;
            return Some(Self { text: text.to_owned(), variable: None });
        };
        let name =
            variable.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(variable);
        let is_name =
            !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        is_name.then(|| Self { text: text.to_owned(), variable: Some(name.to_owned()) })
    }
}

/// A text alone is masked, since it may be a secret that was pasted in.
impl fmt::Debug for HeaderTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.variable {
            Some(variable) => write!(f, "{}${{{variable}}}", self.text),
            None => f.write_str("***"),
        }
    }
}

impl Serialize for HeaderTemplate {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{self:?}"))
    }
}
