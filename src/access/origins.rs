//! CORS, for the web apps that `access.origins` names.

use http::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE,
    ACCESS_CONTROL_REQUEST_HEADERS, ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
use serde::{Deserialize, Deserializer, Serialize};
use url::{Position, Url};

use crate::units::read_scalar;

/// The origins whose pages may call the gateway.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct WebOrigins(Vec<WebOrigin>);

/// A scheme, host and port, as a browser writes them.
#[derive(Clone, Debug, Serialize)]
struct WebOrigin(String);

/// The named web app from which a request comes.
#[derive(Debug)]
pub struct WebApp(HeaderValue);

impl WebOrigins {
    pub fn find(&self, headers: &HeaderMap) -> Option<WebApp> {
        let origin = headers.get(ORIGIN)?;
        self.0.iter().any(|it| *origin == it.0).then(|| WebApp(origin.clone()))
    }
}

impl WebApp {
    /// The answer, if the request only asks what the app may send. A browser sends that without a key.
    pub fn preflight(&self, request: &Parts) -> Option<Response<()>> {
        let method = request
            .headers
            .get(ACCESS_CONTROL_REQUEST_METHOD)
            .filter(|_| request.method == Method::OPTIONS)?;
        let mut response = Response::new(());
        *response.status_mut() = StatusCode::NO_CONTENT;

        let headers = response.headers_mut();
        self.allow(headers);
        headers.insert(ACCESS_CONTROL_ALLOW_METHODS, method.clone());
        headers.insert(ACCESS_CONTROL_MAX_AGE, 600.into());
        for names in request.headers.get_all(ACCESS_CONTROL_REQUEST_HEADERS) {
            headers.append(ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
        }
        Some(response)
    }

    /// Lets the app read a response, whatever the upstream said of that.
    pub fn allow(&self, headers: &mut HeaderMap) {
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, self.0.clone());
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*"));
        headers.remove(ACCESS_CONTROL_ALLOW_CREDENTIALS);
        headers.append(VARY, HeaderValue::from_static("origin"));
    }
}

impl<'de> Deserialize<'de> for WebOrigin {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let allowed = r#"an origin such as "https://chat.example.com", without a path or a `*`"#;
        read_scalar(from, allowed, |text| {
            let url =
                Url::parse(text).ok().filter(|url| url.has_host() && !text.contains(['*', '@']))?;
            matches!(&url[Position::AfterPort..], "" | "/")
                .then(|| Self(url[..Position::AfterPort].to_owned()))
        })
    }
}
