//! A breadth-first search of every state of a system, and then for a fair run that stalls.
//!
//! Threads that are alike are not told apart, so fairness is by *class*: a run is fair unless some
//! class of threads can always move and never does. Every run that is weakly fair to each thread is
//! fair in this sense, so a goal that holds here holds for those.

use std::collections::VecDeque;
use std::fmt;
use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

/// Threads, and what they should eventually do.
pub trait System {
    type State: Clone + fmt::Display;
    /// A thread's own state, which only its own move can take it out of.
    type Class: Eq + Hash;
    type Label: fmt::Display;

    fn start(&self) -> Self::State;
    /// Equal exactly for equal states.
    fn key(&self, state: &Self::State) -> Box<[u8]>;
    /// Every move from `state`, or what is wrong there.
    fn moves(&self, state: &Self::State) -> Result<Vec<Move<Self>>, String>;
    /// The threads that are waiting for a lock. They count as able to move, since locks are fair.
    fn contenders(&self, _state: &Self::State) -> Vec<Self::Class> {
        Vec::new()
    }
    /// The goals that `state` is waiting for, one bit each.
    fn pending(&self, state: &Self::State) -> u8;
}

pub struct Move<S: System + ?Sized> {
    /// `None` for what may happen but need not, such as a timeout.
    pub class: Option<S::Class>,
    pub label: S::Label,
    /// The goals that it advances, one bit each.
    pub progress: u8,
    pub next: S::State,
}

/// Every reachable state, numbered by distance from the start.
pub struct Space<'a, S> {
    system: &'a S,
    nodes: Vec<Node>,
}

struct Node {
    /// The state before it on a shortest path, and the index of the move from there.
    parent: Option<(usize, usize)>,
    pending: u8,
    /// The classes that can move, one bit each.
    enabled: u128,
    /// In the order of [`System::moves`].
    edges: Box<[Edge]>,
}

#[derive(Clone, Copy)]
struct Edge {
    target: u32,
    class: Option<u8>,
    progress: u8,
}

/// A fair run in which a goal is pending for ever, and never advances.
pub struct Stall {
    /// One line for each state of a shortest way there, the start included.
    pub lead_in: Vec<String>,
    /// One line for each move that then repeats. None, if it is a deadlock.
    pub cycle: Vec<String>,
}

impl Edge {
    fn class_bit(self) -> u128 {
        self.class.map_or(0, |class| 1 << class)
    }
}

impl<'a, S: System> Space<'a, S> {
    /// Visits every state. Fails, with the way there, at the first that is wrong.
    pub fn explore(system: &'a S) -> Result<Self, String> {
        let nodes = Vec::new();
        let mut space = Space { system, nodes };
        let mut numbers = FxHashMap::from_iter([(system.key(&system.start()), 0)]);
        let mut classes = FxHashMap::default();
        let mut number_of = |class| {
            assert!(classes.len() < u128::BITS as usize, "too many classes");
            let unused = classes.len() as u8;
            *classes.entry(class).or_insert(unused)
        };
        let mut frontier = VecDeque::from([(system.start(), None)]);
        while let Some((state, parent)) = frontier.pop_front() {
            let number = space.nodes.len();
            let moves = system.moves(&state).map_err(|error| {
                let lines = space.replay(&space.path_through(parent));
                format!("{}\n{error}", lines.join("\n"))
            })?;
            let contenders = system.contenders(&state).into_iter().map(&mut number_of);
            let contending = contenders.fold(0, |all, class| all | 1 << class);
            let edges = moves.into_iter().enumerate().map(|(index, step)| {
                let unused = u32::try_from(numbers.len()).expect("fewer than 2^32 states");
                let target = *numbers.entry(system.key(&step.next)).or_insert(unused);
                if target == unused {
                    frontier.push_back((step.next, Some((number, index))));
                }
                Edge {
                    target,
                    class: step.class.map(&mut number_of),
                    progress: step.progress,
                }
            });
            let edges: Box<[Edge]> = edges.collect();
            space.nodes.push(Node {
                parent,
                pending: system.pending(&state),
                enabled: (edges.iter()).fold(contending, |all, edge| all | edge.class_bit()),
                edges,
            });
        }
        Ok(space)
    }

    pub fn states(&self) -> usize {
        self.nodes.len()
    }

    /// Whether any state waits for `goal`. If none does, the lack of a stall says nothing.
    pub fn is_ever_pending(&self, goal: u8) -> bool {
        self.nodes.iter().any(|node| node.pending & goal != 0)
    }

    /// The nearest stall of `goal`, if it has any.
    pub fn find_stall(&self, goal: u8) -> Option<Stall> {
        let is_pending = |number: usize| self.nodes[number].pending & goal != 0;
        let is_idle = |edge: &Edge| edge.progress & goal == 0 && is_pending(edge.target as usize);
        let mut graph = DiGraph::<(), ()>::new();
        self.nodes.iter().for_each(|_| _ = graph.add_node(()));
        for number in (0..self.nodes.len()).filter(|&number| is_pending(number)) {
            for edge in self.nodes[number].edges.iter().filter(|edge| is_idle(edge)) {
                graph.add_edge(NodeIndex::new(number), edge.target.into(), ());
            }
        }
        let components = kosaraju_scc(&graph);
        let mut component_of = vec![0; self.nodes.len()];
        for (component, members) in components.iter().enumerate() {
            (members.iter()).for_each(|member| component_of[member.index()] = component);
        }
        let stays = |from: usize, edge: &Edge| {
            is_idle(edge) && component_of[edge.target as usize] == component_of[from]
        };

        // A run can stay in a component for ever if each class either moves there or gets a rest.
        let is_fair = |members: &&Vec<NodeIndex>| {
            let (mut always_enabled, mut moved) = (u128::MAX, 0);
            for from in members.iter().map(|member| member.index()) {
                always_enabled &= self.nodes[from].enabled;
                let inner = self.nodes[from].edges.iter().filter(|it| stays(from, it));
                moved = inner.fold(moved, |all, edge| all | edge.class_bit());
            }
            always_enabled & !moved == 0
        };
        let members = components.iter().filter(is_fair).flatten();
        let numbers = members.map(|member| member.index());
        let entry = numbers.filter(|&number| is_pending(number)).min()?;

        let mut path = self.path_through(self.nodes[entry].parent);
        let states_before_cycle = path.len() + 1;
        path.extend(self.fair_cycle(entry, stays));
        let mut lead_in = self.replay(&path);
        let cycle = lead_in.split_off(states_before_cycle);
        Some(Stall { lead_in, cycle })
    }

    /// Moves from `entry` back to it, in which each class that is enabled there moves or rests.
    fn fair_cycle(&self, entry: usize, stays: impl Fn(usize, &Edge) -> bool) -> Vec<usize> {
        let (mut path, mut here) = (Vec::new(), entry);
        let mut unserved = self.nodes[entry].enabled;
        let served = |edge: &Edge| edge.class_bit() | !self.nodes[edge.target as usize].enabled;
        while unserved != 0 || here != entry {
            let is_wanted = |edge: &Edge| match unserved {
                0 => edge.target as usize == entry,
                _ => served(edge) & unserved != 0,
            };
            for index in self.shortest_way(here, &stays, is_wanted) {
                let edge = self.nodes[here].edges[index];
                (here, unserved) = (edge.target as usize, unserved & !served(&edge));
                path.push(index);
            }
        }
        path
    }

    fn shortest_way(
        &self,
        start: usize,
        is_allowed: impl Fn(usize, &Edge) -> bool,
        is_wanted: impl Fn(&Edge) -> bool,
    ) -> Vec<usize> {
        let mut seen = vec![false; self.nodes.len()];
        let mut frontier = VecDeque::from([(start, Vec::new())]);
        loop {
            let (from, way) = frontier.pop_front().expect("the component is fair");
            let edges = self.nodes[from].edges.iter().enumerate();
            for (index, edge) in edges.filter(|(_, edge)| is_allowed(from, edge)) {
                let way = [&way[..], &[index]].concat();
                if is_wanted(edge) {
                    return way;
                } else if !std::mem::replace(&mut seen[edge.target as usize], true) {
                    frontier.push_back((edge.target as usize, way));
                }
            }
        }
    }

    /// The moves from the start, of which `last` is the last.
    fn path_through(&self, last: Option<(usize, usize)>) -> Vec<usize> {
        let steps = std::iter::successors(last, |&(from, _)| self.nodes[from].parent);
        let mut path = Vec::from_iter(steps.map(|(_, index)| index));
        path.reverse();
        path
    }

    fn replay(&self, path: &[usize]) -> Vec<String> {
        let mut state = self.system.start();
        let mut lines = vec![format!("{:<44}{state}", "start")];
        for &index in path {
            let mut moves = self.system.moves(&state).expect("it was explored");
            let Move { label, next, .. } = moves.swap_remove(index);
            lines.push(format!("{:<44}{next}", label.to_string()));
            state = next;
        }
        lines
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.lead_in.join("\n"))?;
        if self.cycle.is_empty() {
            writeln!(f, "-- and no thread can move --")
        } else {
            writeln!(f, "-- and then, for ever --\n{}", self.cycle.join("\n"))
        }
    }
}
