//! What the engines of a check have found out, and what they have had to leave out.

use wakeproof_explore::counted;

use crate::runtime::{Carrier, Schedule};
use crate::search::Searched;
use crate::tally::{Budget, Seen, Tally};

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) sampled: Option<(Tally, Budget)>,
    pub(crate) searched: Option<Searched>,
    pub(crate) waits_spared: usize,
    pub(crate) carrier: Carrier,
}

impl Findings {
    fn tallies(&self) -> impl Iterator<Item = &Tally> {
        let sampled = self.sampled.iter().map(|(tally, _)| tally);
        sampled.chain(self.searched.iter().map(|it| &it.tally))
    }

    pub(crate) fn specimens(&self) -> impl Iterator<Item = &Schedule> {
        self.tallies().flat_map(|tally| &tally.specimens)
    }

    /// The threads that in no execution used a primitive that another thread used.
    fn loners(&self) -> Vec<&Seen> {
        let most = self
            .tallies()
            .map(|it| &it.threads[..])
            .max_by_key(|it| it.len());
        let has_met = |index: usize| {
            (self.tallies()).any(|tally| tally.threads.get(index).is_some_and(|it| it.has_met))
        };
        // The body may do no more than start and join the others.
        let others = most.unwrap_or_default().iter().enumerate().skip(1);
        others.filter(|it| !has_met(it.0)).map(|it| it.1).collect()
    }

    /// What no bound says, in words.
    pub(crate) fn left_out(&self, faults: usize) -> Vec<String> {
        let mut left_out = Vec::new();
        let mut add = |applies: bool, what: &str| left_out.extend(applies.then(|| what.into()));
        let searched = self.searched.as_ref().map(|it| &it.tally);
        add(
            searched.is_some_and(|it| it.backed_off),
            "schedules in which a busy thread goes on, as it was made to give way",
        );
        add(
            faults > 0 && self.tallies().any(|it| it.held_a_timer),
            "races with a long sleep, which was kept from racing",
        );
        if let Some(place) = self.tallies().find_map(|it| it.excused.as_ref()) {
            add(
                true,
                &format!("a panic{place}, as a long timer had been made to fire early"),
            );
        }
        if let Some(site) = self.tallies().find_map(|it| it.weak_ordering) {
            add(
                true,
                &format!("weak memory: the ordering at {site} was treated as SeqCst"),
            );
        }
        if let [first, others @ ..] = &self.loners()[..] {
            let more = format!(" and {}", counted(others.len(), "other thread"));
            let more = if others.is_empty() { "" } else { &more };
            let (name, site) = (&first.name, first.spawned_at);
            add(
                true,
                &format!(
                    "races on std's primitives: {name} (started at {site}){more} met no other thread \
                 at a model primitive, so see that the imports are swapped"
                ),
            );
        }
        add(
            self.tallies().map(|it| it.steps).max() == Some(0),
            "everything: the body used no model primitive, so see that the imports are swapped",
        );
        let waits = counted(self.waits_spared, "wait");
        add(
            self.waits_spared > 0,
            &format!("lost wakeups at {waits} spared after a false alarm"),
        );
        left_out
    }
}
