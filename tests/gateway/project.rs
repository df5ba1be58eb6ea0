//! The source and the manual.

mod fuzz_seeds;
mod layers;
mod manual;
