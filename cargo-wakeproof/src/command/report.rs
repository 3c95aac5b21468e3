//! Puts a failed run into words.

use std::time::Duration;

use nix::sys::signal::Signal;
use wakeproof_explore::{Report, counted, grouped};
use wakeproof_runtime::protocol::{Action, Choice, Ending, Exit, Position, Status};
use wakeproof_runtime::protocol::{ThreadId, ThreadReport};

use super::checker::Judged;
use super::options::Options;
use super::results::Conclusion;
use super::run::{Explanation, Failure, Run, Verdict};
use super::symbols::{Place, Symbols};
use super::tests::{Harness, Test};
use super::token::{self, Token};

const MOST_THREADS: usize = 24;
const MOST_CALLERS: usize = 3;
const MOST_CHOICES: usize = 30;
const MOST_OUTPUT_LINES: usize = 60;
/// In a livelock, a thread that has stepped within this many steps is one of those that go round.
const RECENT_STEPS: u64 = 1_000;

/// `number` is the run's place in its search.
pub fn failure(
    test: &Test,
    judged: &Judged,
    output: &str,
    number: Option<u64>,
    options: &Options,
) -> Conclusion {
    let Verdict::Failed(failure) = judged.verdict else {
        unreachable!("only a failure is reported");
    };
    let token = Token {
        test: test.id(),
        digest: token::digest(judged.run.totals.digest),
        plan: judged.plan.clone(),
    };
    let token = token.encode();
    let story = Story {
        test,
        run: &judged.run,
        failure,
        symbols: Symbols::of(test.executable),
    };
    let flags = options.for_cargo.iter().map(|flag| flag.text.as_str());
    let words = Vec::from_iter(flags.chain([test.name.as_str()]).map(quoted));
    let replay = format!("cargo wakeproof test --replay {token} {}", words.join(" "));
    let (kind, summary) = story.headline();
    let report = Report::new(kind, summary)
        .table("Panics", story.panics())
        .table("Threads", story.threads())
        .quote("What led to it", &story.choices())
        .quote("Output", &own_output(output, test.harness))
        .paragraph(story.advice())
        .quote("To replay it (add --gdb for the debugger)", &replay);
    Conclusion::Failed {
        failure,
        run: number,
        token,
        report: report.to_string(),
    }
}

/// As one word of a shell.
pub fn quoted(text: &str) -> String {
    match text
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "-_=:/.,+".contains(it))
    {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// The end of the output, without libtest's own lines.
fn own_output(output: &str, harness: Harness) -> String {
    let mut lines = Vec::from_iter(output.lines());
    lines.retain(|line| !line.starts_with("note: run with `RUST_BACKTRACE=1`"));
    let summary = lines.iter().rposition(|it| it.ends_with(" --- FAILED"));
    if let Some(summary) = summary.filter(|_| harness == Harness::Libtest) {
        // Its note says why a `should_panic` test failed.
        let rest = lines.split_off(summary).into_iter();
        let note = rest.skip_while(|it| !it.starts_with("note: "));
        lines.extend(note.take_while(|it| *it != "failures:"));
    }
    let left_out = lines.len().saturating_sub(MOST_OUTPUT_LINES);
    let text = lines[left_out..].join("\n");
    match left_out {
        0 => text,
        _ => format!("[{} left out]\n{text}", counted(left_out, "line")),
    }
}

struct Story<'a> {
    test: &'a Test<'a>,
    run: &'a Run,
    failure: Failure,
    symbols: Symbols<'a>,
}

impl Story<'_> {
    fn headline(&self) -> (&'static str, String) {
        match (self.failure, self.run.ending, self.run.exit) {
            (Failure::Deadlock, ..) => ("Deadlock", "every thread is blocked for good.".to_owned()),
            (Failure::Livelock, Some(Ending::TooLong), _) => {
                let steps = grouped(self.run.totals.steps as usize);
                let words = "over a thousand times the work of a run that passed";
                (
                    "Livelock",
                    format!("it had not ended after {steps} steps, {words}."),
                )
            }
            (Failure::Livelock, ..) => (
                "Livelock",
                "the threads that still run keep coming back to the same state.".to_owned(),
            ),
            (_, Some(Ending::LostWakeup { thread }), _) => {
                let words = "could have gone on, but nothing woke it until its wait timed out";
                ("Lost wakeup", format!("{} {words}.", self.name(thread)))
            }
            (Failure::Panic, ..) => ("Panic", "the test failed after a panic.".to_owned()),
            (_, Some(Ending::Aborted { thread }), _) => (
                "Abort",
                format!("{} aborted the process.", self.name(thread)),
            ),
            (.., Exit::Signal { signal }) => {
                let name = Signal::try_from(signal).map_or("a signal", Signal::as_str);
                ("Abort", format!("the process was ended by {name}."))
            }
            (_, Some(Ending::Exited { thread: 0 }), _) if self.test.harness == Harness::Libtest => {
                (
                    "Error",
                    "the test returned an error, or did not panic as it should.".to_owned(),
                )
            }
            (.., Exit::Code { code }) => ("Error", format!("the process exited with code {code}.")),
            _ => unreachable!("a run that was cut off is not judged"),
        }
    }

    fn thread(&self, id: ThreadId) -> Option<&ThreadReport> {
        let index = self.run.threads.binary_search_by_key(&id, |it| it.id);
        index.ok().map(|index| &self.run.threads[index])
    }

    /// Threads that have no name, or the same, are told apart by the order of their spawns.
    fn name(&self, id: ThreadId) -> String {
        let first = usize::from(self.test.harness == Harness::Libtest);
        let Some(number) = id.checked_sub(first) else {
            return "the test harness".to_owned();
        };
        let name = self.thread(id).map_or(&[][..], |thread| &thread.name);
        let is_shared = self
            .run
            .threads
            .iter()
            .any(|it| it.id != id && it.name == name);
        match String::from_utf8_lossy(name) {
            _ if id == 0 => "'main'".to_owned(),
            _ if number == 0 => format!("'{}'", self.test.name),
            name if name.is_empty() => format!("thread {number}"),
            name if is_shared => format!("'{name}' (thread {number})"),
            name => format!("'{name}'"),
        }
    }

    fn threads(&self) -> Vec<[String; 3]> {
        let is_shown = |it: &&ThreadReport| {
            it.position.status != Status::Ended && (it.id > 0 || !it.position.frames.is_empty())
        };
        let mut threads = Vec::from_iter(self.run.threads.iter().filter(is_shown));
        // Many threads of one pool in one place need one row.
        let is_crowded = threads.len() > MOST_THREADS;
        threads.sort_by_key(|it| is_crowded.then_some(&it.position.frames));
        let groups = threads.chunk_by(|a, b| is_crowded && a.position.frames == b.position.frames);
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|group| group[0].id);

        let mut rows = Vec::new();
        for group in groups.iter().take(MOST_THREADS) {
            let (thread, place) = (group[0], self.symbols.place(&group[0].position.frames));
            let name = match group.len() - 1 {
                0 => self.name(thread.id),
                others => format!("{} and {} more", self.name(thread.id), grouped(others)),
            };
            rows.extend(rows_at(name, self.activity(thread, &place), place));
            let spawned = self.symbols.place(&thread.spawned).lines.into_iter().next();
            let spawned = spawned.filter(|_| thread.name.is_empty());
            rows.extend(spawned.map(|line| [String::new(), "spawned at".to_owned(), line]));
        }
        if let Some(more @ 1..) = groups.len().checked_sub(MOST_THREADS) {
            rows.push([
                format!("and {}", counted(more, "other")),
                String::new(),
                String::new(),
            ]);
        }
        rows
    }

    fn activity(&self, thread: &ThreadReport, place: &Place) -> String {
        let call = place
            .call
            .as_ref()
            .map(|it| format!(" in {it}"))
            .unwrap_or_default();
        let is_going_round = self.failure == Failure::Livelock && thread.idle_steps < RECENT_STEPS;
        match thread.position.status {
            Status::Joining { thread } => format!("blocked{call}, on {}", self.name(thread)),
            _ if is_going_round => format!("loops, now{call}"),
            Status::Waiting { timeout: None } => format!("blocked{call}"),
            Status::Waiting { timeout: Some(it) } => format!("waits{call}, for {}", duration(it)),
            Status::Sleeping => format!("sleeps{call}"),
            _ if thread.position.frames.is_empty() => "can run".to_owned(),
            _ => format!("runs{call}"),
        }
    }

    /// The first is the likeliest cause, and the last is what failed the test.
    fn panics(&self) -> Vec<[String; 3]> {
        let ends = match &self.run.panics[..] {
            [first, .., last] => vec![first, last],
            few => Vec::from_iter(few),
        };
        let rows = |(thread, frames): &(ThreadId, Vec<u64>)| {
            rows_at(
                self.name(*thread),
                "panicked at".to_owned(),
                self.symbols.place(frames),
            )
        };
        ends.into_iter().flat_map(rows).collect()
    }

    fn choices(&self) -> String {
        if self.run.choices.is_empty() && self.run.totals.threads > 1 {
            return "No preemption and no fault: each thread runs until it blocks or spins."
                .to_owned();
        }
        let all = self
            .run
            .choices
            .iter()
            .zip(&self.run.explanations)
            .enumerate();
        let left_out = all.len().saturating_sub(MOST_CHOICES);
        let line =
            |(index, (choice, why))| format!("{}. {}\n", index + 1_usize, self.choice(choice, why));
        let lines = String::from_iter(all.skip(left_out).map(line));
        match left_out {
            0 => lines,
            _ => format!(
                "[{} left out]\n{lines}",
                counted(left_out, "earlier choice")
            ),
        }
    }

    fn choice(&self, choice: &Choice, why: &Explanation) -> String {
        let (thread, target) = (self.name(choice.at.thread), self.name(choice.target));
        let (here, there) = (self.at(&why.here), self.at(&why.target));
        match (choice.action, why.here.status) {
            (Action::Run, Status::Ended) => format!("When {thread} ends, {target} runs next."),
            (Action::Run, Status::Running | Status::Returning) => {
                format!("{thread} is preempted{here}, and {target} runs.")
            }
            (Action::Run, _) => format!("When {thread} blocks{here}, {target} runs next."),
            (Action::Notify, _) => {
                format!("Of the threads that {thread} could wake{here}, it wakes {target}.")
            }
            (Action::WakeSpuriously, _) => format!("{target} wakes spuriously{there}."),
            (Action::Expire, _) if thread == target => {
                let jump = duration(why.jump);
                format!("The clock jumps {jump} to the deadline of {target}{there}.")
            }
            (Action::Expire, _) => format!(
                "The clock jumps {} to the deadline of {target}{there}, while {thread} is{here}.",
                duration(why.jump)
            ),
        }
    }

    /// Such as ` in Mutex::lock (src/lib.rs:7)`.
    fn at(&self, position: &Position) -> String {
        let Place { call, lines } = self.symbols.place(&position.frames);
        let word = if position.status == Status::Returning {
            "after"
        } else {
            "in"
        };
        let call = call
            .map(|call| format!(" {word} {call}"))
            .unwrap_or_default();
        call + &lines
            .first()
            .map(|it| format!(" ({it})"))
            .unwrap_or_default()
    }

    fn advice(&self) -> String {
        match self.failure {
            Failure::LostWakeup => format!(
                "If it polls on purpose, say so in Cargo.toml:\n  \
                 [package.metadata.wakeproof.tests]\n  {:?} = {{ polls = true }}",
                self.test.name
            ),
            _ => String::new(),
        }
    }
}

/// A row, and one for each of the nearest callers and for the outermost, which is often the test.
fn rows_at(name: String, activity: String, Place { mut lines, .. }: Place) -> Vec<[String; 3]> {
    if lines.len() > MOST_CALLERS + 1 {
        lines.drain(MOST_CALLERS..lines.len() - 1);
    }
    let mut lines = lines.into_iter();
    let first = [name, activity, lines.next().unwrap_or_default()];
    let caller = |line| [String::new(), "called from".to_owned(), line];
    [first].into_iter().chain(lines.map(caller)).collect()
}

/// To three digits, since the clock creeps between working out a deadline and waiting for it.
fn duration(nanoseconds: u64) -> String {
    let unit = 10_u64.pow(nanoseconds.max(1).ilog10().saturating_sub(2));
    format!(
        "{:?}",
        Duration::from_nanos((nanoseconds + unit / 2) / unit * unit)
    )
}
