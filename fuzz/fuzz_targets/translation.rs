#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| steadygate::internals::fuzz::translation(data));
