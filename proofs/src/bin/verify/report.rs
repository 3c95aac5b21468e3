//! The output: a table for people, or JSON for CI.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use serde_json::json;
use tabwriter::TabWriter;

use crate::check::{Check, Evidence, Row, Strength};
use crate::runner::Outcome;

/// Two such cells, a claim and a count fit in 100 columns.
const WIDEST_CELL: usize = 36;

/// The checks, one to a line.
pub fn list(checks: &[Check]) -> String {
    let line = |check: &Check| {
        let claims = check.claims.join(" ");
        format!("{}\t{}\t{claims}", check.name, check.engine)
    };
    align(checks.iter().map(line))
}

/// A line for each claim, then each failure's report, then the totals.
pub fn summary(outcome: &Outcome) -> String {
    let header = "CLAIM\tCHECKS\tSTRONGEST CHECK\tWEAKEST CHECK".to_owned();
    let claims = outcome.rows.chunk_by(|a, b| a.claim == b.claim);
    let mut sections = vec![align([header].into_iter().chain(claims.map(claim_row)))];
    sections.push(
        "Each check counts by its best engine. --all, or a filter, shows every row.\n".to_owned(),
    );
    sections.extend(failures(&outcome.rows));
    sections.push(totals(outcome));
    sections.join("\n")
}

/// Every row, then each trace and each failure's report, then the totals.
pub fn table(outcome: &Outcome) -> String {
    let header = "CLAIM\tCHECK\tSTRENGTH\tENGINE\tTHREADS\tBOUND\tEXECUTIONS\tCOMPLETE".to_owned();
    let rows = outcome.rows.iter().map(table_row);
    let mut sections = vec![align([header].into_iter().chain(rows))];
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

/// For the rows of one claim, which are sorted by check.
fn claim_row(rows: &[Row]) -> String {
    let claim = rows[0].claim;
    let checks = || rows.chunk_by(|a, b| a.check.name == b.check.name);
    let count = checks().count();
    let failed = rows.iter().filter(|row| row.verdict.is_err()).count();
    if failed > 0 {
        return format!(
            "{claim}\t{count}\tFAILED in {failed} of {} rows\t-",
            rows.len()
        );
    }
    // Of bounds of one kind, the one that sorts last is the largest.
    let rank = |row: &&Row| {
        let evidence = row.verdict.as_ref().ok();
        evidence.map(|it| (it.strength, Reverse(it.bound.clone())))
    };
    let best = Vec::from_iter(checks().filter_map(|engines| engines.iter().min_by_key(rank)));
    let [strongest, weakest] = [
        best.iter().min_by_key(|row| rank(row)),
        best.iter().max_by_key(|row| rank(row)),
    ]
    .map(|row| row.and_then(|row| describe(row)).unwrap_or_default());
    format!("{claim}\t{count}\t{strongest}\t{weakest}")
}

/// A row's evidence in a few words. A bound that is too long for the column gives way to the engine.
fn describe(row: &Row) -> Option<String> {
    let Evidence {
        strength, bound, ..
    } = row.verdict.as_ref().ok()?;
    let with_bound = format!("{strength}: {bound}");
    let has_bound = matches!(strength, Strength::Proved | Strength::Bounded);
    Some(match has_bound && with_bound.len() <= WIDEST_CELL {
        true => with_bound,
        false => format!("{strength}, by {}", row.check.engine),
    })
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
