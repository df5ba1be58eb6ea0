//! What a call used and cost, and whose it was.

mod background;
mod catalogue;
pub mod conversations;
mod litellm;
mod priced_items;
mod prices;
mod sessions;
mod tokens;
mod unseen_spend;
