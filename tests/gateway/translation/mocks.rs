//! Strict stand-ins for providers and for clients, which share no code with the gateway.

mod client;
mod model;
mod provider;
mod transcript;

pub use client::Heard;
pub use model::Said;
pub use provider::rejection;
pub use transcript::transcript;

use crate::support::*;

pub fn name_of(api: Api) -> &'static str {
    match api {
        Api::Chat => "chat",
        Api::Responses => "responses",
        Api::Messages => "messages",
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
