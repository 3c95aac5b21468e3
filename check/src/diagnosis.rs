//! From an execution that was given up to a [`Failure`]: repeat it, shorten it, describe it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::engine::{self, Body};
use super::report;
use super::runtime::{
    self, Deviation, Execution, ProbeClock, Rules, Spared, Step, Stop, Verdict, with,
};
use super::token::{BadToken, Token};
use super::{Failure, FailureKind};

/// Each execution that is given up leaves an OS thread parked. A failure may cost this many.
const MOST_PARKED: usize = 20;
/// An attempt to shorten, its confirmation and its control, and the replay for the report.
const PARKED_BY_AN_ATTEMPT: usize = 4;

/// What else shortening may spend.
const REPLAYS: usize = 400;
const REPLAYED_STEPS: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Examiner {
    pub(crate) body: Body,
    pub(crate) rules: Rules,
    pub(crate) stall_timeout: Duration,
    /// How many OS threads the failure at hand has left parked.
    pub(crate) parked: Rc<Cell<usize>>,
}

enum Purpose {
    Experiment,
    /// An experiment in which probes read the true time.
    Confirmation,
    /// Of an execution with this many steps.
    Report(usize),
}

impl Examiner {
    pub(crate) fn under(&self, rules: Rules) -> Examiner {
        Examiner {
            rules,
            ..self.clone()
        }
    }

    /// Runs one schedule. If it passes, gives its steps.
    fn replay(&self, deviations: &[Deviation], purpose: Purpose) -> Result<Vec<Step>, Stop> {
        let (body, deviations) = (self.body.clone(), deviations.to_vec());
        let mut execution = Execution::new(self.rules);
        match purpose {
            Purpose::Experiment => {}
            Purpose::Confirmation => execution.probe_clock = ProbeClock::True,
            Purpose::Report(steps) => {
                execution.record_stacks = Some(steps.saturating_sub(report::STEPS_SHOWN));
            }
        }
        runtime::supervise(execution, self.stall_timeout, move || {
            engine::replay(body, &deviations);
            with(|execution| std::mem::take(&mut execution.trace))
        })
        .inspect_err(|_| self.parked.set(self.parked.get() + 1))
    }

    pub(crate) fn replay_token(&self, text: &str) -> Result<(), Failure> {
        let refuse = |why: BadToken| Failure {
            kind: FailureKind::Misuse,
            report: format!("Misuse: {why}\n\nThe token was: {text}"),
            token: text.into(),
        };
        let token = Token::parse(text).map_err(refuse)?;
        let examiner = self.under(token.rules);
        match examiner.replay(&token.deviations, Purpose::Report(token.steps)) {
            Ok(trace) if token.fits(&trace) => Ok(()),
            Err(stop)
                if token.fits(&stop.execution.trace) || stop.kind() == FailureKind::Misuse =>
            {
                Err(report::describe(&stop))
            }
            _ => Err(refuse(BadToken::Outdated)),
        }
    }

    /// The wait to spare, if the search has stopped at no failure of the program.
    pub(crate) fn dismiss(&self, found: &Stop) -> Option<Spared> {
        let before = self.parked.replace(self.parked.get() + 1);
        if found.kind() == FailureKind::Misuse {
            return None;
        }
        // A false alarm must not leave a later failure less well shortened.
        self.false_alarm(found).inspect(|_| self.parked.set(before))
    }

    pub(crate) fn diagnose(&self, found: Stop) -> Failure {
        if found.kind() == FailureKind::Misuse {
            return report::describe(&found);
        }
        let shortest = self.shorten(found);
        let token = Token::of(&shortest.execution);
        match self.replay(&token.deviations, Purpose::Report(token.steps)) {
            Err(again) if again.kind() == FailureKind::Misuse => report::describe(&again),
            Err(again) if again.kind() == shortest.kind() && token.fits(&again.execution.trace) => {
                report::describe(&again)
            }
            _ => report::describe_unrepeatable(&shortest),
        }
    }

    fn false_alarm(&self, found: &Stop) -> Option<Spared> {
        let Verdict::LostWakeup(evidence) = &found.verdict else {
            return found.execution.misled;
        };
        // An earlier time beside newer data is a state that the program cannot be in.
        if let Some(misled) = found.execution.misled {
            let again = self.replay(&found.execution.deviations, Purpose::Confirmation);
            let is_confirmed = matches!(
                again.map_err(|stop| stop.verdict),
                Err(Verdict::LostWakeup(it)) if (it.thread, it.site) == (evidence.thread, evidence.site)
            );
            if !is_confirmed {
                return Some(misled);
            }
        }
        let control = evidence.control(&found.execution.deviations);
        match self.replay(&control, Purpose::Experiment).err()?.verdict {
            Verdict::LostWakeup(again) if again.is_from_control() => Some(evidence.spare()),
            _ => None,
        }
    }

    /// Takes deviations out, in runs of falling length, for as long as the same failure stays.
    fn shorten(&self, mut best: Stop) -> Stop {
        let (mut replays, mut steps) = (0, 0);
        let mut length = best.execution.deviations.len();
        while length > 0 {
            let before = best.execution.deviations.len();
            let mut start = 0;
            while start < best.execution.deviations.len() {
                if self.parked.get() + PARKED_BY_AN_ATTEMPT > MOST_PARKED
                    || replays >= REPLAYS
                    || steps >= REPLAYED_STEPS
                {
                    return best;
                }
                let mut fewer = best.execution.deviations.clone();
                fewer.drain(start..fewer.len().min(start + length));
                replays += 1;
                match self.replay(&fewer, Purpose::Experiment) {
                    Ok(trace) => steps += trace.len(),
                    Err(stop) => {
                        steps += stop.execution.steps;
                        if stop.kind() == best.kind() && self.false_alarm(&stop).is_none() {
                            best = stop;
                            continue;
                        }
                    }
                }
                start += length;
            }
            // Single deviations are tried until none can go.
            if length > 1 || best.execution.deviations.len() == before {
                length /= 2;
            }
        }
        best
    }
}
