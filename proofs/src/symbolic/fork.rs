//! Symbolic execution of ordinary Rust: a count whose comparisons fork, and a driver that runs a
//! function once for each path and merges the results into one formula.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use wakeproof::kernel::Count;

use super::term::Term;

/// A count that stands for every value at once. It works only within `explore`.
#[derive(Clone, Copy, Debug)]
pub struct Symbol(pub Term);

#[derive(Default)]
struct Path {
    /// The tests met so far and the way that each went. A rerun follows it, then extends it.
    decisions: Vec<(Term, bool)>,
    /// For each `+` and `-` of this run, that its result is a `u64`.
    in_range: Vec<Term>,
}

thread_local! {
    static PATH: RefCell<Path> = RefCell::default();
}

/// Forks: `test` is true on one path and false on another. No path is pruned here, so those that
/// cannot happen reach the solver too, under a condition that it finds false.
pub fn decide(test: Term) -> bool {
    test.as_truth().unwrap_or_else(|| {
        PATH.with_borrow_mut(|path| {
            let earlier = path.decisions.iter().find(|(other, _)| *other == test);
            earlier.map(|&(_, way)| way).unwrap_or_else(|| {
                path.decisions.push((test, true));
                true
            })
        })
    })
}

/// Forks over `options`, by the value of `variable`. Values past the last option mean the last.
pub fn pick<T: Copy>(variable: Term, options: &[T]) -> T {
    let last = options.len() - 1;
    let is_picked = |&index: &usize| decide(variable.equals(Term::number(index as u64)));
    options[(0..last).find(is_picked).unwrap_or(last)]
}

/// The formula that is true exactly when `test` is. It does not fork the caller's path, and its
/// sums are those of the integers.
pub fn formula(test: impl Fn() -> bool) -> Term {
    explore(|| vec![Term::truth(test())]).0[0]
}

/// Whether no `+` or `-` has overflowed on this path.
pub fn nothing_overflowed() -> Term {
    let tests = PATH.with_borrow_mut(|path| std::mem::take(&mut path.in_range));
    let conjoin = |rest, test: Term| test.and(rest);
    tests.into_iter().rfold(Term::truth(true), conjoin)
}

/// Runs `function` on every path, and gives each of its results as one term, with the number of
/// paths. Results that a path leaves off the end are true on it.
pub fn explore(mut function: impl FnMut() -> Vec<Term>) -> (Vec<Term>, usize) {
    let outer = PATH.take();
    let mut paths = 0;
    // For each open decision, the merged results of its true side once that is finished.
    let mut true_sides: Vec<Option<Vec<Term>>> = Vec::new();
    loop {
        let mut results = function();
        paths += 1;
        let mut decisions = PATH.take().decisions;
        true_sides.resize(decisions.len(), None);
        while let Some(&(test, false)) = decisions.last() {
            decisions.pop();
            let true_side = true_sides.pop().flatten();
            results = merge(test, true_side.expect("the true side came first"), results);
        }
        let Some((_, way)) = decisions.last_mut() else {
            PATH.set(outer);
            return (results, paths);
        };
        *way = false;
        true_sides[decisions.len() - 1] = Some(results);
        PATH.with_borrow_mut(|path| path.decisions = decisions);
    }
}

fn merge(test: Term, mut then: Vec<Term>, mut otherwise: Vec<Term>) -> Vec<Term> {
    let len = then.len().max(otherwise.len());
    then.resize(len, Term::truth(true));
    otherwise.resize(len, Term::truth(true));
    let pairs = then.into_iter().zip(otherwise);
    pairs.map(|(a, b)| test.if_else(a, b)).collect()
}

fn must_hold(test: Term) {
    PATH.with_borrow_mut(|path| path.in_range.push(test));
}

impl Symbol {
    /// Becomes `value` if `test` holds, without forking.
    pub fn set_if(&mut self, test: Term, value: Symbol) {
        self.0 = test.if_else(value.0, self.0);
    }
}

impl Default for Symbol {
    fn default() -> Symbol {
        Symbol::of(0)
    }
}

impl Count for Symbol {
    fn of(value: u64) -> Symbol {
        Symbol(Term::number(value))
    }

    fn if_at_most(self, bound: Symbol, then: Symbol, otherwise: Symbol) -> Symbol {
        Symbol(self.0.is_at_most(bound.0).if_else(then.0, otherwise.0))
    }
}

impl Add for Symbol {
    type Output = Symbol;

    fn add(self, other: Symbol) -> Symbol {
        let sum = self.0.plus(other.0);
        must_hold(sum.is_at_most(Term::number(u64::MAX)));
        Symbol(sum)
    }
}

impl Sub for Symbol {
    type Output = Symbol;

    fn sub(self, other: Symbol) -> Symbol {
        must_hold(other.0.is_at_most(self.0));
        Symbol(self.0.minus(other.0))
    }
}

impl AddAssign for Symbol {
    fn add_assign(&mut self, other: Symbol) {
        *self = *self + other;
    }
}

impl SubAssign for Symbol {
    fn sub_assign(&mut self, other: Symbol) {
        *self = *self - other;
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Symbol) -> bool {
        decide(self.0.equals(other.0))
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Symbol) -> Option<Ordering> {
        Some(match (self <= other, other <= self) {
            (true, true) => Ordering::Equal,
            (true, false) => Ordering::Less,
            (false, _) => Ordering::Greater,
        })
    }

    // Each of these forks two ways, where `partial_cmp` would fork more.
    fn le(&self, other: &Symbol) -> bool {
        decide(self.0.is_at_most(other.0))
    }

    fn ge(&self, other: &Symbol) -> bool {
        other.le(self)
    }

    fn lt(&self, other: &Symbol) -> bool {
        !other.le(self)
    }

    fn gt(&self, other: &Symbol) -> bool {
        !self.le(other)
    }
}
