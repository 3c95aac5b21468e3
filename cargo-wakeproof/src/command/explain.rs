//! From a run that failed to a report: makes sure that the schedule is to blame, and shrinks it.

use std::time::{Duration, Instant};

use anyhow::Result;
use wakeproof_explore::{Attempt, shrink};
use wakeproof_runtime::protocol::{Choice, Ending, Examine, Exit, Mark, Plan, Schedule, Site};

use super::checker::{Checker, Judged};
use super::options::Options;
use super::report;
use super::results::Conclusion;
use super::run::{Failure, Verdict};
use super::search::Baseline;

/// If the first run fails, this many more are tried for one that passes, in at most this long.
const WITNESSES: u64 = 50;
const WITNESS_SECONDS: u64 = 5;

const SHRINK_TIME: Duration = Duration::from_secs(10);
/// If more choices than this are left, up to so many more runs are sampled, for at most so long.
const FEW_CHOICES: usize = 4;
const FRESH_STARTS: u64 = 500;
const FRESH_START_TIME: Duration = Duration::from_secs(3);
/// While shrinking, a run with this many times the work of one that passed is taken not to end.
const ENDLESS_RATIO: u64 = 30;
/// How many of a shorter schedule's timeouts are examined for the lost wakeup.
const SUSPECTS_TRIED: usize = 4;
/// A token with more choices names its sample instead.
const MOST_CHOICES_IN_TOKEN: usize = 500;

pub fn conclude(
    checker: &mut Checker,
    found: Judged,
    number: u64,
    baseline: Option<&Baseline>,
    options: &Options,
) -> Result<Conclusion> {
    let first_output = checker.server.output()?;
    if let Some(reason) = other_cause(checker, &found, baseline)? {
        return Ok(Conclusion::NotJudged(reason.to_owned()));
    }
    let shortest = shortest(checker, &found, number, baseline)?;
    // The report is of the very run that its token makes.
    for plan in shortest.into_iter().chain([found.plan.clone()]) {
        let again = run_explained(checker, plan)?;
        if again.verdict == found.verdict {
            let output = checker.server.output()?;
            return Ok(report::failure(
                checker.test,
                &again,
                &output,
                Some(number),
                options,
            ));
        }
    }
    let mut conclusion =
        report::failure(checker.test, &found, &first_output, Some(number), options);
    if let Conclusion::Failed { report, .. } = &mut conclusion {
        *report += "\n\nThis run did not fail when it was made again, so the token may not replay \
                    it. The test depends on something besides its schedule.";
    }
    Ok(conclusion)
}

/// Makes the run of a failure again, with all that a report needs.
pub fn run_explained(checker: &mut Checker, plan: Plan) -> Result<Judged> {
    let judged = checker.run(Plan {
        explain: true,
        ..plan
    })?;
    Ok(as_failure(judged))
}

/// In a plan that is known to fail, the limit on work is the one that shows a livelock.
fn as_failure(mut judged: Judged) -> Judged {
    if judged.verdict == Verdict::TooLong {
        judged.verdict = Verdict::Failed(Failure::Livelock);
    }
    judged
}

/// Why the failure says nothing of the test's threads, if it does not.
fn other_cause(
    checker: &mut Checker,
    found: &Judged,
    baseline: Option<&Baseline>,
) -> Result<Option<&'static str>> {
    let uses_system = found.run.has(Mark::UsedSystem);
    if let Some(baseline) = baseline {
        let has_spoiled = uses_system
            && matches!(
                checker.run(baseline.plan.clone())?.verdict,
                Verdict::Failed(_)
            );
        return Ok(has_spoiled.then_some(
            "a run that passed fails when it is made again, so it leaves something behind",
        ));
    }
    let is_hang = matches!(found.run.ending, Some(Ending::Deadlock | Ending::Livelock));
    if found.verdict == Verdict::Failed(Failure::LostWakeup) || is_hang && !uses_system {
        return Ok(None);
    }
    let start = Instant::now();
    for number in (1..=WITNESSES).take_while(|_| start.elapsed().as_secs() < WITNESS_SECONDS) {
        let plan = checker.sample(number, found.run.totals.picks, found.plan.work_limit);
        if checker.judge(plan)?.verdict == Verdict::Passed {
            return Ok(None);
        }
    }
    let plain = checker.run(Plan {
        schedule: Schedule::Plain,
        seconds: WITNESS_SECONDS,
        ..found.plan.clone()
    })?;
    Ok((plain.run.exit == Exit::Code { code: 0 }).then_some(
        "it fails in every scheduled run and passes a plain one, so it depends on real time or on \
         the machine",
    ))
}

/// Shrinking can get stuck, and another run that fails may get further.
fn shortest(
    checker: &mut Checker,
    found: &Judged,
    number: u64,
    baseline: Option<&Baseline>,
) -> Result<Option<Plan>> {
    let length = |plan: &Option<Plan>| match plan.as_ref().map(|plan| &plan.schedule) {
        Some(Schedule::Scripted { choices }) => choices.len(),
        _ => usize::MAX,
    };
    let (mut best, start) = (shorten(checker, found, baseline)?, Instant::now());
    let picks = baseline.map_or(found.run.totals.picks, |baseline| baseline.picks);
    let last_panic = |judged: &Judged| Some(judged.run.panics.last()?.1.clone());
    for number in number + 1..=number + FRESH_STARTS {
        if length(&best) <= FEW_CHOICES || start.elapsed() > FRESH_START_TIME {
            break;
        }
        let other = checker.judge(checker.sample(number, picks, found.plan.work_limit))?;
        if other.verdict == found.verdict && last_panic(&other) == last_panic(found) {
            best = std::cmp::min_by_key(best, shorten(checker, &other, baseline)?, length);
        }
    }
    Ok(best)
}

/// A plan with few choices that fails in the same way, if the failure can be scripted.
fn shorten(
    checker: &mut Checker,
    found: &Judged,
    baseline: Option<&Baseline>,
) -> Result<Option<Plan>> {
    let mut plan = Plan {
        examine: Examine::Nothing,
        ..found.plan.clone()
    };
    let site = match found.plan.examine {
        Examine::Wait { at, .. } => {
            let suspects = checker.run(plan.clone())?.run.suspects;
            suspects.iter().find(|it| it.at == at).map(|it| it.site)
        }
        _ => None,
    };
    // Without its choices a run may be endless for another reason, which must not cost much.
    let usual_work = match baseline {
        Some(baseline) if found.run.ending == Some(Ending::TooLong) => baseline.work,
        _ => found.run.totals.work.max(baseline.map_or(0, |it| it.work)),
    };
    if usual_work > 0 {
        plan.work_limit = plan.work_limit.min(usual_work * ENDLESS_RATIO);
    }

    let start = Instant::now();
    let mut attempt = |choices: &[Choice]| {
        let choices = choices.to_vec();
        let plan = Plan {
            schedule: Schedule::Scripted { choices },
            ..plan.clone()
        };
        match fail_again(checker, found, plan, site) {
            Ok(Some(again)) => Attempt::Fails(again),
            Ok(None) if start.elapsed() < SHRINK_TIME => Attempt::Differs,
            _ => Attempt::OutOfBudget,
        }
    };
    let Attempt::Fails(scripted) = attempt(&found.run.choices) else {
        return Ok(None);
    };
    let Judged { plan, run, .. } = shrink(scripted, |it| &it.run.choices, attempt);
    let choices = run.choices;
    Ok((choices.len() <= MOST_CHOICES_IN_TOKEN).then_some(Plan {
        schedule: Schedule::Scripted { choices },
        work_limit: found.plan.work_limit,
        ..plan
    }))
}

/// The run of `plan`, if it fails as `found` did. A lost wakeup has to be at `site`.
fn fail_again(
    checker: &mut Checker,
    found: &Judged,
    plan: Plan,
    site: Option<Site>,
) -> Result<Option<Judged>> {
    let judged = checker.run(plan)?;
    if site.is_none() {
        let is_endless = |it: &Judged| it.run.ending == Some(Ending::TooLong);
        let is_same = is_endless(&judged) == is_endless(found);
        return Ok(Some(as_failure(judged)).filter(|it| is_same && it.verdict == found.verdict));
    }
    let there = judged
        .run
        .suspects
        .iter()
        .filter(|it| Some(it.site) == site);
    for &suspect in there.take(SUSPECTS_TRIED) {
        if let Some(lost) = checker.examine(&judged.plan, suspect)? {
            return Ok(Some(lost));
        }
    }
    Ok(None)
}
