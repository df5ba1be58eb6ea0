//! aider, which has no tools: it asks for edits and commands as text.

mod options;
mod providers;
mod set_up;

use crate::agents::profile::Profile;
use crate::agents::profile::TextKind::{Aside, Priming};
use crate::wire::Quirks;

pub static AIDER: Profile = Profile {
    program: "aider",
    package: "aider-chat",
    headers: &[("user-agent", "aider")],
    is_recognised_by_priming: true,
    quirks: Quirks { stops_only_at_400: true, ..Quirks::NONE },
    openings: &[
        ("Here are some READ ONLY files", Priming),
        ("Here are summaries of some files present in my git repository", Priming),
        ("I have *added these files to the chat*", Priming),
        ("I am not sharing any files that you can edit yet.", Priming),
        ("I am not sharing the full contents of any files with you yet.", Priming),
        ("Don't try and edit any existing code without asking me", Priming),
        ("I switched to a new code base.", Priming),
        ("I committed the changes with git hash", Priming),
        ("I updated the files.", Priming),
        ("I spoke to you previously about a number of things.", Priming),
        ("I ran this command:", Priming),
        ("Change get_factorial() to use math.factorial", Priming),
        ("Refactor hello() into its own file.", Priming),
        ("Change the greeting to be more casual", Priming),
        ("Replace is_prime with a call to sympy.", Priming),
        ("I added these files to the chat:", Aside),
    ],
    canned_replies: &["Ok"],
    trailers: &[
        "\n# *SEARCH/REPLACE block* Rules:",
        "\n# File editing rules:",
        "\n# V4A Diff Format Rules:",
        "\nTo suggest changes to a file you MUST return the entire content",
    ],
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
