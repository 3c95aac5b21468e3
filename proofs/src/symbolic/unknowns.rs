//! A state whose every field is a variable.

use std::fmt::Debug;

use rustc_hash::FxHashMap;
use wakeproof::kernel::{Growth, Known, Phase};

use super::{Symbol, Term, formula, pick};
use crate::spec::{Slot, State, Subject};

const KNOWNS: [Known; 3] = [Known::Nothing, Known::Empty, Known::Full];
const PHASES: [Phase; 3] = [Phase::Open, Phase::Draining, Phase::Closed];
const GROWTHS: [Growth; 2] = [Growth::ThreadsFirst, Growth::QueueFirst];

/// A field of the state, or an input of a step.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    /// The number 0, for a field that the subject does not use.
    pub variable: Term,
    /// What its values stand for, unless it is a count.
    options: Vec<String>,
}

impl Field {
    pub fn new<T: Debug>(name: String, options: &[T]) -> Field {
        Field {
            variable: Term::variable(&name),
            name,
            options: options.iter().map(|it| format!("{it:?}")).collect(),
        }
    }

    /// A value of its variable, in words.
    pub fn show(&self, value: i128) -> String {
        let option = self.options.get(value as usize).or(self.options.last());
        option.cloned().unwrap_or(value.to_string())
    }

    pub fn is_unused(&self) -> bool {
        self.variable == Term::number(0)
    }
}

/// The fields of a [`State`], in the order that it shows them.
pub struct Unknowns(pub Vec<Field>);

impl Unknowns {
    pub fn new(subject: Subject) -> Unknowns {
        let mut fields: Vec<Field> = Vec::new();
        State::default().visit(&mut |(group, name, only), slot| {
            let name = format!("{group}.{name}");
            assert!(
                fields.iter().all(|it| it.name != name),
                "two fields are called {name}"
            );
            let mut field = match slot {
                Slot::Count(_) => Field::new::<()>(name, &[]),
                Slot::Known(_) => Field::new(name, &KNOWNS),
                Slot::Phase(_) => Field::new(name, &PHASES),
                Slot::Growth(_) => Field::new(name, &GROWTHS),
            };
            if only.is_some_and(|only| only != subject) {
                field.variable = Term::number(0);
            }
            fields.push(field);
        });
        Unknowns(fields)
    }

    /// Any state. The kernel's enums are not generic, so this forks over each of them.
    pub fn state(&self) -> State {
        let (mut state, mut fields) = (State::default(), self.0.iter());
        state.visit(&mut |_, slot| {
            let variable = fields.next().expect("it was declared").variable;
            match slot {
                Slot::Count(count) => *count = Symbol(variable),
                Slot::Known(known) => *known = pick(variable, &KNOWNS),
                Slot::Phase(phase) => *phase = pick(variable, &PHASES),
                Slot::Growth(growth) => *growth = pick(variable, &GROWTHS),
            }
        });
        state
    }

    /// The formula that is true exactly of the states that pass `test`.
    pub fn formula(&self, test: impl Fn(&State) -> bool) -> Term {
        formula(|| test(&self.state()))
    }

    /// The replacements that make a term speak of the state whose fields are `values`.
    pub fn bound_to(&self, values: &[Term]) -> FxHashMap<Term, Term> {
        let pairs = self.0.iter().zip(values);
        let used = pairs.filter(|(field, _)| !field.is_unused());
        used.map(|(field, &value)| (field.variable, value))
            .collect()
    }
}

/// The fields of `state`, as terms.
pub fn values_of(mut state: State) -> Vec<Term> {
    fn index_of<T: PartialEq>(value: &T, options: &[T]) -> Term {
        let index = options.iter().position(|option| option == value);
        Term::number(index.expect("every variant is listed") as u64)
    }
    let mut values = Vec::new();
    state.visit(&mut |_, slot| {
        values.push(match slot {
            Slot::Count(count) => count.0,
            Slot::Known(known) => index_of(known, &KNOWNS),
            Slot::Phase(phase) => index_of(phase, &PHASES),
            Slot::Growth(growth) => index_of(growth, &GROWTHS),
        });
    });
    values
}
