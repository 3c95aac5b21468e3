//! The textbook monitor: a bounded queue with one lock, one condition variable and `notify_all`.
//!
//! It is the baseline for the scenarios and the benchmarks, which include this file by path, so it
//! imports only `wakeproof` and `std`.

use std::collections::VecDeque;

use wakeproof::Backend;
use wakeproof::sync::{Guard, Mutex};

/// Whom a change of state wakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// Every waiter. Correct, and slow with many threads.
    All,
    /// One waiter. This is the classic bug: senders and receivers share the condition variable,
    /// so a wakeup meant for a receiver can go to a sender, which sleeps again.
    One,
}

/// A bounded first-in, first-out queue. Share it with an `Arc`.
///
/// ```
/// use loom_tests::textbook::Textbook;
///
/// let queue = Textbook::<_, wakeproof::Std>::new(1);
/// queue.send("Alice").unwrap();
/// queue.close();
/// assert_eq!(queue.send("Bobby"), Err("Bobby"));
/// assert_eq!((queue.recv(), queue.recv()), (Some("Alice"), None));
/// ```
pub struct Textbook<T, B: Backend> {
    state: Mutex<State<T>, B>,
    changed: B::Condvar,
    capacity: usize,
    wake: Wake,
}

struct State<T> {
    items: VecDeque<T>,
    closed: bool,
}

impl<T, B: Backend> Textbook<T, B> {
    /// The correct monitor. Panics if `capacity` is 0.
    pub fn new(capacity: usize) -> Self {
        Self::waking(Wake::All, capacity)
    }

    /// The monitor with a choice of whom `send` and `recv` wake. Panics if `capacity` is 0.
    pub fn waking(wake: Wake, capacity: usize) -> Self {
        assert!(capacity > 0, "the textbook monitor has no rendezvous");
        Textbook {
            state: Mutex::new(State {
                items: VecDeque::new(),
                closed: false,
            }),
            changed: B::new_condvar(),
            capacity,
            wake,
        }
    }

    /// Waits for room and adds `item`, or hands it back if the queue is closed.
    pub fn send(&self, item: T) -> Result<(), T> {
        let mut state = self.wait_until(|state| state.items.len() < self.capacity);
        if state.closed {
            return Err(item);
        }
        state.items.push_back(item);
        self.notify();
        Ok(())
    }

    /// Waits for the oldest item. `None` means closed and empty.
    pub fn recv(&self) -> Option<T> {
        let mut state = self.wait_until(|state| !state.items.is_empty());
        let item = state.items.pop_front()?;
        self.notify();
        Some(item)
    }

    /// Refuses further items and wakes everyone.
    pub fn close(&self) {
        self.state.lock().closed = true;
        B::notify_all(&self.changed);
    }

    /// Locks, and returns once `ready` holds or the queue is closed.
    fn wait_until(&self, ready: impl Fn(&State<T>) -> bool) -> Guard<'_, State<T>, B> {
        let mut state = self.state.lock();
        while !state.closed && !ready(&state) {
            state = B::wait(&self.changed, state, None);
        }
        state
    }

    fn notify(&self) {
        match self.wake {
            Wake::All => B::notify_all(&self.changed),
            Wake::One => B::notify_one(&self.changed),
        }
    }
}
