//! The text of a failure: what happened, where each thread is, and the steps that led there.

use wakeproof_explore::Report;

use crate::callers::Call;
use crate::checker::REPLAY_VARIABLE;
use crate::runtime::{
    Blocker, Evidence, Execution, Kind, ObjectId, Status, Stop, ThreadIndex, Verdict,
};
use crate::token::Token;
use crate::trace::Trace;
use crate::{Failure, FailureKind};

/// How much of the trace a report shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Detail {
    LastSteps,
    Whole,
}

const NONDETERMINISTIC: &str = "the body does not replay: under the same schedule it took other \
    steps. Keep real time, random numbers, the order of a HashMap and state that outlives the body \
    out of it.";

const ENDLESS: &str = "If one is meant to live for ever, name it to Checker::allow_endless.";

const UNCHANGED_CODE: &str = "For what the model has no stand-in for, leave the imports alone and \
    run `cargo wakeproof test`.";

pub(crate) fn describe(stop: &Stop, detail: Detail) -> Failure {
    let (kind, scene) = (stop.kind(), Scene(&stop.execution));
    let token = Token::of(&stop.execution).to_string();
    let trace = Trace::of(&scene, detail);
    let report = Report::new(kind, scene.summary(stop))
        .table("Threads", scene.threads(stop))
        .table("Primitives", scene.primitives(&trace))
        .table(&trace.title(), trace.table(&scene))
        .paragraph(format!("To replay it, set {REPLAY_VARIABLE}={token}"));
    Failure {
        kind,
        report: report.to_string(),
        token,
    }
}

/// For a failure that did not happen again under its own schedule.
pub(crate) fn describe_unrepeatable(stop: &Stop) -> Failure {
    let Failure { report, token, .. } = describe(stop, Detail::LastSteps);
    Failure {
        kind: FailureKind::Misuse,
        report: format!("Misuse: {NONDETERMINISTIC}\nThis failure did not repeat:\n\n{report}"),
        token,
    }
}

/// Puts the parts of an execution into words.
pub(crate) struct Scene<'a>(pub(crate) &'a Execution);

impl Scene<'_> {
    pub(crate) fn thread(&self, thread: ThreadIndex) -> String {
        let name = self.0.thread_name(thread);
        match (0..thread).any(|earlier| self.0.thread_name(earlier) == name) {
            true => format!("{name}#{thread}"),
            false => name,
        }
    }

    pub(crate) fn object(&self, object: ObjectId) -> String {
        let objects = &self.0.objects[..=object];
        let kind = objects[object].kind;
        let number = objects.iter().filter(|it| it.kind == kind).count();
        format!("{kind:?}-{number}").to_lowercase()
    }

    fn panic(&self, thread: ThreadIndex) -> String {
        let panic = self.0.threads[thread].panics.latest.as_deref();
        format!("{} panicked{}", self.thread(thread), panic.unwrap_or(""))
    }

    fn summary(&self, stop: &Stop) -> String {
        let limit = self.0.rules.max_steps;
        let ending = match &stop.verdict {
            Verdict::Panic(last) => {
                // Often the last panic only passes on an earlier one, as `join().unwrap()` does.
                let earlier = (0..self.0.threads.len())
                    .filter(|&thread| thread != *last && self.0.threads[thread].panics.fatal);
                let panics: Vec<_> = earlier.chain([*last]).map(|it| self.panic(it)).collect();
                let is_allowed =
                    self.0.rules.allow_panics || *last == 0 && self.0.threads[0].panics.fatal;
                let hint = if is_allowed {
                    ""
                } else {
                    "\nIf it is meant to panic, use Checker::allow_panics."
                };
                return panics.join("\nAfter that, ") + hint;
            }
            Verdict::Abort(thread) => {
                let first = self.0.threads[*thread].panics.interrupted.as_deref();
                return format!(
                    "{}\nThat was in a Drop, which aborts a real program, as it was already \
                     unwinding from a panic{}",
                    self.panic(*thread),
                    first.unwrap_or("."),
                );
            }
            Verdict::Stuck if stop.kind() == FailureKind::LeakedThread => {
                format!("the body has returned, and other threads are blocked for good.\n{ENDLESS}")
            }
            Verdict::Stuck => "all threads are blocked, and no timer is pending.".into(),
            Verdict::StepLimit if stop.kind() == FailureKind::LeakedThread => {
                format!(
                    "the body has returned, and other threads still run after {limit} steps.\n{ENDLESS}"
                )
            }
            Verdict::StepLimit => format!(
                "the execution has not ended after {limit} steps. A thread spins or polls for \
                 something that never happens. If the program is just long, raise \
                 Checker::max_steps."
            ),
            Verdict::LostWakeup(evidence) => self.lost_wakeup(evidence),
            Verdict::Stale(kind, made_at) => format!(
                "the {kind:?} made at {made_at} was also used in another execution. The data behind a \
                 lock cannot be made again, so a lock cannot be a static or be made outside the body. \
                 Make it inside, or put it in a model::sync::LazyLock. {UNCHANGED_CODE}"
            ),
            Verdict::Overflow(thread) => format!(
                "{} has overflowed its stack of {} KiB. A thread gets what std would give it: see \
                 RUST_MIN_STACK and thread::Builder::stack_size.",
                self.thread(*thread),
                self.0.threads[*thread].stack_size >> 10,
            ),
            Verdict::TwoMutexes(objects, site) => {
                let [condvar, first, second] = objects.map(|object| self.object(object));
                format!(
                    "{condvar} was used with two mutexes: with {first}, and then with {second} at \
                     {site}. std may panic at that, and does on some systems."
                )
            }
            Verdict::Invariant(report) => report.clone(),
            Verdict::Stray => format!(
                "a thread that the body started with std::thread (spawn or scope) used a model \
                 primitive. Start it with wakeproof::model::thread::spawn. {UNCHANGED_CODE}"
            ),
            Verdict::Nondeterministic => NONDETERMINISTIC.into(),
            Verdict::Stalled(timeout) => format!(
                "the body has taken few steps or none in {timeout:?} of real time. It is blocked on \
                 one of std's primitives (a lock, channel, thread or sleep), or loops without using \
                 the model's. Import them from wakeproof::model, or raise Checker::stall_timeout. \
                 {UNCHANGED_CODE}"
            ),
        };
        match self.0.culprit() {
            Some(thread) => format!("{}\nAfter that, {ending}", self.panic(thread)),
            None => ending,
        }
    }

    fn lost_wakeup(&self, evidence: &Evidence) -> String {
        let rescue = match evidence.timeout {
            Some(timeout) => format!("its timeout of {timeout:?}"),
            None => "another thread's timer".into(),
        };
        format!(
            "{} could go on from its wait on {} at {}, but was not notified: only {rescue} would \
             let it see that.\nNotify after the change. If it polls on purpose, use \
             Checker::allow_polling_in with that thread's name or that line.",
            self.thread(evidence.thread),
            self.object(evidence.condvar),
            evidence.site,
        )
    }

    fn holders(&self, lock: ObjectId) -> String {
        let lock = &self.0.objects[lock];
        let owner = lock.owner.iter().map(|hold| (hold, ""));
        let holds = owner.chain(lock.readers.iter().map(|hold| (hold, " for reading")));
        let holds =
            holds.map(|(&(it, site), how)| format!("{}{how} since {site}", self.thread(it)));
        holds.collect::<Vec<_>>().join(" and ")
    }

    fn threads(&self, stop: &Stop) -> Vec<Vec<String>> {
        let row = |index: ThreadIndex| {
            let thread = &self.0.threads[index];
            let at = thread.site.map(|site| format!(" at {site}"));
            let at = at.unwrap_or_default();
            let is_dead =
                thread.panics.fatal || matches!(stop.verdict, Verdict::Panic(it) if it == index);
            let mut state = match (self.0.blocker(index), &stop.verdict) {
                (_, Verdict::LostWakeup(lost)) if lost.thread == index => {
                    format!("waits on {} at {}", self.object(lost.condvar), lost.site)
                }
                _ if is_dead => {
                    format!("panicked{}", thread.panics.latest.as_deref().unwrap_or(""))
                }
                _ if thread.status == Status::Finished => "has ended".into(),
                (None, _) if at.is_empty() => "is at its start".into(),
                (None, _) => format!("can run; last seen{at}"),
                (Some(blocker), _) => match thread.stack.as_ref().and_then(Call::of) {
                    Some(Call {
                        name,
                        line: Some(line),
                        ..
                    }) => format!("waits in {name} at {line}"),
                    Some(Call { name, .. }) => format!("waits in {name}"),
                    None => self.blocked(blocker, &at),
                },
            };
            if let Some(deadline) = thread.deadline {
                state += &format!(", for {:?} more", deadline.saturating_sub(self.0.clock.now));
            }
            if thread.panics.unwinding && !is_dead {
                let panic = thread.panics.latest.as_deref().unwrap_or("");
                state += &format!(", while unwinding from a panic{panic}");
            }
            vec![self.thread(index), state.replace('\n', " ")]
        };
        (0..self.0.threads.len()).map(row).collect()
    }

    fn blocked(&self, blocker: Blocker, at: &str) -> String {
        match blocker {
            Blocker::Lock(lock, _) => format!("waits for {}{at}", self.object(lock)),
            Blocker::Condvar(condvar) => format!("waits on {}{at}", self.object(condvar)),
            Blocker::Join(thread) => format!("joins {}{at}", self.thread(thread)),
            Blocker::Sleep => format!("sleeps{at}"),
            Blocker::BackOff => format!("spins{at}"),
        }
    }

    /// The primitives that are in use or in the steps shown.
    fn primitives(&self, trace: &Trace) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for (id, object) in self.0.objects.iter().enumerate() {
            let is_held = object.owner.is_some() || !object.readers.is_empty();
            // A library's waits are shown as its calls.
            let has_waiters = self
                .0
                .waiters(id)
                .any(|it| self.0.threads[it].stack.is_none());
            let state = match object.kind {
                Kind::Thread | Kind::Clock => continue,
                _ if is_held => format!("held by {}", self.holders(id)),
                _ if !has_waiters && !trace.shows(id) => continue,
                Kind::Mutex | Kind::RwLock => "free".into(),
                Kind::Condvar | Kind::Atomic => String::new(),
            };
            rows.push(vec![
                self.object(id),
                format!("made at {}", object.made_at),
                state,
            ]);
        }
        rows
    }
}
