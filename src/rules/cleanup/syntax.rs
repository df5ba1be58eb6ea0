//! The parts of a sentence: its clauses, a verb's object, and what a noun names.

pub mod clause;
pub mod noun;
pub mod object;
