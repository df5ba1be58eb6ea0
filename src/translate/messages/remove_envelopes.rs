//! Takes another provider's reasoning out of a Messages request that is not translated.

use crate::translate::envelope::is_envelope;
use crate::translate::json::JsonNode;
use crate::wire::Json;

pub fn remove(body: Json<'_>) -> Option<JsonNode<'_>> {
    let [history, thinking] = body.fields(["messages", "thinking"]);
    let mut has_changed = false;
    let mut is_in_foreign_loop = false;
    let mut messages = Vec::new();

    history.for_each_item(|message| {
        let [role, content] = message.fields(["role", "content"]);
        let mut kept = Vec::new();
        let mut has_envelope = false;
        let mut has_call = false;
        content.for_each_item(|block| {
            let [kind, signature] = block.fields(["type", "signature"]);
            has_call |= kind.word() == "tool_use";
            if is_envelope(signature) {
                has_envelope = true;
            } else {
                kept.push(block.into());
            }
        });

        if role.word() == "assistant" {
            is_in_foreign_loop = has_call && (has_envelope || is_in_foreign_loop);
        }
        has_changed |= has_envelope;
        if !has_envelope {
            messages.push(message.into());
        } else if !kept.is_empty() {
            messages.push(JsonNode::members_of(message).with("content", kept));
        }
    });

    let request = has_changed.then(|| JsonNode::members_of(body).with("messages", messages))?;
    // With a budget, a tool loop that is under way must have begun with the model's own thinking.
    if is_in_foreign_loop && thinking.get("type").word() == "enabled" {
        // Its edits of the context would demand thinking.
        return Some(
            request.with("thinking", JsonNode::Absent).with("context_management", JsonNode::Absent),
        );
    }
    Some(request)
}
