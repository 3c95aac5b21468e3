//! Finds the tests in each executable, and picks those that were asked for.

use std::hash::Hasher;

use anyhow::{Context, Result, ensure};
use wakeproof_explore::Fnv;
use wakeproof_runtime::protocol::Exit;

use super::cargo::Executable;
use super::checker;
use super::options::{Group, Options};
use super::server::Server;
use super::settings::{self, Settings};

/// What an executable's `main` is.
#[derive(Clone, Copy, PartialEq)]
pub enum Harness {
    Libtest,
    /// Another that answers `--list` and `--exact` as libtest does.
    Similar,
    /// Anything else. The whole program is one test.
    Unknown,
}

pub struct Test<'a> {
    pub executable: &'a Executable,
    pub harness: Harness,
    pub name: String,
    pub is_marked_ignore: bool,
    pub settings: Settings,
}

impl Test<'_> {
    /// What has the executable run this test alone.
    pub fn arguments(&self) -> Vec<&str> {
        let mut arguments = match self.harness {
            Harness::Libtest => vec!["--test-threads=1", "--format=terse", "--color=never"],
            Harness::Similar => Vec::new(),
            Harness::Unknown => return Vec::new(),
        };
        arguments.extend(self.is_marked_ignore.then_some("--ignored"));
        arguments.extend(["--nocapture", "--exact", &self.name]);
        arguments
    }

    /// Tells it from tests of the same name in other targets.
    pub fn id(&self) -> u64 {
        let Executable {
            package,
            kind,
            target,
            ..
        } = self.executable;
        let mut hash = Fnv::default();
        hash.write(format!("{package} {kind} {target} {}", self.name).as_bytes());
        hash.finish()
    }
}

pub fn select<'a>(executables: &'a [Executable], options: &Options) -> Result<Vec<Test<'a>>> {
    let mut tests = Vec::new();
    for executable in executables {
        let program = executable.launch.program.display();
        tests.extend(find(executable, options).with_context(|| format!("cannot check {program}"))?);
    }
    if options.cargo_flags(Group::Targets).next().is_none() {
        warn_of_unused_settings(executables, &tests);
    }

    let (filters, selection) = (&options.filters, &options.selection);
    tests.retain(|test| {
        let matches = |filter: &String| match selection.exact {
            true => test.name == *filter,
            false => test.name.contains(filter),
        };
        (filters.is_empty() || filters.iter().any(matches))
            && !selection.skip.iter().any(matches)
            && (test.is_marked_ignore || !selection.ignored)
    });
    // A mistyped filter would otherwise pass.
    ensure!(
        !tests.is_empty() || filters.is_empty(),
        "no test matches `{}`",
        filters.join("` or `")
    );
    Ok(tests)
}

fn warn_of_unused_settings(executables: &[Executable], tests: &[Test]) {
    for of_package in executables.chunk_by(|a, b| a.package == b.package) {
        let Executable {
            package, tables, ..
        } = &of_package[0];
        for pattern in tables[0].patterns() {
            if !tests.iter().any(|it| settings::matches(pattern, &it.name)) {
                eprintln!("warning: {package} has settings for `{pattern}`, and no such test");
            }
        }
    }
}

fn find<'a>(executable: &'a Executable, options: &Options) -> Result<Vec<Test<'a>>> {
    // A program that ignores `--list` runs in full, so this too is a run under the scheduler.
    let list = |arguments: &[&str]| -> Result<String> {
        let mut server = Server::start(executable, Harness::Unknown, arguments)?;
        let run = checker::run_once(&mut server, &Settings::of("", &executable.tables, options))?;
        let has_ended_well = run.exit == Exit::Code { code: 0 };
        Ok(if has_ended_well {
            server.output()?
        } else {
            String::new()
        })
    };
    let listing = list(&["--list"])?;
    let last_line = listing.lines().last().unwrap_or_default();
    let harness = match Vec::from_iter(last_line.split(' '))[..] {
        [_, "test," | "tests,", _, "benchmark" | "benchmarks"] => Harness::Libtest,
        _ if !listing.is_empty() && names(&listing).count() == listing.lines().count() => {
            Harness::Similar
        }
        _ => Harness::Unknown,
    };
    let (names, ignored) = match harness {
        Harness::Unknown => (vec![executable.target.as_str()], String::new()),
        _ => (names(&listing).collect(), list(&["--list", "--ignored"])?),
    };
    let test = |name: &str| Test {
        executable,
        harness,
        name: name.to_owned(),
        is_marked_ignore: self::names(&ignored).any(|it| it == name),
        settings: Settings::of(name, &executable.tables, options),
    };
    Ok(names.into_iter().map(test).collect())
}

fn names(listing: &str) -> impl Iterator<Item = &str> {
    (listing.lines()).filter_map(|it| it.strip_suffix(": test").or(it.strip_suffix(": benchmark")))
}
