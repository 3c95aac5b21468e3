//! Starting the pool's threads, and leaving them to be joined.
//!
//! A thread is spawned first and counted afterwards, so a spawn that fails strands no task. Until
//! it is counted it waits at a gate of its own.

use std::sync::Arc;
use std::{io, mem};

use super::{Reason, Section, Shared, context};
use crate::job::Request;
use crate::panic::{catch, discard};
use crate::protocol::Phase;
use crate::sync::{Backend, Guard, Mutex};
use crate::trace::event;

/// Proof that the growth mutex is held. It counts the workers ever spawned, for their names.
pub(super) type Growing<'a, B> = Guard<'a, u64, B>;

/// Where a new thread and its spawner meet.
struct Gate<B: Backend> {
    state: Mutex<Stage<B>, B>,
    changed: B::Condvar,
}

enum Stage<B: Backend> {
    Spawned,
    Arrived,
    /// The thread is counted, and is given its own handle to leave behind when it exits.
    Open(B::JoinHandle),
    /// The spawn failed, or the thread has passed.
    Shut,
}

/// The new thread's side of a gate. Dropping it before it has arrived fails the spawn.
struct Entrant<B: Backend>(Arc<Gate<B>>);

/// A thread that the factory has returned.
struct Spawned<B: Backend> {
    gate: Arc<Gate<B>>,
    thread: B::JoinHandle,
}

/// A thread that is waiting at its gate.
struct Arrived<B: Backend>(Spawned<B>);

impl<B: Backend> Gate<B> {
    /// Replaces the stage if `applies` says so, and wakes the other side.
    fn advance(&self, applies: fn(&Stage<B>) -> bool, next: Stage<B>) {
        let mut stage = self.state.lock();
        if applies(&stage) {
            *stage = next;
            drop(stage);
            B::notify_all(&self.changed);
        }
    }

    /// Until: the other side has moved the gate on from the stage that `pending` matches.
    /// Woken by: `advance`, which changes the stage under the lock that we test it under.
    fn wait_while(&self, pending: fn(&Stage<B>) -> bool) -> Guard<'_, Stage<B>, B> {
        let mut stage = self.state.lock();
        while pending(&stage) {
            stage = B::wait(&self.changed, stage, None);
        }
        stage
    }
}

impl<B: Backend> Stage<B> {
    fn is_spawned(&self) -> bool {
        matches!(self, Stage::Spawned)
    }

    fn is_arrived(&self) -> bool {
        matches!(self, Stage::Arrived)
    }
}

impl<B: Backend> Entrant<B> {
    /// Arrives, and waits to be counted. `None` if the spawner has given up on this thread.
    fn pass(self) -> Option<B::JoinHandle> {
        self.0.advance(Stage::is_spawned, Stage::Arrived);
        match mem::replace(&mut *self.0.wait_while(Stage::is_arrived), Stage::Shut) {
            Stage::Open(own_thread) => Some(own_thread),
            _ => None,
        }
    }
}

impl<B: Backend> Drop for Entrant<B> {
    fn drop(&mut self) {
        self.0.advance(Stage::is_spawned, Stage::Shut);
    }
}

impl<B: Backend> Spawned<B> {
    fn await_arrival(self) -> io::Result<Arrived<B>> {
        if self.gate.wait_while(Stage::is_spawned).is_arrived() {
            return Ok(Arrived(self));
        }
        B::join(self.thread);
        Err(io::Error::other("the thread dropped its body unrun"))
    }
}

impl<B: Backend> Arrived<B> {
    fn admit(self) {
        (self.0.gate).advance(Stage::is_arrived, Stage::Open(self.0.thread));
    }
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// Starts a worker that `begin_spawn` has permitted. `then` runs in the section that counts it.
    pub(super) fn start_worker<T>(
        self: &Arc<Self>,
        growing: &mut Growing<B>,
        then: impl FnOnce(&mut Section<R, B>) -> T,
    ) -> (io::Result<()>, T) {
        self.count_worker(self.spawn_worker(growing), then)
    }

    /// Starts the core workers of a new pool. They come up side by side.
    pub(super) fn start_core(self: &Arc<Self>, core: usize) -> io::Result<()> {
        let mut growing = self.growth.lock();
        let mut spawned = Vec::new();
        while spawned.len() < core
            && spawned.last().is_none_or(Result::is_ok)
            && self.monitor.once(|section| section.counts.begin_spawn())
        {
            spawned.push(self.spawn_worker(&mut growing));
        }
        let counted = (spawned.into_iter()).map(|thread| self.count_worker(thread, |_| ()).0);
        // Not `try_for_each`: the threads after a failed one must be counted too.
        counted.reduce(Result::and).unwrap_or(Ok(()))
    }

    /// Starts workers until the growth rule is met, after the limits have changed.
    pub(super) fn catch_up(self: &Arc<Self>, growing: &mut Growing<B>) -> io::Result<()> {
        while (self.monitor)
            .once(|section| section.counts.is_understaffed() && section.counts.begin_spawn())
        {
            self.start_worker(growing, |_| ()).0?;
        }
        Ok(())
    }

    /// Starts the timer thread, unless it has been started. It is joined like a worker.
    pub(crate) fn start_timer(self: &Arc<Self>, body: fn(&Arc<Self>)) -> Result<(), Reason> {
        let _growing = self.growth.lock();
        if self.agenda.is_attended() {
            return Ok(());
        }
        if !self.monitor.once(|section| section.counts.begin_helper()) {
            return Err(Reason::ShutDown);
        }
        let spawned = self.spawn("timer", move |pool, own_thread| {
            body(pool);
            let predecessors = pool.monitor.once(|section| {
                section.counts.end_helper();
                Self::leave(section, own_thread)
            });
            predecessors.into_iter().for_each(B::join);
        });
        let Ok(thread) = spawned.and_then(Spawned::await_arrival) else {
            self.monitor.once(|section| section.counts.end_helper());
            return Err(Reason::NoThread);
        };
        self.agenda.attend();
        thread.admit();
        Ok(())
    }

    /// Leaves an exiting thread's handle behind, and returns the threads that it must join, so that
    /// handles do not pile up. After a shutdown `join` takes them all, and threads end side by side.
    pub(super) fn leave(section: &mut Section<R, B>, own: B::JoinHandle) -> Vec<B::JoinHandle> {
        let predecessors = match section.counts.phase {
            Phase::Open => mem::take(&mut section.annex.exited),
            Phase::Draining | Phase::Closed => Vec::new(),
        };
        section.annex.exited.push(own);
        predecessors
    }

    fn spawn_worker(self: &Arc<Self>, growing: &mut Growing<B>) -> io::Result<Spawned<B>> {
        let index = **growing;
        **growing += 1;
        self.spawn(&index.to_string(), Self::work)
    }

    fn count_worker<T>(
        &self,
        spawned: io::Result<Spawned<B>>,
        then: impl FnOnce(&mut Section<R, B>) -> T,
    ) -> (io::Result<()>, T) {
        let arrived = spawned.and_then(Spawned::await_arrival);
        let result = self.monitor.once(|section| {
            section.counts.end_spawn(arrived.is_ok());
            section.annex.tally.note_threads(section.counts.threads);
            then(section)
        });
        (arrived.map(Arrived::admit), result)
    }

    /// Asks the factory for a thread that runs `body` once it is through its gate.
    fn spawn(
        self: &Arc<Self>,
        suffix: &str,
        body: impl FnOnce(&Arc<Self>, B::JoinHandle) + Send + 'static,
    ) -> io::Result<Spawned<B>> {
        let gate = Arc::new(Gate {
            state: Mutex::new(Stage::Spawned),
            changed: B::new_condvar(),
        });
        let (entrant, pool) = (Entrant(gate.clone()), self.clone());
        let main = Box::new(move || {
            if let Some(own_thread) = entrant.pass() {
                context::adopt::<B>(pool.id);
                event!(debug, "thread started", pool = pool.settings.name);
                body(&pool, own_thread);
                event!(debug, "thread stopped", pool = pool.settings.name);
            }
        });
        let name = format!("{}-{suffix}", self.settings.name);
        let spawned = catch(|| (self.settings.spawn)(name, main)).unwrap_or_else(|panic| {
            let error = io::Error::other(format!("the thread factory panicked: {panic}"));
            discard(panic);
            Err(error)
        });
        match spawned {
            Ok(thread) => Ok(Spawned { gate, thread }),
            Err(error) => {
                // The factory may have started the thread before it failed.
                gate.advance(|_| true, Stage::Shut);
                Err(error)
            }
        }
    }
}
