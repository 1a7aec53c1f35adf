#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| btw::fuzz::line_reader(bytes));
