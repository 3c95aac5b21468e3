//! Makes and judges runs of one test, on one core.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use wakeproof_explore::Rng;
use wakeproof_runtime::protocol::{Action, Ending, Examine, Mark, Plan, Schedule, Site, Suspect};

use super::run::{Failure, Run, Verdict};
use super::server::Server;
use super::settings::Settings;
use super::tests::Test;

/// The most work in one run: some hundred million steps, or about ten seconds.
pub const MOST_WORK: u64 = 400_000_000;
/// How many other runs are asked whether a wait is in a loop.
const LOOP_WITNESSES: u64 = 24;

/// Held during each run that uses files, ports or programs that another run could.
static ALONE: Mutex<()> = Mutex::new(());

/// A run, with the plan that makes it again.
pub struct Judged {
    pub plan: Plan,
    pub run: Run,
    pub verdict: Verdict,
}

pub struct Checker<'a> {
    pub test: &'a Test<'a>,
    pub server: Server,
    seed: u64,
    /// Whether a run has had to be alone. The later ones then are from the start.
    pub is_alone: bool,
    /// Whether the waits at these sites are in a loop.
    loops: BTreeMap<Site, bool>,
}

/// A run with no choices, for a program that is only asked something.
pub fn run_once(server: &mut Server, settings: &Settings) -> Result<Run> {
    let choices = Vec::new();
    let mut plan = plan(settings, Schedule::Scripted { choices }, 0);
    plan.alone = true;
    server.run(&plan)
}

fn plan(settings: &Settings, schedule: Schedule, entropy: u64) -> Plan {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    Plan {
        schedule,
        examine: Examine::Nothing,
        entropy,
        epoch: since_epoch.unwrap_or_default().as_nanos() as u64,
        cores: settings.cores,
        race_sleeps: settings.race_sleeps,
        spurious_wakeups: settings.spurious_wakeups,
        hurry: true,
        alone: false,
        explain: false,
        work_limit: MOST_WORK,
        seconds: settings.run_limit,
    }
}

impl<'a> Checker<'a> {
    pub fn start(test: &'a Test<'a>, seed: u64) -> Result<Self> {
        Ok(Checker {
            test,
            server: Server::start(test.executable, test.harness, &test.arguments())?,
            seed,
            is_alone: false,
            loops: BTreeMap::new(),
        })
    }

    /// The plan of the search's run with this number.
    pub fn sample(&self, run: u64, expected_picks: usize, work_limit: u64) -> Plan {
        let schedule = Schedule::Sampled {
            seed: self.seed,
            run,
            expected_picks,
        };
        let entropy = Rng::for_run(!self.seed, run).next_u64() >> 32;
        Plan {
            work_limit,
            ..plan(&self.test.settings, schedule, entropy)
        }
    }

    /// Makes exactly this run.
    pub fn run(&mut self, mut plan: Plan) -> Result<Judged> {
        // A plain run gives no warning before it uses something shared.
        plan.alone = self.is_alone || plan.schedule == Schedule::Plain;
        let run = {
            let _alone = (plan.alone).then(|| ALONE.lock().unwrap_or_else(PoisonError::into_inner));
            self.server.run(&plan)?
        };
        if run.ending == Some(Ending::MustBeAlone) {
            self.is_alone = true;
            return self.run(plan);
        }
        let verdict = run.verdict(&plan, self.test.harness);
        Ok(Judged { plan, run, verdict })
    }

    /// Makes this run, and again at the clock's usual pace if hurrying may be why it failed.
    pub fn judge(&mut self, plan: Plan) -> Result<Judged> {
        let hurried = self.run(plan)?;
        let is_in_doubt = match hurried.verdict {
            // Only a clock that has run out shows that no deadline ends the loop.
            Verdict::Failed(Failure::Livelock) => false,
            Verdict::Failed(_) => hurried.run.has(Mark::Hurried),
            Verdict::Excused => {
                let has_jump = hurried
                    .run
                    .choices
                    .iter()
                    .any(|it| it.action == Action::Expire);
                hurried.run.has(Mark::Hurried) && !has_jump
            }
            _ => false,
        };
        if !is_in_doubt {
            return Ok(hurried);
        }
        let calm = self.run(Plan {
            hurry: false,
            work_limit: MOST_WORK,
            ..hurried.plan.clone()
        })?;
        // The hurried run is the quicker to shrink.
        let stands = calm.verdict == hurried.verdict
            || calm.verdict == Verdict::TooLong && hurried.verdict != Verdict::Excused;
        Ok(if stands { hurried } else { calm })
    }

    /// The run of `plan` up to a lost wakeup, if `suspect` is one.
    pub fn examine(&mut self, plan: &Plan, suspect: Suspect) -> Result<Option<Judged>> {
        let with = |loops| Plan {
            examine: Examine::Wait {
                at: suspect.at,
                loops,
            },
            ..plan.clone()
        };
        let known = self.loops.get(&suspect.site).copied();
        let mut examined = self.run(with(known == Some(true)))?;
        if examined.run.ending == Some(Ending::LostIfInLoop)
            && known.is_none()
            && self.is_in_loop(suspect.site, examined.run.totals.picks, plan.work_limit)?
        {
            examined = self.run(with(true))?;
        }
        Ok((examined.verdict == Verdict::Failed(Failure::LostWakeup)).then_some(examined))
    }

    fn is_in_loop(&mut self, site: Site, picks: usize, work_limit: u64) -> Result<bool> {
        self.loops.insert(site, false);
        for run in 0..LOOP_WITNESSES {
            let mut plan = self.sample(run, picks, work_limit);
            plan.examine = Examine::FirstAt { site };
            if self.run(plan)?.run.ending == Some(Ending::InLoop) {
                self.loops.insert(site, true);
                break;
            }
        }
        Ok(self.loops[&site])
    }
}
