//! Prints how many executions plain loom and `wakeproof::model` need to search each scenario to the
//! end, with no faults and no preemption bound. `docs/model-checking.md` quotes the last line.
//!
//! ```text
//! cargo run --profile verify -p loom-tests --example against_loom
//! ```

use loom_tests::{Engine, scenarios};

/// A search that needs more executions than this counts as not finished.
const LOOMS_LIMIT: usize = 100_000;
/// Ours is lower, since each scenario that loom does not finish costs all of its limit.
const OUR_LIMIT: usize = 2_500;

fn main() {
    let mut ratios = Vec::new();
    for scenario in scenarios::all() {
        let runs_on = |engine| scenario.engines().any(|it| it == engine);
        if runs_on(Engine::Loom)
            && runs_on(Engine::Model)
            && let Some(ours) = scenario.executions_to_the_end(Engine::Model, OUR_LIMIT)
            && let Some(looms) = scenario.executions_to_the_end(Engine::Loom, LOOMS_LIMIT)
        {
            println!("{looms:>7} {ours:>7}  {}", scenario.name);
            ratios.push(looms as f64 / ours as f64);
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    println!(
        "Both finish {} scenarios. loom needs {mean:.1} times as many executions, as a geometric \
         mean, and at least {least:.1} times.",
        ratios.len()
    );
}
