//! The settings that decide what a schedule means. A replay token carries them.

use std::hash::Hasher;
use std::time::Duration;

use wakeproof_explore::Fnv;

use super::{Carrier, Site};

/// What the user has chosen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rules {
    pub(crate) allow_polling: bool,
    pub(crate) allow_panics: bool,
    pub(crate) long_timeout: Duration,
    pub(crate) max_steps: usize,
    pub(crate) polling: Places,
    pub(crate) endless: Places,
}

/// What an engine has chosen for one execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Setup {
    /// Whether an unlock and the end of a thread have points of their own. Only `try_lock`,
    /// `is_poisoned` and `is_finished` can tell.
    pub(crate) unlock_points: bool,
    /// Whether there is a point after each operation too.
    pub(crate) gaps: bool,
    /// An index into [`PATIENCE`](super::PATIENCE).
    pub(crate) patience: usize,
    pub(crate) carrier: Carrier,
}

/// Names of threads, and lines as `file:line`. They are kept as digests, which fit in a token.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Places(pub(crate) Vec<u64>);

fn digest(place: &str) -> u64 {
    let mut digest = Fnv::default();
    digest.write(place.replace('\\', "/").as_bytes());
    digest.finish()
}

impl Places {
    pub(crate) fn add(&mut self, place: &str) {
        self.0.push(digest(place));
    }

    /// Whether it has this thread or this line. Leading directories may have been left out.
    pub(super) fn has(&self, thread: impl FnOnce() -> String, site: Site) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let lines = [format!("{}:{}", site.file(), site.line()), site.to_string()];
        let mut spellings = lines.iter().flat_map(|line| {
            let tails = line
                .match_indices(['/', '\\'])
                .map(|(at, _)| &line[at + 1..]);
            tails.chain([line.as_str()])
        });
        self.0.contains(&digest(&thread())) || spellings.any(|it| self.0.contains(&digest(it)))
    }
}
