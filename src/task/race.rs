//! Many tasks at once, of which the first answer counts.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::Status;
use super::cell::{Cell, Joinable, Work};
use super::watched::Watched;
use crate::job::{Cause, Job};
use crate::pool::{Client, Options, Reason, is_worker};
use crate::sync::{Backend, Deadline};

/// The idle worker that a member was left to may be taken by a more urgent task, or retire.
const LOOK_AGAIN: Duration = Duration::from_millis(5);

type Race<T, B> = Watched<Field<T>, B>;

struct Field<T> {
    /// The members that have not ended, in the order they were submitted.
    members: BTreeMap<u64, Arc<dyn Joinable<()>>>,
    /// Whether a member has answered. It cancels the rest and then sets `winner`.
    decided: bool,
    winner: Option<T>,
}

impl<T> Field<T> {
    fn is_over(&self) -> bool {
        match self.decided {
            true => self.winner.is_some(),
            false => self.members.is_empty(),
        }
    }
}

/// One task of a race. However it ends, run or not, its `Drop` takes it out of the field.
struct Member<F, T, B: Backend> {
    f: Option<F>,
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
        if let Some(answer) = self.f.take().and_then(|f| f()) {
            self.answer(answer);
        }
        Some(())
    }
}

impl<F, T, B: Backend> Member<F, T, B> {
    /// The winner cancels the rest itself, since the caller may be busy running one of them.
    fn answer(&self, answer: T) {
        let mut field = self.race.lock();
        if mem::replace(&mut field.decided, true) {
            drop(field);
            return crate::panic::discard(answer);
        }
        let mut losers = mem::take(&mut field.members);
        drop(field);
        losers.remove(&self.id);
        // Newest first: cancelling a running one may free its worker, which would start the next.
        for loser in losers.values().rev() {
            loser.cancel(Cause::Asked);
        }
        let mut field = self.race.lock();
        field.winner = Some(answer);
        field.publish();
    }
}

impl<F, T, B: Backend> Drop for Member<F, T, B> {
    fn drop(&mut self) {
        let mut field = self.race.lock();
        let own_cell = field.members.remove(&self.id);
        field.publish();
        drop(own_cell);
    }
}

impl<B: Backend> Client<Job, B> {
    /// Runs tasks until one gives a `Some`, and returns that. It then submits no more, and cancels
    /// the rest without waiting for them. It is `None` if no task gave a `Some`, whether it gave
    /// `None`, panicked or was refused. It submits and waits like [`invoke_all`](Self::invoke_all),
    /// but on a worker it runs a member itself only while more tasks are queued than workers are idle.
    /// It then returns no sooner than that member ends.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// let root = pool.invoke_any((1..100).map(|n| move || (n * n == 49).then_some(n)));
    /// assert_eq!(root, Some(7));
    /// # Ok::<(), wakeproof::BuildError>(())
    /// ```
    pub fn invoke_any<F, T>(&self, tasks: impl IntoIterator<Item = F>) -> Option<T>
    where
        F: FnOnce() -> Option<T> + Send + 'static,
        T: Send + 'static,
    {
        let race = Arc::new(Race::<T, B>::new(Field {
            members: BTreeMap::new(),
            decided: false,
            winner: None,
        }));
        for (id, f) in (0..).zip(tasks) {
            let (f, race_of_member) = (Some(f), race.clone());
            let member = Member {
                f,
                id,
                race: race_of_member,
            };
            let cell = Cell::<_, B>::new(member, &self.shared.home, None);
            // No handle will take a panic's payload, so the pool must drop it, and not this thread.
            cell.detach();
            let mut field = race.lock();
            if field.decided {
                drop(field);
                crate::panic::discard(cell);
                break;
            }
            field.members.insert(id, cell.clone());
            drop(field);
            // A job that is refused is dropped here, which cancels its member.
            let sent = (self.shared).send(Job::tracked(cell.clone()), Options::BLOCK, Some(&*cell));
            let refusal = sent.err().map(|refused| refused.reason());
            // A pool that is shut down would refuse the rest too, and there may be no end of them.
            if refusal == Some(Reason::ShutDown) || race.lock().decided {
                break;
            }
        }
        if is_worker::<B>() {
            self.help_with(&race);
        }
        let mut field = race.wait_until(Deadline::Never, Field::is_over);
        field.winner.take()
    }

    /// Runs members while there is a backlog. Without one it leaves them to the idle workers, since a
    /// caller that is running a loser cannot return the answer.
    fn help_with<T>(&self, race: &Race<T, B>) {
        let members: Vec<_> = race.lock().members.values().cloned().collect();
        for member in members {
            while member.status() == Status::Pending && !self.shared.has_backlog() {
                // Until: the race is over, or there is a backlog.
                // Woken by: a member's end. Nothing announces a backlog, so that is polled.
                drop(race.wait_until(Deadline::after(LOOK_AGAIN), Field::is_over));
            }
            member.help();
        }
    }
}
