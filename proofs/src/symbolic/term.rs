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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Truth,
    /// A number, or a choice between numbers: what a flag or an enum becomes.
    Tag,
    Integer,
}

#[derive(Default)]
struct Arena {
    nodes: Vec<(Node, Sort)>,
    /// The term that stands for each node. A few stand for a simpler node that means the same.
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
        match (self.node(), other.node()) {
            (_, Node::Number(0)) => self,
            (Node::Number(0), _) => other,
            _ => Term::of(Node::Binary(Operator::Plus, self, other)),
        }
    }

    /// The difference in the integers, which may be negative.
    pub fn minus(self, other: Term) -> Term {
        match other.node() {
            Node::Number(0) => self,
            _ if self == other => Term::number(0),
            _ => Term::of(Node::Binary(Operator::Minus, self, other)),
        }
    }

    pub fn equals(self, other: Term) -> Term {
        let node = Node::Binary(Operator::Equal, self, other);
        match (self.node(), other.node()) {
            _ if self == other => Term::truth(true),
            (Node::Number(_), Node::Number(_)) => Term::truth(false),
            // Solvers are much quicker with logic than with arithmetic on tags.
            (Node::IfElse(test, a, b), Node::Number(_)) if self.sort() == Sort::Tag => {
                let known = ARENA.with_borrow(|arena| arena.known.get(&node).copied());
                known.unwrap_or_else(|| {
                    let logic = test.if_else(a.equals(other), b.equals(other));
                    ARENA.with_borrow_mut(|arena| arena.known.insert(node, logic));
                    logic
                })
            }
            _ => Term::of(node),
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
            None if (then.as_truth(), otherwise.as_truth()) == (Some(true), Some(false)) => self,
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
        let sort = if self.sort() == Sort::Truth {
            "Bool"
        } else {
            "Int"
        };
        let body = parts.join(" ");
        writeln!(script, "(define-fun {name} () {sort} ({symbol} {body}))").unwrap();
        name
    }

    fn sort(self) -> Sort {
        ARENA.with_borrow(|arena| arena.nodes[self.0 as usize].1)
    }

    fn node(self) -> Node {
        ARENA.with_borrow(|arena| arena.nodes[self.0 as usize].0)
    }

    fn of(node: Node) -> Term {
        ARENA.with_borrow_mut(|Arena { nodes, known, .. }| {
            *known.entry(node).or_insert_with(|| {
                let sort_of = |term: Term| nodes[term.0 as usize].1;
                let sort = match node {
                    Node::Truth(_) | Node::Binary(Operator::Equal | Operator::AtMost, ..) => {
                        Sort::Truth
                    }
                    Node::Number(_) => Sort::Tag,
                    Node::IfElse(_, a, b) if sort_of(a) == sort_of(b) => sort_of(a),
                    _ => Sort::Integer,
                };
                nodes.push((node, sort));
                Term(u32::try_from(nodes.len() - 1).expect("fewer than 2^32 terms"))
            })
        })
    }
}
