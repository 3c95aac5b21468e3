//! Tells a search that is held up in real time from one that is running.

use std::time::Duration;

/// The looks in one stall timeout. Since they are counted, a process that was suspended does not
/// seem stalled.
const LOOKS: u32 = 20;

/// Looks that find no new step are forgiven after this many in a row that do.
const FORGIVEN_AFTER: u32 = 5;

/// A search crawls if a step takes this long on average, a thousand times what is usual...
const SLOW_STEP: Duration = Duration::from_millis(10);
/// ...unless a stall timeout has room for this many, so that raising it lets a slow body through.
const ENOUGH_STEPS: u128 = 1_000;

#[derive(Default)]
pub(super) struct Pace {
    stall_timeout: Duration,
    pulse: u64,
    still: u32,
    moving: u32,
    looks: u32,
    /// The pulse when those looks began.
    start: u64,
}

impl Pace {
    pub(super) fn new(stall_timeout: Duration) -> Self {
        Pace {
            stall_timeout,
            ..Pace::default()
        }
    }

    /// The time from one look to the next.
    pub(super) fn interval(&self) -> Duration {
        self.stall_timeout / LOOKS
    }

    /// Takes a look. `pulse` counts steps, and is 0 until the body has started.
    pub(super) fn has_stalled(&mut self, pulse: u64) -> bool {
        pulse > 0 && (self.stands_still(pulse) || self.crawls(pulse))
    }

    /// One pause without end, or long ones in quick succession.
    fn stands_still(&mut self, pulse: u64) -> bool {
        if std::mem::replace(&mut self.pulse, pulse) == pulse {
            (self.still, self.moving) = (self.still + 1, 0);
        } else if self.moving + 1 < FORGIVEN_AFTER {
            self.moving += 1;
        } else {
            self.still = 0;
        }
        self.still >= LOOKS
    }

    /// Pauses that are too short to see, in every execution.
    fn crawls(&mut self, pulse: u64) -> bool {
        self.looks = (self.looks + 1) % LOOKS;
        let least = (self.stall_timeout.as_nanos() / SLOW_STEP.as_nanos()).min(ENOUGH_STEPS);
        self.looks == 0 && u128::from(pulse - std::mem::replace(&mut self.start, pulse)) < least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a search stalls that takes these steps between looks, over and over.
    fn stalls(steps: &[u64]) -> bool {
        let (mut pace, mut pulse) = (Pace::new(Duration::from_secs(10)), 0);
        steps.iter().cycle().take(1_000).any(|steps| {
            pulse += steps;
            pace.has_stalled(pulse)
        })
    }

    #[test]
    fn a_search_that_mostly_waits_has_stalled() {
        assert!(stalls(&[10_000, 0]) && stalls(&[49]));
    }

    #[test]
    fn a_search_on_a_busy_machine_has_not() {
        assert!(!stalls(&[0, 0, 0, 500, 500, 500, 500, 500]) && !stalls(&[50]));
    }
}
