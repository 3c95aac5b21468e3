//! Decides which thread runs, when time passes, and when a run has hung.
//!
//! Only the thread with the turn calls the [`Scheduler`]. It says what step it has come to, and is
//! told who has the turn next. Given the same plan, the answers are the same.

#![forbid(unsafe_code)]

mod choices;
mod circles;
mod clock;
mod faults;
mod lost_wakeups;
mod outside;
mod records;
mod waits;

use std::collections::BTreeSet;

use wakeproof_explore::{Access, Rng};

use crate::protocol::{Action, Ending, Frames, Mark, Moment, Plan, ThreadId, Totals};
use crate::sys::{Log, Stack};
use choices::Chooser;
use circles::{Circles, Habits};
use clock::Clock;
use lost_wakeups::Examination;
use outside::Outside;
pub use waits::{Blocker, Woken};
use waits::{Wait, Waiters};

/// libtest's own thread, where there is one.
const HARNESS: ThreadId = 0;

/// What a switch of threads, or a system call, adds to [`Totals::work`]. A step adds 1.
const SWITCH_WORK: u64 = 50;
const SPAWN_WORK: u64 = 1_000;

/// A thread stands back for the others after this many steps, or as many that repeat earlier ones.
const TIME_SLICE: u64 = 10_000;
const SPIN_SLICE: u64 = 256;

/// What a thread has come to.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// It is about to use an atomic or a futex.
    Before(Access),
    /// It has used an atomic, and found this value there. std's own code is not instrumented and may
    /// act on shared data next, so this is a step too.
    After {
        address: usize,
        value: u64,
        effect: Effect,
    },
    /// It has woken a futex's waiters, if there were any.
    Notified,
    Yield,
    ReadClock,
    /// It is about to do input or output, or has just done so.
    Io,
    Spawned,
    Block,
}

impl Step {
    /// A number below 8, for hashes.
    fn kind(self) -> u64 {
        match self {
            Step::Before(Access::Read(_)) => 0,
            Step::Before(_) => 1,
            Step::After { .. } => 2,
            Step::Block => 3,
            _ => 4,
        }
    }
}

/// What an atomic operation did.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Unchanged,
    Changed,
    /// A compare-and-swap failed.
    Refused,
}

enum State {
    Ready,
    /// It could run, but has had its share until the others have had theirs.
    StandingBack,
    Blocked(Wait),
    Ended,
}

struct Thread {
    state: State,
    name: Vec<u8>,
    spawned: Frames,
    /// Its latest step, where that was, and its number in the thread and in the run.
    step: Step,
    stack: Stack,
    steps: u64,
    stepped_at: u64,
    /// Its steps since it last stood back.
    slice: u64,
    /// How its last wait ended, and that wait's deadline until it next runs.
    woken: Woken,
    missed_deadline: Option<u64>,
    habits: Habits,
}

/// The state of one run.
pub struct Scheduler {
    plan: Plan,
    log: Log,
    has_harness: bool,
    threads: Vec<Thread>,
    current: ThreadId,
    /// The threads in `State::Ready` and in `State::StandingBack`, longest there first.
    ready: Vec<ThreadId>,
    standing_back: Vec<ThreadId>,
    waiters: Waiters,
    clock: Clock,
    chooser: Chooser,
    circles: Circles,
    examination: Examination,
    outside: Outside,
    /// Varies the slices, so that a thread is not always stopped at the same point of a loop.
    jitter: Rng,
    entropy: Rng,
    marks: BTreeSet<Mark>,
    totals: Totals,
}

impl Scheduler {
    /// The calling thread becomes thread 0, and has the turn.
    pub fn new(plan: Plan, log: Log, has_harness: bool) -> Self {
        let mut scheduler = Scheduler {
            log,
            has_harness,
            threads: Vec::with_capacity(8),
            current: 0,
            ready: Vec::new(),
            standing_back: Vec::new(),
            waiters: Waiters::default(),
            clock: Clock::default(),
            chooser: Chooser::new(&plan.schedule),
            circles: Circles::default(),
            examination: Examination::default(),
            outside: Outside::default(),
            jitter: Rng::new(0),
            entropy: Rng::new(plan.entropy),
            marks: BTreeSet::new(),
            totals: Totals::default(),
            plan,
        };
        scheduler.add_thread(Stack::EMPTY);
        scheduler
    }

    /// Adds a thread that was spawned from `parent`.
    pub fn add_thread(&mut self, parent: Stack) -> ThreadId {
        let id = self.threads.len();
        self.threads.push(Thread {
            state: State::Ready,
            name: Vec::new(),
            spawned: parent.frames(),
            step: Step::Before(Access::Nothing),
            stack: Stack::EMPTY,
            steps: 0,
            stepped_at: 0,
            slice: 0,
            woken: Woken::Notified,
            missed_deadline: None,
            habits: Habits::default(),
        });
        self.ready.push(id);
        self.totals.threads += usize::from(!self.is_harness(id));
        self.totals.work += SPAWN_WORK;
        id
    }

    pub fn name_thread(&mut self, name: Vec<u8>) {
        self.me().name = name;
    }

    pub fn cores(&self) -> usize {
        self.plan.cores
    }

    pub fn fill_randomly(&mut self, bytes: &mut [u8]) {
        bytes.fill_with(|| self.entropy.next_u64() as u8);
    }

    /// The current thread has come to `step`. Returns who has the turn.
    #[inline]
    pub fn step(&mut self, step: Step, stack: Stack) -> ThreadId {
        if self.is_trial() {
            self.trial_step(step, stack);
            return self.current;
        }
        self.count(step, stack);
        self.share_fairly();
        self.choose()
    }

    /// The current thread has ended. Returns who has the turn.
    pub fn end_thread(&mut self) -> ThreadId {
        self.leave_trial();
        self.count(Step::Block, Stack::EMPTY);
        self.circles.note_progress();
        self.leave_ready(State::Ended);
        self.wake_joiners();
        if self.has_harness && self.current == HARNESS + 1 {
            self.recall_those_standing_back();
        }
        self.choose()
    }

    fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    fn now_at(&self) -> Moment {
        Moment {
            thread: self.current,
            step: self.threads[self.current].steps,
        }
    }

    fn is_harness(&self, thread: ThreadId) -> bool {
        self.has_harness && thread == HARNESS
    }

    #[inline]
    fn count(&mut self, step: Step, stack: Stack) {
        self.totals.steps += 1;
        self.totals.work += if step == Step::Io { SWITCH_WORK } else { 1 };
        let stepped_at = self.totals.steps;
        let me = self.me();
        (me.step, me.stack, me.stepped_at) = (step, stack, stepped_at);
        // Taking a lock is one atomic operation, and a few more steps if it is contended. With gaps
        // for those, a choice names the same step when shrinking has removed the contention.
        me.steps = match step {
            Step::After { .. } => (me.steps + 1).next_multiple_of(16),
            _ => me.steps + 1,
        };
        me.missed_deadline = None;
        self.log.beat(stepped_at);
        // What libtest does after the test depends on the result, and is no part of the schedule.
        if !self.is_harness(self.current) {
            self.totals.digest = mix(self.totals.digest, 8 * self.current as u64 + step.kind());
        }
        if self.totals.work > self.plan.work_limit {
            self.end(Ending::TooLong);
        }
        self.watch_for_circles(step, stack);
        self.creep(step);
        self.check_io(step);
    }

    /// A sampler may starve a thread, which no real scheduler does for long.
    #[inline]
    fn share_fairly(&mut self) {
        let is_watching = self.circles.is_watching();
        let me = &mut self.threads[self.current];
        // All that libtest does next is to wait for the test, so spare it the switches.
        if self.has_harness && self.totals.steps == 1 {
            return self.stand_back();
        }
        me.slice += 1;
        let slice = match me.habits.repeats() {
            _ if is_watching => circles::SLICE,
            ..SPIN_SLICE => TIME_SLICE,
            _ => SPIN_SLICE,
        };
        if me.slice >= slice {
            me.slice = self.jitter.below(slice as usize / 2) as u64;
            self.stand_back();
        }
    }

    fn stand_back(&mut self) {
        self.leave_ready(State::StandingBack);
        self.standing_back.push(self.current);
    }

    fn recall_those_standing_back(&mut self) {
        for thread in self.standing_back.drain(..) {
            self.threads[thread].state = State::Ready;
            self.ready.push(thread);
        }
    }

    fn leave_ready(&mut self, state: State) {
        self.ready.retain(|&thread| thread != self.current);
        self.me().state = state;
    }

    #[inline]
    fn choose(&mut self) -> ThreadId {
        self.inject_faults();
        if self.circles.take_idleness()
            && let Some(examined) = self.pass_idle_time()
        {
            return self.switch_to(examined);
        }
        while self.ready.is_empty() {
            self.recall_those_standing_back();
            if self.ready.is_empty()
                && let Some(examined) = self.pass_time()
            {
                return self.switch_to(examined);
            }
        }
        let next = match self.ready[..] {
            [only] => only,
            _ if self.has_harness && matches!(self.threads[HARNESS].state, State::Ready) => HARNESS,
            _ => self.pick(),
        };
        self.switch_to(next)
    }

    fn pick(&mut self) -> ThreadId {
        self.totals.picks += 1;
        let (at, me) = (self.now_at(), &self.threads[self.current]);
        let current = matches!(me.state, State::Ready).then_some(self.current);
        let access = |thread: ThreadId| match self.threads[thread].step {
            Step::Before(access) => access,
            _ => Access::Nothing,
        };
        let yields = me.step == Step::Yield;
        let chosen = (self.chooser).next_thread(at, current, yields, &self.ready, access);
        let default = current.unwrap_or(self.ready[0]);
        let next = chosen.unwrap_or(default);
        if next != default {
            self.record_choice(Action::Run, next, 0);
        }
        next
    }

    fn switch_to(&mut self, next: ThreadId) -> ThreadId {
        if next != self.current {
            self.totals.work += SWITCH_WORK;
            self.current = next;
        }
        next
    }
}

/// Adds a word to a hash.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
