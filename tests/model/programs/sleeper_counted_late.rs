// Bug: after a short spin a waiter counts itself but does not look again, and the setter, which
// saw no sleeper, skips the notify.
// Modelled on: no single report; an event count without its last check.
// Expect: Deadlock
use super::prims::*;

const SPINS: u32 = 10;

struct Event {
    set: AtomicBool,
    sleepers: AtomicUsize,
    woken: Mutex<bool>,
    wake: Condvar,
}

fn wait(event: &Event, buggy: bool) {
    for _ in 0..SPINS {
        thread::yield_now();
        if event.set.load(Ordering::SeqCst) {
            return;
        }
    }
    event.sleepers.fetch_add(1, Ordering::SeqCst);
    // A read-modify-write, since plain loom gives SeqCst loads only the strength of Acquire.
    if buggy || !event.set.fetch_or(false, Ordering::SeqCst) {
        let guard = event.woken.lock().unwrap();
        drop(event.wake.wait_while(guard, |woken| !*woken).unwrap());
    }
}

pub fn run(buggy: bool) {
    let event = Arc::new(Event {
        set: AtomicBool::new(false),
        sleepers: AtomicUsize::new(0),
        woken: Mutex::new(false),
        wake: Condvar::new(),
    });
    let waiter = {
        let event = event.clone();
        thread::spawn(move || wait(&event, buggy))
    };
    event.set.swap(true, Ordering::SeqCst);
    if event.sleepers.fetch_add(0, Ordering::SeqCst) > 0 {
        *event.woken.lock().unwrap() = true;
        event.wake.notify_all();
    }
    waiter.join().unwrap();
}
