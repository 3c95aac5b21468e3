//! `cargo confirm DIR`: has cvc5 answer the SMT-LIB that `cargo verify --emit DIR` wrote.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use indicatif::ParallelProgressIterator;
use proofs::solver::Solver;
use proofs::symbolic;
use rayon::prelude::*;

/// Has a second solver, cvc5, confirm every obligation of the proof.
#[derive(Parser)]
#[command(name = "confirm", bin_name = "cargo confirm")]
struct Arguments {
    /// Where `cargo verify --emit` wrote them
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

fn main() -> ExitCode {
    match confirm(&Arguments::parse()) {
        Ok(summary) => {
            println!("{summary}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn confirm(Arguments { directory }: &Arguments) -> Result<String, String> {
    // Every file is read first, so that one that is missing fails before any wait.
    let read = |name| {
        let path = directory.join(name);
        match fs::read_to_string(&path) {
            Ok(script) => Ok((path, script)),
            Err(error) => Err(format!(
                "cannot read {}: {error}\nWrite it with `cargo verify z3 --emit {}`.",
                path.display(),
                directory.display()
            )),
        }
    };
    let files: Vec<_> = symbolic::file_names().map(read).collect::<Result<_, _>>()?;
    let cvc5 = Solver::cvc5()?;
    let confirm = |(path, script): &(PathBuf, String)| {
        symbolic::confirm(&cvc5, script).map_err(|error| format!("{}: {error}", path.display()))
    };
    let questions = (files.par_iter().progress().map(confirm)).sum::<Result<usize, _>>()?;
    let steps = files.len();
    Ok(format!(
        "cvc5 confirmed {questions} answers about {steps} steps"
    ))
}
