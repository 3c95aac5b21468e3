//! The proof, by induction over steps, for any number of threads and any settings.
//!
//! Each step of the [`spec`](crate::spec) is run from any state that satisfies the invariant. The
//! solver is asked for a way to overflow, to break one of the step's promises, or to end outside the
//! invariant. It must find none. It must also find a way to each of the step's outcomes, which it
//! could not do if the assumptions contradicted each other.

mod fork;
mod lemma;
mod report;
mod script;
mod term;
mod unknowns;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use wakeproof::invariant::Claim;

pub(crate) use fork::{Symbol, decide, formula, pick};
pub(crate) use term::Term;
pub(crate) use unknowns::Field;

use crate::solver::Solver;
use crate::spec::{Step, Subject};
use lemma::Lemma;

/// Has `solver` discharge every obligation, and says how many each claim has. The claims lean on each
/// other, so one failure leaves them all unproved. `emit` is given one SMT-LIB file for each step.
pub fn prove(
    subject: Subject,
    solver: &Solver,
    emit: Option<&Path>,
) -> Result<HashMap<Claim, usize>, String> {
    let mut obligations = HashMap::new();
    for step in Step::all(subject) {
        let lemma = Lemma::new(subject, step);
        let script = lemma.script();
        if let Some(directory) = emit {
            let path = directory.join(file_name(subject, step));
            let written =
                fs::create_dir_all(directory).and_then(|()| fs::write(&path, script.text()));
            written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        if let Err(surprise) = script::examine(solver, script.text())? {
            return Err(report::explain(&lemma, &surprise, solver));
        }
        for (statement, _) in &lemma.obligations {
            *obligations.entry(statement.claim).or_default() += 1;
        }
    }
    match subject
        .claims()
        .find(|claim| !obligations.contains_key(claim))
    {
        Some(claim) => Err(format!("{claim:?} has no obligation")),
        None => Ok(obligations),
    }
}

/// The files that [`prove`] writes for the queue and for the pool.
pub fn file_names() -> impl Iterator<Item = String> {
    let of_subject = |subject| Step::all(subject).map(move |step| file_name(subject, step));
    Subject::ALL.into_iter().flat_map(of_subject)
}

fn file_name(subject: Subject, step: Step) -> String {
    format!("{subject}-{}.smt2", step.name())
}

/// Has `solver` answer one file that [`prove`] wrote. Gives the number of questions.
pub fn confirm(solver: &Solver, script: &str) -> Result<usize, String> {
    script::examine(solver, script)?.map_err(|surprise| {
        format!(
            "the solver said `{}` to: {}",
            surprise.answer, surprise.name
        )
    })
}
