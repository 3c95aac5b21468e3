//! A failed obligation, in words and with a counterexample.

use std::fmt::Write;

use super::script::Surprise;
use super::term::Term;
use super::{Item, Lemma, Proof, steps};
use crate::solver::Solver;

/// Names the obligation and its step, and says what went wrong.
pub fn explain(proof: &Proof, lemma: &Lemma, surprise: &Surprise, solver: &Solver) -> String {
    let items = lemma.items.iter().enumerate();
    let mut questions = items.filter(|(_, item)| !matches!(item, Item::Assume(..)));
    let detail = match (questions.nth(surprise.index), surprise.answer.as_str()) {
        (Some((position, &Item::Refute(_, when))), "sat") => {
            counterexample(proof, lemma, position, when, solver).unwrap_or_else(|error| error)
        }
        (Some((_, Item::Witness(..))), "unsat") => {
            "It never does, so what was shown of that outcome is empty.".to_owned()
        }
        (_, answer) => format!("The solver did not decide it. It said: {answer}"),
    };
    let (name, subject, step) = (&surprise.name, proof.subject, lemma.step);
    format!("Not shown: {name}\nStep: {step}, in a {subject}\n{detail}")
}

fn counterexample(
    proof: &Proof,
    lemma: &Lemma,
    position: usize,
    when: Term,
    solver: &Solver,
) -> Result<String, String> {
    let fields = &proof.unknowns.fields;
    let earlier = lemma.items[..position].iter();
    let mut script = proof.script(lemma, earlier.filter(|it| matches!(it, Item::Assume(..))));
    script.assume("it is broken", when);
    let inputs = Vec::from_iter(steps::inputs().filter(|input| script.mentions(input.variable)));
    let variables = fields.iter().chain(&inputs).map(|field| field.variable);
    let terms = Vec::from_iter(lemma.after.iter().copied().chain(variables.clone()));

    // Small numbers are easier to read, so take the first of these bounds that has a solution.
    let mut solutions = [3, 1 << 8, 1 << 16, u64::MAX].into_iter().map(|bound| {
        let mut script = script.clone();
        for variable in variables.clone() {
            script.assume("small", variable.is_at_most(Term::number(bound)));
        }
        script.solve(solver, &terms)
    });
    let values = solutions.find_map(Result::ok);
    let values = values.ok_or("The solver refuted it, but then gave no counterexample.")?;
    let (after, values) = values.split_at(fields.len());
    let (before, chosen) = values.split_at(fields.len());

    let mut text = String::from("Counterexample (fields left out are 0 or false):\n");
    for (input, &value) in inputs.iter().zip(chosen) {
        writeln!(text, "  {:<26}{}", input.name, input.show(value)).unwrap();
    }
    // A check within a stage stops the step, which then has no state after it.
    let has_ended = !matches!(lemma.items.get(position + 1), Some(Item::Assume(..)));
    for ((field, &before), &after) in fields.iter().zip(before).zip(after) {
        let mut shown = field.show(before);
        if has_ended && field.show(after) != shown {
            shown = format!("{shown} -> {}", field.show(after));
        }
        if !field.is_transient() && shown != "0" && shown != "false" {
            writeln!(text, "  {:<26}{shown}", field.name).unwrap();
        }
    }
    Ok(text)
}
