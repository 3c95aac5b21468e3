//! The symbolic proof and the liveness search, as checks.

use proofs::liveness::{self, Goal, Setup, textbook};
use proofs::solver::Solver;
use proofs::symbolic::{Proof, Subject};

use crate::check::{Check, Evidence, Settings, Strength, Verdict};

const Z3: &str = "z3";
const SEARCH: &str = "search";

pub fn checks() -> Vec<Check> {
    let proofs = [Subject::Queue, Subject::Pool].map(|subject| Check {
        name: format!("{subject}_proof"),
        engine: Z3.to_owned(),
        claims: Vec::from_iter(subject.claims().map(|claim| format!("{claim:?}"))),
        run: Box::new(move |settings| prove(subject, settings)),
    });
    let searches = liveness::FAMILIES.map(|family| Check {
        name: family.name.to_owned(),
        engine: SEARCH.to_owned(),
        claims: Vec::from(Goal::PROMISED.map(|goal| format!("{goal:?}"))),
        run: Box::new(move |settings| {
            let (bound, setups) = (family.setups)(settings.deep.into());
            vec![search(bound, &setups); Goal::PROMISED.len()]
        }),
    });
    let stalls = [
        stall("one_waiter_can_starve", "Starvation", starvation),
        stall("published_deadlocks", "Baseline", published_deadlocks),
    ];
    (proofs.into_iter().chain(searches).chain(stalls)).collect()
}

/// Installs Z3 if one of `checks` needs it. A check's own output is not shown, so this comes first.
pub fn prepare(checks: &[Check]) -> Result<(), String> {
    if checks.iter().any(|check| check.engine == Z3) {
        Solver::z3()?;
    }
    Ok(())
}

fn prove(subject: Subject, settings: &Settings) -> Vec<Verdict> {
    let proof = Proof::new(subject);
    let emitted = (settings.emit.iter()).try_for_each(|directory| proof.emit(directory));
    let checked = emitted.and_then(|()| proof.check(&Solver::z3()?));
    let verdict = |claim| {
        checked.clone().map(|()| Evidence {
            strength: Strength::Proved,
            threads: None,
            bound: "counts < 2^60".to_owned(),
            executions: proof.obligations(claim),
            complete: true,
            trace: None,
        })
    };
    subject.claims().map(verdict).collect()
}

fn search(bound: String, setups: &[Setup]) -> Verdict {
    Ok(Evidence {
        strength: Strength::Exhaustive,
        threads: setups.iter().map(Setup::most_threads).max(),
        bound,
        executions: setups.iter().map(Setup::check).sum::<Result<_, _>>()?,
        complete: true,
        trace: None,
    })
}

/// A check that passes by finding a stall.
fn stall(name: &str, claim: &str, find: fn() -> Verdict) -> Check {
    Check {
        name: name.to_owned(),
        engine: SEARCH.to_owned(),
        claims: vec![claim.to_owned()],
        run: Box::new(move |_| vec![find()]),
    }
}

fn starvation() -> Verdict {
    let (senders, receivers) = (2, 1);
    let run = liveness::starvation(senders, receivers)?;
    let run = run.ok_or("the search found no run that starves a sender")?;
    Ok(Evidence {
        strength: Strength::Witnessed,
        threads: Some(senders + receivers),
        bound: "until a sender starves".to_owned(),
        executions: 1,
        complete: true,
        trace: Some(run.to_string()),
    })
}

fn published_deadlocks() -> Verdict {
    let most = textbook::LARGEST;
    Ok(Evidence {
        strength: Strength::Control,
        threads: Some(2 * most as usize),
        bound: format!("capacity <= {most}"),
        executions: textbook::reproduce_published_results()?,
        complete: true,
        trace: None,
    })
}
