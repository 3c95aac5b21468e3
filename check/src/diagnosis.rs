//! From an execution that was given up to a [`Failure`]: repeat it, shorten it, describe it.

use std::ops::ControlFlow;

use wakeproof_explore::{Attempt, BadToken, shrink};

use crate::report::{self, Detail};
use crate::runtime::{Carrier, Deviation, Execution, Lab, ProbeClock, Recording, Schedule};
use crate::runtime::{Script, Setup, Spared, Stop, Verdict};
use crate::token::Token;
use crate::{Failure, FailureKind};

/// What shortening may spend.
const REPLAYS: usize = 400;
const REPLAYED_STEPS: usize = 200_000;

/// Comparing a passing check's executions, and shortening a failure, each stop once they have left
/// this many OS threads parked.
const MOST_PARKED: usize = 8;
/// OS threads are slow to switch, so a comparison stops after this many steps.
const COMPARED_STEPS: usize = 3_000;

/// The execution, whether or not it was given up.
pub(crate) fn either(outcome: Result<Box<Execution>, Stop>) -> Box<Execution> {
    outcome.unwrap_or_else(|stop| stop.execution)
}

impl Lab {
    fn replay(
        &self,
        execution: Box<Execution>,
        setup: Setup,
        deviations: &[Deviation],
    ) -> Result<Box<Execution>, Stop> {
        let script = Some((Script::new(deviations), setup));
        let outcome = self.repeat(execution, script, |script, runner| {
            if let Some((script, setup)) = script.take() {
                runner.run(Box::new(script), setup);
            }
            ControlFlow::Break(())
        });
        outcome.map(|(_, execution)| execution)
    }

    pub(crate) fn replay_for_report(
        &self,
        schedule: &Schedule,
        detail: Detail,
    ) -> Result<Box<Execution>, Stop> {
        let mut execution = self.execution();
        execution.recording = Some(Recording {
            stacks_from: detail.first_stack(schedule.events),
            ..Recording::default()
        });
        self.replay(execution, schedule.setup, &schedule.deviations)
    }

    pub(crate) fn replay_token(&self, text: &str, detail: Detail) -> Result<(), Failure> {
        let refuse = |why: BadToken| Failure {
            kind: FailureKind::Misuse,
            report: format!("Misuse: {why}\n\nThe token was: {text}"),
            token: text.into(),
        };
        let token = Token::parse(text).map_err(refuse)?;
        let lab = Lab {
            rules: token.rules.clone(),
            ..self.clone()
        };
        match lab.replay_for_report(&token.schedule, detail) {
            Ok(execution) if token.fits(&execution) => Ok(()),
            Err(stop) if token.fits(&stop.execution) || stop.kind() == FailureKind::Misuse => {
                Err(report::describe(&stop, detail))
            }
            _ => Err(refuse(BadToken::Outdated)),
        }
    }

    /// Runs a schedule that coroutines have run. Gives whether OS threads take the same steps, and
    /// what came of it. They do not if the body uses std's thread-locals.
    fn on_os_threads(&self, schedule: &Schedule) -> (bool, Box<Execution>) {
        let setup = Setup {
            carrier: Carrier::OsThreads,
            ..schedule.setup
        };
        let again = either(self.replay(self.execution(), setup, &schedule.deviations));
        (again.schedule.digest == schedule.digest, again)
    }

    /// Runs schedules that have passed again, on OS threads. Gives the first that goes another way.
    pub(crate) fn first_unlike<'a>(
        &self,
        schedules: impl Iterator<Item = &'a Schedule>,
    ) -> Option<Box<Execution>> {
        let (mut parked, mut steps) = (0, 0);
        for schedule in schedules {
            let (is_alike, again) = self.on_os_threads(schedule);
            if !is_alike || again.verdict.is_some() {
                return Some(again);
            }
            (parked, steps) = (parked + again.left_parked(), steps + again.steps);
            if parked >= MOST_PARKED || steps >= COMPARED_STEPS {
                break;
            }
        }
        None
    }

    /// Whether a failure on coroutines is one on OS threads too.
    pub(crate) fn fails_alike(&self, found: &Stop) -> bool {
        match found.verdict {
            // On an OS thread an overflow would abort the process.
            Verdict::Overflow(_) | Verdict::Stalled(_) => true,
            Verdict::Nondeterministic | Verdict::Stale(..) => false,
            _ => {
                let (is_alike, again) = self.on_os_threads(&found.execution.schedule);
                is_alike && again.verdict.is_some()
            }
        }
    }

    pub(crate) fn diagnose(&self, found: Stop, detail: Detail) -> Failure {
        if matches!(
            found.verdict,
            Verdict::Stalled(_) | Verdict::Stray | Verdict::Nondeterministic
        ) {
            return report::describe(&found, detail);
        }
        let shortest = match found.kind() {
            FailureKind::Misuse | FailureKind::StackOverflow => found,
            _ => self.shorten(found),
        };
        let token = Token::of(&shortest.execution);
        match self.replay_for_report(&token.schedule, detail) {
            Err(again) if again.kind() == FailureKind::Misuse => report::describe(&again, detail),
            Err(again) if again.kind() == shortest.kind() && token.fits(&again.execution) => {
                report::describe(&again, detail)
            }
            _ => report::describe_unrepeatable(&shortest),
        }
    }

    /// The wait to spare, if the search has stopped at no failure of the program.
    pub(crate) fn false_alarm(&self, found: &Stop) -> Option<Spared> {
        let (schedule, misled) = (&found.execution.schedule, found.execution.notes.misled);
        let Verdict::LostWakeup(evidence) = &found.verdict else {
            return misled.filter(|_| found.kind() != FailureKind::Misuse);
        };
        // An earlier time beside newer data is a state that the program cannot be in.
        if misled.is_some() {
            let mut execution = self.execution();
            execution.probe_clock = ProbeClock::True;
            let again = self.replay(execution, schedule.setup, &schedule.deviations);
            let is_confirmed = matches!(
                again.map_err(|stop| stop.verdict),
                Err(Verdict::LostWakeup(it)) if (it.thread, it.site) == (evidence.thread, evidence.site)
            );
            if !is_confirmed {
                return misled;
            }
        }
        let control = evidence.control(&schedule.deviations);
        match self
            .replay(self.execution(), schedule.setup, &control)
            .err()?
            .verdict
        {
            Verdict::LostWakeup(again) if again.is_from_control() => Some(evidence.spare()),
            _ => None,
        }
    }

    fn shorten(&self, found: Stop) -> Stop {
        let (kind, setup) = (found.kind(), found.execution.schedule.setup);
        let (mut replays, mut steps, mut parked) = (0, 0, 0);
        let rerun = |fewer: &[Deviation]| {
            if replays >= REPLAYS || steps >= REPLAYED_STEPS || parked >= MOST_PARKED {
                return Attempt::OutOfBudget;
            }
            let outcome = self.replay(self.execution(), setup, fewer);
            let execution = outcome.as_ref().unwrap_or_else(|stop| &stop.execution);
            (replays, steps) = (replays + 1, steps + execution.steps);
            parked += execution.left_parked();
            match outcome {
                Err(stop) if stop.kind() == kind && self.false_alarm(&stop).is_none() => {
                    Attempt::Fails(stop)
                }
                _ => Attempt::Differs,
            }
        };
        shrink(found, |stop| &stop.execution.schedule.deviations, rerun)
    }
}
