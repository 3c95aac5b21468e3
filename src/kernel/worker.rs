//! The worker loop.

use std::collections::VecDeque;

use super::{Backend, Call, Contents, Deadline, Extra, Monitor, Outcome, Pacing, Store};

/// What the loop needs of one of a pool's workers.
pub(crate) trait Worker<E: Extra> {
    type Task;
    type Hand;

    /// Where a round leaves the task that it grants.
    fn hand(&mut self) -> &mut Self::Hand;
    /// Takes that task.
    fn granted(&mut self) -> Self::Task;
    /// Pops the task that a fast take grants.
    fn pop(&mut self, outlet: &mut VecDeque<E::Item>, extra: &mut E::Outlet) -> Self::Task;
    /// Runs a task, and never panics. False if the task's end must be noted by a round.
    fn run(&mut self, task: Self::Task) -> bool;
}

impl<E: Extra, B: Backend, P: Pacing> Monitor<E, B, P> {
    /// The life of a worker that [`Call::Spawned`] has counted. It returns uncounted.
    pub(crate) fn work<W: Worker<E>>(&self, worker: &mut W, keep_alive: Deadline)
    where
        for<'a> Contents<'a, E, W::Hand>: Store<u64>,
    {
        let (mut entry, mut call) = (self.enter(), Call::Seek);
        while entry.block((call, worker.hand()), &mut { keep_alive }) == Outcome::Done {
            let mut task = worker.granted();
            // The worker counts as busy from here until its next round.
            (entry, call) = loop {
                if !worker.run(task) {
                    break (self.enter(), Call::Finish);
                }
                let mut entry = self.enter();
                match entry.take_fast(1, |outlet, extra| worker.pop(outlet, extra)) {
                    Some(next) => task = next,
                    None => break (P::gather(entry), Call::Finish),
                }
            };
        }
    }
}
