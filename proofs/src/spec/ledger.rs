//! What one path of a step takes as given, chooses freely, and must show.

use std::cell::RefCell;

use wakeproof::invariant::{Claim, Statement};

use crate::symbolic::{Field, Symbol, Term, formula, pick};

#[derive(Default)]
pub struct Ledger {
    pub assumed: Vec<Term>,
    pub required: Vec<(Statement, Term)>,
    pub inputs: Vec<Field>,
}

thread_local! {
    static LEDGER: RefCell<Ledger> = RefCell::default();
}

/// All that was recorded since the last call.
pub fn take_ledger() -> Ledger {
    LEDGER.take()
}

/// The step is taken only if `test` holds.
pub fn assume(test: impl Fn() -> bool) {
    let fact = formula(test);
    LEDGER.with_borrow_mut(|ledger| ledger.assumed.push(fact));
}

/// The proof fails unless `test` holds.
pub fn require(claim: Claim, says: &'static str, test: impl Fn() -> bool) {
    let required = (Statement { claim, says }, formula(test));
    LEDGER.with_borrow_mut(|ledger| ledger.required.push(required));
}

/// A new unknown. One that has the name of an earlier one is told apart by a number.
fn input<T: std::fmt::Debug>(name: &str, options: &[T]) -> Term {
    LEDGER.with_borrow_mut(|Ledger { inputs, .. }| {
        let name = match inputs.iter().filter(|it| it.name.starts_with(name)).count() {
            0 => name.to_owned(),
            earlier => format!("{name}.{earlier}"),
        };
        inputs.push(Field::new(name, options));
        inputs[inputs.len() - 1].variable
    })
}

/// Any count at all.
pub fn any_count(name: &str) -> Symbol {
    Symbol(input::<()>(name, &[]))
}

/// Forks over `options`.
pub fn any_of<T: Copy + std::fmt::Debug>(name: &str, options: &[T]) -> T {
    pick(input(name, options), options)
}

/// Forks both ways.
pub fn either(name: &str) -> bool {
    any_of(name, &[false, true])
}
