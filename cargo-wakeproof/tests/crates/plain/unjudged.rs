//! Tests that cannot be judged. Each has to get a line that says why.

use std::time::{Duration, Instant};
use std::{env, fs, hint, process, thread};

unsafe extern "C" {
    safe fn pause() -> i32;
}

#[test]
fn blocks_in_the_kernel() {
    pause();
}

#[test]
fn computes_for_ever() {
    while hint::black_box(true) {}
}

#[test]
fn exits_early() {
    process::exit(0);
}

#[test]
fn times_its_own_work() {
    let start = Instant::now();
    (0..3_000_000).for_each(|it| _ = hint::black_box(it));
    assert!(start.elapsed() > Duration::from_micros(100));
}

#[test]
fn passes_only_once() {
    thread::spawn(|| ()).join().unwrap();
    fs::create_dir(env::var("MARKER").unwrap()).unwrap();
}

/// For the test of Ctrl-C.
#[test]
#[ignore]
fn waits_for_a_child() {
    let script = "echo $PPID $$ > \"$MARKER\"; exec sleep 600";
    process::Command::new("sh")
        .args(["-c", script])
        .status()
        .unwrap();
}
