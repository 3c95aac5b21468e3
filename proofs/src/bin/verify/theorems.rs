//! The symbolic proof, as checks.

use proofs::solver::Solver;
use proofs::spec::Subject;
use proofs::symbolic;

use crate::check::{Check, Evidence, Settings, Strength, Verdict};

const Z3: &str = "z3";

pub fn checks() -> Vec<Check> {
    let proofs = [Subject::Pool, Subject::Queue].map(|subject| Check {
        name: format!("{subject}_proof"),
        engine: Z3.to_owned(),
        claims: Vec::from_iter(subject.claims().map(|claim| format!("{claim:?}"))),
        run: Box::new(move |settings| prove(subject, settings)),
    });
    proofs.into()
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
