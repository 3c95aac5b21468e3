// Bug: the only waiter for a one-shot result checks with `if`; a spurious wakeup finds nothing.
// Modelled on: no single report; std's Condvar documentation warns of it.
// Expect: Panic
use super::prims::*;

pub fn run(buggy: bool) {
    let cell = Arc::new((Mutex::new(None), Condvar::new()));
    let setter = {
        let cell = cell.clone();
        thread::spawn(move || {
            *cell.0.lock().unwrap() = Some(42);
            cell.1.notify_one();
        })
    };
    let mut result = cell.0.lock().unwrap();
    if buggy {
        if result.is_none() {
            result = cell.1.wait(result).unwrap();
        }
    } else {
        while result.is_none() {
            result = cell.1.wait(result).unwrap();
        }
    }
    assert_eq!(*result, Some(42));
    drop(result);
    setter.join().unwrap();
}
