//! Moments in time, for the calls that take or give one.

use std::ops::{Add, Sub};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use super::alarm::AlarmList;
use super::{Backend, Std};

/// A [`Backend`] with a type for moments on its clock. Deadlines and the queue's timers need one.
///
/// ```
/// use std::time::Duration;
/// use wakeproof::{Std, generic, sync::Clock};
///
/// fn times_out<B: Clock>() -> bool {
///     let deadline = B::instant() + Duration::from_millis(1);
///     generic::never::<u8, B>().recv_deadline(deadline).is_err()
/// }
/// assert!(times_out::<Std>());
/// ```
pub trait Clock: Backend {
    /// A moment. On [`Std`] it is [`std::time::Instant`].
    type Instant: Copy
        + Ord
        + Add<Duration, Output = Self::Instant>
        + Sub<Output = Duration>
        + Send
        + Sync
        + 'static;

    /// The present moment, on the clock of [`Backend::now`].
    fn instant() -> Self::Instant;

    /// Where a future that waits for a timer leaves its waker. A checker can keep nothing from one
    /// execution to the next, so by default each future has a list, and a thread, of its own.
    #[doc(hidden)]
    fn alarms() -> Arc<AlarmList<Self>> {
        AlarmList::for_one()
    }
}

impl Clock for Std {
    type Instant = Instant;

    #[inline]
    fn instant() -> Instant {
        Instant::now()
    }

    fn alarms() -> Arc<AlarmList<Std>> {
        static ALARMS: LazyLock<Arc<AlarmList<Std>>> = LazyLock::new(AlarmList::for_all);
        ALARMS.clone()
    }
}

/// The time from now to `deadline`, or zero.
#[inline]
pub(crate) fn time_until<B: Clock>(deadline: B::Instant) -> Duration {
    let now = B::instant();
    deadline.max(now) - now
}
