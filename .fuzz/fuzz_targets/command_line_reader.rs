#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| btw::fuzz::command_line_reader(bytes));
