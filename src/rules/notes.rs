//! What the notes say.
//!
//! Each stays under 80 words and names no example file: examples leak into unrelated tasks, and
//! long notes make models worse. Any change here costs running conversations their prompt cache.

pub const CLEANUP: &str = "[Note: this request is a file cleanup, not a coding task, so make no \
    source edits and write or run no tests. List the targets first, and wait for approval if the \
    user asks you to. Leave out whatever the user protects, even when it matches. If a target does \
    not exist, say so. Where the user's words differ from this note, they win.]\n\n";

pub const CONFIRMATION: &str = "[Note: the user has approved the plan that you just proposed. \
    Carry out that plan and nothing more, without asking again.]\n\n";

pub const CONFIRMED_CLEANUP: &str = "[Note: the user has approved the plan that you just proposed. \
    Carry out that plan and nothing more, without asking again. This is still a file cleanup, so \
    make no source edits and write or run no tests. Leave out whatever the user protects, even when \
    it matches. If a target does not exist, say so.]\n\n";
