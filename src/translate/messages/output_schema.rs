//! Fits a JSON schema to Anthropic's structured output, in which every object must be closed.

use crate::translate::json::JsonNode;
use crate::wire::Json;

/// Each level is read again, and no real schema is so deep.
const MAX_DEPTH: usize = 32;

/// `schema` with `additionalProperties: false` on each object that says nothing of them.
pub fn closed(schema: Json<'_>) -> JsonNode<'_> {
    closed_to_depth(schema, MAX_DEPTH)
}

fn closed_to_depth(schema: Json<'_>, depth: usize) -> JsonNode<'_> {
    if depth == 0 || !schema.is_object() {
        return schema.into();
    }

    let mut members = Vec::new();
    schema.for_each_member(|key, value| {
        let inner = |schema| closed_to_depth(schema, depth - 1);
        let value = match key {
            "items" => inner(value),
            "properties" | "$defs" | "definitions" => {
                let mut named = Vec::new();
                value.for_each_member(|name, it| named.push((name.to_owned().into(), inner(it))));
                JsonNode::Object(named)
            }
            "anyOf" | "oneOf" | "allOf" => {
                let mut listed = Vec::new();
                value.for_each_item(|it| listed.push(inner(it)));
                listed.into()
            }
            _ => value.into(),
        };
        members.push((key.to_owned().into(), value));
    });

    // Closing an object without properties would leave the model nothing but `{}` to write.
    let [properties, additional] = schema.fields(["properties", "additionalProperties"]);
    if properties.is_object() && additional.is_absent() {
        members.push(("additionalProperties".into(), false.into()));
    }
    JsonNode::Object(members)
}
