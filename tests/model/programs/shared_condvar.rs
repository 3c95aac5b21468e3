// Bug: producers and the consumer share one condvar, so notify_one can wake the wrong side.
// Modelled on: no single report; the textbook bounded-buffer deadlock.
// Expect: Deadlock
use super::prims::*;

struct Slot {
    value: Mutex<Option<u32>>,
    changed: Condvar,
    buggy: bool,
}

impl Slot {
    fn signal(&self) {
        if self.buggy {
            self.changed.notify_one();
        } else {
            self.changed.notify_all();
        }
    }

    fn put(&self, item: u32) {
        let guard = self.value.lock().unwrap();
        let mut value = self.changed.wait_while(guard, |v| v.is_some()).unwrap();
        *value = Some(item);
        self.signal();
    }

    fn take(&self) -> u32 {
        let guard = self.value.lock().unwrap();
        let mut value = self.changed.wait_while(guard, |v| v.is_none()).unwrap();
        self.signal();
        value.take().unwrap()
    }
}

pub fn run(buggy: bool) {
    let slot = Arc::new(Slot {
        value: Mutex::new(None),
        changed: Condvar::new(),
        buggy,
    });
    let producers: Vec<_> = (0..2)
        .map(|_| {
            let slot = slot.clone();
            thread::spawn(move || {
                slot.put(1);
                slot.put(2);
            })
        })
        .collect();
    let sum: u32 = (0..4).map(|_| slot.take()).sum();
    assert_eq!(sum, 6);
    for producer in producers {
        producer.join().unwrap();
    }
}
