//! The scenarios of `loom-tests`, as checks.

use std::{panic, process};

use loom_tests::{Coverage, Effort, Engine, Reach, Scenario};

use crate::check::{Check, Evidence, Settings, Strength, Verdict};

/// One check for each scenario and each engine that can run it.
pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for scenario in loom_tests::scenarios::all() {
        for engine in scenario.engines() {
            let scenario = scenario.clone();
            checks.push(Check {
                name: scenario.name.clone(),
                engine: engine.to_string(),
                claims: vec![scenario.claim.clone()],
                run: Box::new(move |settings| vec![run(&scenario, engine, settings)]),
            });
        }
    }
    checks
}

fn run(scenario: &Scenario, engine: Engine, settings: &Settings) -> Verdict {
    if engine != Engine::Model && !scenario.must_deadlock {
        // Stop at the first panic. Unwinding a failed execution buries it under further panics.
        panic::set_hook(Box::new(|panic| {
            eprintln!("{panic}");
            process::exit(1);
        }));
    }
    let effort = if settings.deep {
        Effort::Deep
    } else {
        Effort::Standard
    };
    let checked = scenario.check(engine, effort);
    checked.map(evidence).map_err(|failure| failure.to_string())
}

fn evidence(coverage: Coverage) -> Evidence {
    let (strength, bound, complete) = match coverage.reach {
        Reach::Exhaustive => (Strength::Exhaustive, "none".to_owned(), true),
        Reach::LoomsBound(bound) => (Strength::Bounded, format!("loom's bound {bound}"), true),
        Reach::Bounds {
            bounds,
            is_exhaustive,
        } => {
            let words = bounds.iter().map(|bound| match bound.preemptions {
                Some(most) => format!("preemptions <= {most}, faults <= {}", bound.faults),
                None => format!("faults <= {}", bound.faults),
            });
            let strength = if is_exhaustive {
                Strength::Exhaustive
            } else {
                Strength::Bounded
            };
            (strength, Vec::from_iter(words).join("; "), true)
        }
        Reach::CutShort => (Strength::Partial, "cut short".to_owned(), false),
        Reach::Sampled => (Strength::Sampled, "random".to_owned(), false),
        Reach::FoundTheBug => (Strength::Control, "until the deadlock".to_owned(), true),
    };
    Evidence {
        strength,
        threads: Some(coverage.threads),
        bound,
        executions: coverage.executions,
        complete,
        trace: None,
    }
}
