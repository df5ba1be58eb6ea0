//! How agents mark the text that they, and not a human, send in the user's name.

/// Elements that agents put before, after or beside the human's words.
pub const WRAPPER_TAGS: &[&str] = &[
    // Claude Code and Qwen Code
    "system-reminder",
    // Claude Code: slash commands, shell mode, editors and background tasks
    "command-name",
    "command-message",
    "command-args",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "ide_opened_file",
    "ide_selection",
    "task-notification",
    // Codex
    "environment_context",
    "user_instructions",
    "user_shell_command",
    "turn_aborted",
    // Agents that send tool results as text
    "tool_response",
    "tool_result",
    // Cline
    "environment_details",
    "mode_notice",
];

/// Openings of the format rules that aider appends to the human's words, to the end of the text.
pub const TRAILERS: &[&str] = &[
    "\n# *SEARCH/REPLACE block* Rules:",
    "\n# File editing rules:",
    "\n# V4A Diff Format Rules:",
    "\nTo suggest changes to a file you MUST return the entire content",
];

/// What a text is, if it is not the human's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Project rules, a summary, or a word from the agent itself. What the model answers is real.
    Aside,
    /// Half of a canned exchange, if one of [`CANNED_REPLIES`] follows it.
    Priming,
    /// The prompt of a call for a title, a summary or a memory. Nothing after it is the human's.
    SideCall,
}

pub const CANNED_REPLIES: &[&str] = &["Ok", "Got it. Thanks for the context!"];

/// Texts by how they begin.
pub const OPENINGS: &[(&str, Mark)] = &[
    // Claude Code
    ("<session>", Mark::SideCall),
    ("CRITICAL: Respond with TEXT ONLY", Mark::SideCall),
    ("Your task is to create a detailed summary of the conversation", Mark::SideCall),
    ("This session is being continued from a previous conversation", Mark::Aside),
    ("[Request interrupted by user", Mark::Aside),
    // Codex
    ("You are performing a CONTEXT CHECKPOINT COMPACTION", Mark::SideCall),
    ("Another language model started to solve this problem", Mark::Aside),
    ("# AGENTS.md instructions", Mark::Aside),
    // opencode
    ("Generate a title for this conversation:", Mark::SideCall),
    ("Continue if you have next steps", Mark::Aside),
    // pi
    ("<conversation>", Mark::SideCall),
    ("The conversation history before this point was compacted", Mark::Aside),
    // Qwen Code
    ("Managed memory has", Mark::SideCall),
    ("This is the Qwen Code. We are setting up the context", Mark::Priming),
    ("The connection dropped mid-response.", Mark::Aside),
    ("Please continue.", Mark::Aside),
    // aider
    ("Here are some READ ONLY files", Mark::Priming),
    ("Here are summaries of some files present in my git repository", Mark::Priming),
    ("I have *added these files to the chat*", Mark::Priming),
    ("I am not sharing any files that you can edit yet.", Mark::Priming),
    ("Don't try and edit any existing code without asking me", Mark::Priming),
    ("I switched to a new code base.", Mark::Priming),
    ("I committed the changes with git hash", Mark::Priming),
    ("I updated the files.", Mark::Priming),
    ("I spoke to you previously about a number of things.", Mark::Priming),
    ("I ran this command:", Mark::Priming),
    ("Change get_factorial() to use math.factorial", Mark::Priming),
    ("Refactor hello() into its own file.", Mark::Priming),
    ("Change the greeting to be more casual", Mark::Priming),
    ("Replace is_prime with a call to sympy.", Mark::Priming),
];
