//! `cargo verify`: runs every check, and prints what each one showed. See `docs/verify.md`.

mod check;
mod child;
mod on_std;
mod report;
mod runner;
mod scenarios;
mod theorems;

use std::io::{self, Write};
use std::num::NonZero;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use check::{Check, Settings};

/// Checks wakeproof's claims, and shows how strongly each one holds.
#[derive(Parser)]
#[command(name = "verify", bin_name = "cargo verify")]
struct Arguments {
    /// Run only the checks that match every filter: part of a claim or a name, or an engine
    filters: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// Print a row for each check and engine, and not one for each claim
    #[arg(long)]
    all: bool,
    /// Print JSON instead of the table
    #[arg(long)]
    json: bool,
    /// Name the checks without running them
    #[arg(long, conflicts_with = "json")]
    list: bool,
    /// Start no more checks after one has failed
    #[arg(long)]
    fail_fast: bool,
    /// How many checks to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Fail a check that takes longer than this [default: 600, or 7200 with --deep]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZero<u64>>,
    /// Be the child process for this one of the selected checks
    #[arg(long, hide = true)]
    child: Option<usize>,
}

/// Every check. They start in this order, so the slowest belong first.
fn all_checks() -> Vec<Check> {
    let mut checks = theorems::checks();
    checks.extend(on_std::checks());
    checks.extend(scenarios::checks());
    checks
}

fn main() -> io::Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut checks = all_checks();
    checks.retain(|check| arguments.filters.iter().all(|filter| check.matches(filter)));
    if checks.is_empty() {
        let filters = arguments.filters.join("` and `");
        let message = format!("no check matches `{filters}`; --list names them all");
        (Arguments::command().error(ErrorKind::InvalidValue, message)).exit();
    }

    if let Some(index) = arguments.child {
        child::answer(&(checks[index].run)(&arguments.settings))?;
        return Ok(ExitCode::SUCCESS);
    }

    let (text, passed) = if arguments.list {
        (report::list(&checks), true)
    } else if let Err(error) = theorems::prepare(&checks) {
        eprintln!("error: {error}");
        return Ok(ExitCode::FAILURE);
    } else {
        let outcome = runner::run(&checks, &arguments)?;
        let render = if arguments.json {
            report::json
        } else if arguments.all || !arguments.filters.is_empty() {
            report::table
        } else {
            report::summary
        };
        (render(&outcome), outcome.passed())
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ if passed => Ok(ExitCode::SUCCESS),
        _ => Ok(ExitCode::FAILURE),
    }
}
