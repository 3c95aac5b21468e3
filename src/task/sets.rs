//! Many tasks at once, with their results in order.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Handle, JoinError};
use crate::job::Job;
use crate::kernel::{Backend, discard};
use crate::pool::{Client, Options, Rejected};

impl<B: Backend> Client<Job, B> {
    /// Runs every task, and returns their outcomes in input order.
    ///
    /// A task set waits for room whatever the policy. Inside a task it makes room instead, by running
    /// its own members, oldest first. A member that is refused is `Cancelled`.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// let squares = pool.invoke_all((1..=3).map(|n| move || n * n));
    /// assert_eq!(squares.into_iter().collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn invoke_all<F, T>(&self, tasks: impl IntoIterator<Item = F>) -> Vec<Result<T, JoinError>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let mut members = Members::new();
        for f in tasks {
            members.start(self, f);
        }
        members.handles.into_iter().map(join_member).collect()
    }

    /// Applies `f` to each item on the pool, and yields the outcomes in input order. It is lazy: each
    /// `next` first tops up to `window` items taken and not yet yielded. Dropping the iterator
    /// cancels those, without waiting. It submits and waits like [`invoke_all`](Self::invoke_all).
    /// After a refusal it takes no more input, and ends with that item's `Cancelled`.
    ///
    /// # Panics
    /// If `window` is 0.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// let squares = pool.map(1.., 8, |n: u64| n * n).take(3);
    /// assert_eq!(squares.collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn map<I, F, T>(
        &self,
        items: I,
        window: usize,
        f: F,
    ) -> impl Iterator<Item = Result<T, JoinError>> + use<'_, I, F, T, B>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        T: Send + 'static,
    {
        assert!(window > 0, "`map` needs a window of at least 1");
        let (mut items, f) = (Some(items.into_iter()), Arc::new(f));
        let (mut started, mut spare) = (CancelOnDrop(Members::new()), None);
        std::iter::from_fn(move || {
            let started = started.members();
            while started.handles.len() < window
                && let Some(input) = &mut items
            {
                let is_started = input.next().is_some_and(|item| {
                    // Each task hands its `f` back for the next, so that no two threads write the count.
                    let f = spare.take().unwrap_or_else(|| f.clone());
                    started.start(self, move || (f(item), f))
                });
                if !is_started {
                    items = None;
                }
            }
            Some(join_member(started.pop_front()?).map(|(value, f)| {
                spare = Some(f);
                value
            }))
        })
    }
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

/// A task of a set, or `None` if it was refused.
type Member<T, B> = Option<Handle<T, B>>;

#[inline]
fn join_member<T, B: Backend>(member: Member<T, B>) -> Result<T, JoinError> {
    member.ok_or(JoinError::Cancelled)?.join()
}

/// The tasks of a set, oldest first.
struct Members<T, B: Backend> {
    handles: VecDeque<Member<T, B>>,
    /// So many of the oldest are known to have left the queue.
    dequeued: usize,
}

impl<T: Send + 'static, B: Backend> Members<T, B> {
    fn new() -> Self {
        Members {
            handles: VecDeque::new(),
            dequeued: 0,
        }
    }

    /// False if the task was refused.
    #[inline]
    fn start(&mut self, client: &Client<Job, B>, f: impl FnOnce() -> T + Send + 'static) -> bool {
        let submit = |f, options| client.task_with(options).submit(f);
        let submitted = match client.shared.is_own_worker() {
            true => submit_member_on_worker(f, submit, || self.run_oldest()),
            false => submit(f, Options::BLOCK),
        };
        let is_started = submitted.is_ok();
        self.handles.push_back(submitted.map_err(discard).ok());
        is_started
    }

    fn run_oldest(&mut self) -> bool {
        self.handles.range(self.dequeued..).any(|member| {
            self.dequeued += 1;
            member.as_ref().is_some_and(|handle| handle.cell().help())
        })
    }

    fn pop_front(&mut self) -> Option<Member<T, B>> {
        self.dequeued = self.dequeued.saturating_sub(1);
        self.handles.pop_front()
    }
}

struct CancelOnDrop<T, B: Backend>(Members<T, B>);

impl<T, B: Backend> CancelOnDrop<T, B> {
    /// A method, so that a closure captures the whole of `self`.
    fn members(&mut self) -> &mut Members<T, B> {
        &mut self.0
    }
}

impl<T, B: Backend> Drop for CancelOnDrop<T, B> {
    fn drop(&mut self) {
        // Newest first: cancelling the oldest may free a worker, which would start the next.
        for handle in self.0.handles.iter().flatten().rev() {
            handle.cancel();
        }
        // Nobody asked for these results, so they are the pool's to drop.
        self.0.handles.drain(..).for_each(discard);
    }
}
