//! Many tasks with one owner, who takes their outcomes. Task sets and `map` are built on this.
//!
//! A member needs no handle. It sits in the pool's queue as a plain closure does, and ends by adding
//! its outcome to one list, which the owner empties whenever it needs more.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use smallbox::{SmallBox, space::S2};

use super::JoinError;
use super::cell::TaskResult;
use crate::job::{Job, Run, RunResult, Runner, Ticket, is_inline, runnable};
use crate::kernel::{Backend, Deadline, Flag, contain, discard};
use crate::panic::catch;
use crate::pool::{Options, Rejected, Shared, with_task_signal};
use crate::sync::Watched;

/// A large value is kept on the heap, since a debug build copies it at each call that it passes through.
type Outcome<T> = TaskResult<SmallBox<T, S2>>;

type SharedInbox<T, B> = Arc<Inbox<T, B>>;

/// How many references to its inbox an owner makes at once.
const SPARE_INBOXES: u64 = 32;

/// The order in which a group yields its outcomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Submitted,
    Ended,
}

/// Makes a job of a member that borrows for `'a`. A pool can do that for `'static` alone.
pub(super) trait Launcher<'a> {
    /// What a job holds besides its member.
    type Extra;

    /// Called with no lock held, before each attempt to submit.
    fn prepare(&self) -> Self::Extra;
    /// Called under the pool's lock.
    fn job(&self, member: impl Run + 'a, extra: Self::Extra) -> Job;
    /// Called with no lock held, once the job has been queued.
    fn note_queued(&self, _ticket: Ticket) {}
}

/// The launcher of tasks that borrow nothing.
pub(super) struct Unscoped;

impl Launcher<'static> for Unscoped {
    type Extra = ();

    fn prepare(&self) {}

    #[inline]
    fn job(&self, member: impl Run + 'static, (): ()) -> Job {
        Job::inline(runnable(member))
    }
}

/// The owner's side. Dropping it cancels the members, without waiting.
pub(super) struct Group<T, B: Backend> {
    pool: Arc<Shared<Job, B>>,
    order: Order,
    inbox: SharedInbox<T, B>,
    /// Made in advance, so that the owner and the workers seldom fight over the count.
    spare_inboxes: Vec<SharedInbox<T, B>>,
    /// The next outcomes to yield. With `Order::Submitted`, `None` stands for one yet to come.
    outcomes: VecDeque<Option<Outcome<T>>>,
    /// An empty list to swap for the inbox's.
    emptied: Vec<(u64, Outcome<T>)>,
    /// The ids and tickets of the members that may still be queued, oldest first.
    queued: VecDeque<(u64, Ticket)>,
    /// How many members there have been, and so the id of the next.
    started: u64,
    yielded: u64,
}

/// What the members share with their owner.
struct Inbox<T, B: Backend> {
    mail: Watched<Mail<T>, B>,
    /// Raised when the group is dropped.
    cancel: Arc<Flag<B>>,
}

struct Mail<T> {
    /// The ids and outcomes of the members that have ended since the owner last looked.
    ended: Vec<(u64, Outcome<T>)>,
    /// The only member whose end is worth waking the owner for, if there is such a one.
    awaited: Option<u64>,
    waker: Option<Waker>,
    is_abandoned: bool,
}

/// A task and its id, until it has told its inbox how it ended.
struct Member<F, T, B: Backend>(Option<(F, u64, SharedInbox<T, B>)>);

impl<T, B: Backend> Inbox<T, B> {
    #[inline]
    fn deliver(&self, id: u64, outcome: Outcome<T>) {
        let mut mail = self.mail.lock();
        if mail.is_abandoned {
            drop(mail);
            return discard(outcome);
        }
        mail.ended.push((id, outcome));
        if mail.awaited.is_none_or(|awaited| awaited == id) {
            let waker = mail.waker.take();
            mail.publish();
            waker.into_iter().for_each(|waker| contain(|| waker.wake()));
        }
    }
}

impl<F: FnOnce() -> T + Send, T: Send, B: Backend> Run for Member<F, T, B> {
    fn run(&mut self, runner: Option<&dyn Runner>) -> RunResult {
        let Some((f, id, inbox)) = self.0.take() else {
            return RunResult::Skipped;
        };
        let run = || catch(|| SmallBox::new(f()));
        let (ran, _) = with_task_signal::<B, _>(inbox.cancel.clone(), run);
        let result = RunResult::of(&ran, runner);
        inbox.deliver(id, ran.map_err(JoinError::Panicked));
        result
    }

    fn is_member(&self) -> bool {
        true
    }
}

impl<F, T, B: Backend> Drop for Member<F, T, B> {
    #[inline]
    fn drop(&mut self) {
        if let Some((f, id, inbox)) = self.0.take() {
            discard(f);
            inbox.deliver(id, Err(JoinError::Cancelled));
        }
    }
}

impl<T: Send, B: Backend> Group<T, B> {
    /// Submits a member. It waits for room, or on a worker makes room by running older members.
    #[inline]
    pub(super) fn start<'a, L, F>(&mut self, launcher: &L, f: F) -> Result<(), Rejected<F>>
    where
        L: Launcher<'a>,
        F: FnOnce() -> T + Send + 'a,
        T: 'a,
    {
        if const { is_inline::<(Member<F, T, B>, L::Extra)>() } {
            self.start_small(launcher, f)
        } else {
            // Boxed here, or it would be allocated under the lock.
            let started = self.start_small(launcher, Box::new(f));
            started.map_err(Rejected::unboxed)
        }
    }

    #[inline]
    fn start_small<'a, F>(&mut self, launcher: &impl Launcher<'a>, f: F) -> Result<(), Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'a,
        T: 'a,
    {
        if self.spare_inboxes.is_empty() {
            let count = self.started.clamp(1, SPARE_INBOXES) as usize;
            self.spare_inboxes.resize(count, self.inbox.clone());
        }
        let (pool, id, spares) = (&self.pool, self.started, &mut self.spare_inboxes);
        let mut submit = |f, options| {
            let (mut extra, mut place) = (Some(launcher.prepare()), None);
            let wrap = |f, ticket| {
                place = ticket;
                let member = Member(spares.pop().map(|inbox| (f, id, inbox)));
                launcher.job(member, extra.take().expect("a job is made once"))
            };
            pool.submit(f, wrap, options, None).map(|()| place)
        };
        let place = match pool.is_own_worker() {
            true => submit_member_on_worker(f, submit, || run_oldest(pool, &mut self.queued, id))?,
            false => submit(f, Options::BLOCK)?,
        };
        if let Some(ticket) = place {
            launcher.note_queued(ticket);
            self.queued.push_back((id, ticket));
        }
        self.count_member();
        Ok(())
    }
}

impl<T, B: Backend> Group<T, B> {
    pub(super) fn new(pool: &Arc<Shared<Job, B>>, order: Order) -> Self {
        let mail = Watched::new(Mail {
            ended: Vec::new(),
            awaited: None,
            waker: None,
            is_abandoned: false,
        });
        let cancel = Arc::new(Flag::new());
        Group {
            pool: pool.clone(),
            order,
            inbox: Arc::new(Inbox { mail, cancel }),
            spare_inboxes: Vec::new(),
            outcomes: VecDeque::new(),
            emptied: Vec::new(),
            queued: VecDeque::new(),
            started: 0,
            yielded: 0,
        }
    }

    /// How many outcomes are yet to be yielded.
    #[inline]
    pub(super) fn len(&self) -> usize {
        (self.started - self.yielded) as usize
    }

    #[inline]
    fn count_member(&mut self) {
        self.started += 1;
        if self.order == Order::Submitted {
            self.outcomes.push_back(None);
        }
    }

    /// Adds a member that the pool has refused, whose outcome is `Cancelled`.
    pub(super) fn add_refused<F>(&mut self, refused: Rejected<F>) {
        discard(refused);
        self.count_member();
        self.file(self.started - 1, Err(JoinError::Cancelled));
    }

    /// The next outcome, or `None` if no member is left. A worker runs members rather than wait.
    #[inline]
    pub(super) fn join_next(&mut self) -> Option<TaskResult<T>> {
        while !self.is_ready() && self.pool.is_own_worker() && !self.wait(Deadline::Now) {
            let last = self.awaited().unwrap_or(u64::MAX);
            if !run_oldest(&self.pool, &mut self.queued, last) {
                break;
            }
        }
        self.wait(Deadline::Never);
        self.pop()
    }

    /// The same for async code.
    pub(super) fn poll_next(&mut self, waker: &Waker) -> Poll<Option<TaskResult<T>>> {
        if !self.is_ready() {
            // Cloning and dropping a waker is the user's code, so both happen outside the lock.
            let mut spare = Some(waker.clone());
            let mut mail = self.inbox.mail.lock();
            if mail.ended.is_empty() {
                mem::swap(&mut mail.waker, &mut spare);
                return Poll::Pending;
            }
            mem::swap(&mut mail.ended, &mut self.emptied);
            drop(mail);
            self.file_mail();
        }
        Poll::Ready(self.pop())
    }

    /// Waits until [`pop`](Self::pop) has the next outcome, or no member is left. False if the
    /// deadline came first.
    #[inline]
    pub(super) fn wait(&mut self, deadline: Deadline) -> bool {
        while !self.is_ready() && self.collect(deadline) {}
        self.is_ready()
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<TaskResult<T>> {
        let outcome = self.outcomes.pop_front()??;
        self.yielded += 1;
        Some(outcome.map(SmallBox::into_inner))
    }

    #[inline]
    fn is_ready(&self) -> bool {
        self.outcomes.front().is_some_and(Option::is_some) || self.len() == 0
    }

    fn awaited(&self) -> Option<u64> {
        (self.order == Order::Submitted).then_some(self.yielded)
    }

    /// Waits for the inbox to hold something, and empties it. False if the deadline came first.
    fn collect(&mut self, deadline: Deadline) -> bool {
        let mut mail = self.inbox.mail.lock();
        if mail.ended.is_empty() {
            mail.awaited = self.awaited();
            drop(mail);
            // Until: a member has ended. Woken by: the awaited member, or any if none is named.
            // It cannot have ended before, since the inbox was empty when we named it.
            mail = (self.inbox.mail).wait_until(deadline, |mail| !mail.ended.is_empty());
        }
        mem::swap(&mut mail.ended, &mut self.emptied);
        drop(mail);
        let has_mail = !self.emptied.is_empty();
        self.file_mail();
        has_mail
    }

    fn file_mail(&mut self) {
        let mut ended = mem::take(&mut self.emptied);
        (ended.drain(..)).for_each(|(id, outcome)| self.file(id, outcome));
        self.emptied = ended;
    }

    #[inline]
    fn file(&mut self, id: u64, outcome: Outcome<T>) {
        // Members start in order, so none that is older than one that ran can still be queued.
        if !matches!(outcome, Err(JoinError::Cancelled)) {
            while self.queued.front().is_some_and(|&(oldest, _)| oldest <= id) {
                self.queued.pop_front();
            }
        }
        match self.order {
            Order::Submitted => self.outcomes[(id - self.yielded) as usize] = Some(outcome),
            Order::Ended => self.outcomes.push_back(Some(outcome)),
        }
    }
}

impl<T, B: Backend> Drop for Group<T, B> {
    fn drop(&mut self) {
        if self.len() == 0 {
            return;
        }
        let mut mail = self.inbox.mail.lock();
        mail.is_abandoned = true;
        let (ended, waker) = (mem::take(&mut mail.ended), mail.waker.take());
        drop(mail);
        // The queued go first: asking a running one to stop may free a worker, which would start them.
        (self.pool).cancel_queued(self.queued.iter().rev().map(|&(_, ticket)| ticket));
        self.inbox.cancel.set(true);
        // Nobody asked for these, so they are the pool's to drop.
        discard(waker);
        ended.into_iter().for_each(discard);
        self.outcomes.drain(..).for_each(discard);
    }
}

/// Runs the oldest member that is queued and whose id is at most `last`, and says if there was one.
fn run_oldest<B: Backend>(
    pool: &Arc<Shared<Job, B>>,
    queued: &mut VecDeque<(u64, Ticket)>,
    last: u64,
) -> bool {
    while let Some(&(_, ticket)) = queued.front().filter(|&&(id, _)| id <= last) {
        queued.pop_front();
        if pool.run_if_queued(ticket) {
            return true;
        }
    }
    false
}

/// Submits a member of a set from one of the pool's workers, which must not wait for room. While
/// there is none, `run_oldest` runs the set's oldest queued member, and says if it had one.
pub(super) fn submit_member_on_worker<P, T>(
    mut payload: P,
    mut submit: impl FnMut(P, Options) -> Result<T, Rejected<P>>,
    mut run_oldest: impl FnMut() -> bool,
) -> Result<T, Rejected<P>> {
    loop {
        match submit(payload, Options::PROBE) {
            Ok(submitted) => return Ok(submitted),
            Err(refused) => payload = refused.into_inner(),
        }
        if !run_oldest() {
            return submit(payload, Options::CALLER_RUNS);
        }
    }
}
