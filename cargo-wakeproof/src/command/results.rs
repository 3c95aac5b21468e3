//! Prints what each test came to: as lines and reports, or as JSON.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use wakeproof_explore::{counted, grouped};

use super::checker::Judged;
use super::options::Options;
use super::run::{Failure, Verdict};
use super::tests::Test;

pub enum Conclusion {
    Passed,
    Failed {
        failure: Failure,
        /// The number of the run, from 0, unless it was a replay.
        run: Option<u64>,
        token: String,
        report: String,
    },
    /// The reason.
    NotJudged(String),
    Ignored,
    Skipped,
}

#[derive(Default)]
pub struct Coverage {
    pub runs: usize,
    /// Those of them that showed nothing, as they failed after a long delay.
    pub excused: usize,
    /// The most in any run.
    pub threads: usize,
    pub is_cut_short: bool,
    pub is_replay: bool,
}

impl Coverage {
    pub fn add(&mut self, judged: &Judged) {
        self.runs += 1;
        self.excused += usize::from(judged.verdict == Verdict::Excused);
        self.threads = self.threads.max(judged.run.totals.threads);
    }

    fn words(&self) -> String {
        if self.is_replay {
            return "replayed 1 run".to_owned();
        } else if self.threads <= 1 {
            return "1 run, as it starts no thread".to_owned();
        }
        let (runs, threads) = (counted(self.runs, "run"), counted(self.threads, "thread"));
        let mut words = format!("sampled {runs}, {threads}");
        if self.excused > 0 {
            words += &format!(
                "; {} set aside after an early timeout",
                grouped(self.excused)
            );
        }
        if self.is_cut_short {
            words += "; cut short by the time limit";
        }
        words
    }
}

pub struct TestResult<'a> {
    pub test: &'a Test<'a>,
    pub conclusion: Conclusion,
    pub coverage: Coverage,
    pub time: Duration,
}

const STATUSES: [&str; 5] = ["passed", "failed", "not judged", "ignored", "skipped"];

impl TestResult<'_> {
    fn status(&self) -> &'static str {
        STATUSES[match self.conclusion {
            Conclusion::Passed => 0,
            Conclusion::Failed { .. } => 1,
            Conclusion::NotJudged(_) => 2,
            Conclusion::Ignored => 3,
            Conclusion::Skipped => 4,
        }]
    }

    fn line(&self) -> String {
        let words = match &self.conclusion {
            Conclusion::Passed => format!("ok ({})", self.coverage.words()),
            Conclusion::Failed { failure, run, .. } => match run {
                Some(run) => format!("FAILED ({failure} in run {})", grouped(*run as usize + 1)),
                None => format!("FAILED ({failure}, replayed)"),
            },
            Conclusion::NotJudged(reason) => format!("not judged: {reason}"),
            Conclusion::Ignored => "ignored".to_owned(),
            Conclusion::Skipped => "skipped, as Cargo.toml says".to_owned(),
        };
        format!("test {} ... {words}", self.test.name)
    }

    fn json(&self) -> Value {
        let mut json = json!({
            "name": self.test.name,
            "package": self.test.executable.package,
            "kind": self.test.executable.kind,
            "target": self.test.executable.target,
            "status": self.status(),
            "runs": self.coverage.runs,
            "set_aside": self.coverage.excused,
            "threads": self.coverage.threads,
            "cut_short": self.coverage.is_cut_short,
            "seconds": self.time.as_secs_f64(),
        });
        match &self.conclusion {
            Conclusion::Passed if self.coverage.threads > 1 => json["strength"] = json!("sampled"),
            Conclusion::Failed {
                failure,
                run,
                token,
                report,
            } => {
                json["failure"] = json!(failure.to_string());
                json["failed_run"] = json!(run.map(|run| run + 1));
                json["token"] = json!(token);
                json["report"] = json!(report);
            }
            Conclusion::NotJudged(reason) => json["reason"] = json!(reason),
            _ => {}
        }
        json
    }
}

/// Prints the lines in the order of the tests, whichever ends first.
pub struct Printer<'a> {
    results: Vec<Option<TestResult<'a>>>,
    printed: usize,
    options: &'a Options,
    progress: ProgressBar,
    start: Instant,
}

impl<'a> Printer<'a> {
    pub fn new(tests: usize, options: &'a Options) -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}");
        let progress = ProgressBar::new(tests as u64).with_style(style.expect("it is valid"));
        progress.enable_steady_tick(Duration::from_millis(250));
        Printer {
            results: (0..tests).map(|_| None).collect(),
            printed: 0,
            options,
            progress,
            start: Instant::now(),
        }
    }

    pub fn note_start(&self, test: &Test) {
        self.progress.set_message(test.name.clone());
    }

    pub fn add(&mut self, index: usize, result: TestResult<'a>) {
        self.results[index] = Some(result);
        self.progress.inc(1);
        while let Some(Some(result)) = self
            .results
            .get(self.printed)
            .filter(|_| !self.options.json)
        {
            let executable = result.test.executable;
            let before = self.results[..self.printed].iter().flatten().next_back();
            if before.is_none_or(|it| !std::ptr::eq(it.test.executable, executable)) {
                let (package, kind) = (&executable.package, &executable.kind);
                self.print(&format!(
                    "\nchecking {package} ({kind} {})",
                    executable.target
                ));
            }
            self.print(&result.line());
            self.printed += 1;
        }
    }

    pub fn finish(self) -> ExitCode {
        self.progress.finish_and_clear();
        let results = Vec::from_iter(self.results.iter().flatten());
        let count = |status| results.iter().filter(|it| it.status() == status).count();
        let (has_failed, seconds) = (count("failed") > 0, self.start.elapsed().as_secs_f64());
        if self.options.json {
            let tests = Vec::from_iter(results.iter().map(|result| result.json()));
            let (ok, seed) = (!has_failed, self.options.seed);
            let json = json!({ "ok": ok, "seed": seed, "seconds": seconds, "tests": tests });
            self.print(&format!("{json:#}"));
        } else {
            for result in &results {
                if let Conclusion::Failed { report, .. } = &result.conclusion {
                    self.print(&format!("\n---- {} ----\n{report}", result.test.name));
                }
            }
            let counts = STATUSES.map(|it| format!("{} {it}", count(it))).join("; ");
            let word = if has_failed { "FAILED" } else { "ok" };
            self.print(&format!(
                "\ntest result: {word}. {counts}; finished in {seconds:.2}s"
            ));
        }
        ExitCode::from(u8::from(has_failed))
    }

    /// A reader that has gone, such as `head`, does not change the exit code.
    fn print(&self, text: &str) {
        _ = self.progress.suspend(|| writeln!(io::stdout(), "{text}"));
    }
}
