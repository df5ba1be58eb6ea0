//! Takes another provider's reasoning out of a Responses request that is not translated, and
//! spells out the summary of a translated compaction.

use super::summary;
use crate::translate::envelope::is_envelope;
use crate::translate::json::{JsonNode, object};
use crate::wire::Json;

pub fn remove(body: Json<'_>) -> Option<JsonNode<'_>> {
    let mut has_changed = false;
    let mut items = Vec::new();
    body.get("input").for_each_item(|item| {
        let encrypted = item.get("encrypted_content");
        if !is_envelope(encrypted) {
            return items.push(item.into());
        }

        has_changed = true;
        if let Some(text) = summary::text_of(encrypted) {
            let content = vec![object! {"type": "input_text", "text": text}];
            items.push(object! {"type": "message", "role": "user", "content": content});
        }
    });
    has_changed.then(|| JsonNode::members_of(body).with("input", items))
}
