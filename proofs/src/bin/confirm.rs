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
    /// Leave out the steps whose files are larger than this, and name them
    #[arg(long, value_name = "KIB")]
    largest: Option<usize>,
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

fn confirm(Arguments { directory, largest }: &Arguments) -> Result<String, String> {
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
    let fits = |(_, script): &(_, String)| largest.is_none_or(|kib| script.len() / 1024 <= kib);
    let (files, left_out): (Vec<_>, Vec<_>) = files.into_iter().partition(fits);
    if files.is_empty() {
        return Err("--largest leaves no step to confirm".to_owned());
    }
    let cvc5 = Solver::cvc5()?;
    let confirm = |(path, script): &(PathBuf, String)| {
        symbolic::confirm(&cvc5, script).map_err(|error| format!("{}: {error}", path.display()))
    };
    let questions = (files.par_iter().progress().map(confirm)).sum::<Result<usize, _>>()?;
    let steps = files.len();
    let mut summary = format!("cvc5 confirmed {questions} answers about {steps} steps");
    for (path, _) in left_out {
        summary += &format!("\nnot confirmed, for its size: {}", path.display());
    }
    Ok(summary)
}
