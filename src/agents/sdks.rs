//! The variables by which the makers' SDKs, and so most agents, find their upstream.

/// A model maker's SDK: how it finds its base URL and its key.
#[derive(Debug)]
pub struct Sdk {
    pub dialects: &'static [&'static str],
    /// The first that is set counts.
    pub base_variables: &'static [&'static str],
    pub default_base: &'static str,
    /// The part of `/v1` that its base URL holds.
    pub in_base: &'static str,
    /// The part of `/v1` that it adds itself.
    pub after_base: &'static str,
    /// The first is the usual one.
    pub key_variables: &'static [&'static str],
}

pub const SDKS: [Sdk; 2] = [OPENAI, ANTHROPIC];

pub const OPENAI: Sdk = Sdk {
    dialects: &["chat", "responses"],
    base_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    default_base: "https://api.openai.com/v1",
    in_base: "/v1",
    after_base: "",
    key_variables: &["OPENAI_API_KEY"],
};

pub const ANTHROPIC: Sdk = Sdk {
    dialects: &["messages"],
    base_variables: &["ANTHROPIC_BASE_URL"],
    default_base: "https://api.anthropic.com",
    in_base: "",
    after_base: "/v1",
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
};
