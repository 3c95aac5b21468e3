//! The state of one run of the body.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::carrier::Job;
use super::clock::Clock;
use super::event::Object;
use super::fairness::Spin;
use super::panics::Panics;
use super::probe::{Evidence, ProbeClock, Spared, Watch};
use super::{Access, Event, Kind, Mode, ObjectId, Op, Policy, Question, Rules, Schedule, Setup};
use super::{Site, Step, Tag, ThreadIndex, Touch, Wake};
use crate::callers::stack_at;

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
    Overflow(ThreadIndex),
    /// A library on the checker has found that it broke a rule of its own.
    Invariant(String),
    /// A condvar was used with a second mutex.
    TwoMutexes([ObjectId; 3], Site),
    StepLimit,
    /// A lock from another execution, and where it was made.
    Stale(Kind, Site),
    /// A thread that the body started with `std::thread` has used a primitive.
    Stray,
    Nondeterministic,
    Stalled(Duration),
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
    /// It can run, unless its next operation needs a mutex that is held or a thread that lives.
    Ready,
    Blocked(Blocker),
    Finished,
}

pub(crate) struct Thread {
    pub(crate) name: Option<String>,
    pub(crate) status: Status,
    pub(crate) next: Op,
    /// Where it announced its latest operation.
    pub(crate) site: Option<Site>,
    /// Its stack at that time: see `Recording`.
    pub(crate) stack: Option<Backtrace>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) panics: Panics,
    /// The object that it holds until it ends.
    pub(crate) life: ObjectId,
    /// Whether it has used a primitive that another thread has used too.
    pub(crate) has_met: bool,
    /// Whether it has begun a wait or a sleep, so that a switch away from it is no preemption.
    pub(crate) gave_way: bool,
    pub(crate) is_endless: bool,
    pub(crate) stack_size: usize,
    /// An address near the base of its stack.
    pub(super) stack_base: usize,
    /// Its code, until it starts. If it never does, none of its `Drop`s may run either.
    pub(super) job: Option<ManuallyDrop<Job>>,
    /// What `thread::current` gives.
    pub(crate) handle: Option<crate::thread::Thread>,
    pub(super) was_joined: bool,
    /// Whether the trace shows that its next operation is blocked.
    pub(super) is_seen_blocked: bool,
    /// Why its wait ended.
    pub(super) wake: Option<Wake>,
    /// Orders the waiters of a condvar.
    pub(super) waiting_since: usize,
    /// If its timer races: the deadline, and the condvar that it waits on. Its next step fires it.
    pub(super) racing: Option<(Duration, Option<ObjectId>)>,
    /// Whether its wait may end for no reason.
    pub(super) wakes_spuriously: bool,
    /// The deadline of its last wait or sleep, until it has read the clock.
    pub(super) may_overrun: Option<Duration>,
    /// The time, if its latest operation was to read it.
    pub(super) just_read: Option<Duration>,
    pub(super) spin: Spin,
    pub(super) watch: Watch,
    pub(super) turns: [usize; Question::ALL.len()],
}

/// What a replay keeps for a report.
#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) trace: Vec<Step>,
    /// By index in the trace, for the steps inside a library.
    pub(crate) stacks: BTreeMap<usize, Backtrace>,
    /// Stacks are slow to take, so they begin at this index.
    pub(crate) stacks_from: usize,
}

/// What an execution did that a search has to know of, or own up to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Notes {
    /// It used an operation that can tell when an unlock or the end of a thread happened.
    pub(crate) peeked: bool,
    /// A busy thread was made to let others run.
    pub(crate) backed_off: bool,
    /// It had a long sleep, which is never cut short.
    pub(crate) held_a_timer: bool,
    /// The clock jumped to a long timer's deadline while a thread could run.
    pub(crate) long_jump: bool,
    pub(crate) weak_ordering: Option<Site>,
    /// The latest wait whose probe read an earlier time than the real one.
    pub(crate) misled: Option<Spared>,
    /// A long timer has ended a wait that the lost-wakeup pass had no rehearsal of.
    pub(crate) unjudged_watchdog: bool,
}

pub(crate) struct Execution {
    pub(crate) rules: Rules,
    pub(crate) spared: Vec<Spared>,
    pub(crate) probe_clock: ProbeClock,
    pub(crate) recording: Option<Recording>,
    /// Grows as long as the search is alive.
    pub(super) pulse: Arc<AtomicU64>,

    // The rest starts afresh in each execution.
    pub(super) policy: Option<Box<dyn Policy>>,
    pub(crate) serial: u64,
    pub(crate) threads: Vec<Thread>,
    pub(crate) objects: Vec<Object>,
    pub(crate) current: ThreadIndex,
    /// What the running step has used, and the threads that it has woken or started.
    pub(crate) touched: Vec<Touch>,
    pub(crate) woken: Vec<ThreadIndex>,
    pub(crate) clock: Clock,
    /// How many operations have been announced.
    pub(crate) steps: usize,
    pub(super) writes: usize,
    pub(crate) schedule: Schedule,
    pub(crate) notes: Notes,
    pub(crate) verdict: Option<Verdict>,
    /// The thread whose panic ended the execution, and was excused.
    pub(crate) excused: Option<ThreadIndex>,
    pub(super) has_ended: bool,
    /// False if no thread is marked as unwinding.
    pub(super) may_be_unwinding: bool,
    /// Primitives that an earlier execution used first, such as statics, by address.
    adopted: BTreeMap<usize, ObjectId>,
}

/// How many low bits of a [`Tag`]'s stamp hold the [`ObjectId`].
const OBJECT_BITS: u32 = 24;

impl Execution {
    pub(crate) fn new(rules: Rules) -> Self {
        Execution {
            rules,
            spared: Vec::new(),
            probe_clock: ProbeClock::Earlier,
            recording: None,
            pulse: Arc::default(),
            policy: None,
            serial: 0,
            threads: Vec::new(),
            objects: Vec::new(),
            current: 0,
            touched: Vec::new(),
            woken: Vec::new(),
            clock: Clock::default(),
            steps: 0,
            writes: 0,
            schedule: Schedule::default(),
            notes: Notes::default(),
            verdict: None,
            excused: None,
            has_ended: false,
            may_be_unwinding: false,
            adopted: BTreeMap::new(),
        }
    }

    /// Forgets the last execution, and keeps its memory.
    pub(super) fn restart(&mut self, policy: Box<dyn Policy>, setup: Setup) {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        self.serial = SERIAL.fetch_add(1, Relaxed);
        self.policy = Some(policy);
        self.threads.clear();
        self.objects.clear();
        self.touched.clear();
        self.woken.clear();
        self.adopted.clear();
        let mut deviations = mem::take(&mut self.schedule.deviations);
        deviations.clear();
        self.schedule = Schedule {
            setup,
            deviations,
            ..Schedule::default()
        };
        (self.clock, self.notes) = Default::default();
        (self.current, self.steps, self.writes) = (0, 0, 0);
        (self.verdict, self.excused, self.has_ended) = (None, None, false);
        self.add_object(Kind::Clock, Location::caller());
        self.beat();
    }

    pub(super) fn add_thread(
        &mut self,
        name: Option<String>,
        stack_size: usize,
        site: Site,
        job: Job,
    ) -> ThreadIndex {
        let (index, life) = (self.threads.len(), self.add_object(Kind::Thread, site));
        self.objects[life].owner = Some((index, site));
        self.objects[life].numbered_when_made = true;
        self.threads.push(Thread {
            name,
            status: Status::Ready,
            next: Op::RESUME,
            site: None,
            stack: None,
            deadline: None,
            panics: Panics::default(),
            life,
            has_met: false,
            gave_way: false,
            is_endless: false,
            stack_size,
            stack_base: 0,
            job: Some(ManuallyDrop::new(job)),
            handle: None,
            was_joined: false,
            is_seen_blocked: false,
            wake: None,
            waiting_since: 0,
            racing: None,
            wakes_spuriously: false,
            may_overrun: None,
            just_read: None,
            spin: Spin::default(),
            watch: Watch::default(),
            turns: [0; Question::ALL.len()],
        });
        self.threads[index].is_endless =
            index > 0 && self.rules.endless.has(|| self.thread_name(index), site);
        index
    }

    fn add_object(&mut self, kind: Kind, made_at: Site) -> ObjectId {
        self.objects.push(Object::new(kind, made_at));
        self.objects.len() - 1
    }

    pub(crate) fn thread_name(&self, thread: ThreadIndex) -> String {
        (self.threads[thread].name.clone()).unwrap_or_else(|| format!("thread-{thread}"))
    }

    pub(super) fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_ended || self.verdict.is_some()
    }

    /// Ends the execution at the running thread's next point.
    pub(crate) fn give_up(&mut self, verdict: Verdict) {
        if self.verdict.is_none() {
            self.verdict = Some(verdict);
            self.track_unwinding();
        }
    }

    /// Only the running thread writes the pulse.
    fn beat(&self) {
        self.pulse.store(self.pulse.load(Relaxed) + 1, Relaxed);
    }

    /// Whether this execution was the first to use the primitive.
    pub(super) fn owns(&self, tag: &Tag) -> bool {
        tag.stamp.load(Relaxed) >> OBJECT_BITS == self.serial
    }

    /// The primitive's object, if this execution has used it.
    pub(super) fn known(&self, tag: &Tag) -> Option<ObjectId> {
        match self.owns(tag) {
            true => Some((tag.stamp.load(Relaxed) % (1 << OBJECT_BITS)) as ObjectId),
            false => self.adopted.get(&(&raw const *tag).addr()).copied(),
        }
    }

    pub(super) fn identify(&mut self, tag: &Tag) -> ObjectId {
        if let Some(object) = self.known(tag) {
            return object;
        }
        let object = self.add_object(tag.kind, tag.made_at);
        let ours = self.serial << OBJECT_BITS | object as u64;
        if (tag.stamp.compare_exchange(0, ours, Relaxed, Relaxed)).is_err() {
            self.adopted.insert((&raw const *tag).addr(), object);
            // The data behind a lock cannot be made again.
            if matches!(tag.kind, Kind::Mutex | Kind::RwLock) {
                self.give_up(Verdict::Stale(tag.kind, tag.made_at));
            }
        }
        object
    }

    /// Numbers a primitive that has just been made. A search then knows that no other thread can
    /// have had it before this step.
    pub(crate) fn introduce(&mut self, tag: &Tag) {
        let object = self.identify(tag);
        self.objects[object].numbered_when_made = true;
    }

    /// The running step uses `object`.
    pub(super) fn touch(&mut self, object: ObjectId, mode: Mode) {
        self.touched.push(Touch { object, mode });
        let (me, object) = (self.current, &mut self.objects[object]);
        let first = *object.first_user.get_or_insert(me);
        if first != me && !matches!(object.kind, Kind::Thread | Kind::Clock) {
            (self.threads[first].has_met, self.threads[me].has_met) = (true, true);
        }
    }

    pub(super) fn log(&mut self, event: Event, object: ObjectId, site: impl Into<Option<Site>>) {
        if self.verdict.is_some() {
            return;
        }
        self.schedule.note(self.current, event, object);
        if let Some(recording) = &mut self.recording {
            let (index, site) = (recording.trace.len(), site.into());
            if index >= recording.stacks_from {
                (recording.stacks).extend(site.and_then(stack_at).map(|stack| (index, stack)));
            }
            recording.trace.push(Step {
                thread: self.current,
                event,
                object,
                site,
                time: self.clock.now,
                values: None,
                digest: self.schedule.digest,
            });
        }
    }

    /// Counts an operation that the running thread is about to do, and makes it its next.
    pub(super) fn announce(&mut self, op: Op) {
        self.steps += 1;
        self.beat();
        let me = self.me();
        (me.next, me.site, me.just_read) = (op, Some(op.site), None);
        // Well short of the guard page, which must not be hit while the execution is borrowed.
        if me.stack_base.abs_diff((&raw const op).addr()) > me.stack_size {
            self.give_up(Verdict::Overflow(self.current));
        }
        if self.steps > self.rules.max_steps {
            self.give_up(Verdict::StepLimit);
        }
        self.observe(op.event, op.object(), op.site);
        self.back_off_if_busy(op);
    }

    /// What keeps `thread` from running, if anything does.
    pub(crate) fn blocker(&self, thread: ThreadIndex) -> Option<Blocker> {
        let thread = &self.threads[thread];
        match (thread.status, thread.next.target) {
            (Status::Blocked(blocker), _) => Some(blocker),
            (Status::Ready, Some(Touch { object, mode })) if mode.waits() => {
                self.objects[object].owner.map(|(owner, _)| match mode {
                    Mode::Join => Blocker::Join(owner),
                    _ => Blocker::Lock(object, Access::Exclusive),
                })
            }
            _ => None,
        }
    }
}
