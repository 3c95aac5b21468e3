//! Correct tests that are awkward for a scheduler. Each has to pass.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Condvar, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, hint, thread};

const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

/// Runs both, the first on a thread of its own.
fn both(other: impl FnOnce() + Send, this: impl FnOnce()) {
    thread::scope(|scope| {
        scope.spawn(other);
        this();
    });
}

#[test]
fn no_thread() {
    let start = Instant::now();
    thread::sleep(HOUR);
    assert!(start.elapsed() >= HOUR);
}

#[test]
fn three_threads() {
    let count = Mutex::new(0);
    let add = || *count.lock().unwrap() += 1;
    thread::scope(|scope| {
        scope.spawn(add);
        scope.spawn(add);
        add();
    });
    assert_eq!(*count.lock().unwrap(), 3);
}

#[test]
#[should_panic(expected = "as promised")]
fn should_panic() {
    both(|| (), || panic!("as promised"));
}

#[test]
#[ignore]
fn ignored() {
    panic!("it was run");
}

#[test]
fn skipped() {
    panic!("it was run");
}

#[test]
fn a_panic_that_is_joined() {
    assert!(thread::spawn(|| panic!("expected")).join().is_err());
}

#[test]
fn statics_are_fresh() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    static ONCE: OnceLock<usize> = OnceLock::new();
    let first = || assert_eq!(*ONCE.get_or_init(|| RUNS.fetch_add(1, SeqCst)), 0);
    both(first, first);
    assert_eq!(RUNS.load(SeqCst), 1);
}

#[test]
fn thread_locals_are_dropped_in_turn() {
    thread_local!(static SENDER: RefCell<Option<mpsc::Sender<()>>> = const { RefCell::new(None) });
    let (sender, receiver) = mpsc::channel();
    thread::spawn(|| SENDER.set(Some(sender)));
    assert!(receiver.recv().is_err());
}

#[test]
fn threads_are_left_behind() {
    thread::spawn(thread::park);
    thread::spawn(|| {
        loop {
            thread::yield_now();
        }
    });
}

#[test]
fn sleep_orders_threads() {
    let done = AtomicBool::new(false);
    let check = || {
        thread::sleep(5 * MILLISECOND);
        assert!(done.load(SeqCst));
    };
    both(|| done.store(true, SeqCst), check);
}

#[test]
fn sleep_outlasts_much_work() {
    let count = AtomicUsize::new(0);
    let check = || {
        thread::sleep(SECOND);
        assert_eq!(count.load(SeqCst), 50_000);
    };
    both(
        || (0..50_000).for_each(|_| _ = count.fetch_add(1, SeqCst)),
        check,
    );
}

#[test]
fn a_timeout_guards() {
    let (sender, receiver) = mpsc::channel();
    both(
        || sender.send(1).unwrap(),
        || assert_eq!(receiver.recv_timeout(SECOND), Ok(1)),
    );
}

#[test]
fn a_watchdog_aborts() {
    let (done, watchdog) = mpsc::channel::<()>();
    thread::spawn(move || {
        if watchdog.recv_timeout(SECOND) == Err(mpsc::RecvTimeoutError::Timeout) {
            std::process::abort();
        }
    });
    both(|| (), || ());
    drop(done);
}

#[test]
fn a_guard_that_panics_strands_its_peer() {
    let (barrier, (sender, receiver)) = (Barrier::new(2), mpsc::channel());
    let meet = || _ = barrier.wait();
    let guarded = move || receiver.recv_timeout(SECOND).map(|()| meet()).unwrap();
    both(guarded, || _ = (sender.send(()), meet()));
}

#[test]
fn a_wait_is_meant_to_time_out() {
    let (flag, changed) = (Mutex::new(false), Condvar::new());
    let wait = || {
        let waited = changed.wait_timeout_while(flag.lock().unwrap(), SECOND, |set| !*set);
        assert!(waited.unwrap().1.timed_out());
    };
    both(wait, wait);
}

#[test]
fn polls_on_purpose() {
    let done = AtomicBool::new(false);
    let poll = || {
        while !done.load(SeqCst) {
            thread::park_timeout(MILLISECOND);
        }
    };
    both(poll, || done.store(true, SeqCst));
}

/// One thread does `pass_time` until the other has slept for an hour.
fn wait_out_an_hour(pass_time: impl Fn() + Sync) {
    let done = AtomicBool::new(false);
    let wait = || {
        while !done.load(SeqCst) {
            pass_time();
        }
    };
    both(wait, || (thread::sleep(HOUR), done.store(true, SeqCst)).1);
}

#[test]
fn spins_for_an_hour() {
    wait_out_an_hour(hint::spin_loop);
}

#[test]
fn counts_for_an_hour() {
    let count = AtomicUsize::new(0);
    wait_out_an_hour(|| _ = count.fetch_add(1, SeqCst));
}

#[test]
fn polls_for_an_hour() {
    wait_out_an_hour(|| thread::sleep(MILLISECOND));
}

#[test]
fn watches_the_clock_for_an_hour() {
    let start = Instant::now();
    both(|| (), || while start.elapsed() < HOUR {});
}

#[test]
fn hash_maps_work() {
    let count = || assert_eq!(HashMap::from([(1, ()), (2, ())]).len(), 2);
    both(count, count);
}

#[test]
fn sees_three_cores() {
    unsafe extern "C" {
        safe fn sched_getaffinity(process: i32, size: usize, set: &mut u64) -> i32;
    }
    let mut set = 0;
    assert_eq!((sched_getaffinity(0, 8, &mut set), set), (0, 0b111));
}

#[test]
fn huge_number_of_threads() {
    let barrier = Arc::new(Barrier::new(3_000));
    let spawn = |barrier: Arc<Barrier>| thread::spawn(move || barrier.wait().is_leader());
    let threads = Vec::from_iter((0..3_000).map(|_| spawn(barrier.clone())));
    let leaders = threads.into_iter().map(|it| it.join().unwrap());
    assert_eq!(leaders.filter(|&leads| leads).count(), 1);
}

/// To the scheduler, each round looks like the last.
#[test]
fn huge_number_of_steps() {
    let count = Mutex::new(0);
    let add = || (0..500_000).for_each(|_| *count.lock().unwrap() += 1);
    both(add, add);
    assert_eq!(*count.lock().unwrap(), 1_000_000);
}

#[test]
fn huge_loop_that_counts_on_the_heap() {
    let left = Box::new(Mutex::new(vec![(); 300_000]));
    both(|| (), || while left.lock().unwrap().pop().is_some() {});
}

#[test]
fn huge_loop_that_counts_on_another_stack() {
    let left = Mutex::new(vec![(); 100_000]);
    both(|| while left.lock().unwrap().pop().is_some() {}, || ());
}

#[test]
fn huge_loop_that_counts_in_a_thread_local() {
    thread_local!(static LEFT: RefCell<Vec<()>> = const { RefCell::new(Vec::new()) });
    LEFT.set(vec![(); 100_000]);
    while LEFT.with_borrow_mut(Vec::pop).is_some() {
        thread::yield_now();
    }
}

#[test]
fn huge_number_of_timeouts() {
    let (_sender, receiver) = mpsc::channel::<()>();
    (0..20_000).for_each(|_| assert!(receiver.recv_timeout(MILLISECOND).is_err()));
}

#[test]
fn real_temporary_file() {
    let (directory, start) = (env::temp_dir().join("fixed-name"), SystemTime::now());
    fs::create_dir(&directory).unwrap();
    let write = |name| fs::write(directory.join(name), name).unwrap();
    both(|| write("a"), || write("b"));
    assert_eq!(fs::read_to_string(directory.join("a")).unwrap(), "a");
    let modified = directory.join("b").metadata().unwrap().modified().unwrap();
    assert!(start - SECOND < modified && modified <= SystemTime::now());
}

#[test]
fn real_file_at_a_fixed_path() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/fixed-path");
    both(|| (), || fs::write(path, "text").unwrap());
    assert_eq!(fs::read_to_string(path).unwrap(), "text");
    fs::remove_file(path).unwrap();
}

#[test]
fn real_tcp_echo() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let echo = || {
        let (stream, _) = listener.accept().unwrap();
        std::io::copy(&mut &stream, &mut &stream).unwrap();
    };
    both(echo, || {
        let mut stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        stream.set_read_timeout(Some(HOUR)).unwrap();
        assert!(stream.read(&mut [0]).is_err());
        stream
            .write_all(b"pi")
            .and(stream.write_all(b"ng"))
            .unwrap();
        let mut answer = [0; 4];
        stream.read_exact(&mut answer).unwrap();
        assert_eq!(&answer, b"ping");
    });
}

#[test]
fn real_udp() {
    let [a, b] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let send = || _ = a.send_to(b"x", b.local_addr().unwrap()).unwrap();
    both(send, || assert_eq!(b.recv_from(&mut [0; 8]).unwrap().0, 1));
}

#[test]
fn real_socket_fills_up() {
    const SIZE: usize = 2 << 20;
    let (mut writer, mut reader) = UnixStream::pair().unwrap();
    let write = move || assert_eq!(writer.write(&vec![7; SIZE]).unwrap(), SIZE);
    both(write, || {
        assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), SIZE)
    });
}

#[test]
fn real_child_process() {
    let mut cat = Command::new("cat");
    let mut cat = cat
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, (sender, receiver)) = (cat.stdin.take().unwrap(), mpsc::channel());
    thread::spawn(move || input.write_all(b"text").unwrap());
    thread::spawn(move || sender.send(cat.wait_with_output().unwrap().stdout));
    assert_eq!(receiver.recv_timeout(60 * SECOND).unwrap(), b"text");
}

/// The child is this instrumented program, with no scheduler.
#[test]
fn real_child_of_the_same_build() {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.env_clear().arg("three_threads").output().unwrap();
    assert!(
        String::from_utf8(output.stdout)
            .unwrap()
            .contains("1 passed")
    );
}

#[test]
#[cfg(set_by_the_user)]
fn needs_a_flag() {}

#[test]
fn the_environment_is_cargos() {
    assert_eq!(env::var("CARGO_PKG_NAME").unwrap(), "plain");
    assert!(fs::exists("Cargo.toml").unwrap());
    assert_eq!(std::io::stdin().read(&mut [0]).unwrap(), 0);
}
