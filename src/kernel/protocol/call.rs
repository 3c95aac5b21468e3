//! What can be asked of a monitor, how it answers, and what it asks of its store and wait list.

use super::{Count, Place, Role};

/// Every section that there is. The proof matches on this with no wildcard, so a section that it
/// does not run does not compile. A call that waits keeps its progress in its own fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call<C> {
    /// Sends the caller's items, of which this many are left.
    Send(C),
    /// Sends one item without waiting, and evicts the oldest if there is no room.
    ForceSend,
    /// Receives from one item up to this many.
    Receive(C),
    /// Closes a queue.
    Close,

    /// Gives a task to a pool.
    Submit(Submission),
    /// After [`Outcome::NeedsThread`]: begins a spawn, if the task still needs one.
    Grow(Submission),
    /// Begins to spawn one of a new pool's core.
    StartCore,
    /// After a change of limits: begins a spawn, if the tasks already accepted need one.
    CatchUp,
    /// Ends a spawn whose thread waits to be counted, and accepts the task that it was for.
    Spawned(Option<Submission>),
    /// Ends a spawn that failed, and accepts the task that it was for if the rest can bear it.
    SpawnFailed(Option<Submission>),
    /// Takes the task that the caller names out of the queue, if it is there.
    Remove,
    /// A worker's task has ended. It goes on as `Seek`.
    Finish,
    /// A worker that holds no task looks for one.
    Seek,
    /// Sets the core and the maximum, unless the pool is shut down.
    Resize(C, C),
    /// Begins a pool's graceful end.
    ShutDown,
    /// Waits for a moment with no load. Its first round notes the value of `accepted`.
    WaitIdle(Option<C>),
    /// Waits for termination.
    Join,

    /// Changes the capacity, and drops nothing.
    SetCapacity(C),
    /// Closes, and gives the caller all that is queued.
    Abort,
    /// Changes nothing. A waiter that gives up leaves by this.
    Look,
}

/// The terms on which a task is submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Submission {
    /// Who submits it.
    pub origin: Origin,
    /// Where it waits, which its priority decides. It is never the outlet.
    pub place: Place,
    /// What it does about a full pool.
    pub when_full: WhenFull,
}

/// Who submits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A task on one of this pool's workers.
    Worker,
    /// The pool's timer thread.
    Timer,
    /// Any other thread.
    Outside,
}

/// What a submission does about a full pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    /// Waits for room, for as long as it has time.
    Wait,
    /// Is queued past the limit: by at most [`RUNAWAY`] tasks, unless it is a timer.
    Exceed,
    /// Takes the place of another task.
    Evict,
}

/// So many subtasks past the limit are taken for a program that will never stop making them.
pub const RUNAWAY: u64 = 10_000_000;

/// How a round ended for its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The call did what it was for. A worker now holds a task.
    Done,
    /// The caller's task was queued past the limit.
    Exceeded,
    /// The caller's item was queued, and it now holds the one that made way.
    Evicted,
    /// It was full or empty and there was no time to wait, or there was nothing to do.
    Declined,
    /// The phase does not allow the call. A worker is no longer counted, and must exit.
    Closed,
    /// The pool must grow before it accepts the task.
    NeedsThread,
    /// The caller must spawn a worker, and then call `Spawned` or `SpawnFailed`. It holds the pool's
    /// growth mutex from before this round until after that one. So does a `Resize`.
    Spawn,
    /// The caller is a waiter until its next round, which it must make.
    Wait(Role),
}

/// What a monitor remembers of one call between its rounds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waiter<C> {
    /// Whether it is a future.
    pub is_future: bool,
    /// Names it on the wait list, and names its offer. Later calls have higher ids.
    pub id: C,
    /// What it is waiting for.
    pub role: Option<Role>,
}

/// The items. A store moves them between its places and the caller's hand. It keeps the order within
/// a place, and picks the task to evict.
pub trait Store<C: Count> {
    /// Moves `count` items from the hand to the back of `place`. They are numbered from `number`.
    fn push(&mut self, place: Place, count: C, number: C);
    /// Moves `count` items from the front of `place` to the hand. It is never the intake.
    fn pop(&mut self, place: Place, count: C);
    /// Exchanges the outlet and the intake.
    fn swap(&mut self);

    // Only a queue is asked for these.

    /// Moves one item from the hand to the offers, which are in order of id.
    fn post_offer(&mut self, id: C);
    /// Moves an offer back to the hand. False if it was taken.
    fn withdraw_offer(&mut self, id: C) -> bool;
    /// Moves the first `count` offers to the hand, and gives the id of the last.
    fn take_offers(&mut self, count: C) -> C;

    // Only a pool is asked for these.

    /// Moves the task that the caller names to the hand, and says where it was.
    fn remove(&mut self) -> Option<Place>;
    /// The same for the oldest task of the lowest priority, leaving out the `spared` that will start
    /// first, unless the caller's own task has a lower priority still.
    fn evict(&mut self, spared: C) -> Option<Place>;
    /// The caller, a worker, no longer holds a task.
    fn finish(&mut self);
    /// How many busy workers hold a task whose handle has already resolved.
    fn resolved(&mut self) -> C;
}

/// The sleeping waiters, and the caller's clock. Whoever is woken is taken off the list at once, and
/// has its waker called when the locks are released.
pub trait WaitList<C> {
    /// Whether the caller's deadline is still ahead. A wait has that deadline only if this was asked.
    fn has_time(&mut self) -> bool;
    /// Lists the caller. False if it would rather pause and look again, and so needs no wakeup.
    fn add(&mut self, role: Role, id: C) -> bool;
    /// Takes the caller off the list. False if it was not on it.
    fn remove(&mut self, role: Role, id: C) -> bool;
    /// Whether nobody is on the list.
    fn is_empty(&mut self) -> bool;
    /// Wakes `count` of the sleepers in `role`.
    fn wake(&mut self, role: Role, count: C);
    /// Wakes each sleeper in `role` whose id is at most `id`.
    fn wake_through(&mut self, role: Role, id: C);
}
