//! From an execution that was given up to a [`Failure`]: repeat it, shorten it, describe it.

use std::time::Duration;

use super::engine::{self, Body};
use super::report;
use super::runtime::{
    self, Deviation, Execution, ProbeClock, Rules, Spared, Step, Stop, Verdict, with,
};
use super::token::{BadToken, Token};
use super::{Failure, FailureKind};

/// What shortening may spend. Each replay that fails leaves an OS thread parked, so those are few.
const FAILING_REPLAYS: usize = 16;
const REPLAYS: usize = 400;
const REPLAYED_STEPS: usize = 100_000;

#[derive(Clone)]
pub(super) struct Examiner {
    pub(super) body: Body,
    pub(super) rules: Rules,
    pub(super) stall_timeout: Duration,
}

pub(super) enum Diagnosis {
    Failure(Failure),
    FalseAlarm(Spared),
}

enum Purpose {
    Experiment,
    /// An experiment in which probes read the true time.
    Confirmation,
    /// Of an execution with this many steps.
    Report(usize),
}

impl Examiner {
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
    }

    pub(super) fn replay_token(&self, text: &str) -> Result<(), Failure> {
        let refuse = |why: BadToken| Failure {
            kind: FailureKind::Misuse,
            report: format!("Misuse: {why}\n\nThe token was: {text}"),
            token: text.into(),
        };
        let token = Token::parse(text).map_err(refuse)?;
        let examiner = Examiner {
            rules: token.rules,
            ..self.clone()
        };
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

    pub(super) fn diagnose(&self, found: Stop) -> Diagnosis {
        if found.kind() == FailureKind::Misuse {
            return Diagnosis::Failure(report::describe(&found));
        }
        if let Some(wait) = self.false_alarm(&found) {
            return Diagnosis::FalseAlarm(wait);
        }
        let shortest = self.shorten(found);
        let token = Token::of(&shortest.execution);
        let failure = match self.replay(&token.deviations, Purpose::Report(token.steps)) {
            Err(again) if again.kind() == FailureKind::Misuse => report::describe(&again),
            Err(again) if again.kind() == shortest.kind() && token.fits(&again.execution.trace) => {
                report::describe(&again)
            }
            _ => report::describe_unrepeatable(&shortest),
        };
        Diagnosis::Failure(failure)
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
        let (mut failing, mut replays, mut steps) = (0, 0, 0);
        let mut length = best.execution.deviations.len();
        while length > 0 {
            let before = best.execution.deviations.len();
            let mut start = 0;
            while start < best.execution.deviations.len() {
                if failing >= FAILING_REPLAYS || replays >= REPLAYS || steps >= REPLAYED_STEPS {
                    return best;
                }
                let mut fewer = best.execution.deviations.clone();
                fewer.drain(start..fewer.len().min(start + length));
                replays += 1;
                match self.replay(&fewer, Purpose::Experiment) {
                    Ok(trace) => steps += trace.len(),
                    Err(stop) => {
                        failing += 1;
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
