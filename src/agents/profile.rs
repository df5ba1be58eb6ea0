//! The shape of what is known about one agent.

use super::outcome::ResultPattern;
use super::setup::SetUp;
use super::tools::ToolKind;
use crate::wire::Quirks;

#[derive(Debug)]
pub struct Profile {
    /// What its command is called.
    pub program: &'static str,
    /// What a runner such as `npx` or `uvx` calls it.
    pub package: &'static str,
    /// Headers and how their values begin, in lower case. Any one of them tells it.
    pub headers: &'static [(&'static str, &'static str)],
    /// Its headers are only its SDK's, so its canned turns tell it.
    pub is_told_by_priming: bool,
    pub quirks: Quirks,
    /// Elements that it puts before, after or beside the human's words.
    pub wrappers: &'static [&'static str],
    /// Elements that it puts around them.
    pub envelopes: &'static [&'static str],
    /// How the texts begin that it, and not a human, sends in the user's name.
    pub openings: &'static [(&'static str, TextKind)],
    /// The same for whole texts, which a human's might well begin with.
    pub whole_texts: &'static [(&'static str, TextKind)],
    /// How its made-up replies to priming turns begin.
    pub canned_replies: &'static [&'static str],
    /// How the rules begin that it appends to the human's words, to the end of the text.
    pub trailers: &'static [&'static str],
    pub tools: &'static [(&'static str, ToolKind)],
    /// How its tool results show what came of a call. The first that fits counts.
    pub signs: &'static [ResultPattern],
    /// Otherwise a command that failed looks like one that did not.
    pub marks_failed_commands: bool,
    /// What it needs beyond the SDKs' variables to send its calls to a gateway.
    pub set_up: Option<SetUp>,
}

/// What a text is, if it is not the human's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind {
    /// Project rules, or a word from the agent itself. What the model answers is real.
    Aside,
    /// It stands for history that is gone.
    Summary,
    /// The same goes for the reply to it.
    SummaryPrompt,
    /// Half of a canned exchange, if a canned reply follows it.
    Priming,
    /// The prompt of a call for a title, a summary or a memory. Nothing after it is the human's.
    SideCall,
}

impl Profile {
    pub const BLANK: Self = Self {
        program: "",
        package: "",
        headers: &[],
        is_told_by_priming: false,
        quirks: Quirks::NONE,
        wrappers: &[],
        envelopes: &[],
        openings: &[],
        whole_texts: &[],
        canned_replies: &[],
        trailers: &[],
        tools: &[],
        signs: &[],
        marks_failed_commands: true,
        set_up: None,
    };
}
