//! Finds out whether a body starts a thread of std's that uses a model primitive.
//!
//! Such a thread is refused and counted, but std does not say who started it, and other checks may
//! be running. So it is the body's only if one is refused after each replay, and none in between.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use crate::diagnosis::either;
use crate::report::Detail;
use crate::runtime::{Lab, Schedule, Stop, Verdict, stray_count};
use crate::sync::unpoisoned;

const REPLAYS: usize = 4;
/// How long a stray is given to show itself, and how often to wait that long for quiet.
const PAUSE: Duration = Duration::from_millis(100);
const PAUSES: usize = 50;

/// Whether a stray is refused during `action`, or soon after.
fn is_refused_after(action: impl FnOnce()) -> bool {
    let before = stray_count();
    action();
    thread::sleep(PAUSE);
    stray_count() != before
}

impl Lab {
    pub(crate) fn starts_a_stray(&self, schedule: &Schedule) -> Option<Stop> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = unpoisoned(ONE_AT_A_TIME.lock());
        let mut last = None;
        for _ in 0..REPLAYS {
            (0..PAUSES).find(|_| !is_refused_after(|| ()))?;
            let replay =
                || last = Some(either(self.replay_for_report(schedule, Detail::LastSteps)));
            if !is_refused_after(replay) {
                return None;
            }
        }
        Some(Stop::new(Verdict::Stray, last?))
    }
}
