//! The library on real Codex, with a scripted model.

mod answers;
mod connection;
mod context;
mod keep;
mod narrowing;
mod parent_view;
mod prepared;
mod release;
mod requests;
mod rights;
mod spreading;
mod states;
mod trace;
mod unloading;
