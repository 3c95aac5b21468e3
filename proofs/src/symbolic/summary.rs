//! A stage of a step as a formula: what it does to every frame at once.

use std::fmt::Debug;

use rustc_hash::FxHashMap;
use wakeproof::invariant::{Broken, World};
use wakeproof::protocol::{Count, Growth, Limits};

use super::fork::{self, Symbol};
use super::term::Term;
use crate::machine::{Frame, Name, Outcome, Stop, Visitor, index_of};

/// How a path can end.
pub type Ending = Result<Outcome, Stop>;

/// One field of a frame, as a variable.
pub struct Field {
    pub name: String,
    pub variable: Term,
    /// What its values stand for, unless it is a count.
    pub options: Vec<String>,
}

/// The frame of unknowns in which every summary is written.
pub struct Unknowns {
    pub fields: Vec<Field>,
    template: Frame<Symbol>,
}

/// What a stage does, in terms of the [`Unknowns`].
#[derive(Clone)]
pub struct Summary {
    pub nothing_overflows: Term,
    /// Each way that it can end, and when it does.
    pub endings: Vec<(Ending, Term)>,
    /// The fields afterwards, if it is not stopped.
    pub after: Vec<Term>,
    pub paths: usize,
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

    /// Whether it has a meaning only within a step.
    pub fn is_transient(&self) -> bool {
        self.name.ends_with(".sending") || self.name.ends_with(".falling_asleep")
    }
}

impl Unknowns {
    pub fn new() -> Unknowns {
        let zero = Symbol::of(0);
        let mut template = Frame::new(World::new(Limits {
            capacity: zero,
            core: zero,
            max: zero,
            growth: Growth::default(),
        }));
        let mut declare = Declare(Vec::new());
        template.visit(&mut declare);
        let fields = declare.0;
        Unknowns { fields, template }
    }

    /// Runs `stage` on every path, from every frame.
    pub fn summarise(&self, stage: impl Fn(&mut Frame<Symbol>) -> Ending) -> Summary {
        let mut endings = Vec::new();
        let (results, paths) = fork::explore(|| {
            let mut frame = self.frame();
            let ending = stage(&mut frame);
            let known = endings.iter().position(|&other| other == ending);
            let number = known.unwrap_or_else(|| {
                endings.push(ending);
                endings.len() - 1
            });
            let mut read = Read(vec![fork::nothing_overflowed(), index_term(number)]);
            if ending.is_ok() {
                frame.visit(&mut read);
            }
            read.0
        });
        let when = (0..).map(|number| results[1].equals(index_term(number)));
        Summary {
            nothing_overflows: results[0],
            endings: endings.into_iter().zip(when).collect(),
            after: results[2..].to_vec(),
            paths,
        }
    }

    /// The formula that is true exactly when `test` is. Its sums are those of the integers.
    pub fn formula(&self, test: impl Fn(&World<Symbol>) -> bool) -> Term {
        fork::explore(|| vec![Term::truth(test(&self.frame().world))]).0[0]
    }

    /// The replacements that make a term speak of the frame whose fields are `values`.
    pub fn bound_to(&self, values: &[Term]) -> FxHashMap<Term, Term> {
        let variables = self.fields.iter().map(|field| field.variable);
        variables.zip(values.iter().copied()).collect()
    }

    /// The protocol's flags and enums are not generic, so this forks over each of them.
    fn frame(&self) -> Frame<Symbol> {
        let mut frame = self.template;
        frame.visit(&mut Fork(self.fields.iter()));
        frame
    }
}

impl Summary {
    /// The same stage, run on the frame that `replacements` binds.
    pub fn substituted(&self, replacements: &mut FxHashMap<Term, Term>) -> Summary {
        let mut summary = self.clone();
        let conditions = summary.endings.iter_mut().map(|(_, when)| when);
        let terms = conditions.chain([&mut summary.nothing_overflows]);
        for term in terms.chain(&mut summary.after) {
            *term = term.substituted(replacements);
        }
        summary
    }

    /// Each check that it makes, and when that fails.
    pub fn breaks(&self) -> impl Iterator<Item = (Broken, Term)> {
        (self.endings.iter()).filter_map(|&(ending, when)| match ending {
            Err(Stop::Broken(broken)) => Some((broken, when)),
            _ => None,
        })
    }
}

fn index_term(index: usize) -> Term {
    Term::number(index as u64)
}

struct Declare(Vec<Field>);

impl Declare {
    fn add<T: Debug>(&mut self, (group, field): Name, options: &[T]) -> Term {
        let field = Field::new(format!("{group}.{field}"), options);
        let variable = field.variable;
        let is_unique = self.0.iter().all(|other| other.variable != variable);
        assert!(is_unique, "two fields are called {}", field.name);
        self.0.push(field);
        variable
    }
}

impl Visitor<Symbol> for Declare {
    fn count(&mut self, name: Name, value: &mut Symbol) {
        *value = Symbol(self.add::<()>(name, &[]));
    }

    fn one_of<T: Debug>(&mut self, name: Name, _: &mut T, options: &[T]) {
        self.add(name, options);
    }
}

struct Fork<'a>(std::slice::Iter<'a, Field>);

impl Visitor<Symbol> for Fork<'_> {
    fn count(&mut self, _: Name, _: &mut Symbol) {
        self.0.next();
    }

    fn one_of<T: Copy>(&mut self, _: Name, value: &mut T, options: &[T]) {
        *value = fork::pick(self.0.next().expect("it was declared").variable, options);
    }
}

struct Read(Vec<Term>);

impl Visitor<Symbol> for Read {
    fn count(&mut self, _: Name, value: &mut Symbol) {
        self.0.push(value.0);
    }

    fn one_of<T: PartialEq>(&mut self, _: Name, value: &mut T, options: &[T]) {
        self.0.push(index_term(index_of(value, options)));
    }
}
