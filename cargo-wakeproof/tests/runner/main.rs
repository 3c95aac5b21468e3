//! `cargo wakeproof test`, run as a user runs it, on the crates in `tests/crates`.

#![cfg(supported)]

mod command_line;
mod support;
mod verdicts;
