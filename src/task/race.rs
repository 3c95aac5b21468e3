//! Many tasks at once, of which the first answer counts.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::cell::{Joinable, new_cell};
use super::group::submit_member_on_worker;
use super::work::Work;
use super::{JoinError, Status};
use crate::job::{Cause, Job};
use crate::kernel::{Backend, Deadline, Parker, discard};
use crate::pool::{Client, Options, RoomWaiter};
use crate::sync::Watched;

/// The idle worker that a member was left to may be taken by a more urgent task, or retire.
const LOOK_AGAIN: Duration = Duration::from_millis(5);
/// However large the pool's queue is, no more members than this wait in it.
const MOST_QUEUED: usize = 1024;

type MemberCell = Arc<dyn Joinable<()>>;
type Race<T, B> = Watched<Field<T>, B>;

struct Field<T> {
    /// The members that have not ended, in the order they were submitted.
    members: BTreeMap<u64, MemberCell>,
    /// Whether a member has answered. It cancels the rest and then sets `winner`.
    is_decided: bool,
    winner: Option<Box<T>>,
    /// The first member that panicked, or else the first that never ran.
    failed: Option<(Fate, MemberCell)>,
    /// Wakes the caller from its wait for room.
    caller: Waker,
}

/// How a member has fared. The worst comes last.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fate {
    Returned,
    Unrun,
    Panicked,
}

/// One task of a race. However it ends, run or not, its `Drop` takes it out of the field.
struct Member<F, T, B: Backend> {
    f: Option<F>,
    fate: Fate,
    id: u64,
    race: Arc<Race<T, B>>,
}

impl<F, T, B> Work for Member<F, T, B>
where
    F: FnOnce() -> Option<T> + Send + 'static,
    T: Send + 'static,
    B: Backend,
{
    type Output = ();

    fn run(&mut self) -> Option<()> {
        self.fate = Fate::Panicked;
        let answer = self.f.take()?().map(Box::new);
        self.fate = Fate::Returned;
        if let Some(answer) = answer {
            self.answer(answer);
        }
        Some(())
    }
}

impl<F, T, B: Backend> Member<F, T, B> {
    /// The winner cancels the rest itself, since the caller may be busy running one of them.
    fn answer(&self, answer: Box<T>) {
        let mut field = self.race.lock();
        if mem::replace(&mut field.is_decided, true) {
            drop(field);
            return discard(answer);
        }
        let (mut losers, caller) = (mem::take(&mut field.members), field.caller.clone());
        drop(field);
        // Nobody will take their results, so the pool must drop them, and not this thread.
        losers.values().for_each(|member| member.detach());
        losers.remove(&self.id);
        // Newest first: cancelling a running one may free its worker, which would start the next.
        for loser in losers.values().rev() {
            loser.cancel(Cause::Asked);
        }
        let mut field = self.race.lock();
        field.winner = Some(answer);
        field.publish();
        caller.wake();
    }
}

impl<F, T, B: Backend> Drop for Member<F, T, B> {
    fn drop(&mut self) {
        let mut field = self.race.lock();
        let mut unwanted = field.members.remove(&self.id).map(|cell| (self.fate, cell));
        let worst = field
            .failed
            .as_ref()
            .map_or(Fate::Returned, |(fate, _)| *fate);
        if unwanted.is_some() && self.fate > worst {
            mem::swap(&mut field.failed, &mut unwanted);
        }
        field.publish();
        discard(unwanted.map(|(_, cell)| Detach(cell)));
    }
}

/// Lets go of a member's result when dropped.
struct Detach(MemberCell);

impl Drop for Detach {
    fn drop(&mut self) {
        self.0.detach();
    }
}

/// The caller's side of a race.
struct Caller<'a, T, B: Backend> {
    client: &'a Client<Job, B>,
    race: Arc<Race<T, B>>,
    parker: Arc<Parker<B>>,
    /// The members with lower ids are known to have left the queue.
    oldest_queued: u64,
    /// The id of the member that is being submitted, or else of the next.
    next: u64,
}

impl<T: Send + 'static, B: Backend> Caller<'_, T, B> {
    /// Submits a member. False if no more should follow.
    fn start(&mut self, f: impl FnOnce() -> Option<T> + Send + 'static) -> bool {
        let member = Member {
            f: Some(f),
            fate: Fate::Unrun,
            id: self.next,
            race: self.race.clone(),
        };
        let pool = &self.client.shared;
        let cell = new_cell::<_, B>(member, &pool.owning_pool);
        // A job that is dropped unrun cancels its member.
        let job = Job::tracked(cell.clone());
        let mut field = self.race.lock();
        if field.is_decided {
            drop(field);
            return false;
        }
        field.members.insert(self.next, cell);
        drop(field);
        let is_sent = if pool.is_own_worker() {
            let submit = |job, options| pool.send(job, options, None);
            submit_member_on_worker(job, submit, || self.run_oldest()).is_ok()
        } else {
            self.send_unless_decided(job)
        };
        self.next += 1;
        is_sent
    }

    fn send_unless_decided(&self, mut job: Job) -> bool {
        let (pool, waker) = (&self.client.shared, Waker::from(self.parker.clone()));
        let mut waiter = RoomWaiter::for_thread(pool);
        loop {
            match pool.send(job, Options::BLOCK, Some(waiter.polling(&waker))) {
                Err(unsent) if waiter.is_waiting() => job = unsent.into_inner(),
                sent => return sent.is_ok(),
            }
            // Until: there is room, the pool is shut down, or a member has answered.
            // Woken by: the kernel, or the winner. The parker keeps a wakeup that comes early.
            if self.race.lock().is_decided {
                return false;
            }
            self.parker.park(None);
        }
    }

    /// Runs the oldest member that is queued, and says if there was one.
    fn run_oldest(&mut self) -> bool {
        loop {
            let field = self.race.lock();
            let Some((&id, cell)) = field.members.range(self.oldest_queued..self.next).next()
            else {
                self.oldest_queued = self.next;
                return false;
            };
            let cell = cell.clone();
            drop(field);
            self.oldest_queued = id + 1;
            if cell.help() {
                return true;
            }
        }
    }

    /// Waits until a member has answered, which makes it false, or fewer than `bound` are left.
    ///
    /// A worker runs members meanwhile, but only while there is a backlog. Otherwise it leaves them to
    /// the idle workers, since a caller that is running a loser cannot return the answer.
    fn wait_for_fewer_than(&mut self, bound: usize) -> bool {
        let pool = &self.client.shared;
        let is_over = |field: &Field<T>| match field.is_decided {
            true => field.winner.is_some(),
            false => field.members.len() < bound,
        };
        let mut deadline = Deadline::Now;
        loop {
            // Until: it is over, or there is a backlog.
            // Woken by: a member's end. Nothing announces a backlog, so that is polled.
            let field = self.race.wait_until(deadline, is_over);
            if is_over(&field) {
                return !field.is_decided;
            }
            let may_be_queued = field.members.range(self.oldest_queued..).next();
            let may_be_queued = may_be_queued.map(|(&id, cell)| (id, cell.clone()));
            drop(field);
            deadline = match may_be_queued.filter(|_| pool.is_own_worker()) {
                None => Deadline::Never,
                Some((_, cell)) if cell.status() == Status::Pending && !pool.has_backlog() => {
                    Deadline::after(LOOK_AGAIN)
                }
                Some((id, cell)) => {
                    self.oldest_queued = id + 1;
                    cell.help();
                    Deadline::Now
                }
            };
        }
    }
}

impl<B: Backend> Client<Job, B> {
    /// Runs tasks until one gives a `Some`, and returns that. It then submits no more, and cancels
    /// the rest without waiting for them. `Ok(None)` means that every task ran and gave `None`.
    ///
    /// It submits and waits like [`invoke_all`](Self::invoke_all), and keeps at most 1,024 tasks
    /// queued, so the input may be endless. Inside a task it runs a member itself only while more
    /// tasks are queued than workers are idle, and then returns no sooner than that member ends.
    ///
    /// # Errors
    /// If no task gave a `Some`: the first panic, or else `Cancelled` if a task never ran. After a
    /// refusal it takes no more input.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// let root = pool.invoke_any((1..100).map(|n| move || (n * n == 49).then_some(n)))?;
    /// assert_eq!(root, Some(7));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn invoke_any<F, T>(
        &self,
        tasks: impl IntoIterator<Item = F>,
    ) -> Result<Option<T>, JoinError>
    where
        F: FnOnce() -> Option<T> + Send + 'static,
        T: Send + 'static,
    {
        let parker = Parker::new();
        let field = Field {
            members: BTreeMap::new(),
            is_decided: false,
            winner: None,
            failed: None,
            caller: parker.clone().into(),
        };
        let mut caller = Caller {
            client: self,
            race: Arc::new(Race::new(field)),
            parker,
            oldest_queued: 0,
            next: 0,
        };
        let window = self.shared.max_threads().saturating_add(MOST_QUEUED);
        for f in tasks {
            if !(caller.start(f) && caller.wait_for_fewer_than(window)) {
                break;
            }
        }
        caller.wait_for_fewer_than(1);
        let mut field = caller.race.lock();
        let (winner, failed) = (field.winner.take(), field.failed.take());
        drop(field);
        match (winner, failed) {
            (None, Some((_, cell))) => cell.join().expect("it is joined once").map(|()| None),
            (winner, failed) => {
                discard(failed.map(|(_, cell)| Detach(cell)));
                Ok(winner.map(|answer| *answer))
            }
        }
    }
}
