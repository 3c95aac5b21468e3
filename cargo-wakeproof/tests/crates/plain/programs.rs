//! The model checker's wake-bug programs on std's primitives, as `bug::NAME` and `twin::NAME`.
//! The harness answers `--list` and `--exact` as libtest does.

mod prims {
    pub use std::sync::atomic::*;
    pub use std::{sync::*, thread, time::*};
}

#[allow(dead_code, reason = "the headers are for the model checker")]
#[path = "../../../../tests/model/programs/mod.rs"]
mod programs;

fn main() {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    let wanted = std::env::args().next_back().unwrap();
    if !has("--list") {
        let (kind, name) = wanted.split_once("::").unwrap();
        let program = programs::ALL.iter().find(|it| it.name == name).unwrap();
        (program.run)(kind == "bug");
    } else if !has("--ignored") {
        for programs::Program { name, .. } in programs::ALL {
            println!("bug::{name}: test\ntwin::{name}: test");
        }
    }
}
