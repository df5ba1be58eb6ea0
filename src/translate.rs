//! Translates a call between two dialects. No I/O happens here, and nothing is kept between calls.
//!
//! The client's dialect reads the request into a neutral model, and the upstream's writes it out.
//! The answer goes the other way. So each dialect has a reader and a writer of requests, and a
//! reader and a writer of answers, and no code knows a pair of dialects.
//!
//! | Part | Job |
//! |---|---|
//! | `translation`, `answer_translator` | Join two dialects for one call |
//! | `repairs`, `overflow` | What to do about an upstream's 400 |
//! | `chat`, `messages`, `responses` | The readers and writers of one dialect, listed in its `Codec` |
//! | `neutral` | The request, the answer and its events, in no dialect |
//! | `provider`, `envelope`, `call_ids` | What particular upstreams need, and state that clients carry |
//! | `json` | Writing JSON out of borrowed pieces |

mod answer_translator;
mod call_ids;
mod chat;
mod codec;
mod envelope;
mod json;
mod messages;
mod neutral;
mod overflow;
mod provider;
mod repairs;
mod responses;
mod translation;

pub use answer_translator::AnswerTranslator;
pub use envelope::may_hold_envelopes;
pub use neutral::Untranslatable;
pub use provider::Provider;
pub use repairs::{Repair, repair_for};
pub use translation::{CallIdentity, Translation, token_count, without_envelopes};
