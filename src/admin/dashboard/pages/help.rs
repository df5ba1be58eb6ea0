//! How to connect an agent, which the overview shows until a call has been answered.

use http::HeaderMap;
use http::header::HOST;
use serde_json::json;

use super::sign_in;
use crate::admin::AdminState;
use crate::upstream::ExampleCall;

/// The gateway's address as the browser knows it, and a call that can be pasted into a shell.
pub struct ConnectionHelp {
    pub origin: String,
    pub key_variable: &'static str,
    pub curl: String,
}

impl ConnectionHelp {
    pub fn new(admin: &AdminState, headers: &HeaderMap) -> Self {
        let is_plain = |host: &&str| {
            host.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_:[]".contains(&it))
        };
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).filter(is_plain);
        let scheme = if sign_in::is_secure(admin, headers) { "https" } else { "http" };
        let origin = format!("{scheme}://{}", host.unwrap_or("127.0.0.1:7171"));

        let ExampleCall { model, key_variable } = (admin.example_call)();
        let key = format!(r#"-H "Authorization: Bearer ${key_variable}""#);
        let first_id = r#"grep -o '"id": *"[^"]*' | head -n 1 | cut -d '"' -f 4"#;
        let lookup = model
            .is_none()
            .then(|| format!("model=$(curl -s {origin}/v1/models {key} |\n  {first_id})\n"));
        let lookup = lookup.unwrap_or_default();
        // As JSON, within the shell's single quotes.
        let model = model.map(|name| json!(name).to_string().replace('\'', r"'\''"));
        let model = model.as_deref().unwrap_or(r#""'"$model"'""#);

        let body = format!(
            r#"{{"model": {model}, "messages": [{{"role": "user", "content": "Hello"}}]}}"#
        );
        let curl = format!(
            "{lookup}curl {origin}/s/first/v1/chat/completions \\\n  {key} -H 'Content-Type: application/json' \\\n  -d '{body}'"
        );
        Self { origin, key_variable, curl }
    }
}
