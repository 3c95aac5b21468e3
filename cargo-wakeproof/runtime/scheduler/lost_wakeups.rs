//! Finds a waiter that could have gone on, and that only its timeout woke.
//!
//! A run logs each timed wait that runs out as a suspect, and the command has the run made again to
//! examine one. The waiter then makes two *trials*: in a forked copy of the process it wakes
//! spuriously and runs alone until it blocks again. One trial is made as the wait begins, and one
//! just before it times out. The clock shows the same time in both, so they differ only by what other
//! threads have done meanwhile. If the first goes back to the wait and the second gets on with
//! something, a notification was due.

use std::collections::BTreeSet;

use super::clock::MICROSECOND;
use super::{Blocker, Effect, Scheduler, Step};
use crate::protocol::{Ending, Examine, Moment, Record, Site, Suspect, ThreadId};
use crate::sys::{Stack, os};
use crate::wire::{Wire, wire};

const MOST_SUSPECTS: usize = 256;
const MOST_TRIAL_STEPS: usize = 20_000;

wire! {
    /// What a waiter did in a trial.
    #[derive(Default)]
    pub struct Trial {
        /// Where it changed an atomic, notified, or did input or output.
        pub actions: Vec<Site>,
        pub clock_readings: Vec<Site>,
        /// Whether it met a lock that another thread holds. Its next steps then show nothing.
        pub contended: bool,
        /// The wait that it came to, unless it ended, slept or joined a thread.
        pub wait: Option<FutexWait>,
    }

    #[derive(Copy)]
    pub struct FutexWait {
        pub address: usize,
        pub site: Site,
        pub deadline: Option<u64>,
    }
}

#[derive(Default)]
pub struct Examination {
    /// The timed waits that each thread has come to.
    arrivals: BTreeSet<(ThreadId, Site)>,
    suspects: usize,
    subject: Option<Subject>,
    /// In a copy: the trial so far, and its number of steps.
    trial: Option<(Trial, usize)>,
    /// In a copy: what the clock's next readings are, last first.
    readings: Vec<u64>,
}

/// The wait that is being examined.
struct Subject {
    at: Moment,
    since: u64,
    address: usize,
    site: Site,
    /// The first trial.
    control: Trial,
    is_first_arrival: bool,
    is_timing_out: bool,
}

impl Trial {
    fn returns_to(&self, address: usize, site: Site) -> bool {
        (self.wait).is_some_and(|wait| (wait.address, wait.site) == (address, site))
    }

    /// Whether it got on with something that `control`, which went back to the wait, did not.
    fn gets_further_than(&self, control: &Trial) -> bool {
        let has_more = |ours: &[Site], theirs: &[Site]| ours.iter().any(|it| !theirs.contains(it));
        let (Some(now), Some(before)) = (self.wait, control.wait) else {
            return true;
        };
        // A deadline that is worked out twice in floating point may differ a little.
        let is_sooner = (now.deadline.zip(before.deadline))
            .is_some_and(|(now, before)| now + MICROSECOND < before);
        // `wait_timeout_while` reads the clock at another place when it is called afresh.
        let started_over =
            now.site == before.site && has_more(&self.clock_readings, &control.clock_readings);
        let acted = has_more(&self.actions, &control.actions);
        acted || started_over || is_sooner && now.address == before.address
    }
}

impl Scheduler {
    pub(super) fn arrive_at(&mut self, site: Site) -> (Site, bool) {
        (site, self.examination.arrivals.insert((self.current, site)))
    }

    /// Time is about to pass to `time`. Returns the examined thread, if its wait ends by then.
    pub(super) fn note_timeouts(&mut self, time: u64) -> Option<ThreadId> {
        let due = self.timers().take_while(|&(deadline, _)| deadline <= time);
        for (_, thread) in Vec::from_iter(due) {
            let wait = self.wait_of(thread)?;
            let Some((site, is_first)) = wait.site else {
                continue;
            };
            let may_have_news = wait.step < self.totals.steps || is_first;
            let step = self.threads[thread].steps;
            let at = Moment { thread, step };
            if let Some(subject) = self.examination.subject.as_mut().filter(|it| it.at == at) {
                subject.is_timing_out = true;
                return Some(thread);
            }
            if may_have_news && self.totals.threads > 1 && self.examination.suspects < MOST_SUSPECTS
            {
                self.examination.suspects += 1;
                let suspect = Suspect { at, site };
                self.log.append(&Record::Suspect { suspect });
            }
        }
        None
    }

    /// The current thread is about to begin a timed wait. True in the copy that is to wake at once.
    pub fn try_before_waiting(&mut self, address: usize, stack: Stack) -> bool {
        let mut at = self.now_at();
        at.step += 1;
        let is_first = |site| !self.examination.arrivals.contains(&(at.thread, site));
        let is_examined = match self.plan.examine {
            Examine::Nothing => false,
            Examine::Wait { at: wanted, .. } => at == wanted,
            Examine::FirstAt { site } => site == stack.site() && is_first(site),
        };
        if !is_examined || self.is_trial() {
            return false;
        }
        let (is_first_arrival, since) = (is_first(stack.site()), self.clock.now);
        let trial = self.make_trial(since);
        if self.is_trial() {
            return true;
        }
        let Some(control) = trial.filter(|it| !it.contended) else {
            self.end(Ending::Cleared);
        };
        let site = stack.site();
        if let Examine::FirstAt { .. } = self.plan.examine {
            self.end(match control.returns_to(address, site) {
                true => Ending::InLoop,
                false => Ending::Cleared,
            });
        }
        self.examination.subject = Some(Subject {
            at,
            since,
            address,
            site,
            control,
            is_first_arrival,
            is_timing_out: false,
        });
        false
    }

    /// The current thread has the turn again after a timed wait. True in the copy that is to take
    /// that for a spurious wakeup. The run itself ends here, if this was the examined wait.
    pub fn try_after_waiting(&mut self) -> bool {
        let Some(subject) = self.examination.subject.take_if(|it| it.is_timing_out) else {
            return false;
        };
        let trial = self.make_trial(subject.since);
        if self.is_trial() {
            return true;
        }
        let Some(trial) = trial.filter(|it| !it.contended) else {
            self.end(Ending::Cleared);
        };
        let goes_back = |trial: &Trial| trial.returns_to(subject.address, subject.site);
        let lost = Ending::LostWakeup {
            thread: self.current,
        };
        // A waiter that could have gone on from the start has missed a change just before it began
        // to wait, if the wait is in a loop. But a loop also ends at its deadline or its last attempt.
        let missed_a_change = subject.is_first_arrival
            && subject.control.clock_readings.is_empty()
            && !goes_back(&subject.control)
            && !goes_back(&trial);
        self.end(match self.plan.examine {
            _ if goes_back(&subject.control) && trial.gets_further_than(&subject.control) => lost,
            Examine::Wait { loops: true, .. } if missed_a_change => lost,
            _ if missed_a_change => Ending::LostIfInLoop,
            _ => Ending::Cleared,
        })
    }

    /// Forks. The copy returns at once, with the clock at `time`. The original returns what the copy
    /// did, unless that panicked or came to no end.
    fn make_trial(&mut self, time: u64) -> Option<Trial> {
        let start = self.log.len();
        if os::fork_for_trial(&self.log) {
            self.clock.now = time;
            self.examination.trial = Some((Trial::default(), 0));
            return None;
        }
        Trial::take(&mut self.log.split_off(start).into_iter())
    }

    #[inline]
    pub fn is_trial(&self) -> bool {
        self.examination.trial.is_some()
    }

    /// Makes the trial's next reading of the clock show `deadline`, and no later one.
    pub fn feign_timeout(&mut self, deadline: u64) {
        self.examination.readings = vec![self.clock.now, deadline];
    }

    pub(super) fn trial_step(&mut self, step: Step, stack: Stack) {
        let Some((trial, steps)) = &mut self.examination.trial else {
            return;
        };
        *steps += 1;
        match step {
            _ if *steps > MOST_TRIAL_STEPS => os::exit(0),
            Step::After {
                effect: Effect::Refused,
                ..
            } => trial.contended = true,
            Step::After {
                effect: Effect::Unchanged,
                ..
            } => {}
            Step::After { .. } | Step::Notified => trial.actions.push(stack.site()),
            Step::ReadClock => {
                trial.clock_readings.push(stack.site());
                self.clock.now = self.examination.readings.pop().unwrap_or(self.clock.now);
            }
            _ => {}
        }
    }

    /// Ends a trial, if this is one, at a wait.
    pub(super) fn end_trial_at(&mut self, blocker: &Blocker, deadline: Option<u64>, stack: Stack) {
        if let (Some((trial, _)), &Blocker::Futex { address, .. }) =
            (&mut self.examination.trial, blocker)
        {
            // std takes a condition variable's lock back unseen, and may have blocked on that.
            trial.contended |= trial.actions.is_empty() && deadline.is_none();
            trial.wait = Some(FutexWait {
                address,
                site: stack.site(),
                deadline,
            });
        }
        self.leave_trial();
    }

    /// Ends a trial, if this is one: its thread is about to do what a copy cannot.
    pub fn leave_trial(&mut self) {
        if let Some((trial, _)) = &self.examination.trial {
            self.log.append(trial);
            os::exit(0);
        }
    }
}
