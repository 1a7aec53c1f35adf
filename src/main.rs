//! The `btw` binary: the front ends, all built on the library's public API.

mod cli;
mod terminal_text;

fn main() -> std::process::ExitCode {
    cli::main()
}
