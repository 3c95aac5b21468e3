//! Prints the table in `docs/model-checking.md`: what each checker says of each wake-bug program.
//!
//! ```text
//! cargo run -p loom-tests --example compare_checkers
//! ```
//!
//! Every run is a child process, since plain loom often aborts on a failure.

// The same programs are compiled once for each checker.
#![allow(clippy::duplicate_mod)]

use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use wakeproof::model::Checker;

/// For plain loom and each of plain shuttle's schedulers.
const EXECUTIONS: usize = 5_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);

// How a child ends, unless it passes or aborts.
const FAILED: i32 = 101;
const HUNG: i32 = 3;

const CHECKERS: [&str; 3] = ["model", "loom", "shuttle"];

#[path = "../../tests/model"]
mod on_model {
    mod prims {
        pub use wakeproof::model::sync::atomic::*;
        pub use wakeproof::model::{sync::*, thread, time::*};
    }
    pub mod programs;
}

#[path = "../../tests/model"]
mod on_shuttle {
    mod prims {
        pub use shuttle::sync::atomic::*;
        pub use shuttle::{sync::*, thread};
        pub use std::time::*;
    }
    #[allow(dead_code, reason = "names and headers are read from `on_model`")]
    pub mod programs;
}

#[path = "../../tests/model"]
mod on_loom {
    /// loom's primitives, and what a user has to add for the parts of std that it lacks.
    mod prims {
        pub use loom::sync::atomic::*;
        pub use loom::sync::{Condvar, LockResult, Mutex, MutexGuard, RwLock};
        // loom's own `Arc` only adds steps, and aborts more often.
        pub use std::{sync::Arc, time::*};

        pub mod thread {
            pub use loom::thread::*;

            pub fn sleep(_: std::time::Duration) {
                yield_now();
            }
        }

        pub trait WaitWhile {
            fn wait_while<'a, T>(
                &self,
                guard: MutexGuard<'a, T>,
                condition: impl FnMut(&mut T) -> bool,
            ) -> LockResult<MutexGuard<'a, T>>;

            /// loom's `wait_timeout` is `wait`.
            fn wait_timeout_while<'a, T>(
                &self,
                guard: MutexGuard<'a, T>,
                _: Duration,
                condition: impl FnMut(&mut T) -> bool,
            ) -> LockResult<(MutexGuard<'a, T>, ())> {
                Ok((self.wait_while(guard, condition).unwrap(), ()))
            }
        }

        impl WaitWhile for Condvar {
            fn wait_while<'a, T>(
                &self,
                mut guard: MutexGuard<'a, T>,
                mut condition: impl FnMut(&mut T) -> bool,
            ) -> LockResult<MutexGuard<'a, T>> {
                while condition(&mut guard) {
                    guard = self.wait(guard)?;
                }
                Ok(guard)
            }
        }
    }
    #[allow(dead_code, reason = "names and headers are read from `on_model`")]
    pub mod programs;
}

/// Runs one program under one checker, and panics if that fails it.
fn child(checker: &str, index: usize, buggy: bool) {
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        process::exit(HUNG);
    });
    match checker {
        "model" => {
            let program = &on_model::programs::ALL[index];
            let checker = match program.expectation() {
                (_, true) => Checker::new().allow_polling(),
                (_, false) => Checker::new(),
            };
            checker.run(move || (program.run)(buggy)).unwrap();
        }
        "loom" => {
            let mut loom = loom::model::Builder::new();
            loom.preemption_bound = Some(3);
            (loom.max_permutations, loom.checkpoint_interval) = (Some(EXECUTIONS), 1);
            loom.check(move || (on_loom::programs::ALL[index].run)(buggy));
        }
        _ => {
            use shuttle::scheduler::{PctScheduler, RandomScheduler};
            use shuttle::{Config, Runner};
            let body = move || (on_shuttle::programs::ALL[index].run)(buggy);
            Runner::new(RandomScheduler::new_from_seed(0, EXECUTIONS), Config::new()).run(body);
            // PCT is unfair, so it would fail any program that polls: those runs are left out.
            let mut config = Config::new();
            config.max_steps = shuttle::MaxSteps::ContinueAfter(200);
            Runner::new(PctScheduler::new_from_seed(0, 3, EXECUTIONS), config).run(body);
        }
    }
}

/// The child's exit code, or `None` if it aborted.
fn run(checker: &str, index: usize, buggy: bool) -> Option<i32> {
    let mut child = Command::new(env::current_exe().expect("this program has a path"));
    child.args([checker, &index.to_string(), &buggy.to_string()]);
    let status = child.stdout(Stdio::null()).stderr(Stdio::null()).status();
    let code = status.expect("this program can start itself").code();
    code.filter(|code| [0, FAILED, HUNG].contains(code))
}

/// What `checker` makes of a program and its twin, and whether that is right.
fn judge(checker: &str, index: usize) -> (&'static str, bool) {
    match (run(checker, index, true), run(checker, index, false)) {
        (Some(HUNG), _) | (_, Some(HUNG)) => ("**hangs**", false),
        (_, Some(FAILED) | None) => ("**fails the twin**", false),
        (Some(0), _) => ("**misses the bug**", false),
        (None, _) => ("right, by aborting", true),
        (Some(_), _) => ("right", true),
    }
}

fn main() {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => {}
        [checker, index, buggy] if CHECKERS.contains(&checker.as_str()) => {
            return child(checker, index.parse().expect("an index"), buggy == "true");
        }
        _ => {
            eprintln!("compare_checkers takes no arguments");
            process::exit(2);
        }
    }
    let programs = on_model::programs::ALL;
    println!("| Program | Failure | `model` | plain loom | plain shuttle |\n|---|---|---|---|---|");
    let mut scores = [0; CHECKERS.len()];
    for (index, program) in programs.iter().enumerate() {
        print!("| `{}` | {} |", program.name, program.expectation().0);
        for (checker, score) in CHECKERS.iter().zip(&mut scores) {
            let (verdict, right) = judge(checker, index);
            *score += usize::from(right);
            print!(" {verdict} |");
        }
        println!();
    }
    let scores = scores.map(|score| format!("**{score}**")).join(" | ");
    println!("| **Right, of {}** | | {scores} |", programs.len());
}
