//! Running and dropping what is the user's, without letting its panic out.

use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs the user's code, and ignores its panic.
pub(crate) fn contain(body: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(body)) {
        discard_payload(payload);
    }
}

/// Drops the user's value, and ignores a panic in its `Drop`.
pub(crate) fn discard<T>(value: T) {
    contain(|| drop(value));
}

/// Dropping a payload can panic with another. A chain that does not end is leaked.
#[cold]
pub(crate) fn discard_payload(mut payload: Box<dyn Any + Send>) {
    for _ in 0..16 {
        match catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    mem::forget(payload);
}
