//! The values that each model thread has of its own.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::mem;
use std::rc::Rc;

use super::{ThreadIndex, with};

/// An address, and the type that is kept under it.
type Key = (usize, TypeId);

/// A value is `None` once it has been dropped.
type Values = Vec<(Key, Option<Rc<dyn Any>>)>;

std::thread_local! {
    /// By model thread.
    static LOCALS: RefCell<Vec<Values>> = const { RefCell::new(Vec::new()) };
}

fn with_values<R>(thread: ThreadIndex, change: impl FnOnce(&mut Values) -> R) -> R {
    LOCALS.with_borrow_mut(|locals| {
        if locals.len() <= thread {
            locals.resize_with(thread + 1, Vec::new);
        }
        change(&mut locals[thread])
    })
}

/// Calls `f` with the calling thread's value for `key`. `None` if the thread has dropped it.
pub(crate) fn with_local<T: 'static, R>(
    key: usize,
    new: impl FnOnce() -> T,
    f: impl FnOnce(&T) -> R,
) -> Option<R> {
    let (key, me) = (
        (key, TypeId::of::<T>()),
        with(|execution| execution.current),
    );
    let found = with_values(me, |values| {
        let entry = values.iter().find(|entry| entry.0 == key);
        entry.map(|entry| entry.1.clone())
    });
    let value = found.unwrap_or_else(|| {
        let value: Option<Rc<dyn Any>> = Some(Rc::new(new()));
        with_values(me, |values| values.push((key, value.clone())));
        value
    })?;
    Some(f(value.downcast_ref().expect("the type is in the key")))
}

/// Drops the values of a thread that is ending, the newest first.
pub(super) fn drop_all(thread: ThreadIndex) {
    let newest = |values: &mut Values| values.iter_mut().rev().find_map(|entry| entry.1.take());
    while let Some(value) = with_values(thread, newest) {
        drop(value);
    }
}

/// Makes way for the next execution. Threads that did not end drop nothing.
pub(super) fn forget_all() {
    LOCALS.with_borrow_mut(|locals| {
        (locals.iter_mut()).for_each(|values| values.drain(..).for_each(mem::forget));
    });
}
