//! The words that the confirmation trigger knows, folded: lower case and without apostrophes.

use crate::rules::phrases::Phrases;

pub static YESES: Phrases = Phrases::new(
    "yes, y, yep, yup, yeah, yea, ya, aye, ok, okay, k, sure, sure thing, alright, all right,
    absolutely, definitely, certainly, of course, affirmative, agreed, approve, approved, confirm,
    confirmed, i approve, i confirm, i agree, proceed, continue, carry on, go, go ahead, go on,
    go for it, do it, do that, do so, please do, lets do it, lets go, make it so, ship it, lgtm,
    sgtm, sounds good, sounds great, looks good, looks good to me, works for me, fine, fine by me,
    thats fine, that works, that would be great, green light, you have my approval, no objections,
    no problem, 👍, ✅, 👌",
);

pub static FILLERS: Phrases = Phrases::new(
    "please, pls, plz, thanks, thank you, thx, ty, cheers, just, now, then, and, oh, great, perfect,
    good, cool, as planned, with it, with that, with the plan, all of them, you can, 🙏, 🚀",
);

/// What may follow a verb that repeats the plan.
pub static PRONOUNS: Phrases =
    Phrases::new("it, them, those, that, it all, them all, all of them, it up, them up");

/// An offer to act; what follows is the action.
pub static OFFERS: Phrases = Phrases::new(
    "shall i, should i, shall we, may i, can i, want me to, like me to, ok to, okay to, ok if i,
    okay if i, alright if i, ok for me to, okay for me to, how about i, want to proceed,
    like to proceed, ready to proceed, want them removed, want them deleted",
);

/// Questions that ask for leave when they stand alone after a plan.
pub static BARE_ASKS: Phrases = Phrases::new(
    "proceed, continue, go ahead, confirm, approve, ok, okay, good to go, sound good, sounds good,
    do you approve, do you confirm",
);

/// These ask for leave if the text also says what would be done.
pub static CONSENT: Phrases = Phrases::new(
    "please confirm, you confirm it, once you confirm, as you confirm, if you confirm, to confirm,
    you approve, your approval, your go-ahead, your ok, green light, say the word, let me know and,
    if you agree, if youre happy with, if i should go ahead, reply yes, is that ok, is that okay,
    is that alright, plan work for you",
);

pub static INTENTS: Phrases = Phrases::new(
    "ill, i will, i can, id, i would, i plan to, i intend to, i propose, i suggest, im going to,
    im about to, ready to, plan, to be removed, to be deleted",
);

/// A yes answers none of these.
pub static OPEN_QUESTIONS: Phrases = Phrases::new(
    "which, what, where, how many, how should, anything else, can i help, i ask, i assume",
);

pub static ALTERNATIVES: Phrases =
    Phrases::new("alternatively, options, option, pick one, choose, either, or i can, or i could");

/// A yes to these approves doing nothing.
pub static STOPPING: Phrases = Phrases::new(
    "stop, cancel, abort, abandon, leave, keep, skip, hold, wait, pause, postpone, not, give up, ignore",
);
