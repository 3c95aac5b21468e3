//! A task that is stored in the queue itself, whatever its type.

use smallbox::{SmallBox, smallbox, space::S4};

use super::{RunResult, Runner};
use crate::kernel::discard;
use crate::panic::{Panic, catch};

/// Four words: three for a closure and one for the `Option` around it. A larger task is allocated.
pub(crate) type Runnable<'a> = SmallBox<dyn Run + 'a, S4>;

/// `FnOnce` through a reference, since a `SmallBox` cannot give up an unsized value.
pub(crate) trait Run: Send {
    /// Runs the task, the first time. It may panic only if there is no `runner` to tell.
    fn run(&mut self, runner: Option<&dyn Runner>) -> RunResult;

    /// Whether it belongs to a set or a scope, which it tells if it is dropped unrun.
    fn is_member(&self) -> bool {
        false
    }
}

#[inline]
pub(crate) fn runnable<'a>(task: impl Run + 'a) -> Runnable<'a> {
    // This macro holds an `unsafe` block, where it unsizes the task.
    smallbox!(task)
}

/// Whether a task of this type is stored without allocating.
pub(crate) const fn is_inline<T>() -> bool {
    size_of::<T>() <= size_of::<S4>() && align_of::<T>() <= align_of::<S4>()
}

impl<F: FnOnce() + Send> Run for Option<F> {
    #[inline]
    fn run(&mut self, runner: Option<&dyn Runner>) -> RunResult {
        let mut call = || {
            if let Some(f) = self.take() {
                f();
            }
        };
        let Some(runner) = runner else {
            call();
            return RunResult::Completed;
        };
        run_reported(call, runner)
    }
}

/// A closure too large to be inline. Its box outlasts it, and goes to the runner.
pub(crate) struct Large<F>(pub(crate) Option<Box<Option<F>>>);

impl<F: FnOnce() + Send + 'static> Run for Large<F> {
    fn run(&mut self, runner: Option<&dyn Runner>) -> RunResult {
        let Some(mut boxed) = self.0.take() else {
            return RunResult::Skipped;
        };
        let result = (*boxed).run(runner);
        if let Some(runner) = runner {
            runner.recycle(boxed);
        }
        result
    }
}

/// Runs a task that has nobody but the runner to tell of its panic.
#[inline(always)]
pub(super) fn run_reported(task: impl FnOnce(), runner: &dyn Runner) -> RunResult {
    #[cold]
    fn report(panic: Panic, runner: &dyn Runner) -> RunResult {
        runner.report(&panic);
        discard(panic);
        RunResult::Panicked
    }
    match catch(task) {
        Ok(()) => RunResult::Completed,
        Err(panic) => report(panic, runner),
    }
}
