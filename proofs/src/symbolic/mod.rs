//! The proof, by induction over steps, for any number of threads and any settings.
//!
//! For each step of the [`machine`], run from any world that satisfies the
//! invariant, the solver is asked for a way to overflow, to fail one of the step's checks, or to
//! end outside the invariant. It must find none. It must also find a way to each of the step's
//! outcomes, which it could not do if the assumptions contradicted each other.

mod fork;
mod reach;
mod report;
mod script;
mod steps;
mod summary;
mod term;
#[cfg(test)]
mod walk;

use std::fs;
use std::path::Path;

use wakeproof::invariant::{self, Broken, Claim, World, require};
use wakeproof::protocol::{Count, Phase};

pub use fork::Symbol;
pub use steps::Subject;

use crate::machine::{self, Frame, Outcome, Settle, Stop, only_if};
use crate::solver::Solver;
use script::Script;
use steps::{Case, Shape};
use summary::{Summary, Unknowns};
use term::Term;

/// The proof's one assumption about size: every count of items or threads is below this.
const LARGEST: u64 = 1 << 60;

/// The formulas of a proof, ready for a solver.
pub struct Proof {
    subject: Subject,
    unknowns: Unknowns,
    lemmas: Vec<Lemma>,
    /// How many paths were run to make them.
    pub paths: usize,
}

/// What is to be shown of one step.
struct Lemma {
    step: &'static str,
    items: Vec<Item>,
    /// The fields after the last stage.
    after: Vec<Term>,
}

enum Item {
    Assume(String, Term),
    /// The term says that the statement is broken, and must have no solution.
    Refute(Broken, Term),
    /// The term says that the step ends so, and must have a solution.
    Witness(Outcome, Term),
}

impl Proof {
    /// Runs the shipped protocol symbolically.
    pub fn new(subject: Subject) -> Proof {
        Proof::with_settle(subject, machine::shipped)
    }

    /// The same with another `settle`, so that a test can put a fault there.
    pub fn with_settle(subject: Subject, settle: Settle<Symbol>) -> Proof {
        let unknowns = Unknowns::new();
        let clauses = invariant::clauses()
            .map(|(claim, says, holds)| (Broken { claim, says }, unknowns.formula(holds)));
        let is_subject = unknowns.formula(|world| subject.describes(world));
        let is_small = unknowns.formula(is_small);
        let settle = unknowns.summarise(|frame| frame.settle(settle).map(|()| Outcome::Done));
        let release = unknowns.summarise(|frame| {
            frame.release();
            Ok(Outcome::Done)
        });

        let mut paths = settle.paths + release.paths;
        let lemma = |case: Case<Symbol>| {
            let (step, shape) = (case.name, case.shape);
            let first = unknowns.summarise(|frame| {
                if shape != Shape::Start {
                    narrow(subject, frame)?;
                }
                case.action().run(frame)
            });
            paths += first.paths;
            let mut items = vec![Item::Assume(format!("it is a {subject}"), is_subject)];
            if shape != Shape::Start {
                items.push(Item::Assume("fewer than 2^60".to_owned(), is_small));
                let assume =
                    |&(clause, holds): &(Broken, _)| Item::Assume(clause.to_string(), holds);
                items.extend(clauses.iter().map(assume));
            }
            let mut after = prove_stage(&first, &mut items);
            let later_stages: &[&Summary] = match shape {
                Shape::Section => &[&settle, &release],
                Shape::Start | Shape::Single => &[&release],
            };
            for stage in later_stages {
                after = prove_stage(
                    &stage.substituted(&mut unknowns.bound_to(&after)),
                    &mut items,
                );
            }
            let mut replacements = unknowns.bound_to(&after);
            items.extend(clauses.iter().map(|&(clause, holds)| {
                Item::Refute(clause, holds.substituted(&mut replacements).negated())
            }));
            let outcomes = first.endings.iter();
            items.extend(outcomes.filter_map(|&(end, when)| Some(Item::Witness(end.ok()?, when))));
            Lemma { step, items, after }
        };
        let lemmas = steps::cases(subject).into_iter().map(lemma).collect();
        Proof {
            subject,
            unknowns,
            lemmas,
            paths,
        }
    }

    /// How many obligations `claim` has.
    pub fn obligations(&self, claim: Claim) -> usize {
        let items = self.lemmas.iter().flat_map(|lemma| &lemma.items);
        items
            .filter(|item| matches!(item, Item::Refute(broken, _) if broken.claim == claim))
            .count()
    }

    /// Has `solver` discharge every obligation. The claims lean on each other, so one failure
    /// leaves them all unproved.
    pub fn check(&self, solver: &Solver) -> Result<(), String> {
        reach::check()?;
        if let Some(claim) = self.subject.claims().find(|&it| self.obligations(it) == 0) {
            return Err(format!("{claim:?} has no obligation"));
        }
        for lemma in &self.lemmas {
            let script = self.script(lemma, &lemma.items);
            if let Err(surprise) = script::examine(solver, script.text())? {
                return Err(report::explain(self, lemma, &surprise, solver));
            }
            if !lemma.items.iter().any(|it| matches!(it, Item::Witness(..))) {
                let (step, subject) = (lemma.step, self.subject);
                return Err(format!("No path takes the step: {step}, in a {subject}"));
            }
        }
        Ok(())
    }

    /// Writes one SMT-LIB file for each step.
    pub fn emit(&self, directory: &Path) -> Result<(), String> {
        let failed = |error| format!("cannot write to {}: {error}", directory.display());
        fs::create_dir_all(directory).map_err(failed)?;
        self.lemmas.iter().try_for_each(|lemma| {
            let name = file_name(self.subject, lemma.step);
            let script = self.script(lemma, &lemma.items);
            fs::write(directory.join(name), script.text()).map_err(failed)
        })
    }

    fn script<'a>(&self, lemma: &Lemma, items: impl IntoIterator<Item = &'a Item>) -> Script {
        let mut script = Script::new(&format!("wakeproof, {}: {}", self.subject, lemma.step));
        for item in items {
            match item {
                Item::Assume(name, fact) => script.assume(name, *fact),
                Item::Refute(broken, when) => script.ask(&broken.to_string(), *when, "unsat"),
                Item::Witness(outcome, when) => {
                    script.ask(&format!("it can end as {outcome:?}"), *when, "sat");
                }
            }
        }
        script
    }
}

/// The files that [`Proof::emit`] writes for the queue and for the pool.
pub fn file_names() -> impl Iterator<Item = String> {
    [Subject::Queue, Subject::Pool]
        .into_iter()
        .flat_map(|subject| {
            let cases = steps::cases::<Symbol>(subject).into_iter();
            cases.map(move |case| file_name(subject, case.name))
        })
}

fn file_name(subject: Subject, step: &str) -> String {
    format!("{subject}-{}.smt2", step.replace(' ', "-"))
}

/// Has `solver` answer one file that [`Proof::emit`] wrote. Gives the number of questions.
pub fn confirm(solver: &Solver, script: &str) -> Result<usize, String> {
    script::examine(solver, script)?.map_err(|surprise| {
        format!(
            "the solver said `{}` to: {}",
            surprise.answer, surprise.name
        )
    })
}

/// Uses what the invariant says of flags and constants, so as not to run the paths that it rules
/// out. The solver checks that it does say so.
fn narrow(subject: Subject, frame: &mut Frame<Symbol>) -> Result<(), Stop> {
    let mut world = frame.world;
    only_if(subject.describes(&world))?;
    (world.state.offer_ended, world.state.resized) = (false, false);
    if subject == Subject::Queue {
        let zero = Symbol::of(0);
        for places in [&mut world.stored, &mut world.state.queued] {
            (places.urgent, places.deferred) = (zero, zero);
        }
        (world.state.limits.max, world.state.threads) = (zero, zero);
        world.state.idle_asleep = false;
        if world.state.phase == Phase::Draining {
            world.state.phase = Phase::Open;
        }
    }
    let says = "the proof's shortcuts follow from the invariant";
    require(Claim::StoreMatches, says, world == frame.world)?;
    *frame = Frame::new(world);
    Ok(())
}

/// Adds the obligations of one stage, and gives the fields after it.
fn prove_stage(stage: &Summary, items: &mut Vec<Item>) -> Vec<Term> {
    for &(ending, when) in &stage.endings {
        if ending == Err(Stop::Disabled) {
            items.push(Item::Assume("it is enabled".to_owned(), when.negated()));
        }
    }
    let overflow = Broken {
        claim: Claim::NoOverflow,
        says: "every sum and difference is a u64",
    };
    let overflows = (overflow, stage.nothing_overflows.negated());
    for (broken, when) in stage.breaks().chain([overflows]) {
        items.push(Item::Refute(broken, when));
        items.push(Item::Assume("just shown".to_owned(), when.negated()));
    }
    stage.after.clone()
}

fn is_small<C: Count>(world: &World<C>) -> bool {
    let items = [world.state.accepted, world.stored_offers];
    let threads = [world.running, world.arriving, world.spawning, world.helpers];
    let waiters = (world.condvars.iter()).flat_map(|it| [it.blocked, it.woken, it.owed]);
    let mut counts = items.into_iter().chain(threads).chain(waiters);
    counts.all(|count| count < C::of(LARGEST))
}
