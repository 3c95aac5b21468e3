//! The output: a table for people, or JSON for CI.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::json;
use tabwriter::TabWriter;

use crate::check::{Check, Row, Strength};
use crate::runner::Outcome;

/// The checks, one to a line.
pub fn list(checks: &[Check]) -> String {
    let line = |check: &Check| {
        let claims = check.claims.join(" ");
        format!("{}\t{}\t{claims}", check.name, check.engine)
    };
    align(checks.iter().map(line))
}

/// Every row, then a line for each claim, then each trace and each failure's report, then the totals.
pub fn table(outcome: &Outcome) -> String {
    let header = "CLAIM\tCHECK\tSTRENGTH\tENGINE\tTHREADS\tBOUND\tEXECUTIONS\tCOMPLETE".to_owned();
    let rows = outcome.rows.iter().map(table_row);
    let mut sections = vec![align([header].into_iter().chain(rows))];
    sections.push(align(
        outcome
            .rows
            .chunk_by(|a, b| a.claim == b.claim)
            .map(claim_summary),
    ));
    sections.extend(outcome.rows.iter().filter_map(trace));
    sections.extend(failures(&outcome.rows));
    sections.push(totals(outcome));
    sections.join("\n")
}

pub fn json(outcome: &Outcome) -> String {
    let row = |row: &Row| {
        let evidence = row.verdict.as_ref().ok();
        json!({
            "claim": row.claim,
            "check": row.check.name,
            "engine": row.check.engine,
            "passed": row.verdict.is_ok(),
            "strength": evidence.map(|evidence| evidence.strength),
            "threads": evidence.map(|evidence| evidence.threads),
            "bound": evidence.map(|evidence| &evidence.bound),
            "executions": evidence.map(|evidence| evidence.executions),
            "complete": evidence.map(|evidence| evidence.complete),
            "trace": evidence.and_then(|evidence| evidence.trace.as_ref()),
            "failure": row.verdict.as_ref().err(),
            "seconds": row.seconds,
        })
    };
    let document = json!({
        "passed": outcome.passed(),
        "not_run": outcome.not_run,
        "seconds": outcome.seconds,
        "rows": Vec::from_iter(outcome.rows.iter().map(row)),
    });
    format!("{document:#}\n")
}

fn table_row(row: &Row) -> String {
    let (claim, name, engine) = (row.claim, &row.check.name, &row.check.engine);
    let Ok(evidence) = &row.verdict else {
        return format!("{claim}\t{name}\tFAILED\t{engine}\t-\t-\t-\t-");
    };
    let threads = evidence.threads.map_or("any".to_owned(), |n| n.to_string());
    let complete = match (evidence.complete, evidence.strength) {
        (true, _) => "yes",
        (false, Strength::Sampled) => "n/a",
        (false, _) => "no",
    };
    let (strength, bound, executions) = (evidence.strength, &evidence.bound, evidence.executions);
    format!("{claim}\t{name}\t{strength}\t{engine}\t{threads}\t{bound}\t{executions}\t{complete}")
}

/// For the rows of one claim: how many there are of each strength.
fn claim_summary(rows: &[Row]) -> String {
    let mut counts = BTreeMap::new();
    for row in rows {
        let strength = row.verdict.as_ref().ok().map(|evidence| evidence.strength);
        *counts.entry(strength).or_insert(0) += 1;
    }
    let counts = counts.iter().map(|(strength, count)| match strength {
        Some(strength) => format!("{count} {strength}"),
        None => format!("{count} FAILED"),
    });
    format!("{}\t{}", rows[0].claim, Vec::from_iter(counts).join(", "))
}

fn trace(row: &Row) -> Option<String> {
    let trace = row.verdict.as_ref().ok()?.trace.as_ref()?;
    Some(format!(
        "{}: the run that {} found\n{trace}",
        row.claim, row.check.name
    ))
}

/// Each distinct report once: a crash gives the same one to all the claims of its check.
fn failures(rows: &[Row]) -> Vec<String> {
    let mut claims = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        if let Err(report) = &row.verdict {
            let key = (&row.check.name, &row.check.engine, report);
            claims.entry(key).or_default().push(row.claim);
        }
    }
    let sections = claims.iter().map(|((name, engine, report), claims)| {
        let claims = claims.join(", ");
        let again = format!("cargo verify '{name}' '{engine}'");
        format!("FAILED {claims}: {name} on {engine}\n{report}\nTo run it again: {again}\n")
    });
    sections.collect()
}

fn totals(outcome: &Outcome) -> String {
    let failed = outcome
        .rows
        .iter()
        .filter(|row| row.verdict.is_err())
        .count();
    let passed = outcome.rows.len() - failed;
    let not_run = match outcome.not_run {
        0 => String::new(),
        checks => format!(", {checks} checks not run"),
    };
    format!(
        "{passed} passed, {failed} failed{not_run}, in {:.1} s\n",
        outcome.seconds
    )
}

/// Lines up the tab-separated cells of `lines`.
fn align(lines: impl Iterator<Item = String>) -> String {
    let mut writer = TabWriter::new(Vec::new());
    for line in lines {
        writeln!(writer, "{line}").expect("writing to memory cannot fail");
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}
