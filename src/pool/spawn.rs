//! Starting the pool's threads.
//!
//! A thread is spawned first and counted afterwards, so a spawn that fails strands no task. Until
//! it is counted it waits at a gate of its own.

use std::io;
use std::sync::Arc;

use super::slot::Slot;
use super::store::Hand;
use super::{Body, Reason, Shared, context};
use crate::job::Request;
use crate::kernel::{Backend, Call, Deadline, Guard, Outcome, Phase, Submission, discard};
use crate::panic::catch;
use crate::sync::Watched;
use crate::trace::event;

/// Proof that the growth mutex is held. It counts the workers ever spawned.
pub(super) type Growing<'a, B> = Guard<'a, u64, B>;

/// The timer thread's index on the roster.
const TIMER: u64 = u64::MAX;

/// Where a new thread and its spawner meet.
struct Gate<B: Backend>(Watched<Stage, B>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Spawned,
    Arrived,
    /// The thread is counted, and on the roster.
    Open,
    /// The spawn failed.
    Shut,
}

/// The new thread's side of a gate. Dropping it before it has arrived fails the spawn.
struct Entrant<B: Backend>(Option<Arc<Gate<B>>>);

/// A thread that the factory has returned.
struct Spawned<B: Backend> {
    gate: Arc<Gate<B>>,
    thread: B::JoinHandle,
}

/// A worker that is not yet counted.
pub(super) struct NewWorker<B: Backend> {
    spawned: io::Result<Spawned<B>>,
    index: u64,
    slot: Arc<Slot<B>>,
}

impl<B: Backend> Gate<B> {
    /// Moves on to a later stage, and wakes the other side.
    fn advance(&self, next: Stage) {
        let mut stage = self.0.lock();
        if *stage != Stage::Shut {
            *stage = next;
        }
        stage.publish();
    }

    /// Waits until the other side has moved on from `current`.
    fn stage_after(&self, current: Stage) -> Stage {
        *self
            .0
            .wait_until(Deadline::Never, |&stage| stage != current)
    }
}

impl<B: Backend> Entrant<B> {
    /// Arrives, and waits to be counted. False if the spawner has given up on this thread.
    fn pass(mut self) -> bool {
        self.0.take().is_some_and(|gate| {
            gate.advance(Stage::Arrived);
            gate.stage_after(Stage::Arrived) == Stage::Open
        })
    }
}

impl<B: Backend> Drop for Entrant<B> {
    fn drop(&mut self) {
        self.0.take().inspect(|gate| gate.advance(Stage::Shut));
    }
}

impl<B: Backend> Spawned<B> {
    fn await_arrival(self) -> io::Result<Self> {
        if self.gate.stage_after(Stage::Spawned) == Stage::Arrived {
            return Ok(self);
        }
        B::join(self.thread);
        Err(io::Error::other("the thread dropped its body unrun"))
    }
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// Starts the core workers of a new pool. They come up side by side.
    pub(super) fn start_core(self: &Arc<Self>, core: usize) -> io::Result<()> {
        let mut growing = self.growth.lock();
        let mut workers: Vec<NewWorker<B>> = Vec::new();
        while workers.len() < core
            && workers.last().is_none_or(|last| last.spawned.is_ok())
            && self.control(Call::StartCore) == Outcome::Spawn
        {
            workers.push(self.spawn_worker(&mut growing));
        }
        let count = |worker| self.count_worker(worker, None, &mut Hand::empty()).0;
        // Not `try_for_each`: the threads after a failed one must be counted too.
        let counted = workers.into_iter().map(count);
        counted.reduce(Result::and).unwrap_or(Ok(()))
    }

    /// Starts workers until the growth rule is met, after the limits have changed.
    pub(super) fn catch_up(self: &Arc<Self>, growing: &mut Growing<B>) -> io::Result<()> {
        while self.control(Call::CatchUp) == Outcome::Spawn {
            let worker = self.spawn_worker(growing);
            self.count_worker(worker, None, &mut Hand::empty()).0?;
        }
        Ok(())
    }

    /// Starts the timer thread, unless it has been started.
    pub(crate) fn start_timer(self: &Arc<Self>, body: fn(&Arc<Self>)) -> Result<(), Reason> {
        let _growing = self.growth.lock();
        if self.timers.is_thread_started() {
            return Ok(());
        }
        if self.monitor.with_intake(|counts, _| counts.phase) != Phase::Open {
            return Err(Reason::ShutDown);
        }
        let arrived = self.spawn("timer", body).and_then(Spawned::await_arrival);
        let Spawned { gate, thread } = arrived.map_err(|_| Reason::NoThread)?;
        self.monitor
            .with_intake(|_, state| state.roster.add(TIMER, thread));
        self.timers.note_thread_started();
        gate.advance(Stage::Open);
        Ok(())
    }

    /// Spawns the worker that [`Outcome::Spawn`] asks for. The caller must then count it.
    pub(super) fn spawn_worker(self: &Arc<Self>, growing: &mut Growing<B>) -> NewWorker<B> {
        let (index, slot) = (**growing, Arc::new(Slot::new()));
        **growing += 1;
        let own_slot = slot.clone();
        let spawned = self.spawn(&index.to_string(), move |pool| {
            pool.work(&own_slot);
            pool.leave(index);
        });
        NewWorker {
            spawned,
            index,
            slot,
        }
    }

    /// Ends a spawn, in the round that also admits the task that it was for.
    pub(super) fn count_worker(
        &self,
        worker: NewWorker<B>,
        task: Option<Submission>,
        hand: &mut Hand<R, B>,
    ) -> (io::Result<()>, Outcome) {
        let Spawned { gate, thread } = match worker.spawned.and_then(Spawned::await_arrival) {
            Ok(arrived) => arrived,
            Err(error) => {
                let caller = (Call::SpawnFailed(task), hand);
                let outcome = self.monitor.enter().block(caller, &mut Deadline::Now);
                return (Err(error), outcome);
            }
        };
        let caller = (Call::Spawned(task), hand);
        let outcome = self.monitor.enter().once(caller, |outcome, counts, state| {
            state.tally.note_threads(counts.threads);
            state.roster.add(worker.index, thread);
            state.slots.insert(worker.index, worker.slot);
            outcome
        });
        gate.advance(Stage::Open);
        (Ok(()), outcome)
    }

    /// Asks the factory for a thread that runs `body` once it is through its gate.
    fn spawn(
        self: &Arc<Self>,
        suffix: &str,
        body: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> io::Result<Spawned<B>> {
        let gate = Arc::new(Gate(Watched::new(Stage::Spawned)));
        let (entrant, pool) = (Entrant(Some(gate.clone())), self.clone());
        let gated = Box::new(move || {
            if entrant.pass() {
                context::adopt::<B>(pool.id);
                event!(debug, "thread started", pool = pool.settings.name);
                body(&pool);
                event!(debug, "thread stopped", pool = pool.settings.name);
            }
        });
        match self.call_factory(suffix, gated) {
            Ok(thread) => Ok(Spawned { gate, thread }),
            Err(error) => {
                // The factory may have started the thread before it failed.
                gate.advance(Stage::Shut);
                Err(error)
            }
        }
    }

    /// Calls the thread factory, and takes its panic for an error.
    pub(super) fn call_factory(&self, suffix: &str, body: Body) -> io::Result<B::JoinHandle> {
        let name = format!("{}-{suffix}", self.settings.name);
        let spawn = || match (&self.settings.factory, self.settings.stack_size) {
            (Some(factory), _) => factory(name, body),
            (None, Some(bytes)) => B::spawn_with_stack(name, bytes, body),
            (None, None) => B::spawn(name, body),
        };
        catch(spawn).unwrap_or_else(|panic| {
            let error = io::Error::other(format!("the thread factory panicked: {panic}"));
            discard(panic);
            Err(error)
        })
    }
}
