//! The store on its own, for what calls show only by chance or not at all.

use std::collections::VecDeque;

use crate::store::{self, Buffers, Offers, Ranked, Standing, Ticket};
use wakeproof::protocol::{Place, Queued};

#[test]
fn offers_are_told_apart_by_their_numbers() {
    let mut offers = Offers::new();
    let [first, second, third, fourth] = ['a', 'b', 'c', 'd'].map(|item| offers.post(item));
    offers.void_all_but(3);
    assert_eq!(offers.take_oldest(), 'b');
    let standings = [first, second, third].map(|number| offers.standing(number));
    assert!(standings == [Standing::Void, Standing::Taken, Standing::Open]);
    assert_eq!((offers.withdraw(third), offers.open()), ('c', 1));
    assert_eq!((offers.withdraw(first), offers.open()), ('a', 1));
    assert_eq!((offers.withdraw(fourth), offers.open()), ('d', 0));
}

#[test]
fn tombstones_are_swept_once_they_outnumber_the_tasks() {
    for tasks in [9, 10] {
        let (mut outlet, mut intake) = (VecDeque::new(), Vec::new());
        let (outlet, intake) = (&mut outlet, &mut intake);
        let (mut buffers, mut ranked) = (Buffers { outlet, intake }, Ranked::new());
        (0..tasks).for_each(|task| ranked.put(&mut buffers, Ticket::new(0, task), task));
        for (task, live) in (0..).zip((4..=tasks).rev()) {
            let queued = Queued {
                intake: live,
                ..Queued::none()
            };
            assert_eq!(buffers.intake.len() as u64, tasks, "swept too soon");
            let removed = ranked.remove(&mut buffers, &queued, Ticket::new(0, task));
            assert_eq!(removed, Some((Place::Intake, task)));
        }
        assert_eq!(buffers.intake.len(), 3);
        assert_eq!(
            ranked.take_all(&mut buffers),
            [tasks - 3, tasks - 2, tasks - 1]
        );
    }
}

const KIB: usize = 1024;

/// A buffer with room for `capacity` items of `BYTES` each, which holds `len`.
fn buffer<const BYTES: usize>(capacity: usize, len: usize) -> VecDeque<[u8; BYTES]> {
    let mut buffer = VecDeque::with_capacity(capacity);
    buffer.resize(len, [0; BYTES]);
    buffer
}

#[test]
fn a_buffer_shrinks_only_when_it_is_large_and_mostly_empty() {
    for (capacity, len, expected) in [
        (513, 0, 513),
        (514, 0, 256),
        (4096, 1024, 4096),
        (4096, 1023, 2046),
    ] {
        let mut buffer = buffer::<KIB>(capacity, len + 1);
        store::pop_many(&mut buffer, 1, &mut Vec::new());
        assert_eq!(buffer.capacity(), expected, "{len} of {capacity}");
    }
}

#[test]
fn single_takes_shrink_a_buffer_well_before_it_is_empty() {
    fn check<const BYTES: usize>() {
        let mut buffer = buffer::<BYTES>(4096, 1100);
        (0..200).for_each(|_| _ = store::pop(&mut buffer));
        assert!(buffer.capacity() <= 2048, "with items of {BYTES} bytes");
    }
    check::<256>();
    check::<{ 4 * KIB }>();
}
