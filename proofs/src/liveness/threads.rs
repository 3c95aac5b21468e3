//! The threads of the search: what each may do next, and what it does after that.

use wakeproof::invariant::World;
use wakeproof::protocol::{Offer, Origin, Phase, Place, Role};

use crate::machine::{Call, Outcome, Patience, PoolCall, QueueCall, Step};

/// One thread's own state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thread {
    /// Threads with the same number are not told apart.
    pub number: u8,
    pub job: Job,
    pub status: Status,
    /// The position of its open offer, from 1, or else 0.
    pub offer: u8,
    /// The notifies that it must send before anything else, by [`Role`].
    pub owes: [u8; 5],
}

/// The waits hold a [`Role`] as its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    Ready,
    Blocked(u8),
    Woken(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Job {
    /// Sends one item after another until the queue closes.
    Sender,
    /// The same with `try_send`.
    TrySender,
    /// Receives until the queue is closed and empty.
    Receiver,
    /// Submits one task after another until the pool is shut down.
    Submitter,
    /// A submitter that must start a worker, and the same within the spawn.
    Grower,
    Spawner,
    NewWorker,
    IdleWorker,
    BusyWorker,
    /// A busy worker that must start another for its subtask, and the same within the spawn.
    GrowingWorker,
    SpawningWorker,
    /// May close the queue.
    Closer,
    /// May resize the pool, once.
    Resizer,
    /// A resizer that starts the workers that are now wanted, and the same within a spawn.
    ToppingUp,
    SpawningMore,
    /// May shut the pool down, and then joins it.
    Owner,
    Joiner,
    Ended,
}

/// What the threads of one search are free to do.
#[derive(Clone, Copy, Debug)]
pub struct Freedom {
    /// Timeouts, spurious wakeups and pauses.
    pub is_restless: bool,
    pub may_submit_subtask: bool,
    /// Whether some thread has ended but for the notifies that it owes. No spawn begins meanwhile.
    pub has_leaver: bool,
    /// The core and maximum that a resizer sets.
    pub resize: (u64, u64),
}

impl Job {
    /// Whether a fair run may leave it where it is for ever.
    pub fn is_optional(self) -> bool {
        matches!(self, Job::Closer | Job::Resizer | Job::Owner)
    }
}

impl Thread {
    pub fn new(number: u8, job: Job) -> Thread {
        Thread {
            number,
            job,
            status: Status::Ready,
            offer: 0,
            owes: [0; 5],
        }
    }

    /// The steps that it may try, when it is awake and owes nothing. A call may skip its fast path,
    /// which stands for that path having failed a moment before.
    pub fn steps(&self, resumed: Option<Role>, freedom: Freedom) -> Vec<Step<u64>> {
        let mut steps = Vec::new();
        let mut section = |call, patience| {
            steps.push(Step::Section {
                resumed,
                call,
                patience,
            });
        };
        let mut waiting = |call| {
            section(call, Patience::Sleep);
            if freedom.is_restless {
                section(call, Patience::Pause);
                section(call, Patience::Expired);
            }
        };
        let (queue, pool) = (Call::Queue, Call::Pool);
        let offer = match self.job {
            Job::TrySender => Offer::Immediate,
            _ => Offer::Standing,
        };
        let end_spawn = |started, origin: Option<Origin>| {
            pool(PoolCall::EndSpawn(
                started,
                origin.map(|origin| (origin, Place::Intake)),
            ))
        };
        let mut prompt = Vec::new();
        match self.job {
            Job::Sender | Job::TrySender if self.offer > 0 => {
                waiting(queue(QueueCall::AwaitOffer(self.offer.into(), offer)));
            }
            Job::Sender | Job::TrySender if resumed == Some(Role::Offerer) => {
                prompt.push(queue(QueueCall::Look));
            }
            Job::Sender | Job::TrySender => waiting(queue(QueueCall::Send(1, offer))),
            Job::Receiver => waiting(queue(QueueCall::Receive)),
            Job::Submitter => waiting(pool(PoolCall::Submit(Origin::Outside, Place::Intake))),
            Job::NewWorker => waiting(pool(PoolCall::Arrive)),
            Job::IdleWorker => waiting(pool(PoolCall::Seek)),
            Job::BusyWorker => {
                waiting(pool(PoolCall::Finish));
                let subtask = pool(PoolCall::Submit(Origin::Worker, Place::Intake));
                prompt.extend(freedom.may_submit_subtask.then_some(subtask));
            }
            // This keeps the number of threads finite.
            Job::Grower | Job::GrowingWorker | Job::ToppingUp if freedom.has_leaver => {}
            Job::Grower => prompt.push(pool(PoolCall::Grow(Origin::Outside, Place::Intake))),
            Job::GrowingWorker => prompt.push(pool(PoolCall::Grow(Origin::Worker, Place::Intake))),
            Job::Spawner => {
                prompt.extend([true, false].map(|it| end_spawn(it, Some(Origin::Outside))))
            }
            Job::SpawningWorker => {
                prompt.extend([true, false].map(|it| end_spawn(it, Some(Origin::Worker))))
            }
            Job::SpawningMore => prompt.extend([true, false].map(|it| end_spawn(it, None))),
            Job::ToppingUp => prompt.push(pool(PoolCall::TopUp)),
            Job::Resizer => prompt.push(pool(PoolCall::Resize(freedom.resize.0, freedom.resize.1))),
            Job::Closer => prompt.push(queue(QueueCall::Close)),
            Job::Owner => prompt.extend([PoolCall::ShutDown, PoolCall::Abort].map(pool)),
            Job::Joiner => section(pool(PoolCall::Join), Patience::Sleep),
            Job::Ended => {}
        }
        for call in prompt {
            section(call, Patience::Expired);
        }
        match self.job {
            _ if resumed.is_some() => {}
            Job::Sender | Job::TrySender | Job::Submitter => steps.push(Step::FastPut(1)),
            Job::Receiver => steps.push(Step::FastTake(1)),
            Job::BusyWorker => {
                steps.push(Step::FastTake(1));
                steps.extend(freedom.may_submit_subtask.then_some(Step::FastPut(1)));
            }
            _ => {}
        }
        steps
    }

    /// Its job after `step` has ended in `outcome`, leaving `world`.
    pub fn next_job(&self, step: Step<u64>, outcome: Outcome, world: &World<u64>) -> Job {
        let Step::Section { call, .. } = step else {
            return self.job;
        };
        let is_shut_out = outcome == Outcome::Refused && world.state.phase != Phase::Open;
        match (self.job, outcome) {
            (Job::Sender | Job::TrySender | Job::Receiver | Job::Submitter, _) if is_shut_out => {
                Job::Ended
            }
            (Job::Submitter, Outcome::NeedsThread) => Job::Grower,
            (Job::Grower, Outcome::Spawn) => Job::Spawner,
            (Job::Grower | Job::Spawner, _) => Job::Submitter,
            (Job::BusyWorker, Outcome::NeedsThread) => Job::GrowingWorker,
            (Job::GrowingWorker, Outcome::Spawn) => Job::SpawningWorker,
            (Job::GrowingWorker | Job::SpawningWorker, _) | (_, Outcome::Run) => Job::BusyWorker,
            (Job::NewWorker | Job::BusyWorker, Outcome::Wait(_)) => Job::IdleWorker,
            (Job::Resizer, Outcome::Done) => Job::ToppingUp,
            (Job::ToppingUp, Outcome::Spawn) => Job::SpawningMore,
            (Job::SpawningMore, _) if matches!(call, Call::Pool(PoolCall::EndSpawn(true, _))) => {
                Job::ToppingUp
            }
            (Job::Owner, _) => Job::Joiner,
            (Job::Closer | Job::Resizer | Job::ToppingUp | Job::SpawningMore, _)
            | (Job::Joiner, Outcome::Done)
            | (_, Outcome::Exit) => Job::Ended,
            (job, _) => job,
        }
    }
}
