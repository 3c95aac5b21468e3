// Bug: a batcher that flushes on a timer, on purpose unnotified, forgets its last batch at close.
// Modelled on: no single report; a log writer with a linger interval.
// Expect: Panic (with allow_polling)
use super::prims::*;

const LINGER: Duration = Duration::from_millis(1);

#[derive(Default)]
struct State {
    pending: u32,
    written: u32,
    closed: bool,
}

struct Log {
    state: Mutex<State>,
    closing: Condvar,
    flushed: Condvar,
}

fn writer(log: &Log, buggy: bool) {
    let mut s = log.state.lock().unwrap();
    loop {
        while s.pending == 0 && !s.closed {
            s = log.closing.wait_timeout(s, LINGER).unwrap().0;
        }
        if buggy && s.closed {
            return;
        }
        s.written += s.pending;
        s.pending = 0;
        log.flushed.notify_all();
        if s.closed {
            return;
        }
    }
}

pub fn run(buggy: bool) {
    let log = Arc::new(Log {
        state: Mutex::new(State::default()),
        closing: Condvar::new(),
        flushed: Condvar::new(),
    });
    let writer = {
        let log = log.clone();
        thread::spawn(move || writer(&log, buggy))
    };
    let mut s = log.state.lock().unwrap();
    s.pending += 1;
    s = log.flushed.wait_while(s, |s| s.written == 0).unwrap();
    s.pending += 1;
    s.closed = true;
    drop(s);
    log.closing.notify_all();
    writer.join().unwrap();
    assert_eq!(log.state.lock().unwrap().written, 2, "a line was lost");
}
