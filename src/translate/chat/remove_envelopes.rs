//! Takes another provider's reasoning out of a chat request that is not translated.

use crate::translate::envelope::is_envelope;
use crate::translate::json::JsonNode;
use crate::wire::Json;

pub fn remove(body: Json<'_>) -> Option<JsonNode<'_>> {
    let mut has_changed = false;
    let mut messages = Vec::new();
    body.get("messages").for_each_item(|message| {
        let mut has_envelope = false;
        message
            .get("reasoning_details")
            .for_each(["data"], |[data]| has_envelope |= is_envelope(data));
        has_changed |= has_envelope;

        messages.push(if has_envelope {
            let keys = ["reasoning_details", "reasoning_content", "reasoning"];
            keys.into_iter()
                .fold(JsonNode::members_of(message), |it, key| it.with(key, JsonNode::Absent))
        } else {
            message.into()
        });
    });
    has_changed.then(|| JsonNode::members_of(body).with("messages", messages))
}
