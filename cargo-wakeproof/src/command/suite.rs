//! Shares the tests out among the cores. A core with no test left to start helps with another's.

use std::process::ExitCode;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::Result;
use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

use super::options::Options;
use super::results::Printer;
use super::search::Search;
use super::tests::Test;

struct Suite<'a> {
    searches: Vec<Search<'a>>,
    state: Mutex<State<'a>>,
    first_run_made: Condvar,
}

struct State<'a> {
    /// For each search that has been started: how many cores are at it.
    cores: Vec<usize>,
    /// How many searches are at their first run.
    beginning: usize,
    printer: Printer<'a>,
}

pub fn check(tests: &[Test], options: &Options) -> Result<ExitCode> {
    let suite = Suite {
        searches: tests.iter().map(|it| Search::new(it, options)).collect(),
        state: Mutex::new(State {
            cores: Vec::new(),
            beginning: 0,
            printer: Printer::new(tests.len(), options),
        }),
        first_run_made: Condvar::new(),
    };
    let jobs = options
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?;
    let cores = cores()?;
    thread::scope(|scope| {
        for &core in cores.iter().cycle().take(jobs.get()) {
            let suite = &suite;
            scope.spawn(move || {
                // Its servers inherit this. A switch of threads is far cheaper within one core.
                let mut only = CpuSet::new();
                _ = only
                    .set(core)
                    .and_then(|()| sched_setaffinity(THIS_THREAD, &only));
                suite.work();
            });
        }
    });
    let state = suite.state.into_inner();
    Ok(state
        .unwrap_or_else(PoisonError::into_inner)
        .printer
        .finish())
}

const THIS_THREAD: Pid = Pid::from_raw(0);

/// The cores that may be used, from the one that the kernel has found free for this process.
fn cores() -> Result<Vec<usize>> {
    let (allowed, here) = (sched_getaffinity(THIS_THREAD)?, sched_getcpu()?);
    let all = (here..CpuSet::count()).chain(0..here);
    Ok(all.filter(|&it| allowed.is_set(it) == Ok(true)).collect())
}

impl<'a> Suite<'a> {
    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        let mut state = self.lock();
        loop {
            let started = state.cores.len();
            let wants_help = |&it: &usize| state.cores[it] > 0 && self.searches[it].wants_help();
            let (index, checker) = if let Some(search) = self.searches.get(started) {
                state.cores.push(1);
                state.beginning += 1;
                state.printer.note_start(search.test);
                drop(state);
                let checker = search.begin();
                self.lock().beginning -= 1;
                self.first_run_made.notify_all();
                (started, checker)
            } else if let Some(index) = (0..started)
                .filter(wants_help)
                .min_by_key(|&it| state.cores[it])
            {
                state.cores[index] += 1;
                drop(state);
                (index, None)
            } else if state.beginning > 0 {
                // Until: a first run has shown whether its search has runs to share.
                // Woken by: the core that made it, after it has lowered `beginning` under the lock.
                state = (self.first_run_made.wait(state)).unwrap_or_else(PoisonError::into_inner);
                continue;
            } else {
                return;
            };
            self.searches[index].sample(checker);
            state = self.lock();
            state.cores[index] -= 1;
            if state.cores[index] == 0 {
                state.printer.add(index, self.searches[index].result());
            }
        }
    }
}
