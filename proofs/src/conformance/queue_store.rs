//! A queue beside a plain list, under seeded random calls from one thread.

use std::collections::VecDeque;

use fastrand::Rng;
use wakeproof::generic::bounded;

use super::any_size;
use super::backend::Inspected;

const SEEDS: u64 = 300;
const CALLS: usize = 400;

pub fn queue_store_is_a_list() -> usize {
    (0..SEEDS).for_each(run::<1>);
    // Items of this size fill the buffers past the point where they give memory back.
    (0..SEEDS / 30).for_each(run::<64>);
    (SEEDS + SEEDS / 30) as usize * CALLS
}

fn run<const WORDS: usize>(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let mut capacity = any_size(random, 13);
    let (tx, rx) = bounded::<[u64; WORDS], Inspected>(capacity);
    let (mut list, mut items) = (VecDeque::new(), (0..).map(|n| [n; WORDS]));
    for _ in 0..CALLS {
        let (room, size) = (capacity.saturating_sub(list.len()), any_size(random, 12));
        match random.u8(..16) {
            0..4 => {
                for item in items.by_ref().take(size.min(room + 1)) {
                    let fits = list.len() < capacity;
                    assert_eq!(tx.try_send(item).is_ok(), fits, "seed {seed}");
                    list.extend(fits.then_some(item));
                }
            }
            4..8 => {
                let mut batch = Vec::from_iter(items.by_ref().take(size.min(room)));
                list.extend(&batch);
                tx.send_many(&mut batch).expect("it is open");
            }
            8..11 => {
                for _ in 0..size.min(list.len() + 2) {
                    assert_eq!(rx.try_recv().ok(), list.pop_front(), "seed {seed}");
                }
            }
            11..14 if !list.is_empty() => {
                let mut batch = Vec::from_iter(items.by_ref().take(random.usize(..2)));
                let mut expected = batch.clone();
                expected.extend(list.drain(..size.min(list.len())));
                let count = expected.len() - batch.len();
                assert_eq!(rx.recv_many(&mut batch, size), Ok(count), "seed {seed}");
                assert!(batch == expected, "seed {seed}");
            }
            14 => {
                let item = items.next().expect("they never end");
                list.push_back(item);
                let evicted = (room == 0).then(|| list.pop_front()).flatten();
                assert_eq!(tx.force_send(item).ok(), Some(evicted), "seed {seed}");
            }
            _ => {
                capacity = any_size(random, 13);
                rx.set_capacity(capacity);
            }
        }
        assert_eq!(
            (rx.len(), tx.is_full()),
            (list.len(), list.len() >= capacity),
            "seed {seed}"
        );
    }
    drop(tx);
    assert!(rx.iter().eq(list), "seed {seed}");
}
