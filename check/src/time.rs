//! Stands in for `std::time`, on a virtual clock.
//!
//! The clock stands still while threads run, and jumps to a timer's deadline when it fires. So an
//! hour's timeout costs no real time.

use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::panic::Location;
pub use std::time::Duration;

use super::runtime::{self, FOREVER};

/// How long the clock has run when an execution starts, so that an earlier `Instant` exists.
const UPTIME: Duration = Duration::from_secs(1 << 32);

/// A moment on the virtual clock, with the methods and operators of [`std::time::Instant`].
///
/// ```
/// use wakeproof::model::time::{Duration, Instant};
/// use wakeproof::model::{check, thread};
///
/// check(|| {
///     let (start, hour) = (Instant::now(), Duration::from_secs(3600));
///     thread::sleep(hour);
///     assert_eq!(start.elapsed(), hour); // a short sleep may be late
///     assert_eq!(Instant::now(), start + hour);
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

impl Instant {
    /// The virtual time. Panics outside a check.
    #[must_use]
    #[track_caller]
    pub fn now() -> Instant {
        Instant(UPTIME + runtime::now(Location::caller()))
    }

    /// The virtual time since `self`. Panics outside a check.
    #[must_use]
    #[track_caller]
    pub fn elapsed(&self) -> Duration {
        Instant::now() - *self
    }

    /// The time from `earlier` to `self`, or zero.
    #[must_use]
    pub fn duration_since(&self, earlier: Instant) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time from `earlier` to `self`, or `None` if it is later.
    #[must_use]
    pub fn checked_duration_since(&self, earlier: Instant) -> Option<Duration> {
        self.0.checked_sub(earlier.0)
    }

    /// The time from `earlier` to `self`, or zero.
    #[must_use]
    pub fn saturating_duration_since(&self, earlier: Instant) -> Duration {
        self.0.saturating_sub(earlier.0)
    }

    /// `self + duration`, or `None` if that is beyond the clock, as with [`Duration::MAX`].
    #[must_use]
    pub fn checked_add(&self, duration: Duration) -> Option<Instant> {
        let sum = self.0.checked_add(duration);
        sum.filter(|&sum| sum <= FOREVER).map(Instant)
    }

    /// `self - duration`, or `None` if that is before the clock began.
    #[must_use]
    pub fn checked_sub(&self, duration: Duration) -> Option<Instant> {
        self.0.checked_sub(duration).map(Instant)
    }
}

impl Add<Duration> for Instant {
    type Output = Instant;

    #[track_caller]
    fn add(self, duration: Duration) -> Instant {
        (self.checked_add(duration)).expect("overflow when adding duration to instant")
    }
}

impl Sub<Duration> for Instant {
    type Output = Instant;

    #[track_caller]
    fn sub(self, duration: Duration) -> Instant {
        (self.checked_sub(duration)).expect("overflow when subtracting duration from instant")
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Instant) -> Duration {
        self.duration_since(earlier)
    }
}

impl AddAssign<Duration> for Instant {
    #[track_caller]
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl SubAssign<Duration> for Instant {
    #[track_caller]
    fn sub_assign(&mut self, duration: Duration) {
        *self = *self - duration;
    }
}
