//! A failed obligation, in words and with a counterexample.

use std::fmt::Write;

use super::lemma::Lemma;
use super::script::Surprise;
use super::term::Term;
use crate::solver::Solver;

/// Names the obligation and its step, and says what went wrong.
pub fn explain(lemma: &Lemma, surprise: &Surprise, solver: &Solver) -> String {
    let obligation = surprise.index.checked_sub(lemma.witnesses.len());
    let detail = match (obligation, surprise.answer.as_str()) {
        (Some(index), "sat") => {
            counterexample(lemma, lemma.obligations[index].1, solver).unwrap_or_else(|error| error)
        }
        (None, "unsat") => "It never does, so what was shown of that outcome is empty.".to_owned(),
        (_, answer) => format!("The solver did not decide it. It said: {answer}"),
    };
    let (name, subject, step) = (&surprise.name, lemma.subject, lemma.step.name());
    format!("Not shown: {name}\nStep: {step}, in a {subject}\n{detail}")
}

fn counterexample(lemma: &Lemma, holds: Term, solver: &Solver) -> Result<String, String> {
    let (fields, inputs) = (&lemma.unknowns.0, &lemma.inputs);
    let mut script = lemma.premises();
    script.assume("it is broken", holds.negated());
    let variables = fields.iter().chain(inputs).map(|field| field.variable);
    let terms = Vec::from_iter(lemma.after.iter().copied().chain(variables.clone()));

    // Small numbers are easier to read, so take the first of these bounds that has a solution.
    let mut solutions = [7, 1 << 8, 1 << 16, u64::MAX].into_iter().map(|bound| {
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

    let mut text = String::from("Counterexample (fields left out are 0):\n");
    for (input, &value) in inputs.iter().zip(chosen) {
        writeln!(text, "  {:<32}{}", input.name, input.show(value)).unwrap();
    }
    for ((field, &before), &after) in fields.iter().zip(before).zip(after) {
        let mut shown = field.show(before);
        if field.show(after) != shown {
            shown = format!("{shown} -> {}", field.show(after));
        }
        if shown != "0" && shown != "Nothing" {
            writeln!(text, "  {:<32}{shown}", field.name).unwrap();
        }
    }
    Ok(text)
}
