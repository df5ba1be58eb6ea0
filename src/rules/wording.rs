//! What the notes say unless an operator rewords them.
//!
//! Each stays under 80 words and names no example file: examples leak into unrelated tasks, and
//! long notes make models worse. Any change here costs running conversations their prompt cache.

pub const CLEANUP: &str = "this request is a file cleanup, not a coding task, so make no \
    source edits and write or run no tests. List the targets first, and wait for approval if the \
    user asks you to. Leave out whatever the user protects, even when it matches. If a target does \
    not exist, say so. Where the user's words differ from this note, they win.";

pub const CONFIRMATION: &str = "the user has approved the plan that you just proposed. \
    Carry out that plan and nothing more, without asking again.";

pub const CLEANUP_LIMITS: &str = "This is still a file cleanup, so make no source edits and write or \
    run no tests. Leave out whatever the user protects, even when it matches. If a target does not \
    exist, say so.";

pub const REJECTED: &str = "this call was rejected, so its outcome is not recorded. Fix the argument \
    that the error names and try once more, or stop and report the error.";

pub const NOT_DELIVERED: &str =
    "this call failed, so its outcome is not recorded. Repeat the same call.";

pub const NULL_STEP: &str = "a step was marked done, but no tool was called while it was in \
    progress. Do its work now, or say why it needed none.";

pub const ENDED_ON_FAILURE: &str = "a step was marked done, but its last call failed. Fix that \
    first, or say why the failure does not matter.";

pub const ENDED_ON_REFUSAL: &str = "a step was marked done, but its last call was refused. Do not \
    work around the refusal: tell the user what is left undone.";

pub const UNVERIFIED_CLAIM: &str = "a step that verifies something was marked done, but no command in \
    it looked like a test, a build or a linter. Run the check, or say that it was not run.";

pub const LOOP: &str = "this same call has now given the same result five times running, and will \
    again. Try something else, or stop and tell the user what is in the way.";
