//! The library on real Codex, with a scripted model.

mod answers;
mod connection;
mod context;
mod keep;
mod parent_view;
mod prepared;
mod release;
mod requests;
mod rights;
mod trace;
