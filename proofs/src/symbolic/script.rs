//! SMT-LIB files whose every question says what its answer must be.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::term::Term;
use crate::solver::Solver;

/// What comes between a question and its expected answer, which a colon and its name follow.
const EXPECT: &str = "(check-sat) (pop 1) ; must be ";

/// Assumptions, and questions under them.
#[derive(Clone)]
pub struct Script {
    text: String,
    defined: FxHashSet<Term>,
}

/// A question whose answer was not the one expected.
pub struct Surprise {
    /// Its place among the questions of its script.
    pub index: usize,
    pub name: String,
    /// Whatever the solver said: `sat`, `unsat`, `unknown` or an error.
    pub answer: String,
}

impl Script {
    pub fn new(title: &str) -> Script {
        Script {
            text: format!("; {title}\n(set-option :produce-models true)\n(set-logic QF_LIA)\n"),
            defined: FxHashSet::default(),
        }
    }

    pub fn assume(&mut self, name: &str, fact: Term) {
        let fact = self.define(fact);
        writeln!(self.text, "(assert {fact}) ; {name}").unwrap();
    }

    /// Asks whether `fact` can hold, expecting `answer`.
    pub fn ask(&mut self, name: &str, fact: Term, answer: &str) {
        let fact = self.define(fact);
        writeln!(
            self.text,
            "(push 1) (assert {fact}) {EXPECT}{answer}: {name}"
        )
        .unwrap();
    }

    /// The values of `terms` in one solution of the assumptions.
    pub fn solve(mut self, solver: &Solver, terms: &[Term]) -> Result<Vec<i128>, String> {
        let names = Vec::from_iter(terms.iter().map(|&term| self.define(term)));
        self.text.push_str("(check-sat)\n");
        for name in names {
            writeln!(self.text, "(get-value ({name}))").unwrap();
        }
        let printed = solver.run(&self.text)?;
        // Each line is `((name 5))` or `((name (- 5)))`.
        let value = |line: &str| {
            let (_name, value) = line.split_once(' ')?;
            value.replace(['(', ')', ' '], "").parse().ok()
        };
        let values: Option<Vec<_>> = printed.lines().skip(1).map(value).collect();
        let values = values.filter(|values| values.len() == terms.len());
        values.ok_or(format!("the solver gave no solution:\n{printed}"))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn define(&mut self, term: Term) -> String {
        term.define(&mut self.text, &mut self.defined)
    }
}

/// Has `solver` answer a script's questions. Gives how many there are, or the first surprise.
pub fn examine(solver: &Solver, script: &str) -> Result<Result<usize, Surprise>, String> {
    let printed = solver.run(script)?;
    let mut answers = printed.lines();
    let questions = script.lines().filter_map(|line| line.split_once(EXPECT));
    let mut count = 0;
    for (expected, name) in questions.filter_map(|(_, rest)| rest.split_once(": ")) {
        let answer = answers.next().unwrap_or("nothing");
        if answer != expected {
            return Ok(Err(Surprise {
                index: count,
                name: name.to_owned(),
                answer: answer.to_owned(),
            }));
        }
        count += 1;
    }
    match answers.next() {
        _ if count == 0 => Err("the script asks nothing".to_owned()),
        Some(extra) => Err(format!("the solver went on to say: {extra}")),
        None => Ok(Ok(count)),
    }
}
