//! Many tasks at once, with their results in order.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Handle, JoinError};
use crate::job::Job;
use crate::panic::discard;
use crate::pool::{Client, Options};
use crate::sync::Backend;

impl<B: Backend> Client<Job, B> {
    /// Runs every task, and returns their outcomes in input order.
    ///
    /// Task sets submit as [`OnFull::Block`](crate::OnFull::Block) whatever the policy, and wait as
    /// [`Handle::join`], so they work inside a task. A member that is refused is `Cancelled`.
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
        let handles: Vec<_> = tasks.into_iter().map(|f| self.start_member(f)).collect();
        handles.into_iter().map(join_member).collect()
    }

    /// Applies `f` to each item on the pool, and yields the outcomes in input order. It is lazy: each
    /// `next` first tops up to `window` items taken and not yet yielded. Dropping the iterator
    /// cancels those, without waiting. It submits and waits like [`invoke_all`](Self::invoke_all).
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
        let (mut items, f) = (items.into_iter().fuse(), Arc::new(f));
        let (mut started, mut spare) = (CancelOnDrop(VecDeque::new()), None);
        std::iter::from_fn(move || {
            let started = started.members();
            for item in items.by_ref().take(window - started.len()) {
                // Each task hands its `f` back for the next, so that no two threads write the count.
                let f = spare.take().unwrap_or_else(|| f.clone());
                started.push_back(self.start_member(move || (f(item), f)));
            }
            Some(join_member(started.pop_front()?).map(|(value, f)| {
                spare = Some(f);
                value
            }))
        })
    }

    #[inline]
    fn start_member<F, T>(&self, f: F) -> Member<T, B>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let submitted = self.task_with(Options::BLOCK).submit(f);
        submitted.map_err(discard).ok()
    }
}

/// A task of a set, or `None` if it was refused.
type Member<T, B> = Option<Handle<T, B>>;

#[inline]
fn join_member<T, B: Backend>(member: Member<T, B>) -> Result<T, JoinError> {
    member.ok_or(JoinError::Cancelled)?.join()
}

struct CancelOnDrop<T, B: Backend>(VecDeque<Member<T, B>>);

impl<T, B: Backend> CancelOnDrop<T, B> {
    /// A method, so that a closure captures the whole of `self`.
    fn members(&mut self) -> &mut VecDeque<Member<T, B>> {
        &mut self.0
    }
}

impl<T, B: Backend> Drop for CancelOnDrop<T, B> {
    fn drop(&mut self) {
        // Newest first: cancelling the oldest may free a worker, which would start the next.
        for handle in self.0.iter().flatten().rev() {
            handle.cancel();
        }
        // Nobody asked for these results, so they are the pool's to drop.
        self.0.drain(..).for_each(discard);
    }
}
