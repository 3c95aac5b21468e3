//! The proof holds of the shipped protocol, and cannot be passed by accident.

use proofs::liveness::Setup;
use proofs::solver::Solver;
use proofs::symbolic::{self, Proof, Subject};
use wakeproof::protocol::{Count, Outlet, State, Wakes};

fn z3() -> Solver {
    Solver::z3().unwrap_or_else(|error| panic!("{error}"))
}

fn expect_proved(subject: Subject) {
    (Proof::new(subject).check(&z3())).unwrap_or_else(|report| panic!("{report}"));
}

#[test]
#[ignore = "`cargo verify` runs it; this form is for the mutation run"]
fn shipped_pool_is_proved() {
    expect_proved(Subject::Pool);
}

#[test]
#[ignore = "`cargo verify` runs it; this form is for the mutation run"]
fn shipped_queue_is_proved() {
    expect_proved(Subject::Queue);
}

/// A cap on the notifies of one section, as if to bound its cost.
fn wakes_at_most_199<C: Count>(state: &mut State<C>, outlet: &mut Outlet<C>) -> Wakes<C> {
    let wakes = state.settle(outlet);
    let senders = wakes.senders.at_most(C::of(199));
    Wakes { senders, ..wakes }
}

#[test]
fn only_the_proof_rejects_a_fault_that_takes_200_waiters() {
    let mut search = Setup::queue(3, 2, 2);
    search.settle = wakes_at_most_199;
    search.check().unwrap();

    let proof = Proof::with_settle(Subject::Queue, wakes_at_most_199);
    let report = proof.check(&z3()).unwrap_err();
    assert!(report.starts_with("Not shown: SendersWoken: "), "{report}");
    assert!(report.contains("\nStep: "), "{report}");
    let mut words = (report.split_whitespace()).skip_while(|&word| word != "senders.waiting");
    let waiting: u64 = words.nth(1).unwrap().parse().unwrap();
    assert!(waiting >= 200, "{report}");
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
    assert!(
        error.starts_with("cannot run the solver no-such-z3"),
        "{error}"
    );
}
