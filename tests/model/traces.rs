//! The steps in a report.

use wakeproof::model::FailureKind::Panic;
use wakeproof::model::{self, Checker, Engine};

use crate::prims::{Ordering::SeqCst, *};
use crate::{MS, assert_says, fails, quick};

/// The rows under the heading of the steps, without their lines and empty columns.
fn steps(checker: &Checker, body: fn()) -> Vec<String> {
    let report = checker.run(body).unwrap_err().to_string();
    let rows = report
        .lines()
        .skip_while(|row| !row.to_lowercase().contains("steps"))
        .skip(2);
    let words = |row: &str| {
        let words = row
            .split_whitespace()
            .filter(|it| !matches!(*it, "." | "-"));
        Vec::from_iter(words.filter(|it| !it.starts_with(file!()))).join(" ")
    };
    rows.take_while(|row| !row.is_empty()).map(words).collect()
}

#[test]
fn a_trace_shows_the_clock_and_the_values_of_atomics() {
    let steps = steps(&quick(), || {
        let (count, start) = (AtomicI8::new(-1), Instant::now());
        count.fetch_add(count.load(SeqCst), SeqCst);
        thread::sleep(3 * MS);
        assert_eq!(start.elapsed(), 3 * MS);
    });
    let expected = [
        "load atomic-1: -1",
        "fetch_add atomic-1: -1 -> -2",
        "sleep",
        "no thread can run: clock jumps to 3ms",
        "wake from sleep",
        "run late: clock jumps to 23ms",
        "panic",
    ];
    assert_eq!(steps, expected);
}

#[test]
fn a_call_of_the_queue_is_one_step() {
    let steps = steps(&quick().engines([Engine::Loom]), || {
        let (tx, rx) = model::bounded(2);
        let receiver = thread::spawn(move || (rx.recv(), rx));
        thread::sleep(1000 * MS);
        for item in 0..2 {
            tx.send(item).unwrap();
        }
        std::mem::forget((receiver.join(), tx));
        panic!("to see the report");
    });
    let calls = steps
        .iter()
        .filter(|step| step.contains("::se") || step.contains("::re"));
    let expected = [
        "Receiver::recv, waits",
        "Sender::send",
        "Sender::send",
        "Receiver::recv goes on",
    ];
    assert_eq!(Vec::from_iter(calls), expected, "{steps:#?}");
    assert!(
        !steps.iter().any(|step| step.contains("mutex")),
        "{steps:#?}"
    );
}

#[test]
fn a_trace_can_be_printed_whole() {
    let body = || {
        let count = AtomicU32::new(0);
        while count.fetch_add(1, SeqCst) < 99 {}
        panic!("to see the report");
    };
    assert_says(
        fails(&quick(), Panic, body),
        "The last 40 steps (for all, set WAKEPROOF_WHOLE_TRACE=1)",
    );
    let whole = steps(&quick().whole_trace(), body);
    assert_eq!(
        (whole.len(), &*whole[0]),
        (101, "fetch_add atomic-1: 0 -> 1")
    );
}
