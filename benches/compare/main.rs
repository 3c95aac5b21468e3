//! `cargo bench --bench compare`: wakeproof and its peers, interleaved. `-- --help` lists the options.

mod cells;
mod child;
mod console;
mod host;
mod measure;
mod options;
mod page;
mod plots;
mod targets;
#[path = "../workloads/mod.rs"]
pub mod workloads;

use std::process::ExitCode;
use std::time::Instant;
use std::{env, error};

use clap::Parser;

use host::Host;
use measure::Measured;
use options::Options;

type Result<T> = std::result::Result<T, Box<dyn error::Error>>;

fn main() -> ExitCode {
    match compare() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn compare() -> Result<()> {
    child::serve()?;
    // `cargo test --all-targets` runs this program too, without that flag.
    if !env::args().any(|argument| argument == "--bench") {
        eprintln!("nothing timed: use `cargo bench --bench compare`, or pass --bench");
        return Ok(());
    }
    let options = Options::parse();
    let cells = options.cells();
    if cells.is_empty() {
        return Err("no cell matches; --list alone prints their names".into());
    }
    if options.list {
        cells.iter().for_each(|cell| println!("{cell}"));
        return Ok(());
    }

    let started = Instant::now();
    let mut results = Vec::new();
    let host = Host::measure();
    console::print_header(&host);
    for cell in cells {
        let measured = Measured::run(cell, &options)?;
        for &metric in cell.metrics() {
            console::print_row(measured.row(metric), options.verbose);
        }
        results.push(measured);
    }
    if !options.has_own_shape() {
        console::print_verdicts(&results, &host);
    }
    println!("\n{} cells in {:.0?}", results.len(), started.elapsed());
    if options.write {
        page::write(&results, &host, &options, started.elapsed())?;
        println!("wrote docs/performance.md and docs/plots/");
    }
    Ok(())
}
