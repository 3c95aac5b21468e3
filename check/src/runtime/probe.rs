//! The lost-wakeup pass: finds a waiter whose condition is true while nobody will notify it.
//!
//! Before time passes, a waiter is *probed*: woken spuriously, and shown the time at which it went
//! to sleep, so that only a change in the data can move it. It has lost a wakeup if
//!
//! - its predicate lets it go, where the wait has one; or
//! - it strays from its *rehearsal*: the steps that it took back to this same wait after a spurious
//!   wakeup at which nothing had changed. A wait with no rehearsal may be no loop, and is left alone.
//!
//! The wakeup is one that std allows, but the earlier time is not. So any other failure after a
//! probe has been shown that time is a false alarm, and the search starts again without that probe.
//! A lost wakeup found after that has to show again when the probes read the true time.

use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use super::{Blocker, Deviation, Event, Execution, Loop, ObjectId, Question, Site, Status};
use super::{ThreadIndex, Turn, Verdict, Wake};

/// The most distinct steps that a rehearsal may have.
const LONGEST_REHEARSAL: usize = 32;

/// Only [`Evidence::control`] answers `Question::Wait` with more than this: the excess is how many
/// times to probe at once.
const LAST_FAULT: usize = super::waits::RACE;

/// After this many false alarms on one line, all its waits are left alone.
const MOST_FALSE_ALARMS: usize = 6;

/// A deadline that is worked out twice in floating point may differ by this much.
const ROUNDING: Duration = Duration::from_micros(1);

/// What a probed waiter reads on the clock.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProbeClock {
    /// The time at which it went to sleep.
    Earlier,
    True,
}

type Path = Vec<(Discriminant<Event>, Site)>;

/// One call of a wait.
struct Wait {
    condvar: ObjectId,
    mutex: ObjectId,
    style: Loop,
    site: Site,
    timeout: Option<Duration>,
    called: Moment,
    /// When its timer started.
    since: Duration,
    /// Its `Question::Wait`, and how many deviations came before its last look at the data.
    turn: Turn,
    deviations: usize,
    rehearsal: Option<Path>,
    /// Whether others changed something after the wakeup that led to this wait.
    overtaken: bool,
    probed_at: Option<Duration>,
    probes: usize,
}

impl Wait {
    fn can_be_judged(&self) -> bool {
        self.style == Loop::Predicate || self.rehearsal.is_some()
    }

    fn deadline(&self) -> Option<Duration> {
        (self.timeout).map(|timeout| self.since.saturating_add(timeout))
    }
}

/// What one thread can have seen of the others.
#[derive(Clone, Copy, PartialEq)]
struct Moment {
    time: Duration,
    writes_by_others: usize,
}

#[derive(Default)]
enum Phase {
    #[default]
    Unwatched,
    Rehearsing {
        path: Path,
        woke: Moment,
        /// How many deviations came before that wakeup.
        deviations: usize,
    },
    Probed(Moment),
    /// Back at a wait after a probe.
    Resuming,
}

/// What the pass knows of one thread.
#[derive(Default)]
pub(super) struct Watch {
    wait: Option<Wait>,
    phase: Phase,
    writes: usize,
    /// The step count at its latest wait, and at its latest write.
    waited_at: usize,
    wrote_at: usize,
    /// How many deviations there were when its predicate was last asked.
    asked_at: usize,
}

/// A lost wakeup.
#[derive(Clone, Debug)]
pub(crate) struct Evidence {
    pub(crate) thread: ThreadIndex,
    pub(crate) condvar: ObjectId,
    pub(crate) site: Site,
    pub(crate) timeout: Option<Duration>,
    probes: usize,
    turn: Turn,
    deviations: usize,
    /// Whether the probe was a control's, made as the wait began.
    at_once: bool,
}

/// A wait that the pass has been shown to misjudge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spared(Site, Turn);

impl Evidence {
    pub(crate) fn spare(&self) -> Spared {
        Spared(self.site, self.turn)
    }

    /// The same schedule up to the wait, then as many probes before anything can change. If they
    /// find a lost wakeup too, the loop counts its rounds and this was a false alarm.
    pub(crate) fn control(&self, deviations: &[Deviation]) -> Vec<Deviation> {
        let probes = Deviation {
            turn: self.turn,
            answer: LAST_FAULT + self.probes,
        };
        [&deviations[..self.deviations], &[probes]].concat()
    }

    pub(crate) fn is_from_control(&self) -> bool {
        self.at_once
    }
}

impl Execution {
    fn moment(&self) -> Moment {
        Moment {
            time: self.clock.now,
            writes_by_others: self.writes - self.threads[self.current].watch.writes,
        }
    }

    /// The current thread has changed shared data, or at least could have.
    pub(crate) fn wrote(&mut self, site: Site) {
        self.observe(Event::Write, None, site);
        self.writes += 1;
        let step = self.steps;
        let me = self.me();
        me.spin.writes();
        me.watch.writes += 1;
        me.watch.wrote_at = step;
    }

    /// Whether the current thread is being probed, and nothing else has happened since.
    pub(super) fn is_probed(&self) -> bool {
        matches!(self.threads[self.current].watch.phase, Phase::Probed(at) if at == self.moment())
    }

    /// What the current thread reads on the clock.
    pub(super) fn apparent_time(&mut self) -> Duration {
        if self.probe_clock == ProbeClock::True {
            return self.clock.now;
        }
        match &self.threads[self.current].watch.wait {
            Some(wait) if self.is_probed() && wait.called.time < self.clock.now => {
                self.notes.misled = Some(Spared(wait.site, wait.turn));
                wait.called.time
            }
            _ => self.clock.now,
        }
    }

    fn report_lost_wakeup(&mut self) {
        let thread = self.current;
        if let Some(wait) = &self.threads[thread].watch.wait {
            self.give_up(Verdict::LostWakeup(Evidence {
                thread,
                condvar: wait.condvar,
                site: wait.site,
                timeout: wait.timeout,
                probes: wait.probes + 1,
                turn: wait.turn,
                deviations: wait.deviations,
                at_once: wait.probed_at.is_none(),
            }));
        }
    }

    /// Follows an operation of the current thread, other than a wait.
    pub(super) fn observe(&mut self, event: Event, object: Option<ObjectId>, site: Site) {
        if matches!(self.me().watch.phase, Phase::Unwatched | Phase::Resuming) {
            return;
        }
        let (step, probed) = ((discriminant(&event), site), self.is_probed());
        let now = self.moment();
        let Watch { wait, phase, .. } = &mut self.me().watch;
        // Once the data has changed, a condition may read further than it did, and a loop may work
        // out its timeout in another way. A change comes as an `Event::Write` of its own.
        let only_looks = match event {
            Event::ReadClock | Event::Atomic(_) | Event::Peek => true,
            Event::Lock(_) | Event::TryLock => object != wait.as_ref().map(|it| it.mutex),
            _ => false,
        };
        match (phase, wait.as_ref().and_then(|it| it.rehearsal.as_ref())) {
            // It may be acting on a change, unless it has been seen to write here without one.
            (&mut Phase::Rehearsing { woke, .. }, earlier)
                if event == Event::Write
                    && woke != now
                    && !earlier.is_some_and(|path| path.contains(&step)) =>
            {
                self.me().watch.phase = Phase::Unwatched;
            }
            (Phase::Rehearsing { path, .. }, _) if path.contains(&step) => {}
            (Phase::Rehearsing { path, .. }, _) if path.len() < LONGEST_REHEARSAL => {
                path.push(step)
            }
            (Phase::Probed(_), Some(rehearsal)) if probed => {
                if !only_looks && !rehearsal.contains(&step) {
                    self.report_lost_wakeup();
                }
            }
            (Phase::Probed(_), None) if probed => {}
            (phase, _) => *phase = Phase::Unwatched,
        }
    }

    /// The current thread is about to ask the predicate of a wait.
    pub(crate) fn observe_predicate(&mut self) {
        self.me().watch.asked_at = self.schedule.deviations.len();
    }

    /// The current thread has left its wait loop for good: it ends, or its predicate let it go.
    pub(crate) fn observe_exit(&mut self) {
        if self.is_probed() {
            self.report_lost_wakeup();
        }
        self.me().watch.phase = Phase::Unwatched;
    }

    pub(super) fn observe_wait(
        &mut self,
        condvar: ObjectId,
        mutex: ObjectId,
        timeout: Option<Duration>,
        style: Loop,
        site: Site,
    ) {
        let mut wait = Wait {
            condvar,
            mutex,
            style,
            site,
            timeout,
            called: self.moment(),
            since: self.clock.now,
            turn: self.next_turn(self.current, Question::Wait),
            deviations: match style {
                Loop::Predicate => self.me().watch.asked_at,
                _ => self.schedule.deviations.len(),
            },
            rehearsal: None,
            overtaken: false,
            probed_at: None,
            probes: 0,
        };
        let (probed, probe_clock) = (self.is_probed(), self.probe_clock);
        let watch = &mut self.me().watch;
        match (std::mem::take(&mut watch.phase), &mut watch.wait) {
            (Phase::Probed(_), Some(last)) if probed => {
                // Only a timeout that is worked out from the true time counts from now.
                if probe_clock == ProbeClock::Earlier || timeout == last.timeout {
                    wait.since = last.since;
                }
                // A timer thread that now wants to wake sooner should have been told.
                let sooner = (wait.deadline().zip(last.deadline()))
                    .is_some_and(|(new, old)| old.saturating_sub(new) > ROUNDING);
                if style == Loop::Handwritten && sooner
                    || last.style != Loop::Predicate && last.condvar != condvar
                {
                    return self.report_lost_wakeup();
                }
                // It carries on as if it had never woken.
                wait.rehearsal = last.rehearsal.take().filter(|_| last.site == site);
                wait.called = last.called;
                (wait.turn, wait.deviations) = (last.turn, last.deviations);
                (wait.probed_at, wait.probes) = (last.probed_at, last.probes + 1);
                watch.phase = Phase::Resuming;
            }
            (
                Phase::Rehearsing {
                    mut path,
                    woke,
                    deviations,
                },
                Some(last),
            ) if (last.condvar, last.site, last.called) == (condvar, site, woke)
                && woke.time == wait.called.time =>
            {
                // A loop that unlocks on its way back may have looked before that change.
                if woke != wait.called {
                    (wait.overtaken, wait.deviations) = (true, deviations);
                    path.extend(last.rehearsal.take().into_iter().flatten());
                }
                wait.rehearsal = Some(path);
            }
            _ => {}
        }
        watch.wait = Some(wait);
        self.me().watch.waited_at = self.steps + 1;
    }

    /// When the current thread's wait first began, if it is only back from a probe. Otherwise it
    /// begins `now`.
    pub(super) fn resume_probed_wait(&mut self, now: Duration) -> Option<Duration> {
        let watch = &mut self.me().watch;
        let wait = watch.wait.as_mut()?;
        if let Phase::Resuming = std::mem::take(&mut watch.phase) {
            return Some(wait.since);
        }
        wait.since = now;
        None
    }

    pub(super) fn probes_at_once(&self) -> bool {
        let wait = self.threads[self.current].watch.wait.as_ref();
        wait.is_some_and(|wait| self.scripted(wait.turn) > Some(LAST_FAULT + wait.probes))
    }

    pub(super) fn observe_wake(&mut self, wake: Wake) {
        if wake == Wake::TimedOut && self.is_long_timer_due() && !self.rules.allow_polling {
            let wait = self.threads[self.current].watch.wait.as_ref();
            self.notes.unjudged_watchdog |=
                wait.is_some_and(|wait| wait.style == Loop::Handwritten && !wait.can_be_judged());
        }
        let (moment, deviations) = (self.moment(), self.schedule.deviations.len());
        let watch = &mut self.me().watch;
        let style = watch.wait.as_ref().map(|wait| wait.style);
        watch.phase = match wake {
            Wake::Probed => Phase::Probed(moment),
            Wake::Spurious if style == Some(Loop::Handwritten) => Phase::Rehearsing {
                path: Path::new(),
                woke: moment,
                deviations,
            },
            _ => Phase::Unwatched,
        };
    }

    /// No thread can run, and time is about to pass to `next`. True if a waiter was woken instead.
    pub(super) fn probe_a_waiter(&mut self, next: Duration) -> bool {
        if self.rules.allow_polling {
            return false;
        }
        for thread in 0..self.threads.len() {
            let Some(Spared(site, wait)) = self.worth_probing(thread, next) else {
                continue;
            };
            if let Some(wait) = &mut self.threads[thread].watch.wait {
                wait.probed_at = Some(self.clock.now);
            }
            let turn = self.take_turn(thread, Question::Spare);
            let on_this_line = || self.spared.iter().filter(|it| it.0 == site);
            let spared = on_this_line().any(|it| it.1 == wait)
                || on_this_line().count() >= MOST_FALSE_ALARMS
                || self.scripted(turn).is_some();
            self.record(turn, spared.into(), 0);
            if !spared {
                self.wake(thread, Wake::Probed);
                return true;
            }
        }
        false
    }

    fn worth_probing(&self, waiter: ThreadIndex, next: Duration) -> Option<Spared> {
        let thread = &self.threads[waiter];
        let wait = thread.watch.wait.as_ref()?;
        // A thread that was blocked on the mutex writes without starting another step.
        let has_news = wait.overtaken
            || self.steps > thread.watch.waited_at
            || self.writes - thread.watch.writes > wait.called.writes_by_others;
        let can_be_judged = matches!(thread.status, Status::Blocked(Blocker::Condvar(_)))
            && wait.can_be_judged()
            && wait.probed_at != Some(self.clock.now)
            && self.objects[wait.mutex].owner.is_none()
            && has_news
            && !(self.rules.polling).has(|| self.thread_name(waiter), wait.site);
        // A writer that will run again before the waiter's timer fires may yet notify.
        let is_due = thread.deadline == Some(next);
        let may_notify = |writer: ThreadIndex| {
            let other = &self.threads[writer];
            writer != waiter
                && other.watch.writes > 0
                && match other.status {
                    Status::Blocked(Blocker::BackOff) if other.spin.interrupted_writing => true,
                    _ => !is_due && self.waits_for_time(writer, waiter),
                }
                && (wait.overtaken || other.watch.wrote_at + 1 >= thread.watch.waited_at)
        };
        (can_be_judged && !(0..self.threads.len()).any(may_notify))
            .then_some(Spared(wait.site, wait.turn))
    }

    /// Whether `thread` is held up by a timer, its own or another's, other than that of `waiter`.
    fn waits_for_time(&self, mut thread: ThreadIndex, waiter: ThreadIndex) -> bool {
        for _ in &self.threads {
            thread = match self.blocker(thread) {
                _ if thread == waiter => return false,
                Some(Blocker::Join(other)) => other,
                Some(Blocker::Lock(lock, _)) => {
                    let lock = &self.objects[lock];
                    match lock.owner.or(lock.readers.first().copied()) {
                        Some((holder, _)) => holder,
                        None => return false,
                    }
                }
                // Any thread with a timer may be the one to notify it.
                Some(Blocker::Condvar(_)) if self.threads[thread].deadline.is_none() => {
                    let mut timers = self.threads.iter().enumerate();
                    return timers.any(|(other, it)| other != waiter && it.deadline.is_some());
                }
                _ => return self.threads[thread].deadline.is_some(),
            };
        }
        false
    }
}
