// Bug: an event is set and reset at once, so a waiter that runs late finds it unset.
// Modelled on: no single report; a manual-reset event used as a pulse.
// Expect: Deadlock
use super::prims::*;

#[derive(Default)]
struct Event {
    set: bool,
    pulses: u32,
    waiting: u32,
}

pub fn run(buggy: bool) {
    let shared = Arc::new((Mutex::new(Event::default()), Condvar::new()));
    let waiters = [(); 2].map(|()| {
        let shared = shared.clone();
        thread::spawn(move || {
            let mut event = shared.0.lock().unwrap();
            event.waiting += 1;
            shared.1.notify_all();
            let seen = event.pulses;
            while !event.set && (buggy || event.pulses == seen) {
                event = shared.1.wait(event).unwrap();
            }
        })
    });
    let guard = shared.0.lock().unwrap();
    let mut event = shared.1.wait_while(guard, |it| it.waiting < 2).unwrap();
    (event.set, event.pulses) = (true, event.pulses + 1);
    drop(event);
    shared.1.notify_all();
    shared.0.lock().unwrap().set = false;
    for waiter in waiters {
        waiter.join().unwrap();
    }
}
