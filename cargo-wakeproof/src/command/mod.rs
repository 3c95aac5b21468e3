//! The command, in the order in which it works:
//!
//! 1. `options` and `settings` read the command line and `Cargo.toml`.
//! 2. `cargo` builds the tests, instrumented, and `tests` lists them.
//! 3. `suite` shares the tests out among the cores, and `search` samples runs of one.
//! 4. `checker` makes one run on a `server`, and `run` says what came of it.
//! 5. `explain` shrinks a failure, and `report`, `symbols` and `token` put it into words.
//! 6. `results` prints it all. `replay` makes one run again.

mod cargo;
mod checker;
mod explain;
mod options;
mod replay;
mod report;
mod results;
mod run;
mod search;
mod server;
mod settings;
mod suite;
mod symbols;
mod tests;
mod token;

use std::process::ExitCode;

use anyhow::Result;

use options::Options;
use token::Token;

/// The exit code when no check could be made. A failed test gives 1, and a failed build cargo's own.
const MISUSE: u8 = 2;

pub fn main() -> ExitCode {
    let outcome = cargo::serve_cargo().unwrap_or_else(|| check(&Options::read()));
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(MISUSE)
    })
}

fn check(options: &Options) -> Result<ExitCode> {
    // A bad token should not have to wait for a build.
    let token = options.replay.as_deref().map(Token::decode).transpose()?;
    let executables = match cargo::build(options)? {
        Ok(_) if options.no_run => return Ok(ExitCode::SUCCESS),
        Ok(executables) => executables,
        Err(code) => return Ok(code),
    };
    server::fix_addresses();
    let tests = tests::select(&executables, options)?;
    match token {
        Some(token) => replay::replay(&tests, &token, options),
        None => suite::check(&tests, options),
    }
}
