//! The hand-over from one step to the next.

use std::any::Any;

use super::Verdict;
use super::event::CLOCK;
use super::{Blocker, Deviation, Event, Execution, Mode, Op, Question, Status, ThreadIndex, Turn};
use crate::callers::stack_at;

/// Makes the choices of one execution.
pub(crate) trait Policy: Any + Send {
    /// Which thread takes the next step. At least one can. `None` leaves it to the default.
    fn pick(&mut self, execution: &Execution, turn: Turn) -> Option<ThreadIndex>;

    /// One of `0..options`, where 0 is the default.
    fn answer(&mut self, turn: Turn, options: usize) -> usize;

    /// What a replay's script has for this turn.
    fn scripted(&self, _turn: Turn) -> Option<usize> {
        None
    }

    /// The current thread has taken a step, with the effects in `touched` and `woken`.
    fn after_step(&mut self, _execution: &Execution) {}

    /// No thread can run. Whatever follows is ordered after all that came before.
    fn at_rest(&mut self, _execution: &Execution) {}

    /// Whether an earlier execution has run this very step, after the same steps.
    fn is_repeating(&self) -> bool {
        false
    }
}

impl Execution {
    fn consult<R>(&mut self, ask: impl FnOnce(&mut dyn Policy, &Execution) -> R) -> R {
        let mut policy = self
            .policy
            .take()
            .expect("a running execution has a policy");
        let result = ask(&mut *policy, self);
        self.policy = Some(policy);
        result
    }

    pub(super) fn scripted(&self, turn: Turn) -> Option<usize> {
        self.policy.as_ref()?.scripted(turn)
    }

    pub(crate) fn is_repeating(&self) -> bool {
        self.policy.as_ref().is_some_and(|it| it.is_repeating())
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
        if answer != default {
            self.schedule.deviations.push(Deviation { turn, answer });
        }
    }

    /// Has the policy pick one of `0..options` for `thread`.
    pub(crate) fn ask(&mut self, thread: ThreadIndex, question: Question, options: usize) -> usize {
        let turn = self.take_turn(thread, question);
        let answer = self.consult(|policy, _| policy.answer(turn, options));
        self.record(turn, answer, 0);
        answer
    }

    #[inline]
    pub(crate) fn can_run(&self, thread: ThreadIndex) -> bool {
        self.threads.get(thread).is_some_and(|thread| {
            let is_free = |object: usize| self.objects[object].owner.is_none();
            thread.racing.is_some()
                || matches!(thread.status, Status::Ready)
                    && (thread.next.target).is_none_or(|it| !it.mode.waits() || is_free(it.object))
        })
    }

    pub(crate) fn runnable(&self) -> impl Iterator<Item = ThreadIndex> {
        (0..self.threads.len()).filter(|&thread| self.can_run(thread))
    }

    /// What `thread` would do if it were picked.
    pub(crate) fn next_op(&self, thread: ThreadIndex) -> Op {
        let thread = &self.threads[thread];
        match thread.racing {
            Some(_) => Op::on(CLOCK, Mode::Write, Event::TimerFires, thread.next.site),
            None => thread.next,
        }
    }

    pub(super) fn unblock(&mut self, thread: ThreadIndex) {
        self.threads[thread].status = Status::Ready;
        // A racing timer fires whether or not its thread is woken first.
        if thread != self.current && self.threads[thread].racing.is_none() {
            self.woken.push(thread);
        }
    }

    /// Ends the current thread's step, and makes `current` the thread that takes the next.
    pub(super) fn pick_next(&mut self) {
        self.track_unwinding();
        if self.verdict.is_some() {
            return;
        }
        self.log_if_blocked();
        self.consult(|policy, execution| policy.after_step(execution));
        self.start_step();
    }

    pub(super) fn start_step(&mut self) {
        while let Some(default) = self.default_thread() {
            self.touched.clear();
            self.woken.clear();
            let turn = self.take_turn(self.current, Question::Next);
            let picked = self.consult(|policy, execution| policy.pick(execution, turn));
            self.current = picked.unwrap_or(default);
            self.record(turn, self.current, default);
            (self.me().gave_way, self.me().is_seen_blocked) = (false, false);
            if !self.fire_racing_timer() {
                return;
            }
            self.consult(|policy, execution| policy.after_step(execution));
        }
    }

    /// Lets time pass until some thread can run. `None` if the execution is over.
    fn default_thread(&mut self) -> Option<ThreadIndex> {
        while !self.is_over() {
            if self.can_run(self.current) {
                return Some(self.current);
            }
            if let Some(first) = self.runnable().next() {
                return Some(first);
            }
            self.come_to_rest();
        }
        None
    }

    fn log_if_blocked(&mut self) {
        let Some(blocker) = self.blocker(self.current) else {
            return;
        };
        let Op { site, .. } = self.me().next;
        if let (Blocker::Lock(lock, _), None) = (blocker, self.me().wake) {
            self.me().is_seen_blocked = true;
            self.log(Event::Contended, lock, site);
        }
        if (self.recording.as_ref()).is_some_and(|it| it.trace.len() >= it.stacks_from) {
            self.me().stack = stack_at(site);
        }
    }

    /// A thread may have been preempted at a lock that was free at the time.
    fn log_the_stuck(&mut self) {
        let last = self.current;
        for thread in 0..self.threads.len() {
            if let Some(Blocker::Lock(..)) = self.blocker(thread)
                && !self.threads[thread].is_seen_blocked
            {
                self.current = thread;
                self.log_if_blocked();
            }
        }
        self.current = last;
    }

    /// No thread can run: either that is the end, or time has to pass.
    fn come_to_rest(&mut self) {
        self.consult(|policy, execution| policy.at_rest(execution));
        for thread in &mut self.threads {
            thread.spin.rest();
            thread.gave_way = true;
        }
        if (self.threads.iter()).all(|it| it.status == Status::Finished || it.is_endless) {
            self.has_ended = true;
        } else if let Some(next) = self.threads.iter().filter_map(|it| it.deadline).min() {
            if next <= self.clock.now || !self.probe_a_waiter(next) {
                self.let_time_pass(next);
            }
        } else {
            self.log_the_stuck();
            self.give_up(Verdict::Stuck);
        }
    }
}
