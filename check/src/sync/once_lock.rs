use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync as real;

use super::once::{Gate, OnPoison};
use super::per_execution::{Fresh, PerExecution};
use super::unpoisoned;

/// Stands in for [`std::sync::OnceLock`]. In a `static`, it is empty in each new execution.
///
/// ```
/// use wakeproof::model::{check, sync::OnceLock};
///
/// static NAME: OnceLock<&str> = OnceLock::new();
/// check(|| {
///     assert_eq!(NAME.get(), None);
///     assert_eq!(*NAME.get_or_init(|| "Alice"), "Alice");
///     assert_eq!(NAME.set("Bobby"), Err("Bobby"));
/// });
/// ```
pub struct OnceLock<T>(PerExecution<Slot<T>>);

struct Slot<T> {
    gate: Gate,
    value: real::OnceLock<T>,
}

impl<T> Slot<T> {
    #[track_caller]
    const fn empty() -> Self {
        Slot {
            gate: Gate::new(false),
            value: real::OnceLock::new(),
        }
    }

    #[track_caller]
    fn get_or_init(&self, on_poison: OnPoison, f: impl FnOnce() -> T) -> &T {
        self.gate.call(on_poison, |_| drop(self.value.set(f())));
        self.value.get().expect("a closure has returned")
    }
}

impl<T> Fresh for Slot<T> {
    fn fresh() -> Self {
        Slot::empty()
    }
}

impl<T> OnceLock<T> {
    /// Makes an empty one.
    #[must_use]
    #[track_caller]
    pub const fn new() -> Self {
        OnceLock(PerExecution::new(Slot::empty()))
    }

    /// The value, if it has been set. Never blocks.
    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        let slot = self.0.get();
        slot.gate.is_done().then(|| slot.value.get()).flatten()
    }

    /// The value, with no step.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.first.value.get_mut()
    }

    /// Blocks until it has been set.
    #[track_caller]
    pub fn wait(&self) -> &T {
        let slot = self.0.get();
        slot.gate.wait(OnPoison::Ignore);
        slot.value.get().expect("a closure has returned")
    }

    /// Sets the value.
    ///
    /// # Errors
    ///
    /// `value`, if it had been set.
    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("it is taken once"));
        value.map_or(Ok(()), Err)
    }

    /// The value, which `f` makes if nothing else has. Calling it from `f` is a deadlock.
    #[track_caller]
    pub fn get_or_init<F: FnOnce() -> T>(&self, f: F) -> &T {
        self.0.get().get_or_init(OnPoison::Ignore, f)
    }

    /// The value, with no step.
    pub fn into_inner(mut self) -> Option<T> {
        self.0.first.value.take()
    }

    /// Takes the value out, and leaves it empty.
    #[track_caller]
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).into_inner()
    }
}

impl<T> Default for OnceLock<T> {
    #[track_caller]
    fn default() -> Self {
        OnceLock::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        let (gate, value) = (Gate::new(true), value.into());
        OnceLock(PerExecution::new(Slot { gate, value }))
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.get()
            .cloned()
            .map_or_else(OnceLock::new, OnceLock::from)
    }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Eq> Eq for OnceLock<T> {}

/// Takes no step, so printing does not change a schedule.
impl<T: fmt::Debug> fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.get().value.fmt(f)
    }
}

/// Stands in for [`std::sync::LazyLock`]. In a `static`, it is made again in each execution, so it
/// is the way to have a static lock.
///
/// Unlike std's, it cannot borrow: a `static` is told from a closure by the type of `F`.
///
/// ```
/// use wakeproof::model::check;
/// use wakeproof::model::sync::{LazyLock, Mutex};
///
/// static NAMES: LazyLock<Mutex<Vec<&str>>> = LazyLock::new(Mutex::default);
/// check(|| {
///     NAMES.lock().unwrap().push("Alice");
///     assert_eq!(NAMES.lock().unwrap().len(), 1);
/// });
/// ```
pub struct LazyLock<T, F = fn() -> T> {
    cell: OnceLock<T>,
    make: real::Mutex<Option<F>>,
}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    /// Makes one whose value `f` will make.
    #[track_caller]
    pub const fn new(f: F) -> Self {
        LazyLock {
            cell: OnceLock::new(),
            make: real::Mutex::new(Some(f)),
        }
    }
}

impl<T: 'static, F: FnOnce() -> T + 'static> LazyLock<T, F> {
    /// The value, which is made now if it has not been. Panics if making it has panicked.
    #[track_caller]
    pub fn force(this: &Self) -> &T {
        this.cell.0.get().get_or_init(OnPoison::Panic, || {
            let mut make = unpoisoned(this.make.lock());
            if let Some(&Some(function)) = (&*make as &dyn Any).downcast_ref::<Option<fn() -> T>>()
            {
                drop(make);
                return function();
            }
            let closure = make.take();
            drop(make);
            closure.expect("a LazyLock with a closure has to be made inside the body")()
        })
    }
}

impl<T: 'static, F: FnOnce() -> T + 'static> Deref for LazyLock<T, F> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        LazyLock::force(self)
    }
}

impl<T: Default> Default for LazyLock<T> {
    #[track_caller]
    fn default() -> Self {
        LazyLock::new(T::default)
    }
}

/// Takes no step, so printing does not change a schedule.
impl<T: fmt::Debug, F> fmt::Debug for LazyLock<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_tuple("LazyLock");
        match self.cell.0.get().value.get() {
            Some(value) => out.field(value),
            None => out.field(&format_args!("<uninit>")),
        };
        out.finish()
    }
}
