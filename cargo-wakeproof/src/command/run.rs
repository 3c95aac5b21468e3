//! What happened in one run, and what that says of the test.

use std::fmt;

use nix::sys::signal::Signal;
use wakeproof_explore::grouped;
use wakeproof_runtime::protocol::{Choice, Ending, Exit, Frames, Mark, Plan, Position, Record};
use wakeproof_runtime::protocol::{Reply, Suspect, ThreadId, ThreadReport, Totals};
use wakeproof_runtime::wire::Wire;

use super::tests::Harness;

pub struct Run {
    pub exit: Exit,
    /// `None` if the process ended without a word.
    pub ending: Option<Ending>,
    pub totals: Totals,
    pub choices: Vec<Choice>,
    /// One for each choice, if the plan asked for them.
    pub explanations: Vec<Explanation>,
    pub suspects: Vec<Suspect>,
    pub panics: Vec<(ThreadId, Frames)>,
    /// In the order of their numbers.
    pub threads: Vec<ThreadReport>,
    marks: Vec<Mark>,
}

pub struct Explanation {
    pub here: Position,
    pub target: Position,
    pub jump: u64,
}

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Passed,
    Failed(Failure),
    /// It failed after threads were held up for longer than a test need allow for.
    Excused,
    TooLong,
    /// The reason.
    Unjudged(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Deadlock,
    Livelock,
    LostWakeup,
    Panic,
    Abort,
    /// It returned an error, did not panic as it should, or exited with an error code.
    Error,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Failure::Deadlock => "deadlock",
            Failure::Livelock => "livelock",
            Failure::LostWakeup => "lost wakeup",
            Failure::Panic => "panic",
            Failure::Abort => "abort",
            Failure::Error => "error",
        })
    }
}

impl From<Reply> for Run {
    fn from(reply: Reply) -> Run {
        let mut run = Run {
            exit: reply.exit,
            ending: None,
            totals: Totals::default(),
            choices: Vec::new(),
            explanations: Vec::new(),
            suspects: Vec::new(),
            panics: Vec::new(),
            threads: Vec::new(),
            marks: Vec::new(),
        };
        let mut words = reply.log.into_iter();
        while let Some(record) = Record::take(&mut words) {
            match record {
                Record::Choice { choice } => run.choices.push(choice),
                Record::Explanation { here, target, jump } => {
                    run.explanations.push(Explanation { here, target, jump });
                }
                Record::Suspect { suspect } => run.suspects.push(suspect),
                Record::Panic { thread, frames } => run.panics.push((thread, frames)),
                Record::Mark { mark } => run.marks.push(mark),
                Record::Thread { thread } => run.threads.push(thread),
                Record::End { ending, totals } => (run.ending, run.totals) = (Some(ending), totals),
            }
        }
        run.threads.sort_by_key(|thread| thread.id);
        run
    }
}

impl Run {
    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }

    pub fn verdict(&self, plan: &Plan, harness: Harness) -> Verdict {
        let unjudged = |reason: &str| Verdict::Unjudged(reason.to_owned());
        let failure = match (self.exit, self.ending) {
            (Exit::Stalled { call }, _) => {
                let call = call.map_or("a system call".to_owned(), system_call);
                return unjudged(&format!(
                    "it blocks in {call}, where the scheduler cannot follow"
                ));
            }
            (Exit::OutOfTime, _) => {
                let seconds = grouped(plan.seconds as usize);
                return unjudged(&format!(
                    "a run took over {seconds} s of real time (`run-limit`)"
                ));
            }
            (_, Some(Ending::TooLong)) => return Verdict::TooLong,
            (_, Some(Ending::OutOfThreads)) => {
                return unjudged("the system would not start another of its threads");
            }
            (_, Some(Ending::UnknownFutexOperation { operation })) => {
                return unjudged(&format!(
                    "it uses futex operation {operation}, which the scheduler lacks"
                ));
            }
            (_, Some(Ending::Cleared | Ending::LostIfInLoop | Ending::InLoop)) => {
                return Verdict::Passed;
            }
            (_, Some(Ending::Deadlock)) => Failure::Deadlock,
            (_, Some(Ending::Livelock)) => Failure::Livelock,
            (_, Some(Ending::LostWakeup { .. })) => Failure::LostWakeup,
            (Exit::Code { code: 0 }, Some(Ending::Exited { thread }))
                if thread == 0 || harness != Harness::Libtest =>
            {
                return Verdict::Passed;
            }
            (Exit::Code { code: 0 }, _) => return unjudged("it exits the process before it ends"),
            (Exit::Signal { signal }, _) if signal == Signal::SIGKILL as i32 => {
                return unjudged("a run was killed, perhaps for lack of memory");
            }
            (Exit::Signal { .. }, _) => Failure::Abort,
            (Exit::Code { .. }, _) if self.panics.is_empty() => Failure::Error,
            (Exit::Code { .. }, _) => Failure::Panic,
        };
        // A test may guard itself with a timeout, and then panics on a machine that slow. No delay
        // excuses a hang, unless that follows from such a panic.
        let is_hang = matches!(
            failure,
            Failure::Deadlock | Failure::Livelock | Failure::LostWakeup
        );
        match self.has(if is_hang {
            Mark::PanickedAfterDelay
        } else {
            Mark::Delayed
        }) {
            true => Verdict::Excused,
            false => Verdict::Failed(failure),
        }
    }
}

/// Names the calls that are likely to block.
fn system_call(number: u64) -> String {
    let name = match number {
        0 => "read",
        1 => "write",
        7 | 271 => "poll",
        23 | 270 => "select",
        34 => "pause",
        35 | 230 => "nanosleep",
        42 => "connect",
        43 | 288 => "accept",
        45 | 47 => "recv",
        61 | 247 => "wait",
        72 => "fcntl",
        128 => "sigwait",
        202 => "futex",
        232 | 281 | 441 => "epoll_wait",
        257 => "open",
        426 => "io_uring_enter",
        _ => return format!("system call {number}"),
    };
    format!("the system call `{name}`")
}
