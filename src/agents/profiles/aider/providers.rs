//! The providers that aider reaches by an API that the gateway speaks, and which one a model is at.

use crate::agents::sdks::{ANTHROPIC, OPENAI};

/// A provider that aider can call, and how aider finds its base URL.
pub struct AiderProvider {
    /// What comes before the slash in its models' names.
    pub name: &'static str,
    /// The first that is set counts.
    pub base_variables: &'static [&'static str],
    pub usual_base: &'static str,
    pub after_base: &'static str,
}

pub static PROVIDERS: [AiderProvider; 11] = [
    compatible("openai", OPENAI.base_variables, OPENAI.default_base),
    AiderProvider {
        name: "anthropic",
        base_variables: &["ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"],
        usual_base: ANTHROPIC.default_base,
        after_base: ANTHROPIC.after_base,
    },
    compatible("cerebras", &["CEREBRAS_API_BASE"], "https://api.cerebras.ai/v1"),
    compatible("deepseek", &["DEEPSEEK_API_BASE"], "https://api.deepseek.com/beta"),
    compatible("fireworks_ai", &["FIREWORKS_API_BASE"], "https://api.fireworks.ai/inference/v1"),
    compatible("groq", &["GROQ_API_BASE"], "https://api.groq.com/openai/v1"),
    compatible("lm_studio", &["LM_STUDIO_API_BASE"], "http://localhost:1234/v1"),
    compatible("moonshot", &["MOONSHOT_API_BASE"], "https://api.moonshot.ai/v1"),
    compatible("openrouter", &["OPENROUTER_API_BASE"], "https://openrouter.ai/api/v1"),
    compatible("together_ai", &["TOGETHER_AI_API_BASE"], "https://api.together.xyz/v1"),
    compatible("xai", &["XAI_API_BASE"], "https://api.x.ai/v1"),
];

const fn compatible(
    name: &'static str,
    base_variables: &'static [&'static str],
    usual_base: &'static str,
) -> AiderProvider {
    AiderProvider { name, base_variables, usual_base, after_base: "" }
}

/// By provider, the prefixes of the model names and built-in aliases that name no provider.
const BARE_NAMES: [(&str, &[&str]); 6] = [
    ("openai", &["gpt-", "chatgpt-", "codex-", "ft:", "o1", "o3", "o4", "3", "4"]),
    ("anthropic", &["claude-", "sonnet", "haiku", "opus"]),
    ("deepseek", &["deepseek", "r1"]),
    ("gemini", &["gemini", "flash"]),
    ("openrouter", &["quasar", "optimus"]),
    ("xai", &["grok3"]),
];

/// The provider of `model`. The error is the name of a provider that is not listed, or the model's
/// name if that shows no provider.
pub fn of_model(model: &str) -> Result<&'static AiderProvider, &str> {
    let by_start =
        || BARE_NAMES.iter().find(|(_, starts)| starts.iter().any(|it| model.starts_with(it)));
    let name = match model.split_once('/') {
        Some((name, _)) => name,
        None => by_start().map_or(model, |(name, _)| name),
    };
    PROVIDERS.iter().find(|provider| provider.name == name).ok_or(name)
}
