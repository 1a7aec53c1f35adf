//! The `btw` binary: the front ends, all built on the library's public API.

mod cli;
mod follow;
mod image_file;
mod terminal_text;
mod tui;
mod web;

fn main() -> std::process::ExitCode {
    cli::main()
}
