//! Tasks that borrow from the stack.
//!
//! Each task of a scope holds a [`Token`], and so does the scope's body. The scope is over when the
//! last token has been dropped. [`erase`] says why that makes it safe to borrow.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Weak};
use std::{fmt, mem};

use super::cell::Joinable;
use super::group::{Launcher, Order};
use super::scoped_result::{ScopedResult, ValueSlot};
use super::submit::submit_work;
use super::work::Work;
use super::{Handle, JoinError, sets};
use crate::job::{Job, Run, RunResult, Runnable, Runner, Ticket, is_inline, runnable};
use crate::kernel::{Backend, Deadline, discard};
use crate::panic::catch;
use crate::pool::{Client, Options, Rejected, Shared};
use crate::sync::Watched;

/// Shorter lists of tickets or cells are not worth a sweep.
const SHORTEST_SWEPT: usize = 1024;

/// Submits tasks that may borrow for `'env`, on any backend. Programs use
/// [`wakeproof::Scope`](crate::Scope). See [`Client::scope`] for an example.
pub struct Scope<'scope, 'env: 'scope, B: Backend> {
    pool: Arc<Shared<Job, B>>,
    state: Arc<Watched<State, B>>,
    token: Weak<Token<B>>,
    /// Whether `scope` was called on one of the pool's workers, which runs tasks while it waits.
    is_on_worker: bool,
    /// Both lifetimes are invariant, so that neither can shrink to one that ends inside the scope.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

#[derive(Default)]
struct State {
    is_over: bool,
    /// The first panic of a task with no handle, or else that one never ran.
    failure: Option<JoinError>,
    /// The tasks with a handle, but for some that have returned or been joined.
    cells: Vec<Arc<dyn Joinable<()>>>,
    /// The tasks that may still be queued. Kept only for a scope on a worker.
    tickets: VecDeque<Ticket>,
    /// How many cells and tickets the last sweeps left.
    swept: (usize, usize),
}

/// Keeps the scope from ending.
pub(super) struct Token<B: Backend>(Arc<Watched<State, B>>);

/// A task that borrows. Fields drop in order, so all of the task is gone before its token is.
struct Borrowing<T: ScopedTask, B: Backend> {
    task: T,
    token: Arc<Token<B>>,
}

/// What a scope can run.
trait ScopedTask: Send {
    /// As [`Run::run`]. `fail` takes a failure that nobody else will hear of.
    fn run(&mut self, runner: Option<&dyn Runner>, fail: impl FnOnce(JoinError)) -> RunResult;
    /// It is about to be dropped, run or not.
    fn end(&mut self, _fail: impl FnOnce(JoinError)) {}
}

/// A closure with no handle.
struct Unjoined<F>(Option<F>);

/// A task whose outcome goes to its handle or its `map`.
struct Joined<R>(R);

/// Makes a task that borrows for `'scope` look `'static`, so that the pool can hold it.
#[allow(unsafe_code)]
#[inline]
fn erase<'scope, B: Backend>(
    _scope: &Scope<'scope, '_, B>,
    task: impl ScopedTask + 'scope,
    token: Arc<Token<B>>,
) -> Runnable<'static> {
    let task: Runnable<'scope> = runnable(Borrowing { task, token });
    // SAFETY: The two types differ only in a lifetime, so it is enough that the task is neither used
    // nor dropped after `'scope`.
    // 1. `'scope` lasts until `Client::scope` returns or unwinds: `body` must accept any lifetime, so
    //    no shorter borrow has that type, and `Scope` is invariant in it.
    // 2. `Client::scope` does neither before `is_over` is set. It catches a panic of `body`, and a
    //    panic while it waits aborts. It owns the wait, so there is no guard for a user to forget.
    // 3. Only the drop of the scope's one `Token` sets `is_over`, and `token` is a strong reference to
    //    that, made by `Scope::prepare`. The flag is under a lock, which orders all that came before.
    // 4. `Borrowing` drops `token` last, also if dropping the task panics. It is never taken apart,
    //    and it is run by reference, so each call into the task has returned by then.
    // If a task is leaked, so is its token: the scope then never ends, which is safe.
    unsafe { mem::transmute::<Runnable<'scope>, Runnable<'static>>(task) }
}

impl<B: Backend> Client<Job, B> {
    /// Calls `body` with a [`Scope`], whose tasks may borrow from outside this call. It returns only
    /// when each of those has ended or been dropped, the tasks that they submit included.
    ///
    /// The tasks wait for room whatever the policy. On one of the pool's workers they are subtasks,
    /// which never wait, and once `body` has returned that worker runs those that are still queued.
    ///
    /// # Errors
    /// If a task that nobody joined panicked or never ran: a panic if there was one, and else
    /// `Cancelled`. A closure that was handed back is not a task, and a `map` joins its own.
    ///
    /// # Panics
    /// If `body` panics, once the tasks have ended.
    ///
    /// ```
    /// let pool = wakeproof::Pool::fixed(2)?;
    /// let (mut numbers, factor) = ([1, 2, 3, 4], 10);
    /// pool.scope(|scope| {
    ///     for number in &mut numbers {
    ///         scope.execute(|| *number *= factor).unwrap();
    ///     }
    /// })?;
    /// assert_eq!(numbers, [10, 20, 30, 40]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// A task cannot borrow what ends before the scope does:
    ///
    /// ```compile_fail,E0373
    /// wakeproof::Pool::fixed(1).unwrap().scope(|scope| {
    ///     let local = 7;
    ///     scope.execute(|| assert_eq!(local, 7)).unwrap();
    /// });
    /// ```
    ///
    /// Nor can the scope leave the call:
    ///
    /// ```compile_fail,E0521
    /// let mut kept = None;
    /// wakeproof::Pool::fixed(1).unwrap().scope(|scope| kept = Some(scope));
    /// ```
    pub fn scope<'env, T>(
        &self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env, B>) -> T,
    ) -> Result<T, JoinError> {
        let state = Arc::new(Watched::new(State::default()));
        let token = Arc::new(Token(state.clone()));
        let scope = Scope {
            pool: self.shared.clone(),
            state,
            token: Arc::downgrade(&token),
            is_on_worker: self.shared.is_own_worker(),
            lifetimes: PhantomData,
        };
        let returned = catch_unwind(AssertUnwindSafe(|| body(&scope)));
        // Only a backend's own panic could get out of the wait.
        let abort = AbortOnDrop;
        drop(token);
        scope.wait();
        mem::forget(abort);
        match (returned, scope.take_failure()) {
            (Ok(value), failure) => failure.map_or(Ok(value), Err),
            (Err(payload), failure) => {
                discard(failure);
                resume_unwind(payload)
            }
        }
    }
}

impl<'scope, 'env, B: Backend> Scope<'scope, 'env, B> {
    /// [`Client::execute`] for a closure that may borrow. See [`Client::scope`] for an example.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down, or has no worker and cannot start one.
    #[inline]
    pub fn execute<F: FnOnce() + Send + 'scope>(&self, f: F) -> Result<(), Rejected<F>> {
        if const { is_inline::<(Option<F>, Arc<Token<B>>)>() } {
            self.execute_small(f)
        } else {
            // Boxed here, or it would be allocated under the lock.
            let submitted = self.execute_small(Box::new(f));
            submitted.map_err(Rejected::unboxed)
        }
    }

    #[inline]
    fn execute_small<F: FnOnce() + Send + 'scope>(&self, f: F) -> Result<(), Rejected<F>> {
        let mut place = None;
        let wrap = |(f, token), ticket| {
            place = ticket;
            Job::inline(erase(self, Unjoined(Some(f)), token))
        };
        let submitted = (self.pool).submit((f, self.prepare()), wrap, Options::BLOCK, None);
        place.inspect(|&ticket| self.note_queued(ticket));
        submitted.map_err(|refused| refused.map(|(f, _)| f))
    }

    /// [`Client::submit`] for a closure, and a result, that may borrow.
    ///
    /// # Errors
    /// Hands the closure back if the pool is shut down, or has no worker and cannot start one.
    ///
    /// ```
    /// let (pool, text) = (wakeproof::Pool::fixed(1)?, String::from("to be or not"));
    /// let last = pool.scope(|scope| scope.submit(|| text.split(' ').last()).unwrap().join())??;
    /// assert_eq!(last, Some("not"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn submit<F, T>(&self, f: F) -> Result<Handle<T, B>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let (value, mut place) = (ValueSlot::new(crate::sync::Mutex::new(None)), None);
        let to_work = |(f, token): (Box<F>, _), ticket| {
            let slot = value.clone();
            let task = move || {
                let value = Box::new(f());
                *slot.lock() = Some(value);
                // With no handle left, this drops the value.
                discard(slot);
            };
            place = ticket;
            erase(self, Joined(Some(task)), token)
        };
        let payload = (Box::new(f), self.prepare());
        let submitted = submit_work(&self.pool, payload, to_work, Options::BLOCK, None);
        let cell = submitted.map_err(|refused| refused.map(|(f, _)| *f))?;
        place.inspect(|&ticket| self.note_queued(ticket));
        self.keep(cell.clone());
        Ok(Handle::scoped(ScopedResult { cell, value }))
    }

    /// [`Client::map`] for items, a function and results that may borrow.
    ///
    /// # Panics
    /// If `window` is 0.
    ///
    /// ```
    /// let (pool, words) = (wakeproof::Pool::fixed(2)?, ["to", "be", "or", "not"].map(String::from));
    /// let letters = pool.scope(|scope| scope.map(&words, 8, String::len).sum::<Result<usize, _>>())??;
    /// assert_eq!(letters, 9);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[track_caller]
    pub fn map<'a, I, F, T>(
        &'a self,
        items: I,
        window: usize,
        f: F,
    ) -> impl Iterator<Item = Result<T, JoinError>> + use<'a, 'scope, 'env, I, F, T, B>
    where
        I: IntoIterator<Item: Send + 'scope>,
        F: Fn(I::Item) -> T + Send + Sync + 'scope,
        T: Send + 'scope,
    {
        sets::map(&self.pool, self, items, (window, Order::Submitted), f)
    }

    /// Keeps a task's cell until it is known whether the task fails with nobody to join it.
    fn keep(&self, cell: Arc<dyn Joinable<()>>) {
        let mut state = self.state.lock();
        state.cells.push(cell);
        if state.cells.len() > SHORTEST_SWEPT + 2 * state.swept.0 {
            state.cells.retain(|cell| cell.may_fail_unjoined());
            state.swept.0 = state.cells.len();
        }
    }

    fn wait(&self) {
        loop {
            // Until: the last token is gone, or there is a task for this worker to run.
            // Woken by: the drop of `Token`, and `note_queued`.
            let is_ready = |state: &State| state.is_over || !state.tickets.is_empty();
            let mut state = self.state.wait_until(Deadline::Never, is_ready);
            if state.is_over {
                return;
            }
            let oldest = state.tickets.pop_front();
            drop(state);
            oldest.map(|ticket| self.pool.run_if_queued(ticket));
        }
    }

    /// Once the scope is over. A cell resolves a moment after its task is dropped, so this may wait.
    fn take_failure(&self) -> Option<JoinError> {
        let mut state = self.state.lock();
        let (mut worst, cells) = (state.failure.take(), mem::take(&mut state.cells));
        drop(state);
        for failure in cells.iter().filter_map(|cell| cell.join()?.err()) {
            discard(keep_worse(&mut worst, failure));
        }
        worst
    }
}

impl<'scope, B: Backend> Launcher<'scope> for Scope<'scope, '_, B> {
    type Extra = Arc<Token<B>>;

    #[inline]
    fn prepare(&self) -> Arc<Token<B>> {
        (self.token.upgrade()).expect("only its body and its tasks can reach a scope")
    }

    fn job(&self, member: impl Run + 'scope, token: Arc<Token<B>>) -> Job {
        Job::inline(erase(self, Joined(member), token))
    }

    #[inline]
    fn note_queued(&self, ticket: Ticket) {
        if !self.is_on_worker {
            return;
        }
        let mut state = self.state.lock();
        state.tickets.push_back(ticket);
        let needs_sweep = state.tickets.len() > SHORTEST_SWEPT + 2 * state.swept.1;
        state.publish();
        if needs_sweep {
            // If the queue is empty, only tasks later than ours can enter it meanwhile.
            let oldest = self.pool.oldest_queued().unwrap_or(ticket.number);
            let mut state = self.state.lock();
            state.tickets.retain(|ticket| ticket.number >= oldest);
            state.swept.1 = state.tickets.len();
        }
    }
}

/// Keeps the first panic, or else the first failure, and gives back what it does not keep.
fn keep_worse(worst: &mut Option<JoinError>, failure: JoinError) -> Option<JoinError> {
    match worst {
        Some(JoinError::Panicked(_)) => Some(failure),
        _ => worst.replace(failure),
    }
}

impl<B: Backend> Token<B> {
    #[cold]
    fn fail(&self, failure: JoinError) {
        let unwanted = keep_worse(&mut self.0.lock().failure, failure);
        discard(unwanted);
    }
}

impl<B: Backend> Drop for Token<B> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.is_over = true;
        state.publish();
    }
}

impl<T: ScopedTask, B: Backend> Run for Borrowing<T, B> {
    fn run(&mut self, runner: Option<&dyn Runner>) -> RunResult {
        self.task.run(runner, |failure| self.token.fail(failure))
    }

    fn is_member(&self) -> bool {
        true
    }
}

impl<T: ScopedTask, B: Backend> Drop for Borrowing<T, B> {
    fn drop(&mut self) {
        self.task.end(|failure| self.token.fail(failure));
    }
}

impl<F: FnOnce() + Send> ScopedTask for Unjoined<F> {
    #[inline]
    fn run(&mut self, runner: Option<&dyn Runner>, fail: impl FnOnce(JoinError)) -> RunResult {
        let ran = catch(|| self.0.take().map(|f| f()));
        let result = RunResult::of(&ran, runner);
        _ = ran.map_err(|panic| fail(JoinError::Panicked(panic)));
        result
    }

    #[inline]
    fn end(&mut self, fail: impl FnOnce(JoinError)) {
        if let Some(f) = self.0.take() {
            discard(f);
            fail(JoinError::Cancelled);
        }
    }
}

impl<R: Run> ScopedTask for Joined<R> {
    fn run(&mut self, runner: Option<&dyn Runner>, _: impl FnOnce(JoinError)) -> RunResult {
        self.0.run(runner)
    }
}

/// The cell catches its panic.
impl Work for Runnable<'static> {
    type Output = ();

    fn run(&mut self) -> Option<()> {
        Run::run(&mut **self, None);
        Some(())
    }
}

struct AbortOnDrop;

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        std::process::abort();
    }
}

impl<B: Backend> fmt::Debug for Scope<'_, '_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

// As for a client: the pool catches every panic of the code that it calls.
impl<B: Backend> UnwindSafe for Scope<'_, '_, B> {}
impl<B: Backend> RefUnwindSafe for Scope<'_, '_, B> {}
