//! The text of a failure: what happened, where each thread is, and the steps that led there.

use super::callers::caller;
use super::checker::REPLAY_VARIABLE;
use super::coverage::counted;
use super::runtime::{Access, Blocker, Event, Evidence, Execution, Kind, ObjectId, Status, Step};
use super::runtime::{Stop, ThreadIndex, Verdict, Wake};
use super::token::Token;
use super::{Failure, FailureKind};

/// How many of the last steps are shown.
pub(crate) const STEPS_SHOWN: usize = 40;

const NONDETERMINISTIC: &str = "the body does not replay: under the same schedule it took other \
    steps. Keep real time, random numbers, the order of a HashMap and state that outlives the body \
    out of it.";

pub(crate) fn describe(stop: &Stop) -> Failure {
    let (kind, scene) = (stop.kind(), Scene(&stop.execution));
    let token = Token::of(&stop.execution).to_string();
    let sections = [
        format!("{kind}: {}", scene.summary(stop)),
        section("Threads", scene.threads(stop)),
        section("Primitives", scene.primitives()),
        scene.schedule(),
        format!("To replay it, set {REPLAY_VARIABLE}={token}"),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|it| !it.is_empty()).collect();
    Failure {
        kind,
        report: sections.join("\n\n"),
        token,
    }
}

/// For a failure that did not happen again under its own schedule.
pub(crate) fn describe_unrepeatable(stop: &Stop) -> Failure {
    let Failure { report, token, .. } = describe(stop);
    Failure {
        kind: FailureKind::Misuse,
        report: format!("Misuse: {NONDETERMINISTIC}\nThis failure did not repeat:\n\n{report}"),
        token,
    }
}

fn section(title: &str, rows: Vec<Vec<String>>) -> String {
    let Some(first) = rows.first() else {
        return String::new();
    };
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..first.len()).filter_map(width).collect();
    let mut text = format!("{title}:");
    for row in &rows {
        let cells = (row.iter().zip(&widths)).map(|(cell, &width)| format!("  {cell:width$}"));
        text += "\n";
        text += cells.collect::<String>().trim_end();
    }
    text
}

struct Scene<'a>(&'a Execution);

impl Scene<'_> {
    fn thread(&self, thread: ThreadIndex) -> String {
        let threads = &self.0.threads;
        match &threads[thread].name {
            Some(name)
                if threads[..thread]
                    .iter()
                    .any(|it| it.name.as_ref() == Some(name)) =>
            {
                format!("{name}#{thread}")
            }
            Some(name) => name.clone(),
            None => format!("thread-{thread}"),
        }
    }

    fn object(&self, object: ObjectId) -> String {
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
                return panics.join("\nAfter that, ");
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
                "the body has returned, and other threads are blocked for good.".into()
            }
            Verdict::Stuck => "all threads are blocked, and no timer is pending.".into(),
            Verdict::StepLimit if stop.kind() == FailureKind::LeakedThread => {
                format!("the body has returned, and other threads still run after {limit} steps.")
            }
            Verdict::StepLimit => format!(
                "the execution has not ended after {limit} steps. A thread spins or polls for \
                 something that never happens. If the program is just long, raise \
                 Checker::max_steps."
            ),
            Verdict::LostWakeup(evidence) => self.lost_wakeup(evidence),
            Verdict::Stale(kind, made_at) => format!(
                "the {kind:?} made at {made_at} was also used in another execution. A model \
                 primitive cannot be kept in a static or made outside the body: make it inside."
            ),
            Verdict::Invariant(report) => report.clone(),
            Verdict::Stray => "a thread that the body started with std::thread (spawn or scope) \
                used a model primitive. Start it with wakeproof::model::thread::spawn."
                .into(),
            Verdict::Nondeterministic => NONDETERMINISTIC.into(),
            Verdict::Stalled(timeout) => format!(
                "the body has taken few steps or none in {timeout:?} of real time, the last of them \
                 in {}. It is blocked on one of std's primitives (a lock, channel, thread or sleep), \
                 or loops without using the model's. Import them from wakeproof::model, or raise \
                 Checker::stall_timeout.",
                self.thread(self.0.current),
            ),
            Verdict::Beyond(why) => format!("{why}, and shuttle is turned off."),
        };
        match stop.culprit() {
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
             Checker::allow_polling.",
            self.thread(evidence.thread),
            self.object(evidence.condvar),
            evidence.site,
        )
    }

    fn holders(&self, lock: ObjectId) -> String {
        let holders = self.0.objects[lock].holders.iter();
        let holders = holders.map(|&(thread, access, site)| {
            let how = match access {
                Access::Shared => " for reading",
                Access::Exclusive => "",
            };
            format!("{}{how} since {site}", self.thread(thread))
        });
        holders.collect::<Vec<_>>().join(" and ")
    }

    fn threads(&self, stop: &Stop) -> Vec<Vec<String>> {
        let row = |index: ThreadIndex| {
            let thread = &self.0.threads[index];
            let at = thread.site.map(|site| format!(" at {site}"));
            let at = at.unwrap_or_default();
            let mut state = match (thread.status, &stop.verdict) {
                (_, Verdict::LostWakeup(lost)) if lost.thread == index => {
                    format!("waits on {} at {}", self.object(lost.condvar), lost.site)
                }
                _ if thread.panics.fatal => {
                    format!("panicked{}", thread.panics.latest.as_deref().unwrap_or(""))
                }
                (Status::Finished, _) => "has ended".into(),
                (Status::Runnable, _) if at.is_empty() => "is at its start".into(),
                (Status::Runnable, _) => format!("can run; last seen{at}"),
                (Status::Blocked(blocker), _) => match thread.stack.as_ref().and_then(caller) {
                    Some(line) => self.blocked(blocker, &format!(" at {line} (inside,{at})")),
                    None => self.blocked(blocker, &at),
                },
            };
            if let Some(deadline) = thread.deadline {
                state += &format!(", for {:?} more", deadline.saturating_sub(self.0.clock.now));
            }
            if thread.panics.unwinding {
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

    fn shown(&self) -> &[Step] {
        &self.0.trace[self.0.trace.len().saturating_sub(STEPS_SHOWN)..]
    }

    /// The primitives that are in use or in the steps shown.
    fn primitives(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for (id, object) in self.0.objects.iter().enumerate() {
            let in_use = !object.holders.is_empty() || !object.waiters.is_empty();
            let shown = self.shown().iter().any(|step| step.object == id);
            if object.kind != Kind::Internal && (in_use || shown) {
                let state = match object.kind {
                    _ if !object.holders.is_empty() => format!("held by {}", self.holders(id)),
                    Kind::Mutex | Kind::RwLock => "free".into(),
                    _ => String::new(),
                };
                let made = format!("made at {}", object.made_at);
                rows.push(vec![self.object(id), made, state]);
            }
        }
        rows
    }

    /// A column for each thread that appears, then the line.
    fn schedule(&self) -> String {
        let (shown, all) = (self.shown(), self.0.trace.len());
        if shown.is_empty() {
            return String::new();
        }
        let mut columns: Vec<_> = shown.iter().map(|step| step.thread).collect();
        columns.sort_unstable();
        columns.dedup();
        let header = columns.iter().map(|&thread| self.thread(thread));
        let mut rows = vec![header.chain([String::new()]).collect()];
        for (index, step) in (all - shown.len()..).zip(shown) {
            let cells = columns.iter().map(|&thread| match thread == step.thread {
                true => self.step(step),
                false => ".".into(),
            });
            let own = step.site.map(|it| format!("{}:{}", it.file(), it.line()));
            let line = self.0.stacks.get(&index).and_then(caller).or(own);
            rows.push(cells.chain([line.unwrap_or_default()]).collect());
        }
        let title = match all > shown.len() {
            true => format!("The last {} of {all} steps", shown.len()),
            false => "Steps".into(),
        };
        section(&title, rows)
    }

    fn step(&self, step: &Step) -> String {
        let (object, kind) = (self.object(step.object), self.0.objects[step.object].kind);
        match step.event {
            Event::Lock(Access::Shared) => format!("read {object}"),
            Event::Lock(_) if kind == Kind::RwLock => format!("write {object}"),
            Event::Lock(_) => format!("lock {object}"),
            Event::TryLock => format!("fail to lock {object}"),
            Event::Contended => format!("block on {object}"),
            Event::Unlock => format!("unlock {object}"),
            Event::Downgrade => format!("downgrade {object}"),
            Event::Wait => format!("wait on {object}"),
            Event::Woke(Wake::Notified) => "wake, notified".into(),
            Event::Woke(Wake::Spurious) => "wake spuriously".into(),
            Event::Woke(Wake::TimedOut) if kind == Kind::Internal => "wake from sleep".into(),
            Event::Woke(Wake::TimedOut) => "time out".into(),
            Event::Woke(Wake::Probed) => "wake by the checker".into(),
            Event::NotifyOne(None) => format!("notify_one {object}: nobody"),
            Event::NotifyOne(Some(it)) => format!("notify_one {object}: {}", self.thread(it)),
            Event::NotifyAll(woken) => format!("notify_all {object}: {}", counted(woken, "waiter")),
            Event::Atomic(operation) => format!("{operation} {object}"),
            Event::Spawn(thread) => format!("spawn {}", self.thread(thread)),
            Event::Join(thread) => format!("join {}", self.thread(thread)),
            Event::BackOff => "let others run".into(),
            Event::Finish => "end".into(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}
