//! The proof cannot be passed by accident.

use proofs::solver::Solver;
use proofs::spec::Subject;
use proofs::{conformance, symbolic};

fn z3() -> Solver {
    Solver::z3().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
#[ignore = "`cargo verify` runs it; this form is for the mutation run"]
fn the_protocol_is_proved() {
    conformance::counts_are_plain_arithmetic();
    for subject in Subject::ALL {
        symbolic::prove(subject, &z3(), None).unwrap_or_else(|report| panic!("{report}"));
    }
}

/// One question, in the form that `--emit` writes.
fn question(setup: &str, fact: &str, answer: &str) -> String {
    let ask = format!("(push 1) (assert {fact}) (check-sat) (pop 1) ; must be {answer}: Example");
    format!("(declare-const x Int) {setup}\n{ask}\n")
}

#[test]
fn only_the_expected_answer_passes() {
    let confirm = |script: String| symbolic::confirm(&z3(), &script);
    assert_eq!(confirm(question("", "(< x x)", "unsat")), Ok(1));
    let refuted = confirm(question("", "(< x 0)", "unsat")).unwrap_err();
    assert_eq!(refuted, "the solver said `sat` to: Example");
    let empty = confirm(question("(assert (< x x))", "true", "sat")).unwrap_err();
    assert_eq!(empty, "the solver said `unsat` to: Example");
    confirm(question("", "(< y y)", "unsat")).unwrap_err();
    confirm("(declare-const x Int)".to_owned()).unwrap_err();
}

#[test]
fn unknown_is_a_failure() {
    let no_resources = "(declare-const y Int) (set-option :rlimit 1)";
    let script = question(no_resources, "(= (* x x) (+ 2 (* 4 y)))", "unsat");
    let error = symbolic::confirm(&z3(), &script).unwrap_err();
    assert!(error.contains("unknown"), "{error}");
}

#[test]
fn a_missing_solver_is_an_error_that_names_it() {
    let script = question("", "false", "unsat");
    let error = symbolic::confirm(&Solver::z3_at("no-such-z3"), &script).unwrap_err();
    assert!(error.starts_with("cannot run no-such-z3"), "{error}");
}
