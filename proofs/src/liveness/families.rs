//! The sizes that `cargo verify` searches.

use wakeproof::protocol::{Growth, Limits};

use super::Setup;

/// Setups that differ only in size.
#[derive(Clone, Copy)]
pub struct Family {
    pub name: &'static str,
    /// The bounds in words, and the setups, with the main sizes raised by the argument.
    pub setups: fn(usize) -> (String, Vec<Setup>),
}

pub const FAMILIES: [Family; 4] = [
    Family {
        name: "queue_liveness",
        setups: buffered,
    },
    Family {
        name: "rendezvous_liveness",
        setups: rendezvous,
    },
    Family {
        name: "pool_liveness",
        setups: pools,
    },
    Family {
        name: "resize_liveness",
        setups: resized,
    },
];

fn buffered(extra: usize) -> (String, Vec<Setup>) {
    let (senders, receivers, capacity) = (4 + extra, 3 + extra, 3 + extra as u64);
    let with_threads = |(senders, receivers)| {
        (1..=capacity).map(move |capacity| Setup::queue(senders, receivers, capacity))
    };
    let setups = pairs(senders, receivers).flat_map(with_threads).collect();
    let bound = format!("senders <= {senders}, receivers <= {receivers}, capacity <= {capacity}");
    (bound, setups)
}

fn rendezvous(extra: usize) -> (String, Vec<Setup>) {
    let (senders, receivers) = (4 + extra, 3 + extra);
    let plain =
        pairs(senders, receivers).map(|(senders, receivers)| Setup::queue(senders, receivers, 0));
    let fewer = 2 + extra;
    let mixed = pairs(fewer, fewer)
        .map(|(senders, receivers)| Setup::queue(senders, receivers, 0).with_try_sender());
    let bound =
        format!("senders <= {senders}, receivers <= {receivers}; each <= {fewer} with a try_send");
    (bound, plain.chain(mixed).collect())
}

fn pools(extra: usize) -> (String, Vec<Setup>) {
    let max = 2 + extra as u64;
    let setups = every_limits(max).map(|limits| Setup::pool(2, limits).with_subtasks(1));
    let bound = format!("2 submitters, 1 subtask, workers <= {max}, capacity <= 1");
    (bound, setups.collect())
}

fn resized(extra: usize) -> (String, Vec<Setup>) {
    let most = 2 + extra as u64;
    let resizes = |limits: Limits<u64>| {
        let others = [(0, 1), (most, most)].into_iter();
        others.map(move |(core, max)| Setup::pool(1, limits).with_resize(core, max))
    };
    let bound = format!("1 submitter, 1 resize, workers <= {most}, capacity <= 1");
    (bound, every_limits(most).flat_map(resizes).collect())
}

fn pairs(first: usize, second: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..=first).flat_map(move |one| (1..=second).map(move |other| (one, other)))
}

/// Every core and maximum up to `most`, at capacity 0 and 1, under each growth rule.
fn every_limits(most: u64) -> impl Iterator<Item = Limits<u64>> {
    let sizes = (1..=most).flat_map(|max| (0..=max).map(move |core| (core, max)));
    let rules = [Growth::ThreadsFirst, Growth::QueueFirst];
    sizes.flat_map(move |(core, max)| {
        let with_capacity = move |capacity| {
            rules.map(|growth| Limits {
                capacity,
                core,
                max,
                growth,
            })
        };
        (0..=1).flat_map(with_capacity)
    })
}
