//! How much a request asks for, as far as that is known before its answer.

use memchr::memmem;

use super::Request;
use crate::wire::json::Json;
use crate::wire::usage::{EstimateReason, Quantity, ServiceTerms, estimate_tokens};

/// What an image or file counts for in an estimate, in place of its base64 text.
const TOKENS_PER_ATTACHMENT: u64 = 1500;

/// Parts of the names of models that search the web on every call.
const SEARCHING_MODELS: [&str; 3] = ["-search-preview", "-search-api", ":online"];

/// The usage that a request may cause, as far as the request itself shows.
#[derive(Clone, Debug, Default)]
pub struct RequestedUsage {
    /// A guess.
    pub input_tokens: u64,
    /// For each answer. `None`: the model's own limit.
    pub output_limit: Option<u32>,
    /// How many are generated, whether or not all are sent.
    pub answers: u32,
    pub terms: ServiceTerms,
    /// A fee that the answer will not show.
    pub unmeasured: Option<EstimateReason>,
    /// It asks that its prompt be cached for hours.
    pub has_long_cache: bool,
    pub is_background: bool,
    /// A router may answer with another model.
    pub names_other_models: bool,
    /// On a route that may be billed by something other than tokens.
    pub quantity: Option<Quantity>,
}

impl RequestedUsage {
    /// The same request, for one answer or one image.
    pub fn for_one_answer(self) -> Self {
        let quantity = match self.quantity {
            Some(Quantity::Images(_)) => Some(Quantity::Images(1)),
            other => other,
        };
        Self { answers: 1, quantity, ..self }
    }
}

impl Request<'_> {
    pub fn requested_usage(&self) -> RequestedUsage {
        let members = &self.members;
        let limits = self.endpoint.dialect.output_limit_keys().iter();
        let limits = limits.filter_map(|key| members.get(key).count());
        let mut terms = ServiceTerms::default();
        terms.read([members.service_tier, members.speed, members.inference_geo]);

        RequestedUsage {
            input_tokens: self.estimated_input_tokens(),
            // Some servers take 0 for no limit.
            output_limit: limits.max().filter(|limit| *limit > 0),
            answers: if self.endpoint.generates { self.answers() } else { 0 },
            terms,
            unmeasured: self.unmeasured_fee(),
            has_long_cache: has_ttl_in_hours(self.document),
            is_background: self.is_background(),
            names_other_models: self.names_other_models(),
            quantity: None,
        }
    }

    fn answers(&self) -> u32 {
        // A list of numbers is one prompt, in tokens.
        let mut prompts = 0_u32;
        self.members.prompt.for_each_item(|item| {
            let is_token = item.count().is_some() && !item.is_string();
            prompts += u32::from(!is_token);
        });

        let for_each_prompt = self.choices().max(self.members.best_of.count().unwrap_or(1));
        for_each_prompt.max(1).saturating_mul(prompts.max(1))
    }

    fn unmeasured_fee(&self) -> Option<EstimateReason> {
        if self.endpoint.dialect.shows_hosted_tools() {
            return None;
        }

        let members = &self.members;
        let searches = members.web_search_options.is_object()
            || members.search_parameters.is_object()
            || members.enable_search.is_true()
            || SEARCHING_MODELS.iter().any(|ending| self.model.contains(ending));
        let mut has_hosted_tool = false;
        members.tools.for_each(["type"], |[kind]: [Json<'_>; 1]| {
            has_hosted_tool |= !matches!(kind.raw(), "" | r#""function""# | r#""custom""#);
        });

        if searches {
            Some(EstimateReason::WebSearch)
        } else {
            has_hosted_tool.then_some(EstimateReason::HostedTool)
        }
    }

    pub(super) fn estimated_input_tokens(&self) -> u64 {
        let body = self.document.as_bytes();
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        // An attachment is longer than two strides, so one of these samples falls in it.
        let may_have_attachments =
            body.chunks(2048).any(|stride| stride.iter().take(64).all(is_base64));
        if !may_have_attachments {
            return estimate_tokens(body.len());
        }

        let mut text_len = body.len();
        let mut attachments = 0;
        for prefix in [&b";base64,"[..], b"\"data\":"] {
            for at in memmem::find_iter(body, prefix) {
                let encoded = body[at + prefix.len()..]
                    .iter()
                    .skip_while(|byte| b" \"".contains(byte))
                    .take_while(|byte| is_base64(byte))
                    .count();
                if estimate_tokens(encoded) > TOKENS_PER_ATTACHMENT {
                    text_len = text_len.saturating_sub(encoded);
                    attachments += 1;
                }
            }
        }

        estimate_tokens(text_len) + attachments * TOKENS_PER_ATTACHMENT
    }
}

/// Looks for `"ttl": "1h"` and the like at any depth. Inside a text the quotes would be escaped.
fn has_ttl_in_hours(document: &str) -> bool {
    const KEY: &str = r#""ttl""#;
    memmem::find_iter(document.as_bytes(), KEY).any(|at| {
        let value = document[at + KEY.len()..].trim_start_matches([':', ' ']).strip_prefix('"');
        value.is_some_and(|it| {
            it.trim_start_matches(|it: char| it.is_ascii_digit()).starts_with("h\"")
        })
    })
}
