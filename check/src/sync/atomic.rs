//! Stands in for `std::sync::atomic`.
//!
//! Each operation is one step, and every ordering acts as `SeqCst`. The checker finds races between
//! steps, not bugs that need a weak ordering: for those use loom. So a check that uses a weaker one
//! names it, and is not exhaustive.
//!
//! An atomic in a `static` has its first value again in each execution.

use std::fmt;
use std::panic::Location;
use std::sync::atomic as real;
use std::sync::atomic::Ordering::SeqCst;
pub use std::sync::atomic::{Ordering, compiler_fence, fence};

use crate::runtime::{self, Change, Kind, Tag};

/// A value that an execution can keep, whatever its type.
trait Stored: Copy {
    fn store_as(self) -> u64;
    fn load_from(stored: &u64) -> Self;
}

impl Stored for bool {
    fn store_as(self) -> u64 {
        self.into()
    }

    fn load_from(stored: &u64) -> Self {
        *stored != 0
    }
}

impl<T> Stored for *mut T {
    fn store_as(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn load_from(stored: &u64) -> Self {
        std::ptr::with_exposed_provenance_mut(*stored as usize)
    }
}

/// Defines methods that change the value and return the one before.
macro_rules! updates {
    ($value:ty: $($method:ident)*) => {$(
        #[doc = concat!("As std's `", stringify!($method), "`, in one step.")]
        #[track_caller]
        pub fn $method(&self, value: $value, order: Ordering) -> $value {
            self.step(stringify!($method), &[order], |real| real.$method(value, order))
        }
    )*};
}

macro_rules! atomic {
    ($name:ident $(<$t:ident>)?, $value:ty, $example:literal $(, $method:ident)*) => {
        #[doc = concat!("Stands in for [`std::sync::atomic::", stringify!($name), "`].")]
        ///
        /// ```
        #[doc = concat!("use wakeproof::model::sync::atomic::{", stringify!($name), ", Ordering};")]
        ///
        /// wakeproof::model::check(|| {
        #[doc = concat!("    let (atomic, value) = (", stringify!($name), "::default(), ", $example, ");")]
        ///     atomic.store(value, Ordering::SeqCst);
        ///     assert_eq!(atomic.load(Ordering::SeqCst), value);
        /// });
        /// ```
        pub struct $name $(<$t>)? {
            tag: Tag,
            real: real::$name $(<$t>)?,
            /// Never changed. Each execution but the first to use the atomic starts a copy from it.
            initial: real::$name $(<$t>)?,
        }

        impl $(<$t>)? $name $(<$t>)? {
            /// Makes an atomic.
            #[must_use]
            #[track_caller]
            pub const fn new(value: $value) -> Self {
                $name {
                    tag: Tag::new(Kind::Atomic),
                    real: real::$name::new(value),
                    initial: real::$name::new(value),
                }
            }

            /// The value, with no step.
            pub fn get_mut(&mut self) -> &mut $value {
                self.real.get_mut()
            }

            /// The value, with no step.
            #[must_use]
            pub const fn into_inner(self) -> $value {
                self.real.into_inner()
            }

            /// As std's `load`, in one step.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                self.step("load", &[order], |real| real.load(order))
            }

            /// As std's `store`, in one step.
            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                self.step("store", &[order], |real| real.store(value, order));
            }

            updates!($value: swap $($method)*);

            /// As std's `compare_exchange`, in one step.
            ///
            /// # Errors
            ///
            /// The value, if it is not `current`.
            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.step("compare_exchange", &[success, failure], |real| {
                    real.compare_exchange(current, new, success, failure)
                })
            }

            /// As std's `compare_exchange_weak`, in one step.
            ///
            /// # Errors
            ///
            /// The value, if it is not `current`, or for no reason.
            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.step("compare_exchange_weak", &[success, failure], |real| {
                    if real.load(SeqCst) == current && runtime::fails_spuriously() {
                        return Err(current);
                    }
                    real.compare_exchange(current, new, success, failure)
                })
            }

            /// As std's `update`: [`try_update`](Self::try_update) with an `f` that never declines.
            #[track_caller]
            pub fn update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut f: impl FnMut($value) -> $value,
            ) -> $value {
                let (Ok(before) | Err(before)) =
                    self.try_update(set_order, fetch_order, |value| Some(f(value)));
                before
            }

            /// As std's `try_update`, which is [`fetch_update`](Self::fetch_update) by a newer name.
            ///
            /// # Errors
            ///
            /// The value, if `f` gives `None` for it.
            #[track_caller]
            pub fn try_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                f: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                self.fetch_update(set_order, fetch_order, f)
            }

            /// As std's `fetch_update`: a load, then a compare-and-exchange until one succeeds.
            ///
            /// # Errors
            ///
            /// The value, if `f` gives `None` for it.
            #[track_caller]
            pub fn fetch_update<F: FnMut($value) -> Option<$value>>(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut f: F,
            ) -> Result<$value, $value> {
                let mut seen = self.load(fetch_order);
                while let Some(new) = f(seen) {
                    match self.compare_exchange(seen, new, set_order, fetch_order) {
                        Ok(before) => return Ok(before),
                        Err(now) => seen = now,
                    }
                }
                Err(seen)
            }

            #[track_caller]
            fn step<R>(
                &self,
                name: &'static str,
                orderings: &[Ordering],
                operation: impl FnOnce(&real::$name $(<$t>)?) -> R,
            ) -> R {
                let call = (name, orderings, Location::caller());
                let initial = || self.initial.load(SeqCst).store_as();
                runtime::atomically(&self.tag, call, initial, |copy| {
                    let copied = copy.as_deref().map(|it| real::$name::new(Stored::load_from(it)));
                    let real = copied.as_ref().unwrap_or(&self.real);
                    let before = real.load(SeqCst);
                    let (result, after) = (operation(real), real.load(SeqCst));
                    copy.into_iter().for_each(|copy| *copy = after.store_as());
                    (result, Change(before, after))
                })
            }
        }

        impl $(<$t>)? Default for $name $(<$t>)? {
            #[track_caller]
            fn default() -> Self {
                $name::new(real::$name::default().into_inner())
            }
        }

        impl $(<$t>)? From<$value> for $name $(<$t>)? {
            #[track_caller]
            fn from(value: $value) -> Self {
                $name::new(value)
            }
        }

        /// Takes no step, so printing does not change a schedule.
        impl $(<$t>)? fmt::Debug for $name $(<$t>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.real.fmt(f)
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident $value:ty),*) => {$(
        impl Stored for $value {
            fn store_as(self) -> u64 {
                self as u64
            }

            fn load_from(stored: &u64) -> Self {
                *stored as $value
            }
        }

        atomic!(
            $name, $value, "7",
            fetch_add, fetch_sub, fetch_and, fetch_nand, fetch_or, fetch_xor, fetch_max, fetch_min
        );
    )*};
}

atomic!(
    AtomicBool, bool, "true", fetch_and, fetch_nand, fetch_or, fetch_xor
);
atomic!(AtomicPtr<T>, *mut T, "&raw mut *Box::new(7)");
integers!(AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicU64 u64, AtomicUsize usize);
integers!(AtomicI8 i8, AtomicI16 i16, AtomicI32 i32, AtomicI64 i64, AtomicIsize isize);

impl AtomicBool {
    /// As std's `fetch_not`, in one step.
    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        self.step("fetch_not", &[order], |real| real.fetch_not(order))
    }
}
