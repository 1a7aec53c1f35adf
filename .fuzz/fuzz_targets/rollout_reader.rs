#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| btw::fuzz::rollout_reader(bytes));
