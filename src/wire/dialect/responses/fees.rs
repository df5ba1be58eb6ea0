//! The tools that a provider runs for a fee, as a response shows them.

use super::{CLIENT_TOOL_CALLS, USAGE_KEYS};
use crate::wire::json::Json;
use crate::wire::progress::AnswerProgress;
use crate::wire::usage::{EstimateReason, ReportedCounts, SideUsage};

pub const ITEM_KEYS: [&str; 3] = ["type", "action", "environment"];

/// Of these only the tokens are billed.
const FREE_CALLS: [&str; 2] = ["mcp_call", "tool_search_call"];

/// Counts one finished item of the output.
pub fn count_item([kind, action, environment]: [Json<'_>; 3], progress: &mut AnswerProgress) {
    let is_free = |kind: &str| {
        let runs_in_container = environment.raw().contains("\"container");
        FREE_CALLS.contains(&kind) || (CLIENT_TOOL_CALLS.contains(&kind) && !runs_in_container)
    };

    match &*kind.text().unwrap_or_default() {
        // Opening a page, or looking in one, is no search.
        "web_search_call" => {
            let is_search = action.get("type").text().is_none_or(|action| action == "search");
            progress.counts.web_searches.0 += u64::from(is_search);
        }
        "file_search_call" => progress.counts.file_searches.0 += 1,
        "image_generation_call" => progress.details.mark_unmeasured(EstimateReason::Image),
        kind if kind.ends_with("_call") && !is_free(kind) => {
            progress.details.mark_unmeasured(EstimateReason::HostedTool);
        }
        _ => {}
    }
}

/// Counts the tools of a whole response. Its output, if it has any, replaces the streamed items.
pub fn count_response(
    output: Json<'_>,
    tools: Json<'_>,
    tool_usage: Json<'_>,
    progress: &mut AnswerProgress,
) {
    if output.raw().contains('{') {
        progress.counts.web_searches.0 = 0;
        progress.counts.file_searches.0 = 0;
        output.for_each(ITEM_KEYS, |item| count_item(item, progress));
    }

    let [searches, images] = tool_usage.fields(["web_search", "image_gen"]);
    progress.counts.web_searches.update(searches.get("num_requests"));
    // On some models the preview costs more than the lists say.
    if progress.counts.web_searches.0 > 0 && tools.raw().contains("\"web_search_preview") {
        progress.details.mark_unmeasured(EstimateReason::WebSearch);
    }

    count_images(images, tools, progress);
}

/// Records image generation as side usage, of the model that the tool names.
fn count_images(usage: Json<'_>, tools: Json<'_>, progress: &mut AnswerProgress) {
    let mut counts = ReportedCounts::default();
    counts.read_openai(usage, USAGE_KEYS);
    if counts.output.0 == 0 {
        return;
    }

    tools.for_each(["type", "model"], |[kind, model]| {
        if kind.raw() == r#""image_generation""# && model.is_string() {
            progress.details.side_usage = [SideUsage::new(model, counts.usage())].into();
            progress.details.unmeasured.take_if(|reason| *reason == EstimateReason::Image);
        }
    });
}
