//! The shape of what is known about one agent.

use super::outcome::ResultPattern;
use super::setup::SetUp;
use super::tool_kind::ToolKind;
use crate::wire::Quirks;

/// What is known of one agent: how to recognise it, how to read its history, and how to set it up.
#[derive(Debug)]
pub struct Profile {
    /// What its command is called.
    pub program: &'static str,
    /// What a runner such as `npx` or `uvx` calls it.
    pub package: &'static str,
    /// Headers and how their values begin, in lower case. Any one of them identifies the agent.
    pub headers: &'static [(&'static str, &'static str)],
    /// It sends only its SDK's headers, so it is recognised by its canned turns.
    pub is_recognised_by_priming: bool,
    pub quirks: Quirks,
    /// Elements that it puts before, after or beside the human's words.
    pub wrappers: &'static [&'static str],
    /// Elements that it puts around the human's words.
    pub envelopes: &'static [&'static str],
    /// How the texts begin that it, and not a human, sends in the user's name.
    pub openings: &'static [(&'static str, TextKind)],
    /// Like `openings`, but matched whole, since a human's text might well begin with one.
    pub whole_texts: &'static [(&'static str, TextKind)],
    /// How its made-up replies to priming turns begin.
    pub canned_replies: &'static [&'static str],
    /// How the rules begin that it appends to the human's words, to the end of the text.
    pub trailers: &'static [&'static str],
    pub tools: &'static [(&'static str, ToolKind)],
    /// The patterns in its tool results that show a call's outcome. The first match counts.
    pub result_patterns: &'static [ResultPattern],
    /// What stands before a time or an id in its tool results, which differs even when all else repeats.
    pub changing_fields: &'static [&'static str],
    /// The tags of the reminders that it adds to some tool results.
    pub result_wrappers: &'static [&'static str],
    /// Whether its results show that a command failed.
    pub marks_failed_commands: bool,
    /// What it needs beyond the SDKs' variables to send its calls to a gateway.
    pub set_up: Option<SetUp>,
}

/// The kind of a text in a user message that the agent wrote, and not the human.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind {
    /// Project rules, or a word from the agent itself. What the model answers is real.
    Aside,
    /// A summary that replaces earlier history.
    Summary,
    /// A made-up question, whose reply is such a summary.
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
        is_recognised_by_priming: false,
        quirks: Quirks::NONE,
        wrappers: &[],
        envelopes: &[],
        openings: &[],
        whole_texts: &[],
        canned_replies: &[],
        trailers: &[],
        tools: &[],
        result_patterns: &[],
        changing_fields: &[],
        result_wrappers: &[],
        marks_failed_commands: true,
        set_up: None,
    };
}
