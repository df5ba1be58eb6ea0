//! The routes that hold no conversation: images, speech, transcription, moderation and rerank.

mod answer;
mod form;
mod request;
mod route;

pub use answer::MediaReader;
pub use request::MediaRequest;
pub use route::MediaRoute;
