//! Every scenario on every engine, with a small budget. `cargo verify` searches further.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use libtest_mimic::{Arguments, Failed, Trial};
use loom_tests::{Effort, Engine, Scenario, scenarios};

const WATCHDOG: Duration = Duration::from_secs(300);

/// The thread of a scenario whose deadlock is the expected result.
const EXPECTED_TO_PANIC: &str = "control";

fn main() {
    hide_expected_panics();
    let mut trials = Vec::new();
    for scenario in scenarios::all() {
        for engine in scenario.engines() {
            let (name, scenario) = (format!("{} {engine}", scenario.name), scenario.clone());
            trials.push(Trial::test(name, move || check(scenario, engine)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Runs on a thread named for the scenario, so that even an abort says which one failed.
fn check(scenario: Scenario, engine: Engine) -> Result<(), Failed> {
    let (done, outcome) = mpsc::channel();
    let name = if scenario.must_deadlock {
        EXPECTED_TO_PANIC.to_owned()
    } else {
        format!("{} {engine}", scenario.name)
    };
    thread::Builder::new()
        .name(name)
        .spawn(move || drop(done.send(scenario.check(engine, Effort::Quick))))?;
    match outcome.recv_timeout(WATCHDOG) {
        Ok(checked) => Ok(checked.map(drop)?),
        Err(RecvTimeoutError::Timeout) => Err("the search hung".into()),
        Err(RecvTimeoutError::Disconnected) => {
            Err("it panicked; `cargo verify` gives a report".into())
        }
    }
}

fn hide_expected_panics() {
    // shuttle's first run wraps the panic hook in a noisy one. Have that happen now, and undo it.
    let default_hook = panic::take_hook();
    shuttle::check_random(|| (), 1);
    panic::set_hook(Box::new(move |panic| {
        if thread::current().name() != Some(EXPECTED_TO_PANIC) {
            default_hook(panic);
        }
    }));
}
