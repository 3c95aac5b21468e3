//! The systematic search against brute force, on seeded random programs.
//!
//! At each bound, the two must reach exactly the same outcomes. The brute force shares no code with
//! the checker. `PROGRAMS` says how many programs each test tries.

mod oracle;
mod program;

use std::collections::BTreeSet;
use std::env;
use std::sync::{Arc, Mutex};

use program::{Outcome, Program};
use wakeproof_check::{Bound, Checker, Engine, FailureKind, Progress};

/// A program whose brute force at some bound needs more states than this skips that bound.
const MOST_STATES: usize = 30_000;

/// The outcomes that the checker reaches, or `None` if it finds a deadlock.
fn search(program: &Program, bound: Bound, (k, n): (usize, usize)) -> Option<BTreeSet<Outcome>> {
    let checker = Checker::new().engines([Engine::Loom]).allow_polling();
    let mut checker = checker
        .loom_executions(usize::MAX)
        .faults(bound.faults)
        .shard(k, n);
    if let Some(most) = bound.preemptions {
        checker = checker.preemptions(most as u8);
    }
    let outcomes = Arc::new(Mutex::new(Vec::new()));
    let (sink, program) = (outcomes.clone(), Arc::new(program.clone()));
    let searched = checker.run(move || {
        let outcome = Arc::new(Mutex::new(vec![Vec::new(); program.threads.len()]));
        sink.lock().unwrap().push(outcome.clone());
        program::run(&program, outcome);
    });
    match searched {
        Ok(coverage) => assert_eq!(coverage.of(Engine::Loom).progress(), Progress::Complete),
        Err(failure) => {
            let hangs = [FailureKind::Deadlock, FailureKind::LeakedThread];
            assert!(hangs.contains(&failure.kind()), "{failure}");
            return None;
        }
    }
    let outcomes = outcomes.lock().unwrap();
    Some(
        outcomes
            .iter()
            .map(|it| it.lock().unwrap().clone())
            .collect(),
    )
}

/// Compares the two at each of `bounds`, with the search split into `shards`.
fn compare(first_seed: u64, bounds: &[(Option<usize>, usize)], shards: usize) {
    let programs = env::var("PROGRAMS").map_or(100, |it| it.parse().unwrap());
    let (mut compared, mut outcomes, mut deadlocks) = (0, 0, 0);
    for seed in first_seed..first_seed + programs {
        let program = Program::random(seed);
        for &(preemptions, faults) in bounds {
            let bound = Bound {
                preemptions,
                faults,
            };
            let Some(expected) = oracle::outcomes(&program, bound, MOST_STATES) else {
                continue;
            };
            let parts = (1..=shards).map(|k| search(&program, bound, (k, shards)));
            let found = parts.collect::<Option<Vec<_>>>();
            let found = found.map(|parts| BTreeSet::from_iter(parts.into_iter().flatten()));
            let context = format!("seed {seed}, {bound}: {program:?}");
            assert_eq!(found.is_none(), expected.can_deadlock, "{context}");
            if let Some(found) = found {
                let missed = Vec::from_iter(expected.outcomes.difference(&found).take(3));
                let invented = Vec::from_iter(found.difference(&expected.outcomes).take(3));
                assert!(missed.is_empty(), "missed {missed:?} at {context}");
                assert!(invented.is_empty(), "invented {invented:?} at {context}");
                outcomes += found.len();
            }
            (compared, deadlocks) = (compared + 1, deadlocks + usize::from(expected.can_deadlock));
        }
    }
    let all = programs as usize * bounds.len();
    println!("{compared} of {all} searches compared: {outcomes} outcomes, {deadlocks} deadlocks");
    assert!(compared > all / 2 && deadlocks < compared / 2 && outcomes > compared);
}

#[test]
fn with_no_preemption_bound() {
    compare(0, &[(None, 0), (None, 1), (None, 2)], 1);
}

#[test]
fn at_each_preemption_bound() {
    let bounds = [(0, 0), (1, 0), (2, 0), (3, 0), (0, 2), (1, 1), (2, 1)];
    compare(
        1 << 32,
        &bounds.map(|(most, faults)| (Some(most), faults)),
        1,
    );
}

#[test]
fn in_shards() {
    compare(2 << 32, &[(None, 1), (Some(2), 1)], 3);
}
