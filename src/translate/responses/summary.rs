//! The summary that a translated compaction left in a `compaction` item.

use crate::translate::envelope;
use crate::translate::json::Escaped;
use crate::wire::Json;

pub const SUMMARY_HEADING: &str = "This is a summary of the conversation so far:";

/// The user's text that stands for the item. `None` if a provider wrote its `encrypted_content`.
pub fn text_of(encrypted_content: Json<'_>) -> Option<Escaped<'static>> {
    let content = envelope::open(encrypted_content, envelope::ANY_ORIGIN)?;
    let summary = Escaped::of(Json::unchecked(&content).get("text"));
    Some(Escaped::concat(&[&Escaped::plain(&format!("{SUMMARY_HEADING}\n\n")), &summary]))
}
