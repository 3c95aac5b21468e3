//! The scenarios of `loom-tests`, with `Std` in place of every checker's backend.
//!
//! They are compiled again here, so that loom and shuttle need no instrumented build.

#![allow(
    dead_code,
    reason = "the modules have parts that only the other engines use"
)]

#[path = "../src/scenario.rs"]
mod scenario;
#[path = "../src/scenarios/mod.rs"]
mod scenarios;
#[path = "../src/support/mod.rs"]
mod support;
#[path = "../src/textbook.rs"]
mod textbook;

use scenario::Scenario;

mod backends {
    pub use wakeproof::{Std as Loom, Std as Model, Std as Shuttle};

    pub type Itself<B> = B;
    pub type Patient<B> = B;
}

#[derive(Clone, Copy)]
enum Engine {
    Loom,
    Shuttle,
    Model,
}

/// Lists and starts a test as libtest does, so the runner forks only once the list has been built.
fn main() {
    let mut all = scenarios::all();
    // `Std` has pauses of its own, so a patient scenario would only repeat another.
    all.retain(|it| !it.must_deadlock && !it.name.ends_with("/patient"));
    let arguments = Vec::from_iter(std::env::args());
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    if has("--list") {
        all.retain(|_| !has("--ignored"));
        all.iter().for_each(|it| println!("{}: test", it.name));
        return println!("{} tests, 0 benchmarks", all.len());
    }
    let scenario = all.iter().find(|it| has(&it.name));
    let body = scenario.expect("name a scenario").bodies[0].1.clone();
    let passed = std::thread::spawn(move || body()).join().is_ok();
    std::process::exit(if passed { 0 } else { 101 });
}
