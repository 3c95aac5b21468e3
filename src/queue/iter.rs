//! A receiver as an iterator.

use std::fmt;
use std::iter::FusedIterator;

use super::Receiver;
use crate::sync::Backend;

/// Blocks for each item, and ends when the queue is closed and empty. See [`Receiver::iter`].
#[must_use = "iterators are lazy"]
pub struct Iter<'a, T, B: Backend>(&'a Receiver<T, B>);

/// Never blocks, and ends when the queue is empty. See [`Receiver::try_iter`].
#[must_use = "iterators are lazy"]
pub struct TryIter<'a, T, B: Backend>(&'a Receiver<T, B>);

/// An [`Iter`] that owns its receiver.
///
/// ```
/// let (tx, rx) = wakeproof::unbounded();
/// std::thread::spawn(move || tx.send_many(&mut vec![1, 2]));
/// assert_eq!(rx.into_iter().collect::<Vec<_>>(), [1, 2]);
/// ```
#[must_use = "iterators are lazy"]
pub struct IntoIter<T, B: Backend>(Receiver<T, B>);

impl<T, B: Backend> Receiver<T, B> {
    /// Iterates by [`recv`](Self::recv): it blocks, and ends when the queue is closed and empty.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(1);
    /// std::thread::spawn(move || tx.send_many(&mut vec![1, 2, 3]));
    /// assert_eq!(rx.iter().sum::<i32>(), 6);
    /// ```
    pub fn iter(&self) -> Iter<'_, T, B> {
        Iter(self)
    }

    /// Iterates by [`try_recv`](Self::try_recv): it ends when the queue is empty.
    ///
    /// ```
    /// let (tx, rx) = wakeproof::bounded(4);
    /// tx.send(1).unwrap();
    /// assert_eq!(rx.try_iter().collect::<Vec<_>>(), [1]);
    /// ```
    pub fn try_iter(&self) -> TryIter<'_, T, B> {
        TryIter(self)
    }
}

impl<'a, T, B: Backend> IntoIterator for &'a Receiver<T, B> {
    type Item = T;
    type IntoIter = Iter<'a, T, B>;

    fn into_iter(self) -> Iter<'a, T, B> {
        Iter(self)
    }
}

impl<T, B: Backend> IntoIterator for Receiver<T, B> {
    type Item = T;
    type IntoIter = IntoIter<T, B>;

    fn into_iter(self) -> IntoIter<T, B> {
        IntoIter(self)
    }
}

macro_rules! iterate_by {
    ($call:ident: $name:ident $(<$lifetime:lifetime>)?) => {
        impl<T, B: Backend> Iterator for $name<$($lifetime,)? T, B> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                self.0.$call().ok()
            }
        }

        impl<T, B: Backend> fmt::Debug for $name<$($lifetime,)? T, B> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

iterate_by!(recv: Iter<'_>);
iterate_by!(try_recv: TryIter<'_>);
iterate_by!(recv: IntoIter);

impl<T, B: Backend> FusedIterator for Iter<'_, T, B> {}
impl<T, B: Backend> FusedIterator for IntoIter<T, B> {}
