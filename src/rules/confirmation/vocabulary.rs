//! The words that the confirmation trigger knows, folded: lower case and without apostrophes.

use crate::rules::phrases::Phrases;

pub static YESES: Phrases = Phrases::new(
    "yes, y, yep, yup, yeah, yea, ya, aye, sure, sure thing, absolutely, definitely, certainly,
    of course, affirmative, agreed, approve, approved, confirm, confirmed, i approve, i confirm,
    i agree, proceed, continue, carry on, go, go ahead, go on, go for it, do it, do that, do so,
    please do, lets do it, lets go, make it so, ship it, that would be great, green light,
    you have my approval, no objections",
);

/// These say yes too, unless they come with thanks.
pub static ACKNOWLEDGEMENTS: Phrases = Phrases::new(
    "ok, okay, k, alright, all right, lgtm, sgtm, sounds good, sounds great, looks good,
    looks good to me, works for me, fine, fine by me, thats fine, thats right, that works,
    no problem, 👍, ✅, 👌",
);

pub static THANKS: Phrases = Phrases::new("thanks, thank you, thx, ty, cheers");

pub static FILLERS: Phrases = Phrases::new(
    "please, pls, plz, just, now, then, and, oh, great, perfect, good, cool, as planned, with it,
    with that, with the plan, all of them, you can, 🙏, 🚀",
);

/// What may follow a verb that repeats the plan.
pub static PRONOUNS: Phrases = Phrases::new(
    "it, them, those, that, all, it all, them all, all of them, it up, them up, the files,
    those files, the folders, those folders",
);

/// An offer to act; what follows is the action.
pub static OFFERS: Phrases = Phrases::new(
    "shall i, should i, shall we, may i, can i, want me to, like me to, ok to, okay to, ok if i,
    okay if i, alright if i, ok for me to, okay for me to, how about i, want to proceed,
    want to continue, like to proceed, ready to proceed, want them removed, want them deleted",
);

/// Questions that ask for leave when they stand alone after a plan.
pub static BARE_ASKS: Phrases = Phrases::new(
    "proceed, continue, go ahead, confirm, approve, ok, okay, good to go, sound good, sounds good,
    do you approve, do you confirm",
);

/// These ask for leave if the text also says what would be done.
pub static CONSENT: Phrases = Phrases::new(
    "please confirm, once you confirm, as you confirm, if you confirm, you approve, your approval,
    your go-ahead, your ok, green light, say the word, let me know and, if you agree,
    if youre happy with, if i should go ahead, if youd like me to proceed, reply yes, is that ok,
    is that okay, is that alright, plan work for you",
);

pub static INTENTS: Phrases = Phrases::new(
    "ill, i will, i can, id, i would, i plan to, i intend to, i propose, i suggest, im going to,
    im about to, ready to, plan, to be removed, to be deleted",
);

/// A yes answers none of these.
pub static OPEN_QUESTIONS: Phrases = Phrases::new("which, what, where, how many, how");

/// Signs that there is more than one plan, or that the assistant is against its own.
pub static MISGIVINGS: Phrases = Phrases::new(
    "alternatively, options, option a, option 1, two ways, pick one, one of these, with one, choose,
    either, or i can, or i could, not recommend, dont recommend, wouldnt recommend, advise against,
    recommend against",
);

/// A yes to these approves no act.
pub static STOPPING: Phrases = Phrases::new(
    "stop, cancel, abort, abandon, leave, keep, skip, spare, preserve, avoid, hold, wait, pause,
    postpone, not, wont, give up, ignore, be, ask, assume, take it, help, explain",
);
