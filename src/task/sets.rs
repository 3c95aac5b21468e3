//! Running a whole sequence of tasks.

use std::iter;
use std::sync::Arc;

use super::JoinError;
use super::group::{Group, Launcher, Order, Unscoped};
use crate::job::Job;
use crate::kernel::Backend;
use crate::pool::{Client, Shared};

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
        let mut members = Group::new(&self.shared, Order::Submitted);
        for f in tasks {
            if let Err(refused) = members.start(&Unscoped, f) {
                members.add_refused(refused);
            }
        }
        let mut outcomes = Vec::with_capacity(members.len());
        outcomes.extend(iter::from_fn(|| members.join_next()));
        outcomes
    }

    /// Applies `f` to each item on the pool, and yields the outcomes in input order. It is lazy: each
    /// `next` first tops up to `window` items taken and not yet yielded. Dropping the iterator
    /// cancels those, without waiting. It submits and waits like [`invoke_all`](Self::invoke_all).
    /// After a refusal it takes no more input, and ends with that item's `Cancelled`.
    ///
    /// If the input can block, as a live queue's does, a finished result is held back until the
    /// window is full or the input ends. A [`TaskSet`](crate::TaskSet) yields each at once.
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
        map(
            &self.shared,
            &Unscoped,
            items,
            (window, Order::Submitted),
            f,
        )
    }

    /// [`map`](Self::map), but the outcomes come in the order that their tasks end. So a slow item
    /// holds up no other.
    ///
    /// # Panics
    /// If `window` is 0.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// let squares = pool.map_unordered(1..=3, 8, |n: u64| n * n);
    /// assert_eq!(squares.sum::<Result<u64, _>>()?, 14);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn map_unordered<I, F, T>(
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
        map(&self.shared, &Unscoped, items, (window, Order::Ended), f)
    }
}

#[track_caller]
pub(super) fn map<'l, 'a, L, I, F, T, B>(
    pool: &Arc<Shared<Job, B>>,
    launcher: &'l L,
    items: I,
    (window, order): (usize, Order),
    f: F,
) -> impl Iterator<Item = Result<T, JoinError>> + use<'l, 'a, L, I, F, T, B>
where
    L: Launcher<'a>,
    I: IntoIterator<Item: Send + 'a>,
    F: Fn(I::Item) -> T + Send + Sync + 'a,
    T: Send + 'a,
    B: Backend,
{
    assert!(window > 0, "`map` needs a window of at least 1");
    let (mut items, f) = (Some(items.into_iter()), Arc::new(f));
    let (mut members, mut spare) = (Group::new(pool, order), None);
    iter::from_fn(move || {
        while members.len() < window
            && let Some(input) = &mut items
        {
            let Some(item) = input.next() else {
                items = None;
                break;
            };
            // Each task hands its `f` back for the next, so that no two threads write the count.
            let f = spare.take().unwrap_or_else(|| f.clone());
            if let Err(refused) = members.start(launcher, move || (f(item), f)) {
                members.add_refused(refused);
                items = None;
            }
        }
        Some(members.join_next()?.map(|(value, f)| {
            spare = Some(f);
            value
        }))
    })
}
