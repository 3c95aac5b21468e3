//! Catching panics, and keeping what they carried.

#![forbid(unsafe_code)]

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::sync::{Mutex, Std};

type Payload = Box<dyn Any + Send>;

/// A panic that a task raised and the pool caught.
///
/// ```
/// use wakeproof::{JoinError, Pool};
///
/// let pool = Pool::fixed(1)?;
/// let Err(JoinError::Panicked(panic)) = pool.submit(|| panic!("no disk"))?.join() else {
///     unreachable!()
/// };
/// assert_eq!(panic.message(), Some("no disk"));
/// assert!(panic.into_payload().is::<&str>());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Panic(Box<Caught>);

struct Caught {
    message: Option<Cow<'static, str>>,
    /// Never locked: the mutex is here to make a `Panic` `Sync`.
    payload: Mutex<Payload, Std>,
}

impl Panic {
    #[cold]
    pub(crate) fn new(payload: Payload) -> Self {
        let message = match payload.downcast_ref::<&'static str>() {
            Some(&text) => Some(text.into()),
            None => payload.downcast_ref::<String>().cloned().map(Cow::from),
        };
        let payload = Mutex::new(payload);
        Panic(Box::new(Caught { message, payload }))
    }

    /// The payload, if it is a `&str` or a `String`, as it is for `panic!`.
    #[must_use]
    pub fn message(&self) -> Option<&str> {
        self.0.message.as_deref()
    }

    /// The payload, as for [`std::panic::resume_unwind`].
    #[must_use]
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.payload.into_inner()
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Panic");
        (fields.field("message", &self.message())).finish_non_exhaustive()
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.message().unwrap_or("a payload that is not a string"))
    }
}

/// Runs the user's code, and returns its panic as a value.
#[inline]
pub(crate) fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Panic> {
    catch_unwind(AssertUnwindSafe(body)).map_err(Panic::new)
}
