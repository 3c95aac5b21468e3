//! With the default settings, every bug is found as the kind in its header and every twin passes.

use std::time::Instant;

use wakeproof::model::{Checker, FailureKind};

use crate::fails;
use crate::programs::{ALL, Program};

pub fn checker(program: &Program) -> Checker {
    match program.expectation() {
        (_, true) => Checker::new().allow_polling(),
        (_, false) => Checker::new(),
    }
}

fn kind(program: &Program) -> FailureKind {
    let kinds = [
        FailureKind::Deadlock,
        FailureKind::LostWakeup,
        FailureKind::Panic,
    ];
    let named = |kind: &FailureKind| kind.to_string() == program.expectation().0;
    kinds.into_iter().find(named).expect("a known kind")
}

#[test]
fn every_bug_is_found_with_any_seed() {
    for program in ALL {
        println!("{}", program.name);
        for seed in 0..3 {
            fails(&checker(program).seed(seed), kind(program), || {
                (program.run)(true)
            });
        }
    }
}

/// Prints the times that the guide quotes.
fn twins_pass(programs: &'static [Program]) {
    for program in programs {
        let start = Instant::now();
        let coverage = checker(program).run(|| (program.run)(false));
        let (name, time) = (program.name, start.elapsed());
        println!("{name}: {time:.1?}\n{}", coverage.expect(name));
    }
}

// In two halves, so that they run side by side.
#[test]
fn early_twins_pass() {
    twins_pass(&ALL[..ALL.len() / 2]);
}

#[test]
fn late_twins_pass() {
    twins_pass(&ALL[ALL.len() / 2..]);
}
