//! Searches of every state of the pool's two small state machines, as shipped.

mod handle;
mod timers;

use std::collections::VecDeque;
use std::fmt::Debug;

use rustc_hash::FxHashSet;

pub use handle::search_handles;
pub use timers::search_timers;

/// A state, together with what the search knows of its past. States that print alike are the same.
trait Machine: Clone + Debug {
    type Event: Copy + Debug;

    /// All that can happen next.
    fn events(&self) -> Vec<Self::Event>;

    /// Fails with the promise that the event breaks.
    fn apply(&mut self, event: Self::Event) -> Result<(), &'static str>;
}

fn ensure(holds: bool, promise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(promise)
}

/// Gives the number of states, or a shortest run that breaks a promise.
fn search<M: Machine>(starts: impl IntoIterator<Item = M>) -> Result<usize, String> {
    let mut frontier = VecDeque::from_iter(starts.into_iter().map(|start| (start, Vec::new())));
    let mut seen = FxHashSet::default();
    while let Some((state, run)) = frontier.pop_front() {
        for event in state.events() {
            let mut next = state.clone();
            let result = next.apply(event);
            let run = || [&run[..], &[event]].concat();
            if let Err(promise) = result {
                return Err(format!(
                    "Broken: {promise}\nAfter: {:?}\nIn: {next:?}",
                    run()
                ));
            }
            if seen.insert(format!("{next:?}")) {
                frontier.push_back((next, run()));
            }
        }
    }
    Ok(seen.len())
}
