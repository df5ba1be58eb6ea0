//! What is known of the upstream and model that a translated request is for.

use crate::digest;
use crate::wire::Dialect;

/// A model at an upstream, in the dialect that is spoken there.
#[derive(Clone, Debug)]
pub struct Provider {
    pub dialect: &'static dyn Dialect,
    pub(super) model: String,
    pub(super) maker: ModelMaker,
    /// What envelopes call it. The model is part of it, since a router has many makers at one URL.
    pub(super) origin: String,
}

/// The makers whose models need something of their own in a chat request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelMaker {
    DeepSeek,
    Google,
    Mistral,
    Moonshot,
    OpenAi,
    Other,
}

impl Provider {
    /// `model` is the name that is sent to the upstream at `url`.
    pub fn new(dialect: &'static dyn Dialect, url: &str, model: &str) -> Self {
        let origin = digest::stable(&[dialect.name(), url, model].map(str::as_bytes));
        Self {
            dialect,
            model: model.to_owned(),
            maker: ModelMaker::of(url, &model.to_lowercase()),
            origin: format!("{origin:016x}"),
        }
    }

    /// Whether it takes an effort in the Messages API, as Claude does from 4.6 on. Others take a
    /// budget of tokens.
    pub(super) fn thinks_adaptively(&self) -> bool {
        let Some((_, name)) = self.model.split_once("claude") else { return false };
        let numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty());
        // A date follows the version.
        let mut version = numbers.map_while(|number| number.parse::<u8>().ok());
        (version.next().unwrap_or(u8::MAX), version.next().unwrap_or(0)) >= (4, 6)
    }
}

impl ModelMaker {
    /// Hosts of open weights have rules of their own, so a name counts only as its maker spells it.
    fn of(url: &str, model: &str) -> Self {
        let starts_with = |names: &[&str]| names.iter().any(|name| model.starts_with(name));
        let is_hosted_openai = starts_with(&["gpt-", "o1", "o3", "o4"]) && !model.contains("oss");

        if url.contains(".deepseek.com")
            || starts_with(&["deepseek-v", "deepseek-chat", "deepseek-reasoner"])
        {
            Self::DeepSeek
        } else if model.contains("gemini") {
            Self::Google
        } else if url.contains(".mistral.ai")
            || starts_with(&["mistral", "magistral", "devstral", "codestral", "ministral"])
        {
            Self::Mistral
        } else if model.contains("kimi") {
            Self::Moonshot
        } else if url.contains(".openai.") || is_hosted_openai {
            Self::OpenAi
        } else {
            Self::Other
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::DIALECTS;

    #[test]
    fn claude_thinks_adaptively_from_4_6_on() {
        for (model, is_adaptive) in [
            ("claude-3-7-sonnet-20250219", false),
            ("claude-sonnet-4-20250514", false),
            ("us.anthropic.claude-haiku-4-5-20251001-v1:0", false),
            ("kimi-k2.6", false),
            ("anthropic/claude-sonnet-4.6", true),
            ("claude-opus-5", true),
            ("claude-mythos-preview", true),
        ] {
            assert_eq!(Provider::new(DIALECTS[2], "", model).thinks_adaptively(), is_adaptive);
        }
    }
}
