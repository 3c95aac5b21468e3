//! Makes the run of a token again.

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{SigSet, Signal};
use wakeproof_explore::BadToken;
use wakeproof_runtime::protocol::{PLAN_VARIABLE, Plan};
use wakeproof_runtime::wire;

use super::checker::Checker;
use super::options::Options;
use super::results::{Conclusion, Coverage, Printer, TestResult};
use super::run::Verdict;
use super::tests::Test;
use super::token::{self, Token};
use super::{explain, report, server};

pub fn replay(tests: &[Test], token: &Token, options: &Options) -> Result<ExitCode> {
    let test = tests.iter().find(|test| test.id() == token.test).context(
        "the replay token is of another test. Give it with the flags and the name in its report",
    )?;
    if options.gdb {
        return debug(test, token);
    }
    let start = Instant::now();
    let mut checker = Checker::start(test, options.seed)?;
    let judged = explain::run_explained(&mut checker, token.plan.clone())?;
    let is_same_run = token::digest(judged.run.totals.digest) == token.digest;
    let conclusion = match &judged.verdict {
        Verdict::Unjudged(reason) => bail!("the run could not be made again: {reason}"),
        // Input, output and addresses may differ a little, and the failure is still worth showing.
        Verdict::Failed(_) if is_same_run || judged.run.totals.work <= judged.plan.work_limit => {
            report::failure(test, &judged, &checker.server.output()?, None, options)
        }
        Verdict::Passed if is_same_run => Conclusion::Passed,
        _ => bail!(BadToken::Outdated),
    };
    let mut coverage = Coverage {
        is_replay: true,
        ..Coverage::default()
    };
    coverage.add(&judged);
    let mut printer = Printer::new(1, options);
    let result = TestResult {
        test,
        conclusion,
        coverage,
        time: start.elapsed(),
    };
    printer.add(0, result);
    Ok(printer.finish())
}

/// The run is made in gdb's own child, and stops at each panic and where it is found to hang.
fn debug(test: &Test, token: &Token) -> Result<ExitCode> {
    let scratch = tempfile::TempDir::with_prefix("wakeproof-")?;
    let plan_file = tempfile::NamedTempFile::new()?;
    let plan = Plan {
        alone: true,
        ..token.plan.clone()
    };
    wire::send(&plan_file, &plan)?;

    // gdb starts the test through a shell, which must not load the runtime.
    let mut wrapper = "set exec-wrapper env".to_owned();
    let paths = [
        (PLAN_VARIABLE, plan_file.path()),
        ("TMPDIR", scratch.path()),
    ];
    let variables = server::variables(test.executable, test.harness);
    for (name, value) in variables
        .into_iter()
        .chain(paths.map(|(name, it)| (name, it.into())))
    {
        wrapper += &format!(" {name}={}", report::quoted(&value.to_string_lossy()));
    }
    let mut gdb = server::command(Path::new("gdb"), test.executable);
    gdb.args([
        "-quiet",
        "-ex",
        &wrapper,
        "-ex",
        "set print thread-events off",
        "--args",
    ]);
    let gdb = gdb
        .arg(&test.executable.launch.program)
        .args(test.arguments());
    eprintln!(
        "Set any breakpoints, and type `run`. Then `thread apply all bt` shows every thread."
    );
    let mut gdb = gdb.spawn().context("cannot start gdb")?;
    // Ctrl-C is for gdb.
    SigSet::from(Signal::SIGINT).thread_block()?;
    Ok(ExitCode::from(u8::from(!gdb.wait()?.success())))
}
