// Bug: a writer that times out does not wake the readers that were queued behind it.
// Modelled on: no single report; a reader-writer lock that prefers writers.
// Expect: Deadlock
use super::prims::*;

const PATIENCE: Duration = Duration::from_millis(10);

#[derive(Default)]
struct State {
    readers: u32,
    writers_waiting: u32,
}

fn read((state, changed): &(Mutex<State>, Condvar)) {
    let guard = state.lock().unwrap();
    changed
        .wait_while(guard, |s| s.writers_waiting > 0)
        .unwrap()
        .readers += 1;
}

fn try_write((state, changed): &(Mutex<State>, Condvar), buggy: bool) {
    let mut s = state.lock().unwrap();
    s.writers_waiting += 1;
    (s, _) = changed
        .wait_timeout_while(s, PATIENCE, |s| s.readers > 0)
        .unwrap();
    s.writers_waiting -= 1;
    if s.readers == 0 || !buggy {
        changed.notify_all();
    }
}

pub fn run(buggy: bool) {
    let lock = Arc::new((Mutex::new(State::default()), Condvar::new()));
    read(&lock);
    let (for_writer, for_reader) = (lock.clone(), lock.clone());
    let writer = thread::spawn(move || try_write(&for_writer, buggy));
    let reader = thread::spawn(move || read(&for_reader));
    writer.join().unwrap();
    reader.join().unwrap();
}
