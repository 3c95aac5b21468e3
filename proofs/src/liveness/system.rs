//! A few threads around the [`machine`](crate::machine), as a system to search.

use std::fmt::{self, Debug};

use wakeproof::invariant::{self, ROLES, World};
use wakeproof::protocol::{Limits, Role};

use super::Goal;
use super::search::{Move, System};
use super::threads::{Freedom, Job, Status, Thread};
use crate::machine::{
    self, Call, Frame, Name, Outcome, PoolCall, QueueCall, Settle, Step, Stop, Visitor,
};

/// One queue or pool, and the threads that use it.
#[derive(Clone, Debug)]
pub struct Setup {
    pub limits: Limits<u64>,
    /// A pool starts with its core workers besides these.
    pub threads: Vec<Thread>,
    /// Whether there are timeouts, spurious wakeups and pauses.
    pub is_restless: bool,
    /// How many subtasks all tasks together may submit.
    pub subtasks: u8,
    /// The core and maximum that a resizer sets.
    pub resize: (u64, u64),
    pub settle: Settle<u64>,
}

#[derive(Clone)]
pub struct Snapshot {
    world: World<u64>,
    /// Sorted, and without those that have ended.
    threads: Vec<Thread>,
    subtasks: u8,
}

/// A step and who took it.
pub struct Label(Thread, Step<u64>, Outcome);

impl System for Setup {
    type State = Snapshot;
    type Class = Thread;
    type Label = Label;

    fn start(&self) -> Snapshot {
        let mut start = Snapshot {
            world: World::new(self.limits),
            threads: self.threads.clone(),
            subtasks: self.subtasks,
        };
        for _ in 0..self.limits.core {
            assert!(start.world.state.begin_spawn(), "the core may start");
            start.world.state.end_spawn(true);
            start.world.arriving += 1;
            start.threads.push(Thread::new(0, Job::NewWorker));
        }
        start.normalise();
        start
    }

    fn key(&self, state: &Snapshot) -> Box<[u8]> {
        let mut key = Key(Vec::with_capacity(192));
        Frame::new(state.world).visit(&mut key);
        key.0.push(state.subtasks);
        for thread in &state.threads {
            let status = match thread.status {
                Status::Ready => [0, 0],
                Status::Blocked(role) => [1, role],
                Status::Woken(role) => [2, role],
            };
            key.0
                .extend([thread.number, thread.job as u8, thread.offer]);
            key.0.extend(status.into_iter().chain(thread.owes));
        }
        key.0.into()
    }

    fn moves(&self, state: &Snapshot) -> Result<Vec<Move<Self>>, String> {
        invariant::check(&state.world).map_err(|broken| format!("Broken: {broken}"))?;
        let freedom = Freedom {
            is_restless: self.is_restless,
            may_submit_subtask: state.subtasks > 0,
            has_leaver: state.has_leaver(),
            resize: self.resize,
        };
        let mut moves = Vec::new();
        for (index, thread) in state.threads.iter().enumerate() {
            if state.threads[..index].last() == Some(thread) {
                continue;
            }
            let owed = ROLES.into_iter().find(|&it| thread.owes[it as usize] > 0);
            let steps = match (owed, thread.status) {
                (Some(role), _) => vec![Step::Notify(role)],
                (_, Status::Blocked(_)) if !self.is_restless => continue,
                (_, Status::Blocked(role)) => vec![Step::Wake(ROLES[role as usize])],
                (_, Status::Woken(role)) => thread.steps(Some(ROLES[role as usize]), freedom),
                (_, Status::Ready) => thread.steps(None, freedom),
            };
            for step in steps {
                match self.add_moves(state, index, step, &mut moves) {
                    Ok(()) | Err(Stop::Disabled) => {}
                    Err(Stop::Broken(broken)) => {
                        return Err(format!("Broken by {step:?}: {broken}"));
                    }
                }
            }
        }
        Ok(moves)
    }

    /// The growth mutex is the one lock that is held from one step to the next. Its holder can
    /// always move, so no deadlock hides here.
    fn contenders(&self, state: &Snapshot) -> Vec<Thread> {
        let is_held = state.world.spawning > 0 || state.has_leaver();
        let wants_it =
            |it: &Thread| matches!(it.job, Job::Grower | Job::GrowingWorker | Job::ToppingUp);
        let threads = state.threads.iter().copied();
        threads.filter(|it| is_held && wants_it(it)).collect()
    }

    fn pending(&self, state: &Snapshot) -> u8 {
        let world = &state.world;
        let is_kept_waiting = |it: &Thread| it.number == 1 && it.status != Status::Ready;
        let is_in_a_call = |it: &Thread| !it.job.is_optional();
        Goal::WorkIsTaken.bit_if(world.queued() + world.stored_offers > 0)
            | Goal::ShutdownEnds.bit_if(!world.is_open() && state.threads.iter().any(is_in_a_call))
            | Goal::FirstThreadIsServed.bit_if(state.threads.iter().any(is_kept_waiting))
    }
}

impl Setup {
    /// Runs `step` for one thread. That is one move for each choice of whom its notifies wake.
    fn add_moves(
        &self,
        state: &Snapshot,
        index: usize,
        step: Step<u64>,
        moves: &mut Vec<Move<Self>>,
    ) -> Result<(), Stop> {
        let mut frame = Frame::new(state.world);
        let outcome = frame.act(step)?;
        match step {
            Step::Section { .. } => frame.settle(self.settle)?,
            _ if outcome == Outcome::Refused => return Ok(()),
            _ => {}
        }
        frame.release();

        let (before, after) = (&state.world, frame.world);
        let mut next = state.clone();
        next.world = after;
        let actor = next.threads.remove(index);
        let mut moved = actor;
        moved.job = actor.next_job(step, outcome, &after);
        for role in 0..ROLES.len() {
            let owes = u64::from(actor.owes[role]) + after.condvars[role].owed;
            moved.owes[role] = (owes - before.condvars[role].owed) as u8;
        }
        moved.status = match (step, outcome) {
            (Step::Wake(role), _) => Status::Woken(role as u8),
            (Step::Notify(_), _) => actor.status,
            (_, Outcome::Wait(role)) if frame.falling_asleep[role as usize] > 0 => {
                Status::Blocked(role as u8)
            }
            (_, Outcome::Wait(role)) => Status::Woken(role as u8),
            _ => Status::Ready,
        };
        next.follow_offers(before.stored_offers, step, &mut moved);
        if after.arriving > before.arriving {
            next.threads.push(Thread::new(0, Job::NewWorker));
        }
        if actor.job == Job::BusyWorker && is_put(step) {
            next.subtasks -= 1;
        }

        let is_optional = match step {
            Step::Wake(_) => true,
            Step::Notify(_) => false,
            _ => actor.job.is_optional(),
        };
        let taken = |world: &World<u64>| world.finished + world.running;
        for mut next in next.with_sleepers_woken(moved.status) {
            next.threads.push(moved);
            next.normalise();
            moves.push(Move {
                // Another thread's move can change the position of an offer.
                class: (!is_optional).then_some(Thread { offer: 0, ..actor }),
                label: Label(actor, step, outcome),
                progress: Goal::WorkIsTaken.bit_if(taken(&after) > taken(before)),
                next,
            });
        }
        Ok(())
    }
}

fn is_put(step: Step<u64>) -> bool {
    match step {
        Step::Section { call, .. } => matches!(call, Call::Pool(PoolCall::Submit(..))),
        _ => matches!(step, Step::FastPut(_)),
    }
}

impl Snapshot {
    fn has_leaver(&self) -> bool {
        self.threads.iter().any(|thread| thread.job == Job::Ended)
    }

    /// Updates the positions of offers, after `actor`'s step has changed their number from `before`.
    fn follow_offers(&mut self, before: u64, step: Step<u64>, actor: &mut Thread) {
        let (before, after) = (before as u8, self.world.stored_offers as u8);
        let is_own = matches!(
            step,
            Step::Section {
                call: Call::Queue(QueueCall::AwaitOffer(..)),
                ..
            }
        );
        if after > before {
            actor.offer = after;
        } else if after < before {
            let withdrawn = if is_own {
                std::mem::take(&mut actor.offer)
            } else {
                0
            };
            for other in self.threads.iter_mut().filter(|it| it.offer > withdrawn) {
                other.offer = other.offer.saturating_sub(before - after);
            }
        }
    }

    /// Every way to wake as many threads as the world says have woken. The actor, whose status is
    /// given, is not among the threads.
    fn with_sleepers_woken(self, actor: Status) -> Vec<Snapshot> {
        for (role, condvar) in (0..).zip(&self.world.condvars) {
            let is_blocked = |index: &usize| self.threads[*index].status == Status::Blocked(role);
            let blocked = || (0..self.threads.len()).filter(is_blocked);
            let with_actor = blocked().count() + usize::from(actor == Status::Blocked(role));
            if with_actor as u64 > condvar.blocked {
                let is_first_alike =
                    |&index: &usize| self.threads[..index].last() != Some(&self.threads[index]);
                let wake = |index: usize| {
                    let mut next = self.clone();
                    next.threads[index].status = Status::Woken(role);
                    next.with_sleepers_woken(actor)
                };
                return blocked().filter(is_first_alike).flat_map(wake).collect();
            }
        }
        vec![self]
    }

    /// Forgets what no thread of the search can tell: the order of the threads, and the running
    /// totals, which only `wait_idle` and the statistics read.
    fn normalise(&mut self) {
        self.threads
            .retain(|it| it.job != Job::Ended || it.owes != [0; 5]);
        self.threads.sort_unstable();
        let world = &mut self.world;
        let load = world.load();
        world.finished = world
            .state
            .queued
            .outlet
            .saturating_sub(world.stored.outlet);
        world.state.removed = 0;
        world.state.accepted = load + world.finished;
        world.state.drained = world.finished;
    }
}

struct Key(Vec<u8>);

impl Visitor<u64> for Key {
    fn count(&mut self, _: Name, value: &mut u64) {
        self.0
            .push((*value).try_into().expect("the search is small"));
    }

    fn one_of<T: PartialEq + Debug>(&mut self, _: Name, value: &mut T, options: &[T]) {
        self.0.push(machine::index_of(value, options) as u8);
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs = Vec::from_iter(self.threads.iter().map(|thread| thread.job));
        write!(f, "With {:?} and {jobs:?}:", self.limits)
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queued {}", self.world.queued())?;
        for thread in &self.threads {
            match thread.status {
                Status::Ready => {}
                Status::Blocked(_) => write!(f, "; {thread} asleep")?,
                Status::Woken(_) => write!(f, "; {thread} woken")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            0 => write!(f, "{:?}", self.job),
            number => write!(f, "{:?} {number}", self.job),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Label(thread, step, outcome) = self;
        match (step, outcome) {
            (Step::FastPut(_), _) => write!(f, "{thread}: fast put"),
            (Step::FastTake(_), _) => write!(f, "{thread}: fast take"),
            (Step::Notify(role), _) => write!(f, "{thread}: notifies {role:?}s"),
            (Step::Wake(_), _) => write!(f, "{thread}: wakes with no notify"),
            (Step::Section { .. }, Outcome::Wait(Role::Sender)) => {
                write!(f, "{thread}: finds it full")
            }
            (Step::Section { .. }, Outcome::Wait(Role::Receiver)) => {
                write!(f, "{thread}: finds it empty")
            }
            (Step::Section { .. }, _) => write!(f, "{thread}: section, {outcome:?}"),
        }
    }
}
