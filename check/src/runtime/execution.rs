//! The state of one run of the body, and the hand-over from one thread to the next.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::clock::Clock;
use super::event::{CLOCK, ROSTER};
use super::fairness::Spin;
use super::panics::Panics;
use super::probe::{Evidence, ProbeClock, Spared, Watch};
use super::tape::{Echo, Mark};
use super::{Access, Deviation, Event, Kind, Object, ObjectId, Policy, Question, Site, Step};
use super::{Tag, ThreadIndex, Turn, Wake};
use crate::callers::stack_at;

/// The settings that decide what a schedule means. A replay token carries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rules {
    pub(crate) allow_polling: bool,
    pub(crate) long_timeout: Duration,
    pub(crate) max_steps: usize,
}

/// Why an execution is given up.
#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    /// Every thread that is left is blocked, and no timer is pending.
    Stuck,
    LostWakeup(Evidence),
    /// The panic of this thread is the failure.
    Panic(ThreadIndex),
    /// This thread panicked in a `Drop` while it was unwinding.
    Abort(ThreadIndex),
    /// A queue or pool of this crate broke the invariant that its proof rests on.
    Invariant(String),
    StepLimit,
    /// A primitive from another execution, and where it was made.
    Stale(Kind, Site),
    /// A thread that the body started with `std::thread` has used a primitive.
    Stray,
    Nondeterministic,
    Stalled(Duration),
    /// No failure of the program: the engine cannot follow this execution.
    Beyond(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Blocker {
    Lock(ObjectId, Access),
    Condvar(ObjectId),
    Join(ThreadIndex),
    Sleep,
    BackOff,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Runnable,
    Blocked(Blocker),
    Finished,
}

pub(crate) struct Thread {
    pub(crate) name: Option<String>,
    pub(crate) status: Status,
    /// Where it started its latest operation.
    pub(crate) site: Option<Site>,
    /// Its stack when it last blocked: see `record_stacks`.
    pub(crate) stack: Option<Backtrace>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) panics: Panics,
    /// Why its wait ended.
    pub(super) wake: Option<Wake>,
    /// The time, if its latest operation was to read it.
    pub(super) just_read: Option<Duration>,
    pub(super) spin: Spin,
    pub(super) watch: Watch,
    turns: [usize; Question::ALL.len()],
}

/// A place where another thread could run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Point {
    Always,
    /// Before another attempt on a lock that was held.
    Retry,
    /// Before an unlock or the end of a thread. Only `try_lock`, `is_poisoned` and `is_finished`
    /// can tell this from the point that follows.
    Release,
    /// Before the clock is read. It matters only if the clock can move while threads run.
    Clock,
    /// After an operation. It matters only to state that the model cannot see, as in an `Arc`.
    Gap,
}

/// Which of the optional points an engine branches at.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grain {
    pub(crate) releases: bool,
    pub(crate) clock: bool,
    pub(crate) gaps: bool,
}

pub(crate) struct Execution {
    pub(crate) rules: Rules,
    pub(crate) policy: Policy,
    grain: Grain,
    serial: u64,
    pub(crate) threads: Vec<Thread>,
    pub(crate) objects: Vec<Object>,
    pub(crate) current: ThreadIndex,
    /// While no thread runs: the open question of who is next, and its default answer.
    vacancy: Option<(Turn, ThreadIndex)>,
    /// Threads that became runnable, for an engine that keeps its own list.
    pub(crate) woken: Vec<ThreadIndex>,
    pub(crate) clock: Clock,
    pub(crate) steps: usize,
    pub(super) writes: usize,
    pub(super) patience: usize,
    pub(crate) trace: Vec<Step>,
    /// By index in the trace.
    pub(crate) stacks: BTreeMap<usize, Backtrace>,
    pub(crate) deviations: Vec<Deviation>,
    pub(crate) verdict: Option<Verdict>,
    /// Whether a thread was made to let others run, which leaves schedules out of a search.
    pub(crate) backed_off: bool,
    /// The latest wait whose probe read an earlier time than the real one.
    pub(crate) misled: Option<Spared>,
    /// Whether a watchdog has ended a wait that the lost-wakeup pass had no rehearsal of.
    pub(crate) unjudged_watchdog: bool,

    // The rest lasts from one execution to the next.
    echo: Echo,
    /// Whether the program has used an operation that can see a [`Point::Release`].
    pub(crate) peeks: bool,
    /// How many levels of patience some spin has outlasted.
    pub(super) outlasted: usize,

    pub(crate) spared: Vec<Spared>,
    pub(crate) probe_clock: ProbeClock,
    /// For a report: record stacks from this step of the trace on, and whenever a thread blocks.
    pub(crate) record_stacks: Option<usize>,
    /// Grows as long as the search is alive.
    pub(super) pulse: u64,
}

/// How many low bits of a [`Tag`]'s stamp hold the [`ObjectId`].
const OBJECT_BITS: u32 = 24;

impl Execution {
    pub(crate) fn new(rules: Rules) -> Self {
        Execution {
            rules,
            policy: Policy::script(&[]),
            grain: Grain::default(),
            serial: 0,
            threads: Vec::new(),
            objects: Vec::new(),
            current: 0,
            vacancy: None,
            woken: Vec::new(),
            clock: Clock::default(),
            steps: 0,
            writes: 0,
            patience: 0,
            trace: Vec::new(),
            stacks: BTreeMap::new(),
            deviations: Vec::new(),
            verdict: None,
            backed_off: false,
            misled: None,
            unjudged_watchdog: false,
            echo: Echo::default(),
            peeks: false,
            outlasted: 0,
            spared: Vec::new(),
            probe_clock: ProbeClock::Earlier,
            record_stacks: None,
            pulse: 0,
        }
    }

    /// Forgets the last execution and sets up the next, with the body as its only thread.
    pub(crate) fn restart(&mut self, policy: Policy, grain: Grain) {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        self.echo.restart();
        *self = Execution {
            policy,
            grain,
            serial: SERIAL.fetch_add(1, Relaxed),
            echo: std::mem::take(&mut self.echo),
            peeks: self.peeks,
            outlasted: self.outlasted,
            spared: std::mem::take(&mut self.spared),
            probe_clock: self.probe_clock,
            record_stacks: self.record_stacks,
            pulse: self.pulse + 1,
            ..Execution::new(self.rules)
        };
        for _ in [CLOCK, ROSTER] {
            (self.objects).push(Object::new(Kind::Internal, Location::caller()));
        }
        self.add_thread(Some("main".into()));
        self.patience = self.ask(0, Question::Patience, super::fairness::PATIENCE.len());
    }

    pub(super) fn add_thread(&mut self, name: Option<String>) -> ThreadIndex {
        self.threads.push(Thread {
            name,
            status: Status::Runnable,
            site: None,
            stack: None,
            deadline: None,
            panics: Panics::default(),
            wake: None,
            just_read: None,
            spin: Spin::default(),
            watch: Watch::default(),
            turns: [0; Question::ALL.len()],
        });
        self.threads.len() - 1
    }

    pub(super) fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    /// Ends the execution as soon as the current call of [`with`](super::with) returns.
    pub(crate) fn give_up(&mut self, verdict: Verdict) {
        self.track_unwinding();
        self.verdict.get_or_insert(verdict);
    }

    fn known(&self, tag: &Tag) -> Option<ObjectId> {
        let stamp = tag.stamp.load(Relaxed);
        (stamp >> OBJECT_BITS == self.serial).then_some((stamp % (1 << OBJECT_BITS)) as ObjectId)
    }

    pub(crate) fn waiters_of(&self, condvar: &Tag) -> usize {
        (self.known(condvar)).map_or(0, |condvar| self.objects[condvar].waiters.len())
    }

    pub(crate) fn identify(&mut self, tag: &Tag) -> ObjectId {
        if let Some(object) = self.known(tag) {
            return object;
        }
        let object = self.objects.len();
        self.objects.push(Object::new(tag.kind, tag.made_at));
        let ours = self.serial << OBJECT_BITS | object as u64;
        if (tag.stamp.compare_exchange(0, ours, Relaxed, Relaxed)).is_err() {
            self.give_up(Verdict::Stale(tag.kind, tag.made_at));
        }
        object
    }

    pub(super) fn log(&mut self, event: Event, object: ObjectId, site: impl Into<Option<Site>>) {
        let site = site.into();
        if self
            .record_stacks
            .is_some_and(|from| self.trace.len() >= from)
            && let Some(stack) = site.and_then(stack_at)
        {
            self.stacks.insert(self.trace.len(), stack);
        }
        self.trace.push(Step {
            thread: self.current,
            event,
            object,
            site,
        });
    }

    pub(super) fn expect_repeat(&mut self, mark: Mark) {
        if !self.echo.repeats(mark) {
            self.give_up(Verdict::Nondeterministic);
        }
    }

    /// Counts an operation that is about to happen. True if the thread must first let others run.
    pub(super) fn announce(&mut self, event: Event, object: ObjectId, site: Site) -> bool {
        self.steps += 1;
        self.pulse += 1;
        (self.me().site, self.me().just_read) = (Some(site), None);
        self.expect_repeat(Mark::Operation(event, object, Some(site)));
        if self.steps > self.rules.max_steps {
            self.give_up(Verdict::StepLimit);
        }
        self.observe(event, Some(object), site);
        self.spins(event, object, site)
    }

    pub(super) fn next_turn(&self, thread: ThreadIndex, question: Question) -> Turn {
        Turn {
            thread,
            question,
            nth: self.threads[thread].turns[question as usize],
        }
    }

    pub(super) fn take_turn(&mut self, thread: ThreadIndex, question: Question) -> Turn {
        let turn = self.next_turn(thread, question);
        self.threads[thread].turns[question as usize] += 1;
        turn
    }

    pub(super) fn record(&mut self, turn: Turn, answer: usize, default: usize) {
        self.expect_repeat(Mark::Answer(answer));
        if answer != default {
            self.deviations.push(Deviation { turn, answer });
        }
    }

    /// Has the policy pick one of `0..options` for `thread`.
    pub(crate) fn ask(&mut self, thread: ThreadIndex, question: Question, options: usize) -> usize {
        let turn = self.take_turn(thread, question);
        let answer = self.policy.answer(turn, options);
        self.record(turn, answer, 0);
        answer
    }

    pub(crate) fn can_run(&self, thread: ThreadIndex) -> bool {
        matches!(self.threads.get(thread), Some(it) if matches!(it.status, Status::Runnable))
    }

    pub(super) fn others_can_run(&self) -> bool {
        (0..self.threads.len()).any(|thread| thread != self.current && self.can_run(thread))
    }

    /// Reaches a point. If the engine is to be asked, gives the thread that is leaving and what
    /// its next operation contends for.
    pub(super) fn leave(
        &mut self,
        point: Point,
        object: ObjectId,
    ) -> Option<(ThreadIndex, ObjectId)> {
        let me = self.current;
        let question = match point {
            Point::Retry => Question::Instead,
            _ => Question::Next,
        };
        let turn = self.take_turn(me, question);
        let wanted = match point {
            Point::Always | Point::Retry => true,
            Point::Release => self.grain.releases,
            Point::Clock => self.grain.clock,
            Point::Gap => self.grain.gaps,
        };
        let branches = match self.policy {
            Policy::Script(_) => self.policy.scripted(turn).is_some(),
            // loom has to see each access, even of a thread that is alone for now.
            Policy::Plan { .. } => wanted,
            Policy::Random(_) => wanted && self.others_can_run(),
        };
        if !branches {
            self.record(turn, me, me);
            return None;
        }
        self.track_unwinding();
        self.vacancy = Some((turn, me));
        // A clock that moves ends waits, so then every condvar contends with it.
        let timed = self.grain.clock && self.objects[object].kind == Kind::Condvar;
        Some((me, if timed { CLOCK } else { object }))
    }

    pub(super) fn block(&mut self, blocker: Blocker) {
        self.me().status = Status::Blocked(blocker);
        if self.record_stacks.is_some() {
            self.me().stack = self.me().site.and_then(stack_at);
        }
    }

    pub(super) fn unblock(&mut self, thread: ThreadIndex) {
        if matches!(self.threads[thread].status, Status::Blocked(_)) {
            self.threads[thread].status = Status::Runnable;
            if thread != self.current {
                self.woken.push(thread);
            }
        }
    }

    pub(super) fn unblock_all(&mut self, freed: impl Fn(Blocker) -> bool) {
        for thread in 0..self.threads.len() {
            if matches!(self.threads[thread].status, Status::Blocked(blocker) if freed(blocker)) {
                self.unblock(thread);
            }
        }
    }

    /// Makes sure that some thread can run. True if the current one cannot.
    pub(super) fn hand_over(&mut self) -> bool {
        let me = self.current;
        if !self.can_run(me) && !self.others_can_run() {
            self.come_to_rest();
        }
        if self.can_run(me) {
            return false;
        }
        self.track_unwinding();
        let first = (0..self.threads.len()).find(|&thread| self.can_run(thread));
        self.vacancy = first.map(|first| (self.take_turn(me, Question::Instead), first));
        true
    }

    /// Who runs next in a replay. `None` while a thread is running, and after the last has ended.
    pub(crate) fn successor(&self) -> Option<ThreadIndex> {
        let (turn, default) = self.vacancy?;
        let scripted = self.policy.scripted(turn);
        Some(scripted.filter(|&it| self.can_run(it)).unwrap_or(default))
    }

    /// The engine has picked `thread`.
    pub(super) fn arrive(&mut self, thread: ThreadIndex) {
        self.current = thread;
        if let Some((turn, default)) = self.vacancy.take() {
            self.record(turn, thread, default);
        }
    }

    /// No thread can run: either that is the end, or time has to pass.
    fn come_to_rest(&mut self) {
        for thread in &mut self.threads {
            thread.spin.rest();
        }
        if let Some(next) = self.threads.iter().filter_map(|it| it.deadline).min() {
            if next <= self.clock.now || !self.probe_a_waiter(next) {
                self.advance_to(next);
            }
        } else if self.threads.iter().any(|it| it.status != Status::Finished) {
            self.give_up(Verdict::Stuck);
        } else if let Some(thread) = self.unjoined_panic() {
            self.give_up(Verdict::Panic(thread));
        }
    }
}
