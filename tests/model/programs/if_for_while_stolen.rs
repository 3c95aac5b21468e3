// Bug: a consumer checks with `if`, so another consumer can take the item it was woken for.
// Modelled on: no single report; the textbook stolen wakeup.
// Expect: Panic
use super::prims::*;

pub fn run(buggy: bool) {
    let queue = Arc::new((Mutex::new(Vec::new()), Condvar::new()));
    let consumers: Vec<_> = (0..2)
        .map(|_| {
            let queue = queue.clone();
            thread::spawn(move || {
                let (items, not_empty) = &*queue;
                let mut items = items.lock().unwrap();
                if buggy {
                    if items.is_empty() {
                        items = not_empty.wait(items).unwrap();
                    }
                } else {
                    while items.is_empty() {
                        items = not_empty.wait(items).unwrap();
                    }
                }
                items.pop().expect("woken with an empty queue")
            })
        })
        .collect();
    let (items, not_empty) = &*queue;
    for item in [1u32, 2] {
        items.lock().unwrap().push(item);
        not_empty.notify_one();
    }
    let sum: u32 = consumers.into_iter().map(|c| c.join().unwrap()).sum();
    assert_eq!(sum, 3);
}
