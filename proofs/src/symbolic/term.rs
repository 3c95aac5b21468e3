//! Formulas of linear integer arithmetic. Equal formulas are one and the same [`Term`].

use std::cell::RefCell;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

/// An integer or a truth value. It has a meaning only on the thread that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Truth(bool),
    Number(u64),
    /// An index into `Arena::names`.
    Variable(usize),
    Binary(Operator, Term, Term),
    IfElse(Term, Term, Term),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operator {
    Plus,
    Minus,
    Equal,
    AtMost,
}

#[derive(Default)]
struct Arena {
    /// Each node, and whether it is a truth value.
    nodes: Vec<(Node, bool)>,
    known: FxHashMap<Node, Term>,
    names: Vec<String>,
}

thread_local! {
    static ARENA: RefCell<Arena> = RefCell::default();
}

impl Term {
    pub fn truth(value: bool) -> Term {
        Term::of(Node::Truth(value))
    }

    pub fn number(value: u64) -> Term {
        Term::of(Node::Number(value))
    }

    /// An unknown from 0 to `u64::MAX`. The same name gives the same term.
    pub fn variable(name: &str) -> Term {
        let index = ARENA.with_borrow_mut(|arena| {
            let known = arena.names.iter().position(|other| other == name);
            known.unwrap_or_else(|| {
                arena.names.push(name.to_owned());
                arena.names.len() - 1
            })
        });
        Term::of(Node::Variable(index))
    }

    /// The sum in the integers, which does not wrap.
    pub fn plus(self, other: Term) -> Term {
        Term::of(Node::Binary(Operator::Plus, self, other))
    }

    /// The difference in the integers, which may be negative.
    pub fn minus(self, other: Term) -> Term {
        Term::of(Node::Binary(Operator::Minus, self, other))
    }

    pub fn equals(self, other: Term) -> Term {
        match (self.node(), other.node()) {
            _ if self == other => Term::truth(true),
            (Node::Number(_), Node::Number(_)) => Term::truth(false),
            _ => Term::of(Node::Binary(Operator::Equal, self, other)),
        }
    }

    pub fn is_at_most(self, other: Term) -> Term {
        match (self.node(), other.node()) {
            _ if self == other => Term::truth(true),
            (Node::Number(left), Node::Number(right)) => Term::truth(left <= right),
            _ => Term::of(Node::Binary(Operator::AtMost, self, other)),
        }
    }

    pub fn if_else(self, then: Term, otherwise: Term) -> Term {
        if then == otherwise {
            return then;
        }
        match self.as_truth() {
            Some(true) => then,
            Some(false) => otherwise,
            None => Term::of(Node::IfElse(self, then, otherwise)),
        }
    }

    pub fn and(self, other: Term) -> Term {
        self.if_else(other, Term::truth(false))
    }

    pub fn negated(self) -> Term {
        self.if_else(Term::truth(false), Term::truth(true))
    }

    /// Its value, if it is a constant truth value.
    pub fn as_truth(self) -> Option<bool> {
        match self.node() {
            Node::Truth(value) => Some(value),
            _ => None,
        }
    }

    /// Replaces the keys of `replacements` by their values, and adds what it works out to them.
    pub fn substituted(self, replacements: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(&known) = replacements.get(&self) {
            return known;
        }
        let mut inner = |term: Term| term.substituted(replacements);
        let result = match self.node() {
            Node::Truth(_) | Node::Number(_) | Node::Variable(_) => self,
            Node::Binary(Operator::Plus, a, b) => inner(a).plus(inner(b)),
            Node::Binary(Operator::Minus, a, b) => inner(a).minus(inner(b)),
            Node::Binary(Operator::Equal, a, b) => inner(a).equals(inner(b)),
            Node::Binary(Operator::AtMost, a, b) => inner(a).is_at_most(inner(b)),
            Node::IfElse(test, a, b) => inner(test).if_else(inner(a), inner(b)),
        };
        replacements.insert(self, result);
        result
    }

    /// Its name in SMT-LIB, after appending to `script` whatever is not yet `defined` there.
    pub fn define(self, script: &mut String, defined: &mut FxHashSet<Term>) -> String {
        let name = match self.node() {
            Node::Truth(value) => return value.to_string(),
            Node::Number(value) => return value.to_string(),
            Node::Variable(index) => ARENA.with_borrow(|arena| arena.names[index].clone()),
            Node::Binary(..) | Node::IfElse(..) => format!("t{}", self.0),
        };
        if !defined.insert(self) {
            return name;
        }
        let (symbol, parts) = match self.node() {
            Node::Binary(Operator::Plus, a, b) => ("+", vec![a, b]),
            Node::Binary(Operator::Minus, a, b) => ("-", vec![a, b]),
            Node::Binary(Operator::Equal, a, b) => ("=", vec![a, b]),
            Node::Binary(Operator::AtMost, a, b) => ("<=", vec![a, b]),
            Node::IfElse(test, a, b) => ("ite", vec![test, a, b]),
            _ => {
                let range = format!("(assert (<= 0 {name} {}))", u64::MAX);
                writeln!(script, "(declare-const {name} Int) {range}").unwrap();
                return name;
            }
        };
        let parts: Vec<_> = (parts.iter().map(|part| part.define(script, defined))).collect();
        let sort = if self.is_truth() { "Bool" } else { "Int" };
        let body = parts.join(" ");
        writeln!(script, "(define-fun {name} () {sort} ({symbol} {body}))").unwrap();
        name
    }

    fn is_truth(self) -> bool {
        ARENA.with_borrow(|arena| arena.nodes[self.0 as usize].1)
    }

    fn node(self) -> Node {
        ARENA.with_borrow(|arena| arena.nodes[self.0 as usize].0)
    }

    fn of(node: Node) -> Term {
        ARENA.with_borrow_mut(|Arena { nodes, known, .. }| {
            *known.entry(node).or_insert_with(|| {
                let is_truth = match node {
                    Node::Truth(_) | Node::Binary(Operator::Equal | Operator::AtMost, ..) => true,
                    Node::IfElse(_, then, _) => nodes[then.0 as usize].1,
                    _ => false,
                };
                nodes.push((node, is_truth));
                Term(u32::try_from(nodes.len() - 1).expect("fewer than 2^32 terms"))
            })
        })
    }
}
