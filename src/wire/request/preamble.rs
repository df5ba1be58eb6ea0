//! What comes before the conversation in a prompt: the tools and the system prompt.

use memchr::memmem;

use super::Request;

/// Claude Code's first line of the system prompt. Anthropic takes it out before it looks in its cache.
const BILLING_LINE: &str = "x-anthropic-billing-header:";

impl<'a> Request<'a> {
    /// The definitions of its tools, as JSON.
    pub fn tool_definitions(&self) -> impl Iterator<Item = &'a str> {
        let inline = self.history.inline_tools.iter();
        [&self.members.tools].into_iter().chain(inline).map(|tools| tools.raw())
    }

    /// The texts of its system prompt, still escaped, wherever its dialect has them.
    pub fn system_texts(&self) -> Vec<&'a str> {
        let mut texts = Vec::new();
        for member in [self.members.system, self.members.instructions] {
            texts.push(member.word());
            member.for_each(["text"], |[text]| texts.push(text.word()));
        }

        let leading = self.history.instructions.iter().take_while(|it| it.after_entries == 0);
        texts.extend(leading.map(|it| it.text.escaped()));
        texts.retain(|text| !text.is_empty() && !is_billing_line(text));
        texts
    }

    /// Whether an upstream that has a prompt cache would use it for this request.
    pub fn may_be_cached(&self) -> bool {
        !self.endpoint.dialect.caches_only_on_request()
            || memmem::find(self.document.as_bytes(), br#""cache_control""#).is_some()
    }
}

/// Whether an escaped text is that line and nothing else.
pub fn is_billing_line(text: &str) -> bool {
    text.starts_with(BILLING_LINE) && !text.contains(r"\n")
}
