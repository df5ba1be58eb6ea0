//! What a scripted upstream does with one request, down to the socket.

use std::cell::LazyCell;
use std::time::Duration;

use bytes::Bytes;
use memchr::memmem;
use serde_json::Value;

use super::received::Received;

/// The placeholder for the model in scripted answers.
const ANY_MODEL: &str = r#""model":"m""#;

/// A scripted HTTP response: its head, the writes and pauses of its body, and how it ends.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) delay: Duration,
    /// `None`: no header is ever sent.
    pub(super) status: Option<u16>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) steps: Vec<ReplyStep>,
    pub(super) ending: ReplyEnding,
}

/// One write or pause in a reply's body.
#[derive(Clone, Debug)]
pub(super) enum ReplyStep {
    /// One chunk, in one write.
    Send(Bytes),
    /// One chunk, in one write with the next.
    Queue(Bytes),
    Pause(Duration),
}

/// What happens to the connection after a reply's last step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum ReplyEnding {
    /// The body ends properly, and the connection stays open.
    #[default]
    Clean,
    Close,
    Reset,
    Hang,
}

impl Reply {
    /// Sends no header; an ending says what happens instead.
    pub fn nothing() -> Self {
        Self::default().close()
    }

    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::status(status).header("content-type", "application/json").send(body.to_string())
    }

    /// A 200 that will carry events.
    pub fn stream() -> Self {
        Self::status(200).header("content-type", "text/event-stream")
    }

    /// One of Cloudflare's own error pages.
    pub fn cloudflare(status: u16) -> Self {
        Self::status(status)
            .header("content-type", "text/html")
            .header("server", "cloudflare")
            .header("retry-after", "120")
            .send(format!("<html><title>Error {status}</title>Cloudflare Ray ID: 8f1</html>"))
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Waits before it does anything.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn send(mut self, bytes: impl Into<Bytes>) -> Self {
        self.steps.push(ReplyStep::Send(bytes.into()));
        self
    }

    pub fn queue(mut self, bytes: impl Into<Bytes>) -> Self {
        self.steps.push(ReplyStep::Queue(bytes.into()));
        self
    }

    pub fn pause(mut self, pause: Duration) -> Self {
        self.steps.push(ReplyStep::Pause(pause));
        self
    }

    /// Replaces the placeholder with the model that was asked for, as a real answer names it.
    pub(super) fn with_model_of(mut self, request: &Received) -> Self {
        let has_placeholder = |bytes: &[u8]| memmem::find(bytes, ANY_MODEL.as_bytes()).is_some();
        if has_placeholder(&request.body) {
            return self;
        }

        let request = LazyCell::new(|| request.json());
        for step in &mut self.steps {
            if let ReplyStep::Send(bytes) | ReplyStep::Queue(bytes) = step
                && has_placeholder(bytes)
                && let Ok(text) = str::from_utf8(bytes)
                && request["model"].is_string()
            {
                *bytes =
                    text.replace(ANY_MODEL, &format!(r#""model":{}"#, request["model"])).into();
            }
        }
        self
    }

    /// Closes the socket without ending the body.
    pub fn close(self) -> Self {
        Self { ending: ReplyEnding::Close, ..self }
    }

    pub fn reset(self) -> Self {
        Self { ending: ReplyEnding::Reset, ..self }
    }

    /// Stays silent until the peer leaves.
    pub fn hang(self) -> Self {
        Self { ending: ReplyEnding::Hang, ..self }
    }
}
