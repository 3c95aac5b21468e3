// Bug: only the first record of a batch notifies, so a full batch waits out its linger time.
// Modelled on: no single report; a batching log writer.
// Expect: LostWakeup
use super::prims::*;

const BATCH: usize = 3;
const LINGER: Duration = Duration::from_millis(50);

fn next_batch((records, changed): &(Mutex<Vec<usize>>, Condvar)) -> Vec<usize> {
    let mut records = records.lock().unwrap();
    while records.is_empty() {
        records = changed.wait(records).unwrap();
    }
    let deadline = Instant::now() + LINGER;
    while records.len() < BATCH {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else {
            break;
        };
        records = changed.wait_timeout(records, left).unwrap().0;
    }
    std::mem::take(&mut records)
}

pub fn run(buggy: bool) {
    let log = Arc::new((Mutex::new(Vec::new()), Condvar::new()));
    let writer = {
        let log = log.clone();
        thread::spawn(move || {
            let mut written = 0;
            while written < BATCH + 1 {
                written += next_batch(&log).len();
            }
        })
    };
    for record in 0..=BATCH {
        let mut records = log.0.lock().unwrap();
        records.push(record);
        if records.len() == 1 || !buggy && records.len() == BATCH {
            log.1.notify_one();
        }
    }
    writer.join().unwrap();
}
