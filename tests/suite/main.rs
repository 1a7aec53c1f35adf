//! All integration tests, in one program so that they link once.

#[macro_use]
mod support;

mod cli;
mod codex;
mod load;
mod openclaw;
mod protocol;
mod replay;
mod service;
mod transcript;
mod tui;
mod web;
