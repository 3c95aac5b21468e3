//! The steps of the running execution, and which of them happen before which.
//!
//! One step *happens before* a later one if they are of the same thread, if it woke or started that
//! one's thread, if both use an object and one changes it, or by a chain of those. Executions that
//! agree on that order are equivalent: every thread sees the same in each. Two steps *race* if they
//! use an object in that way and nothing else orders them, so that they could come the other way
//! round.

use std::ops::Range;

use crate::runtime::{Mode, ObjectId, ThreadIndex, Touch, mix};

/// A place in the execution, from 0.
pub(super) type StepIndex = usize;

/// What the search knows of a step that has just been taken.
pub(super) struct Taken<'a> {
    pub(super) thread: ThreadIndex,
    pub(super) touched: &'a [Touch],
    pub(super) woken: &'a [ThreadIndex],
    /// From [`History::name_of`], before the step.
    pub(super) name: u64,
    /// The node of the tree at which it was picked.
    pub(super) node: usize,
    /// Whether a switch after it is free, whichever faults it has.
    pub(super) ends_a_run: bool,
}

pub(super) struct Step {
    pub(super) thread: ThreadIndex,
    pub(super) name: u64,
    pub(super) node: usize,
    pub(super) ends_a_run: bool,
    /// A digest of it and of all that happens before it. Equivalent executions agree on it.
    digest: u64,
    /// The sum of the digests so far.
    state: u64,
    /// Its vector clock, in `History::clocks`: for each thread, one more than the index of the last
    /// of its steps that happens before this one or is this one.
    clock: Range<usize>,
    uses_end: usize,
    wakes_end: usize,
}

/// One step's use of one object.
#[derive(Clone, Copy)]
struct Use {
    step: StepIndex,
    touch: Touch,
    /// The use of the same object before it, and the last of those that changed it.
    previous: Option<usize>,
    last_change: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Thread {
    last_step: Option<StepIndex>,
    woken_by: Option<StepIndex>,
}

/// A moment at which no thread could run. No race reaches across it.
#[derive(Clone, Copy, Default)]
struct Rest {
    steps: usize,
    digest: u64,
}

#[derive(Default)]
pub(super) struct History {
    pub(super) steps: Vec<Step>,
    uses: Vec<Use>,
    wakes: Vec<(StepIndex, ThreadIndex)>,
    clocks: Vec<u32>,
    rests: Vec<Rest>,
    /// By object: its latest use.
    latest: Vec<Option<usize>>,
    threads: Vec<Thread>,
    /// Of the step being added: what happens before its thread gets to it.
    before: Vec<u32>,
}

fn entry<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}

fn join(clock: &mut [u32], other: &[u32]) {
    (clock.iter_mut().zip(other)).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
}

impl History {
    /// Goes back to just after the first `steps`, and before any rest that followed them.
    pub(super) fn truncate(&mut self, steps: usize) {
        self.steps.truncate(steps);
        let last = self.steps.last();
        let (uses, wakes, clocks) =
            last.map_or((0, 0, 0), |it| (it.uses_end, it.wakes_end, it.clock.end));
        for undone in self.uses.drain(uses..).rev() {
            self.latest[undone.touch.object] = undone.previous;
        }
        self.wakes.truncate(wakes);
        self.clocks.truncate(clocks);
        self.rests.retain(|rest| rest.steps < steps);
        self.threads.fill(Thread::default());
        for (index, step) in self.steps.iter().enumerate() {
            self.threads[step.thread].last_step = Some(index);
        }
        for &(index, thread) in &self.wakes {
            self.threads[thread].woken_by = Some(index);
        }
    }

    fn last_rest(&self) -> Rest {
        self.rests.last().copied().unwrap_or_default()
    }

    pub(super) fn add_rest(&mut self) {
        let (steps, digest) = (self.steps.len(), self.state());
        self.rests.push(Rest { steps, digest });
    }

    /// `answers` is a digest of the faults that were chosen as time passed.
    pub(super) fn add_faults_to_rest(&mut self, answers: u64) {
        if let Some(rest) = self.rests.last_mut() {
            rest.digest = mix(rest.digest, answers);
        }
    }

    /// Names the execution so far. Equivalent ones, which end in the same state, get the same name.
    pub(super) fn state(&self) -> u64 {
        self.steps.last().map_or(0, |step| step.state)
    }

    fn latest_use(&self, object: ObjectId) -> Option<usize> {
        self.latest.get(object).copied().flatten()
    }

    fn last_change(&self, object: ObjectId) -> Option<usize> {
        self.latest_use(object)
            .and_then(|it| self.uses[it].last_change)
    }

    /// The uses of `object` since the last rest, newest first.
    fn uses_of(&self, object: ObjectId) -> impl Iterator<Item = Use> {
        let first = self.latest_use(object).map(|it| self.uses[it]);
        let all = std::iter::successors(first, |it| it.previous.map(|it| self.uses[it]));
        let floor = self.last_rest().steps;
        all.take_while(move |it| it.step >= floor)
    }

    /// Names the step that `thread` would take next, on `object`, by all that it could have seen.
    pub(super) fn name_of(&self, thread: ThreadIndex, object: Option<ObjectId>) -> u64 {
        let digest = |step: Option<StepIndex>| step.map_or(0, |it| self.steps[it].digest);
        let own = self.threads.get(thread).copied().unwrap_or_default();
        let change = object.and_then(|it| self.last_change(it));
        let seen = mix(digest(own.last_step), digest(own.woken_by));
        let seen = mix(seen, digest(change.map(|it| self.uses[it].step)));
        // A spawn starts one thread, so a first step is told apart by what woke it.
        seen ^ self.last_rest().digest.rotate_left(1)
    }

    fn clock_of(&self, step: StepIndex) -> &[u32] {
        &self.clocks[self.steps[step].clock.clone()]
    }

    fn is_in(&self, step: StepIndex, clock: &[u32]) -> bool {
        (clock.get(self.steps[step].thread)).is_some_and(|&it| it as usize > step)
    }

    /// Starts on the next step of `thread`, for [`races`](Self::races) and the rest.
    pub(super) fn begin(&mut self, thread: ThreadIndex, threads: usize) {
        entry(&mut self.threads, threads - 1);
        self.before.clear();
        self.before.resize(threads, 0);
        let own = self.threads[thread];
        for step in [own.last_step, own.woken_by].into_iter().flatten() {
            join(
                &mut self.before,
                &self.clocks[self.steps[step].clock.clone()],
            );
        }
    }

    /// The nearest steps that race with the one begun, if it uses an object in this way. Turning
    /// those round brings the further ones near.
    pub(super) fn races(&self, touch: Touch, races: &mut Vec<StepIndex>) {
        let mut is_past_an_unlock = false;
        for earlier in self.uses_of(touch.object) {
            let changes = earlier.touch.mode.changes();
            match (touch.mode, earlier.touch.mode) {
                (Mode::Join, _) => return,
                // It could not have come inside that critical section, only before it.
                (Mode::Lock, Mode::Unlock) => is_past_an_unlock = true,
                _ if !changes && (is_past_an_unlock || !touch.mode.changes()) => {}
                (_, mode) => {
                    let is_ordered = self.is_in(earlier.step, &self.before);
                    races.extend(Some(earlier.step).filter(|_| !is_ordered));
                    if changes && (is_ordered || (touch.mode, mode) != (Mode::Lock, Mode::Write)) {
                        return;
                    }
                }
            }
        }
    }

    /// Every step that the one begun conflicts with and is not otherwise ordered after. The flag is
    /// set if that step only lets it run, by an unlock or by ending.
    pub(super) fn conflicts(&self, touch: Touch, mut found: impl FnMut(&Step, bool)) {
        for earlier in self.uses_of(touch.object) {
            let changes = earlier.touch.mode.changes();
            if self.is_in(earlier.step, &self.before) {
                if changes {
                    return;
                }
            } else if changes || touch.mode.changes() {
                let only_lets_run = touch.mode.waits() && earlier.touch.mode == Mode::Unlock;
                found(&self.steps[earlier.step], only_lets_run);
            }
        }
    }

    /// Adds the step that was begun. `answers` is a digest of the faults since the last one.
    pub(super) fn add(&mut self, taken: &Taken<'_>, answers: u64) {
        let (index, start) = (self.steps.len(), self.clocks.len());
        let mut clocks = std::mem::take(&mut self.clocks);
        clocks.extend_from_slice(&self.before);
        let (older, clock) = clocks.split_at_mut(start);
        clock[taken.thread] = index as u32 + 1;
        let mut digest = mix(taken.name, answers);
        for touch in taken.touched {
            // Reads come in any order, so their digests are summed.
            let mut seen = 0_u64;
            for earlier in self.uses_of(touch.object) {
                let changes = earlier.touch.mode.changes();
                if changes || touch.mode.changes() {
                    let earlier = &self.steps[earlier.step];
                    join(clock, &older[earlier.clock.clone()]);
                    seen = seen.wrapping_add(earlier.digest);
                }
                if changes {
                    break;
                }
            }
            digest = mix(digest, seen ^ touch.mode as u64);
        }
        self.clocks = clocks;
        for &touch in taken.touched {
            let (at, last_change) = (self.uses.len(), self.last_change(touch.object));
            self.uses.push(Use {
                step: index,
                touch,
                previous: entry(&mut self.latest, touch.object).replace(at),
                last_change: if touch.mode.changes() {
                    Some(at)
                } else {
                    last_change
                },
            });
        }
        self.threads[taken.thread].last_step = Some(index);
        for &thread in taken.woken {
            self.threads[thread].woken_by = Some(index);
            self.wakes.push((index, thread));
        }
        self.steps.push(Step {
            thread: taken.thread,
            name: taken.name,
            node: taken.node,
            ends_a_run: taken.ends_a_run,
            digest,
            state: self.state().wrapping_add(digest),
            clock: start..self.clocks.len(),
            uses_end: self.uses.len(),
            wakes_end: self.wakes.len(),
        });
    }

    /// The threads that could go first in place of `earlier`, in an execution in which the step of
    /// `thread` that was begun comes before it. That step is `added`, unless it is blocked.
    pub(super) fn openers(
        &self,
        earlier: StepIndex,
        (thread, added): (ThreadIndex, Option<StepIndex>),
        openers: &mut Vec<(ThreadIndex, StepIndex, bool)>,
    ) {
        // Each thread's first step among those that do not need `earlier`, and whether it needs
        // none of the others either.
        openers.clear();
        let mut consider = |thread: ThreadIndex, index: StepIndex, clock: &[u32]| {
            if openers.iter().all(|first| first.0 != thread) {
                let is_free = openers.iter().all(|first| !self.is_in(first.1, clock));
                openers.push((thread, index, is_free));
            }
        };
        let end = added.unwrap_or(self.steps.len());
        for index in earlier + 1..end {
            let clock = self.clock_of(index);
            if !self.is_in(earlier, clock) {
                consider(self.steps[index].thread, index, clock);
            }
        }
        consider(
            thread,
            end,
            added.map_or(&self.before, |it| self.clock_of(it)),
        );
        openers.retain(|first| first.2);
    }
}
