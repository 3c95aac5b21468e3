// Bug: any return from the wait that finds no reply is reported as the deadline having passed.
// Modelled on: no single report; std's Condvar documentation warns of it.
// Expect: Panic
use super::prims::*;

const LIMIT: Duration = Duration::from_millis(5);

pub fn run(buggy: bool) {
    let (reply, arrived) = (Mutex::new(None::<u32>), Condvar::new());
    let deadline = Instant::now() + LIMIT;
    let mut reply = reply.lock().unwrap();
    while reply.is_none() && Instant::now() < deadline {
        let left = deadline.saturating_duration_since(Instant::now());
        reply = arrived.wait_timeout(reply, left).unwrap().0;
        if buggy {
            break;
        }
    }
    assert!(Instant::now() >= deadline, "the timeout fired early");
}
