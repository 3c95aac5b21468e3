//! The result of a task in a scope.
//!
//! It may borrow, and a cell holds only what is `'static`. So the cell says how the task ended, and
//! the value travels beside it.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::cell::{Joinable, TaskResult};
use super::{JoinError, Status};
use crate::panic::Panic;
use crate::sync::{Mutex, Std};

/// Never contended: the task fills it before its cell resolves, and the handle empties it after.
pub(super) type ValueSlot<T> = Arc<Mutex<Option<Box<T>>, Std>>;

pub(super) struct ScopedResult<T> {
    pub(super) cell: Arc<dyn Joinable<()>>,
    pub(super) value: ValueSlot<T>,
}

impl<T> ScopedResult<T> {
    pub(super) fn join(&self) -> Option<TaskResult<T>> {
        self.with_value(self.cell.join())
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<Option<TaskResult<T>>> {
        self.cell.poll(waker).map(|ended| self.with_value(ended))
    }

    /// `ended` is `None` for a handle that has outlived its scope, which then took the failure.
    fn with_value(&self, ended: Option<TaskResult<()>>) -> Option<TaskResult<T>> {
        let ended = ended.unwrap_or_else(|| match self.cell.status() {
            Status::Panicked => Err(JoinError::Panicked(Panic::new(Box::new(
                "its scope has reported the panic",
            )))),
            Status::Cancelled => Err(JoinError::Cancelled),
            _ => Ok(()),
        });
        let take = |()| self.value.lock().take().map(|value| *value);
        ended.map(take).transpose()
    }
}
