//! An outside check of the search: the textbook queue, with one condition variable and `notify`,
//! whose deadlocks are published in Markus Kuppe's tutorial, <https://github.com/lemmy/BlockingQueue>.

use std::fmt;

use super::search::{Move, Space, System};

/// Producers and consumers that loop for ever.
#[derive(Clone, Copy, Debug)]
pub struct Textbook {
    pub producers: u8,
    pub consumers: u8,
    pub capacity: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Producer,
    Consumer,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    items: u8,
    /// Indexed by [`Side`].
    waiting: [u8; 2],
}

/// The most producers, consumers and slots that are compared with the tutorial.
pub const LARGEST: u8 = 8;

const AN_ITEM_MOVES: u8 = 1;

impl Textbook {
    /// The number of states on a shortest way to a deadlock, the first included.
    pub fn shortest_deadlock(self) -> Option<usize> {
        let space = Space::explore(&self).expect("it has no invariant to break");
        let stall = space.find_stall(AN_ITEM_MOVES)?;
        assert!(stall.cycle.is_empty(), "not a deadlock:\n{stall}");
        Some(stall.lead_in.len())
    }
}

/// Compares the search with the tutorial, and gives the number of configurations compared.
pub fn reproduce_published_results() -> Result<usize, String> {
    let sizes = || 1..=LARGEST;
    let mut compared = 0;
    for (producers, consumers) in sizes().flat_map(|p| sizes().map(move |c| (p, c))) {
        for capacity in sizes() {
            let textbook = Textbook {
                producers,
                consumers,
                capacity,
            };
            let found = textbook.shortest_deadlock();
            let agrees = match (producers, consumers, capacity) {
                // Its README prints these two traces, state by state, under v05.
                (1, 2, 1) => found == Some(8),
                (2, 2, 1) => found == Some(9),
                // These are the numbers in its R/SimBlockingQueue.csv, which has 8 and 9 for the two
                // above, and so counts states. R/TraceLength.csv has one fewer for all four, and so
                // counts steps. Under v10 the README gives those, as "length 8" and "46 states".
                (2, 1, 1) => found == Some(9),
                (4, 3, 3) => found == Some(47),
                _ => found.is_none() == (2 * capacity >= producers + consumers),
            };
            if !agrees {
                return Err(format!("{textbook:?}: the shortest deadlock is {found:?}"));
            }
            compared += 1;
        }
    }
    Ok(compared)
}

impl System for Textbook {
    type State = Buffer;
    type Class = Side;
    type Label = String;

    fn start(&self) -> Buffer {
        let (items, waiting) = (0, [0, 0]);
        Buffer { items, waiting }
    }

    fn key(&self, state: &Buffer) -> Box<[u8]> {
        Box::new([state.items, state.waiting[0], state.waiting[1]])
    }

    fn moves(&self, state: &Buffer) -> Result<Vec<Move<Self>>, String> {
        let after_put = (state.items < self.capacity).then_some(state.items + 1);
        let sides = [
            (Side::Producer, self.producers, after_put),
            (Side::Consumer, self.consumers, state.items.checked_sub(1)),
        ];
        let mut moves = Vec::new();
        for (side, threads, items) in sides {
            if state.waiting[side as usize] == threads {
                continue;
            }
            let mut add = |verb, progress, items, waiting| {
                moves.push(Move {
                    class: Some(side),
                    label: format!("a {side:?} {verb}"),
                    progress,
                    next: Buffer { items, waiting },
                });
            };
            let Some(items) = items else {
                let mut waiting = state.waiting;
                waiting[side as usize] += 1;
                add("waits", 0, state.items, waiting);
                continue;
            };
            if state.waiting == [0, 0] {
                add("goes on", AN_ITEM_MOVES, items, state.waiting);
            }
            for woken in (0..2).filter(|&woken| state.waiting[woken] > 0) {
                let mut waiting = state.waiting;
                waiting[woken] -= 1;
                add("goes on and notifies", AN_ITEM_MOVES, items, waiting);
            }
        }
        Ok(moves)
    }

    fn pending(&self, _: &Buffer) -> u8 {
        AN_ITEM_MOVES
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (items, [producers, consumers]) = (self.items, self.waiting);
        write!(
            f,
            "items {items}; waiting: producers {producers}, consumers {consumers}"
        )
    }
}
