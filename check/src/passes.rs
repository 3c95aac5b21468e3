//! The order of a check's passes.

use crate::findings::Findings;
use crate::runtime::{self, Carrier, Lab, Schedule, Setup, Spared, Stop, Verdict};
use crate::sampling::{self, Plan};
use crate::search;
use crate::tally::Budget;
use crate::{Bound, Checker, Coverage, Engine, Failure, FailureKind};

/// The default budgets, in executions and in steps. The steps keep a long program quick to check.
const SAMPLES: (usize, usize) = (2_000, 120_000);
const SEARCH: (usize, usize) = (15_000, 600_000);

impl Checker {
    pub(crate) fn judge(&self, lab: &Lab) -> Result<Coverage, Failure> {
        let strays = runtime::stray_count();
        let mut outcome = self.find(lab, Carrier::Coroutines);
        let is_alike = match &outcome {
            Ok(findings) => lab.first_unlike(findings.specimens()).is_none(),
            Err(stop) => lab.fails_alike(stop) || !self.is_found_again(lab, stop),
        };
        if !is_alike {
            outcome = self.find(lab, Carrier::OsThreads).and_then(|findings| {
                let unlike = lab.first_unlike(findings.specimens());
                unlike.map_or(Ok(findings), |it| {
                    Err(Stop::new(Verdict::Nondeterministic, it))
                })
            });
        }
        let has_stalled =
            (outcome.as_ref()).is_err_and(|it| matches!(it.verdict, Verdict::Stalled(_)));
        if runtime::stray_count() != strays && !has_stalled {
            let default = Schedule::default();
            let found = outcome.as_ref().err().map(|stop| &stop.execution.schedule);
            if let Some(stray) = lab.starts_a_stray(found.unwrap_or(&default)) {
                return Err(lab.diagnose(stray, self.detail()));
            }
        }
        match outcome {
            Ok(findings) => Ok(Coverage::of_check(self, &findings)),
            Err(stop) => {
                let stop = self.clearer_failure(lab, &stop).unwrap_or(stop);
                let lab = Lab {
                    rules: stop.execution.rules.clone(),
                    ..lab.clone()
                };
                Err(lab.diagnose(stop, self.detail()))
            }
        }
    }

    /// Whether a second search ends as the first did. If not, the body depends on more than what
    /// coroutines share, and a pass on OS threads would only be luck.
    fn is_found_again(&self, lab: &Lab, found: &Stop) -> bool {
        let digest = |stop: &Stop| stop.execution.schedule.digest;
        (self.find(lab, Carrier::Coroutines)).is_err_and(|again| digest(&again) == digest(found))
    }

    /// Searches, and starts again after each false alarm.
    fn find(&self, lab: &Lab, carrier: Carrier) -> Result<Findings, Stop> {
        let mut spared = Vec::new();
        loop {
            match self.run_engines(lab, carrier, &spared) {
                Ok(findings) => return Ok(findings),
                Err(stop) => spared.push(lab.false_alarm(&stop).ok_or(stop)?),
            }
        }
    }

    /// Searches again, if the bug behind `found` may also show as a kind that says more about it.
    fn clearer_failure(&self, lab: &Lab, found: &Stop) -> Option<Stop> {
        use FailureKind::{Deadlock, LeakedThread, LostWakeup, Panic};
        let (checker, clearer) = match (found.kind(), &found.verdict) {
            // A wait with no timeout may be rescued by another thread's timer, or never.
            (LostWakeup, Verdict::LostWakeup(lost)) if lost.timeout.is_none() => {
                (self.clone().allow_polling(), &[Deadlock, LeakedThread][..])
            }
            // The panic may be the program's own complaint about a timeout that hides a lost wakeup.
            (Panic, _) if found.execution.notes.unjudged_watchdog && self.faults > 0 => {
                let mut checker = self.clone().engines([Engine::Shuttle]);
                checker.rehearse_one_in = 1;
                (checker, &[LostWakeup][..])
            }
            _ => return None,
        };
        let lab = checker.lab(lab.body.clone());
        let outcome = checker.find(&lab, found.execution.schedule.setup.carrier);
        outcome.err().filter(|stop| clearer.contains(&stop.kind()))
    }

    fn budget(&self, executions: Option<usize>, default: (usize, usize)) -> Budget {
        let (executions, steps) = executions.map_or(default, |it| (it, usize::MAX));
        Budget {
            executions,
            steps,
            shard: self.shard,
        }
    }

    pub(crate) fn goal(&self) -> Bound {
        Bound {
            preemptions: self.preemptions,
            faults: self.faults,
        }
    }

    /// `spared` are the waits that the lost-wakeup pass leaves alone.
    fn run_engines(
        &self,
        lab: &Lab,
        carrier: Carrier,
        spared: &[Spared],
    ) -> Result<Findings, Stop> {
        let execution = || {
            let mut execution = lab.execution();
            execution.spared = spared.to_vec();
            execution
        };
        let mut setup = Setup {
            carrier,
            ..Setup::default()
        };
        let mut findings = Findings {
            waits_spared: spared.len(),
            carrier,
            ..Findings::default()
        };
        if self.engines.contains(&Engine::Shuttle) {
            let plan = Plan {
                budget: self.budget(self.shuttle_executions, SAMPLES),
                seed: self.seed,
                faults: self.faults,
                rehearse_one_in: self.rehearse_one_in,
            };
            let sampled = sampling::sample(lab, execution(), plan, setup)?;
            setup.unlock_points = sampled.tally.peeked;
            setup.patience = sampled.patience.unwrap_or(0);
            findings.sampled = Some((sampled.tally, plan.budget));
        }
        if self.engines.contains(&Engine::Loom) {
            let budget = self.budget(self.loom_executions, SEARCH);
            findings.searched = Some(search::search(
                lab,
                execution(),
                (self.goal(), budget),
                setup,
            )?);
        }
        Ok(findings)
    }
}
