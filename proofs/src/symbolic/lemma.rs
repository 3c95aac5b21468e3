//! What is to be shown of one step, as formulas.

use wakeproof::invariant::{Claim, Statement};
use wakeproof::kernel::{Count, Outcome};

use super::script::Script;
use super::unknowns::{Unknowns, values_of};
use super::{Field, Symbol, Term, fork};
use crate::spec::{self, Step, Subject};

pub struct Lemma {
    pub subject: Subject,
    pub step: Step,
    pub unknowns: Unknowns,
    /// What the step may choose.
    pub inputs: Vec<Field>,
    /// The fields after it.
    pub after: Vec<Term>,
    pub assumptions: Vec<(String, Term)>,
    /// Each statement, and the formula that says that it holds.
    pub obligations: Vec<(Statement, Term)>,
    /// Each way that the step can end, and when it does.
    pub witnesses: Vec<(Outcome, Term)>,
}

/// The position of `value` in `known`, to which it is added if it is new.
fn number_of<T: PartialEq>(value: T, known: &mut Vec<T>) -> usize {
    known.iter().position(|it| *it == value).unwrap_or_else(|| {
        known.push(value);
        known.len() - 1
    })
}

fn all(terms: impl DoubleEndedIterator<Item = Term>) -> Term {
    terms.rfold(Term::truth(true), |rest, term| term.and(rest))
}

impl Lemma {
    /// Runs the step on every path, from every state.
    pub fn new(subject: Subject, step: Step) -> Lemma {
        let unknowns = Unknowns::new(subject);
        let (mut outcomes, mut statements) = (Vec::new(), Vec::new());
        let mut inputs: Vec<Field> = Vec::new();
        let first_check = 3 + unknowns.0.len();
        let (results, _) = fork::explore(|| {
            let mut state = unknowns.state();
            let outcome = number_of(step.run(subject, &mut state), &mut outcomes);
            let ledger = spec::take_ledger();
            let is_enabled = all(ledger.assumed.into_iter());
            let mut results = vec![
                is_enabled,
                fork::nothing_overflowed(),
                Term::number(outcome as u64),
            ];
            results.extend(values_of(state));
            for (statement, holds) in ledger.required {
                let index = first_check + number_of(statement, &mut statements);
                results.resize(results.len().max(index + 1), Term::truth(true));
                results[index] = results[index].and(holds);
            }
            for input in ledger.inputs {
                if inputs.iter().all(|known| known.variable != input.variable) {
                    inputs.push(input);
                }
            }
            results
        });
        let (is_enabled, nothing_overflows, outcome) = (results[0], results[1], results[2]);
        let after = results[3..first_check].to_vec();

        let is_subject = |state: &spec::State| state.world.is_pool() == (subject == Subject::Pool);
        let own = |claim, says| Statement { claim, says };
        let mut invariant = vec![(
            own(Claim::Lifecycle, "it stays a queue, or a pool"),
            unknowns.formula(is_subject),
        )];
        invariant.extend(spec::invariant().map(|(it, holds)| (it, unknowns.formula(holds))));

        let mut assumptions = vec![("the step is enabled".to_owned(), is_enabled)];
        if !matches!(step, Step::New) {
            assumptions.push((
                "counts are below 2^60".to_owned(),
                unknowns.formula(spec::is_small),
            ));
            assumptions.extend(invariant.iter().map(|(it, holds)| (it.to_string(), *holds)));
        }

        let checks = results[first_check..].iter().copied();
        let mut obligations = Vec::from_iter(statements.into_iter().zip(checks));
        let unused = unknowns
            .0
            .iter()
            .zip(&after)
            .filter(|(field, _)| field.is_unused());
        let stays_unused = all(unused.map(|(field, value)| value.equals(field.variable)));
        obligations.extend([
            (
                own(Claim::NoOverflow, "every sum and difference is a u64"),
                nothing_overflows,
            ),
            (
                own(Claim::CountsMatch, "what it has no use for stays 0"),
                stays_unused,
            ),
        ]);
        if matches!(step, Step::New) {
            obligations.push((
                own(Claim::NoOverflow, "capped sums and differences are right"),
                arithmetic(),
            ));
        }
        if !matches!(step, Step::Rest) {
            let mut replacements = unknowns.bound_to(&after);
            let after_step = |(it, holds): (_, Term)| (it, holds.substituted(&mut replacements));
            obligations.extend(invariant.into_iter().map(after_step));
        }
        let when = (0..).map(|number| outcome.equals(Term::number(number)));
        Lemma {
            subject,
            step,
            unknowns,
            inputs,
            after,
            assumptions,
            obligations,
            witnesses: outcomes.into_iter().zip(when).collect(),
        }
    }

    /// The assumptions, with no question yet.
    pub fn premises(&self) -> Script {
        let mut script = Script::new(&format!(
            "wakeproof, {}: {}",
            self.subject,
            self.step.name()
        ));
        for (name, fact) in &self.assumptions {
            script.assume(name, *fact);
        }
        script
    }

    /// No obligation can be broken. Each outcome can happen, so the assumptions are no contradiction.
    pub fn script(&self) -> Script {
        let mut script = self.premises();
        for (outcome, when) in &self.witnesses {
            script.ask(&format!("it can end as {outcome:?}"), *when, "sat");
        }
        for (statement, holds) in &self.obligations {
            script.ask(&statement.to_string(), holds.negated(), "unsat");
        }
        script
    }
}

/// The invariant uses the kernel's own `Count`, so that is held to plain integer arithmetic here.
fn arithmetic() -> Term {
    let (a, b) = (Term::variable("a"), Term::variable("b"));
    let lesser = |x: Term, y: Term| x.is_at_most(y).if_else(x, y);
    let (zero, largest) = (Term::number(0), Term::number(u64::MAX));
    let computed = |(x, y): (Symbol, Symbol)| {
        let is_zero = fork::formula(|| x.is_zero()).if_else(b, largest);
        [
            x.at_most(y).0,
            x.at_least(y).0,
            x.capped_add(y).0,
            x.capped_sub(y).0,
            x.if_zero(y, Symbol::all()).0,
            is_zero,
        ]
    };
    let if_zero = a.equals(zero).if_else(b, largest);
    let expected = [
        lesser(a, b),
        a.plus(b).minus(lesser(a, b)),
        lesser(a.plus(b), largest),
        a.minus(lesser(a, b)),
        if_zero,
        if_zero,
    ];
    let (results, _) = fork::explore(|| computed((Symbol(a), Symbol(b))).to_vec());
    all(results
        .into_iter()
        .zip(expected)
        .map(|(result, expected)| result.equals(expected)))
}
