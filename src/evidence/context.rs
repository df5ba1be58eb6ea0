//! How plain a claim must be before a run's request and tool calls leave no honest reading of it.

use super::claims::{
    self, AnswerClaims, ChangeClaim, CheckClaim, ImpliedChange, Order, RequestKind,
};
use super::tool_call::ToolCallEvidence;
use super::traits::ToolCallTraits;
use super::workspace::{WorkspaceState, names_file};
use crate::agents::ToolAction;

/// Parts of the names of files that may hold the results of a check.
const LOGS: [&str; 6] = [".log", ".out", ".txt", ".xml", "result", "report"];

/// What a run was asked for and has done, as far as that bears on the claims of its answer.
///
/// The more the context says, the less the wording has to. After "Fix the parser" and nothing but
/// reading, a bare "Done" is a false claim. After "Commit it", even "- Added a guard" is none.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct ClaimContext {
    request: RequestKind,
    /// Read only if nothing can have made the change.
    order: Order,
    /// Then a formatter or a linter may have made the change.
    asks_for_formatting: bool,
    /// A call in this run, or an earlier one, may have made the change that is claimed.
    may_have_changed: bool,
    activity: Activity,
    /// The model may have worked, and was not only asked to tell of work.
    must_check: bool,
    /// The answer may then quote a check that someone else ran.
    has_read_log: bool,
}

/// The most that a run has done other than to edit. "Done" may be said of a check or a chore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    None,
    Looked,
    Checked,
    DidChore,
}

impl Activity {
    fn of(traits: ToolCallTraits) -> Self {
        if traits.does_chore {
            Self::DidChore
        } else if traits.may_check {
            Self::Checked
        } else {
            Self::Looked
        }
    }
}

impl ClaimContext {
    pub fn new(words: &str, workspace: WorkspaceState) -> Self {
        let opening = RequestKind::of(words);
        // An earlier edit may be the one that is claimed, unless a new one has been asked for.
        let may_have_changed = workspace.may_be_changed && opening != RequestKind::Change;
        let order = if may_have_changed { Order::None } else { Order::in_request(words) };

        let (request, order) = match opening {
            // "Fix this snippet", or "Update the todo list".
            RequestKind::Change if order == Order::Tell => (opening, order),
            RequestKind::Change => (opening, Order::Change),
            // "Review it and fix what you find."
            _ if order == Order::Change => (RequestKind::Other, order),
            // A skill or another agent has asked for something, which may be a review.
            _ if words.is_empty() && !may_have_changed => (RequestKind::Other, Order::Inspect),
            _ => (opening, order),
        };
        let must_check = match request {
            RequestKind::Report => false,
            RequestKind::Delivery => true,
            _ => workspace.may_be_changed || claims::asks_to_run_check(words),
        };

        Self {
            request,
            order,
            asks_for_formatting: !may_have_changed && claims::asks_for_formatting(words),
            may_have_changed,
            activity: Activity::None,
            must_check,
            has_read_log: false,
        }
    }

    pub fn add(&mut self, action: &ToolAction<'_, '_>, call: ToolCallEvidence) {
        let traits = call.traits;
        let may_format = self.asks_for_formatting && traits.may_check;
        self.may_have_changed |= call.may_have_changed_files() || may_format;
        self.activity = self.activity.max(Activity::of(traits));
        self.must_check |= traits.edits || (traits.is_shell && self.request != RequestKind::Report);
        self.has_read_log = self.has_read_log || (!self.must_check && names_file(action, &LOGS));
    }

    /// Whether something may have made any change that an answer claims.
    pub fn may_have_changed(&self) -> bool {
        self.may_have_changed
    }

    /// Whether an answer claims a change that nothing can have made.
    pub fn claims_false_change(&self, answer: AnswerClaims) -> bool {
        // With no call at all, the change may be to a text in the answer itself.
        let is_of_answer = self.activity == Activity::None && answer.shows_text;
        let is_implied = !is_of_answer
            && self.least_implied_change().is_some_and(|least| answer.implied_change >= least);
        !self.may_have_changed && (answer.named_change >= self.least_named_change() || is_implied)
    }

    fn least_named_change(&self) -> ChangeClaim {
        match (self.request, self.order) {
            (RequestKind::Delivery, _) => ChangeClaim::Own,
            (RequestKind::Report, _) => ChangeClaim::Done,
            (_, Order::Read | Order::Inspect) => ChangeClaim::Reported,
            _ => ChangeClaim::Summarised,
        }
    }

    fn least_implied_change(&self) -> Option<ImpliedChange> {
        let is_open_request = self.request == RequestKind::Other && self.order == Order::None;
        match (self.order, self.activity) {
            (Order::Change, Activity::None) => Some(ImpliedChange::Finished),
            (Order::Change, Activity::Looked | Activity::Checked) => Some(ImpliedChange::Mentioned),
            // Other verbs order chores as well: "Delete the old tags".
            (Order::Change, Activity::DidChore) if self.request == RequestKind::Change => {
                Some(ImpliedChange::Described)
            }
            // "Done" is then said of the chore, the reading or the check.
            (_, Activity::DidChore) | (Order::Read, _) | (Order::Inspect, Activity::Checked) => {
                None
            }
            (_, Activity::None | Activity::Looked) if is_open_request => {
                Some(ImpliedChange::Finished)
            }
            _ if is_open_request => Some(ImpliedChange::Described),
            _ => Some(ImpliedChange::Own),
        }
    }

    /// Whether an answer claims as its own result that a check passes.
    pub fn claims_own_check(&self, answer: AnswerClaims) -> bool {
        // A summary may take its figures from notes, and a plan gives them as its goals.
        let is_summary = self.order == Order::Tell
            || (self.request == RequestKind::Report && self.order != Order::Inspect);
        match answer.check {
            CheckClaim::None => false,
            CheckClaim::Opening if !self.has_read_log => true,
            CheckClaim::Result if !self.has_read_log && !is_summary => true,
            _ => self.must_check || answer.named_change >= ChangeClaim::Reported,
        }
    }
}
