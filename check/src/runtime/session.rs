//! The OS thread that executions run on, and the watch that is kept over it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::pace::Pace;
use super::{Body, Execution, Rules, Runner, Verdict, outside, panics};

/// An execution that was given up, as it was at that moment.
pub(crate) struct Stop {
    pub(crate) verdict: Verdict,
    pub(crate) execution: Box<Execution>,
}

impl Stop {
    pub(crate) fn new(verdict: Verdict, mut execution: Box<Execution>) -> Stop {
        execution.verdict = Some(verdict.clone());
        Stop { verdict, execution }
    }
}

/// A body, and what it is run under.
#[derive(Clone)]
pub(crate) struct Lab {
    pub(crate) body: Body,
    pub(crate) rules: Rules,
    pub(crate) stall_timeout: Duration,
}

/// Why an OS thread has stopped running rounds.
enum Ending {
    Done,
    /// A coroutine was abandoned as it unwound, so std takes this thread to be panicking for good.
    Spoilt,
}

impl Lab {
    pub(crate) fn execution(&self) -> Box<Execution> {
        Box::new(Execution::new(self.rules.clone()))
    }

    /// Calls `round`, which may run one execution, until it breaks or an execution is given up.
    /// Gives back the state and the last execution.
    pub(crate) fn repeat<S: Send + 'static>(
        &self,
        mut execution: Box<Execution>,
        mut state: S,
        round: fn(&mut S, &mut Runner) -> ControlFlow<()>,
    ) -> Result<(S, Box<Execution>), Stop> {
        let mut pace = Pace::new(self.stall_timeout);
        loop {
            let ending;
            (ending, state, execution) =
                self.on_a_new_thread(execution, state, round, &mut pace)?;
            match (execution.verdict.clone(), ending) {
                (Some(verdict), _) => return Err(Stop { verdict, execution }),
                (None, Ending::Done) => return Ok((state, execution)),
                (None, Ending::Spoilt) => {}
            }
        }
    }

    fn on_a_new_thread<S: Send + 'static>(
        &self,
        execution: Box<Execution>,
        mut state: S,
        round: fn(&mut S, &mut Runner) -> ControlFlow<()>,
        pace: &mut Pace,
    ) -> Result<(Ending, S, Box<Execution>), Stop> {
        let (body, pulse) = (self.body.clone(), execution.pulse.clone());
        let is_unwanted = Arc::new(AtomicBool::new(false));
        let (ended, has_ended, must_stop) = {
            let (ended, has_ended) = mpsc::channel();
            (ended, has_ended, is_unwanted.clone())
        };
        let rounds = move || {
            let mut runner = Runner::new(body, execution);
            let ending = loop {
                let is_done = round(&mut state, &mut runner).is_break();
                if is_done || runner.execution().verdict.is_some() || must_stop.load(Relaxed) {
                    break Ending::Done;
                } else if thread::panicking() {
                    break Ending::Spoilt;
                }
            };
            outside::retire_this_thread();
            drop(ended.send((ending, state, runner.into_execution())));
        };
        let builder = thread::Builder::new().name("wakeproof::model".into());
        let runner = (builder.spawn(rounds)).expect("the model checker could not start its thread");
        loop {
            match has_ended.recv_timeout(pace.interval()) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) if pace.has_stalled(pulse.load(Relaxed)) => break,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let payload = runner.join().expect_err("it sends unless it panics");
                    panic!("the model checker broke: {}", panics::message_of(&*payload));
                }
            }
        }
        is_unwanted.store(true, Relaxed);
        Err(Stop::new(
            Verdict::Stalled(self.stall_timeout),
            self.execution(),
        ))
    }

    /// Makes sure that the checker hears of panics. Call it before a check's first execution.
    pub(crate) fn prepare() {
        panics::install_hook();
    }
}
