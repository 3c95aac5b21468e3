//! With the default settings, every bug is found as the kind in its header and every twin passes.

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

#[test]
fn every_twin_passes() {
    for program in ALL {
        let coverage = checker(program).run(|| (program.run)(false));
        println!("{}\n{}", program.name, coverage.expect(program.name));
    }
}
