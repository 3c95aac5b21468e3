//! A value that each execution has one of, even in a `static`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::runtime;

/// A reference to a value lasts as long as its owner, so no value can be dropped early. They are
/// kept in a tree that branches on the bits of an execution's serial number. The root is the first
/// execution's, and is the only one unless the owner outlives that.
pub(super) struct PerExecution<T> {
    /// The serial number of the execution that has this value, or 0.
    owner: AtomicU64,
    pub(super) first: T,
    others: [OnceLock<Box<PerExecution<T>>>; 2],
}

/// Makes what a later execution starts with.
pub(super) trait Fresh {
    #[track_caller]
    fn fresh() -> Self;
}

impl<T: Fresh> PerExecution<T> {
    pub(super) const fn new(first: T) -> Self {
        PerExecution {
            owner: AtomicU64::new(0),
            first,
            others: [OnceLock::new(), OnceLock::new()],
        }
    }

    /// The running execution's value. Outside a check, the first.
    #[track_caller]
    pub(super) fn get(&self) -> &T {
        if !runtime::is_active() {
            return &self.first;
        }
        let serial = runtime::with(|execution| execution.serial);
        let (mut node, mut bits) = (self, serial);
        while (node.owner.compare_exchange(0, serial, Relaxed, Relaxed))
            .is_err_and(|it| it != serial)
        {
            let child = &node.others[(bits % 2) as usize];
            if child.get().is_none() {
                // A check on another thread may get there first, and either value will do.
                drop(child.set(Box::new(PerExecution::new(T::fresh()))));
            }
            (node, bits) = (child.wait(), bits / 2);
        }
        &node.first
    }
}
