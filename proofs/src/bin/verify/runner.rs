//! Runs the checks, several at once, with a progress bar.

use std::num::NonZero;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use indicatif::{ProgressBar, ProgressStyle};

use crate::check::{Check, Row};
use crate::{Arguments, child};

/// The result of a whole run.
pub struct Outcome<'a> {
    /// Sorted by claim and check.
    pub rows: Vec<Row<'a>>,
    /// Checks that `--fail-fast` left out.
    pub not_run: usize,
    pub seconds: f64,
}

impl Outcome<'_> {
    pub fn passed(&self) -> bool {
        self.rows.iter().all(|row| row.verdict.is_ok())
    }
}

pub fn run<'a>(checks: &'a [Check], arguments: &Arguments) -> io::Result<Outcome<'a>> {
    let start = Instant::now();
    let jobs = arguments
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?;
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}");
    let progress = ProgressBar::new(checks.len() as u64).with_style(style.expect("it is valid"));
    progress.enable_steady_tick(Duration::from_millis(250));
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));

    let work = || -> io::Result<Vec<Row<'a>>> {
        let mut rows = Vec::new();
        while !(arguments.fail_fast && failed.load(Relaxed)) {
            let index = next.fetch_add(1, Relaxed);
            let Some(check) = checks.get(index) else {
                break;
            };
            let label = format!("{} on {}", check.name, check.engine);
            progress.set_message(label.clone());
            let new_rows = run_one(check, index, arguments)?;
            if new_rows.iter().any(|row| row.verdict.is_err()) {
                failed.store(true, Relaxed);
                progress.suspend(|| eprintln!("FAILED {label}"));
            }
            rows.extend(new_rows);
            progress.inc(1);
        }
        Ok(rows)
    };
    let rows: io::Result<Vec<_>> = thread::scope(|scope| {
        let workers = Vec::from_iter((0..jobs.get().min(checks.len())).map(|_| scope.spawn(work)));
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .map(|rows| rows.expect("a worker panicked"))
            .collect()
    });
    progress.finish_and_clear();

    let mut rows = Vec::from_iter(rows?.into_iter().flatten());
    rows.sort_by_key(|row| (row.claim, &row.check.name, &row.check.engine));
    Ok(Outcome {
        rows,
        not_run: checks.len().saturating_sub(next.into_inner()),
        seconds: start.elapsed().as_secs_f64(),
    })
}

fn run_one<'a>(check: &'a Check, index: usize, arguments: &Arguments) -> io::Result<Vec<Row<'a>>> {
    let default_timeout = if arguments.settings.deep { 7200 } else { 600 };
    let timeout = Duration::from_secs(arguments.timeout.map_or(default_timeout, NonZero::get));
    // Given our own arguments, the child selects the same checks, so the index means the same.
    let mut command = Command::new(env::current_exe()?);
    command.arg(format!("--child={index}"));
    command.args(env::args_os().skip(1));

    let start = Instant::now();
    let verdicts = child::ask(command, check.claims.len(), timeout)?;
    let seconds = start.elapsed().as_secs_f64();
    let rows = (check.claims.iter().zip(verdicts)).map(|(claim, verdict)| Row {
        claim,
        check,
        verdict,
        seconds,
    });
    Ok(rows.collect())
}
