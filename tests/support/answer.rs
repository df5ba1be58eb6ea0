//! What a client got.

use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

pub const HEARTBEAT: &str = ": keep-alive\n\n";

pub trait Ask {
    /// Sends the request and reads all of its answer.
    async fn ask(self) -> Answer;

    /// Sends the request, and reads its answer until that holds `text`.
    async fn read_until(self, text: &str) -> (Response, String);
}

impl Ask for RequestBuilder {
    async fn ask(self) -> Answer {
        let response = self.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer {
            status,
            headers,
            body: String::from_utf8(response.bytes().await.unwrap().into()).unwrap(),
        }
    }

    async fn read_until(self, text: &str) -> (Response, String) {
        let (mut response, mut read) = (self.send().await.unwrap(), String::new());
        while !read.contains(text) {
            let piece =
                response.chunk().await.unwrap().unwrap_or_else(|| panic!("no {text} in {read}"));
            read.push_str(str::from_utf8(&piece).unwrap());
        }
        (response, read)
    }
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap())
    }

    /// `x-steadygate-{name}`
    pub fn ours(&self, name: &str) -> Option<&str> {
        self.header(&format!("x-steadygate-{name}"))
    }

    pub fn without_heartbeats(&self) -> String {
        self.body.replace(HEARTBEAT, "")
    }

    /// The status and the code of an error.
    pub fn refusal(&self) -> (u16, String) {
        (self.status, self.json()["error"]["code"].as_str().unwrap_or_default().to_owned())
    }

    pub fn message(&self) -> String {
        self.json()["error"]["message"].as_str().unwrap().to_owned()
    }

    /// The events before the closing error, and that error, which must be the very last event and
    /// have the form that every official SDK raises.
    pub fn broken(&self) -> (&str, Value) {
        let (before, last) = self
            .body
            .rsplit_once("event: error\ndata: ")
            .unwrap_or_else(|| panic!("no error event: {self:?}"));
        assert!(
            before.is_empty() || before.ends_with("\n\n"),
            "not on an event boundary: {self:?}"
        );
        let data: Value = serde_json::from_str(last.strip_suffix("\n\n").unwrap()).unwrap();
        assert_eq!(data["type"], "error");
        assert!(data["error"]["message"].is_string());
        (before, data["error"].clone())
    }
}
