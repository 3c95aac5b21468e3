//! The symbolic proof, the searches and the conformance tests, as checks.

use proofs::solver::Solver;
use proofs::spec::Subject;
use proofs::{conformance, search, symbolic};

use crate::check::{Check, Evidence, Settings, Strength, Verdict};

const Z3: &str = "z3";
const SEARCH: &str = "search";
const TEST: &str = "test";

pub fn checks() -> Vec<Check> {
    let proofs = [Subject::Pool, Subject::Queue].map(|subject| Check {
        name: format!("{subject}_proof"),
        engine: Z3.to_owned(),
        claims: Vec::from_iter(subject.claims().map(|claim| format!("{claim:?}"))),
        run: Box::new(move |settings| prove(subject, settings)),
    });
    let searches = [
        single("handle_states", SEARCH, "OneFate", |_| {
            searched(search::search_handles()?, "all states".to_owned())
        }),
        single("timer_heap", SEARCH, "TimerWoken", |settings| {
            let most = 4 + usize::from(settings.deep);
            searched(
                search::search_timers(most)?,
                format!("{most} timers, 3 times"),
            )
        }),
        single("one_waiter_can_starve", TEST, "Starvation", |_| {
            Ok(Evidence {
                strength: Strength::Witnessed,
                trace: Some(conformance::starvation()),
                complete: true,
                ..tested(1, 1, "until a sender starves")?
            })
        }),
    ];
    let tests = [
        single("queue_store_is_a_list", TEST, "InOrder", |_| {
            tested(conformance::queue_store_is_a_list(), 1, "8,192 items")
        }),
        single("pool_store_is_a_sorted_list", TEST, "InOrder", |_| {
            tested(conformance::pool_store_is_a_sorted_list(), 2, "514 tasks")
        }),
        single("crowds_of_futures_are_woken", TEST, "NoSpareWakeup", |_| {
            tested(
                conformance::crowds_of_futures_are_woken(),
                1,
                "140,000 futures",
            )
        }),
        single(
            "crowds_of_threads_are_woken",
            TEST,
            "ReceiversWoken",
            |_| {
                tested(
                    conformance::crowds_of_threads_are_woken(),
                    901,
                    "600 sleepers",
                )
            },
        ),
        single("a_trickle_goes_to_one_worker", TEST, "ThreadLimits", |_| {
            tested(conformance::a_trickle_goes_to_one_worker(), 9, "8 workers")
        }),
        single("a_large_scope_forgets_no_task", TEST, "OneFate", |_| {
            tested(
                conformance::a_large_scope_forgets_no_task(),
                2,
                "4,000 tasks",
            )
        }),
        single("a_repeat_outlasts_a_sweep", TEST, "TimerWoken", |_| {
            tested(conformance::a_repeat_outlasts_a_sweep(), 3, "201 timers")
        }),
        single("a_sooner_alarm_rings_first", TEST, "TimerWoken", |_| {
            tested(conformance::a_sooner_alarm_rings_first(), 2, "2 futures")
        }),
        single("counts_are_plain_arithmetic", TEST, "NoOverflow", |_| {
            tested(
                conformance::counts_are_plain_arithmetic(),
                1,
                "powers of two",
            )
        }),
    ];
    proofs.into_iter().chain(searches).chain(tests).collect()
}

/// A check of one claim.
fn single(name: &str, engine: &str, claim: &str, run: fn(&Settings) -> Verdict) -> Check {
    Check {
        name: name.to_owned(),
        engine: engine.to_owned(),
        claims: vec![claim.to_owned()],
        run: Box::new(move |settings| vec![run(settings)]),
    }
}

fn searched(states: usize, bound: String) -> Verdict {
    Ok(Evidence {
        strength: Strength::Exhaustive,
        threads: None,
        bound,
        executions: states,
        complete: true,
        trace: None,
    })
}

fn tested(cases: usize, threads: usize, largest: &str) -> Verdict {
    Ok(Evidence {
        strength: Strength::Sampled,
        threads: Some(threads),
        bound: largest.to_owned(),
        executions: cases,
        complete: false,
        trace: None,
    })
}

/// Installs Z3 if one of `checks` needs it. A check's own output is not shown, so this comes first.
pub fn prepare(checks: &[Check]) -> Result<(), String> {
    if checks.iter().any(|check| check.engine == Z3) {
        Solver::z3()?;
    }
    Ok(())
}

fn prove(subject: Subject, settings: &Settings) -> Vec<Verdict> {
    let proved =
        Solver::z3().and_then(|z3| symbolic::prove(subject, &z3, settings.emit.as_deref()));
    let verdict = |claim| {
        proved.clone().map(|obligations| Evidence {
            strength: Strength::Proved,
            threads: None,
            bound: "counts < 2^60".to_owned(),
            executions: obligations[&claim],
            complete: true,
            trace: None,
        })
    };
    subject.claims().map(verdict).collect()
}
