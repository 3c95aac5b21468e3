//! `cargo wakeproof test`: checks a crate's existing tests for deadlocks and lost wakeups.
//!
//! `docs/runner.md` in wakeproof's repository is the manual.

#![forbid(unsafe_code)]

use std::process::ExitCode;

#[cfg(supported)]
mod command;

#[cfg(supported)]
fn main() -> ExitCode {
    command::main()
}

#[cfg(not(supported))]
fn main() -> ExitCode {
    eprintln!(
        "error: cargo wakeproof runs only on Linux with glibc, on x86-64 \
         (x86_64-unknown-linux-gnu).\n\
         Run it in a container or in CI, or use `wakeproof::model`, which runs everywhere."
    );
    ExitCode::from(2)
}
