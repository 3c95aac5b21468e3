//! What the two ends of a queue share, and the sections that they run.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{RecvTimeoutError, SendTimeoutError};
use crate::monitor::{Annex, Monitor, Section, Step, bound};
use crate::panic::{discard, discard_payload};
use crate::protocol::{Growth, Limits, Offer, Origin, Phase, Place, Refusal, Role, Source};
use crate::store::{Offers, Standing, pop, pop_many, push, push_many};
use crate::sync::{Backend, Deadline, Expired};

pub(super) struct Channel<T, B: Backend> {
    monitor: Monitor<Ends<T>, B>,
}

struct Ends<T> {
    senders: usize,
    receivers: usize,
    offers: Offers<T>,
}

impl<T> Annex for Ends<T> {
    type Item = T;

    fn open_offers(&self) -> usize {
        self.offers.open()
    }
}

/// What a send does when there is no room.
#[derive(Clone, Copy)]
pub(super) enum NoRoom {
    Wait(Deadline),
    Evict,
}

impl NoRoom {
    #[inline]
    fn deadline(self) -> Deadline {
        match self {
            NoRoom::Wait(deadline) => deadline,
            NoRoom::Evict => Deadline::Now,
        }
    }
}

/// How a send ended.
enum Sent {
    Accepted,
    /// One item is left with the caller: its own, or the one that it evicted.
    Spare,
    Closed,
}

impl<T, B: Backend> Channel<T, B> {
    pub(super) fn new(capacity: usize) -> Self {
        let limits = Limits {
            capacity: capacity as u64,
            core: 0,
            max: 0,
            growth: Growth::default(),
        };
        let ends = Ends {
            senders: 1,
            receivers: 1,
            offers: Offers::new(),
        };
        Channel {
            monitor: Monitor::new(limits, ends),
        }
    }

    /// `Timeout` carries the item for which there is no room: under `Evict`, the oldest.
    #[inline]
    pub(super) fn send(&self, item: T, no_room: NoRoom) -> Result<(), SendTimeoutError<T>> {
        let push = |item, buffer: &mut Vec<T>, _| push(buffer, || item);
        (self.monitor.put_fast(1, no_room.deadline(), item, push))
            .or_else(|item| self.send_slow(item, no_room))
    }

    #[inline(never)]
    fn send_slow(&self, item: T, no_room: NoRoom) -> Result<(), SendTimeoutError<T>> {
        let mut sending = Sending {
            item: Some(item),
            offered: None,
            evict: matches!(no_room, NoRoom::Evict),
            deadline: no_room.deadline(),
        };
        match self.monitor.until(|section| sending.step::<B>(section)) {
            Sent::Accepted => Ok(()),
            Sent::Spare => Err(SendTimeoutError::Timeout(sending.give())),
            Sent::Closed => Err(SendTimeoutError::Disconnected(sending.give())),
        }
    }

    /// Sends from the front of `items` until none is left, or the queue is closed.
    pub(super) fn send_many(&self, items: &mut VecDeque<T>) {
        while !items.is_empty() {
            let count = items.len() as u64;
            let push = |items, buffer: &mut Vec<T>, _| push_many(buffer, count, items);
            if self
                .monitor
                .put_fast(count, Deadline::Never, &mut *items, push)
                .is_ok()
            {
                return;
            }
            let refusal = self.monitor.until(|section| {
                match section.counts.put(Origin::Outside, Place::Intake, count) {
                    Ok(granted) => {
                        push_many(section.buffers.intake, granted, items);
                        Step::Done(None)
                    }
                    Err(Refusal::Full) => Step::Wait(Role::Sender, None),
                    Err(refusal) => Step::Done(Some(refusal)),
                }
            });
            // At a rendezvous, or when closed, the next item goes the way of a single one.
            if refusal.is_some()
                && let Some(item) = items.pop_front()
                && let Err(unsent) = self.send_slow(item, NoRoom::Wait(Deadline::Never))
            {
                return items.push_front(unsent.into_inner());
            }
        }
    }

    #[inline]
    pub(super) fn recv(&self, deadline: Deadline) -> Result<T, RecvTimeoutError> {
        match self.monitor.take_fast(1, deadline, pop) {
            Some(item) => Ok(item),
            None => self.recv_slow(deadline, |section| {
                Some(match section.counts.take(1)?.0 {
                    Source::Queued(place) => pop(section.buffers.front(place)),
                    Source::Offer => section.annex.offers.take_oldest(),
                })
            }),
        }
    }

    /// Appends from 1 to `limit` items.
    pub(super) fn recv_many(&self, into: &mut Vec<T>, limit: u64) -> Result<u64, RecvTimeoutError> {
        let fast = (self.monitor).take_fast(limit, Deadline::Never, |buffer| {
            pop_many(buffer, limit, into)
        });
        if fast.is_some() {
            return Ok(limit);
        }
        self.recv_slow(Deadline::Never, |section| {
            let mut taken = 0;
            while taken < limit
                && let Some((source, count)) = section.counts.take(limit - taken)
            {
                match source {
                    Source::Queued(place) => pop_many(section.buffers.front(place), count, into),
                    Source::Offer => into.push(section.annex.offers.take_oldest()),
                }
                taken += count;
            }
            (taken > 0).then_some(taken)
        })
    }

    #[inline(never)]
    fn recv_slow<R>(
        &self,
        mut deadline: Deadline,
        mut take: impl FnMut(&mut Section<Ends<T>>) -> Option<R>,
    ) -> Result<R, RecvTimeoutError> {
        self.monitor.until(|section| match take(section) {
            Some(taken) => Step::Done(Ok(taken)),
            None if section.counts.phase == Phase::Closed => {
                Step::Done(Err(RecvTimeoutError::Disconnected))
            }
            None => Step::wait::<B>(
                Role::Receiver,
                &mut deadline,
                Err(RecvTimeoutError::Timeout),
            ),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.monitor.once(|section| section.counts.load()) as usize
    }

    pub(super) fn is_full(&self) -> bool {
        (self.monitor).once(|section| section.counts.load() >= section.counts.limit())
    }

    pub(super) fn capacity(&self) -> Option<usize> {
        self.monitor.peek(|counts, _| bound(&counts.limits))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.monitor.peek(|counts, _| counts.phase == Phase::Closed)
    }

    pub(super) fn set_capacity(&self, capacity: usize) {
        self.control(|section| section.counts.set_capacity(capacity as u64));
    }

    pub(super) fn close(&self) -> bool {
        self.control(|section| section.counts.close())
    }

    /// Runs a section that may void offers.
    fn control<R>(&self, change: impl FnOnce(&mut Section<Ends<T>>) -> R) -> R {
        self.monitor.once(|section| {
            let result = change(section);
            section.annex.offers.void_all_but(section.counts.offers);
            result
        })
    }

    pub(super) fn add_sender(&self) {
        self.monitor.peek(|_, ends| ends.senders += 1);
    }

    pub(super) fn add_receiver(&self) {
        self.monitor.peek(|_, ends| ends.receivers += 1);
    }

    pub(super) fn drop_sender(&self) {
        self.control(|section| {
            section.annex.senders -= 1;
            if section.annex.senders == 0 {
                section.counts.close();
            }
        });
    }

    pub(super) fn drop_receiver(&self) {
        let orphans = self.control(|section| {
            section.annex.receivers -= 1;
            (section.annex.receivers == 0).then(|| {
                section.counts.abort();
                section.buffers.take_all()
            })
        });
        let mut orphans = orphans.into_iter().flatten();
        if let Err(first) = catch_unwind(AssertUnwindSafe(|| orphans.by_ref().for_each(drop))) {
            orphans.for_each(discard);
            if B::panicking() {
                discard_payload(first);
            } else {
                resume_unwind(first);
            }
        }
    }
}

/// One send, across the sections that it takes.
struct Sending<T> {
    /// The item in hand. While it is on offer, the store has it.
    item: Option<T>,
    offered: Option<(u64, Offer)>,
    deadline: Deadline,
    evict: bool,
}

impl<T> Sending<T> {
    fn give(&mut self) -> T {
        self.item.take().expect("the sender holds an item")
    }

    fn step<B: Backend>(&mut self, section: &mut Section<Ends<T>>) -> Step<Sent> {
        if let Some(step) = self.follow_offer::<B>(section) {
            return step;
        }
        let refusal = match section.counts.put(Origin::Outside, Place::Intake, 1) {
            Ok(_) => {
                push(section.buffers.intake, || self.give());
                return Step::Done(Sent::Accepted);
            }
            Err(Refusal::Closed) => return Step::Done(Sent::Closed),
            Err(refusal) => refusal,
        };
        let timeout = self.deadline.timeout::<B>();
        let offer = timeout.map_or(Offer::Immediate, |_| Offer::Standing);
        if refusal == Refusal::Rendezvous && section.counts.offer(offer) {
            self.offered = Some((section.annex.offers.post(self.give()), offer));
            return Step::Wait(Role::Offerer, timeout.unwrap_or(None));
        }
        if let Ok(timeout) = timeout {
            return Step::Wait(Role::Sender, timeout);
        }
        if self.evict
            && let Some(oldest) = section.counts.first_place()
        {
            section.counts.exchange(oldest, Place::Intake);
            let evicted = pop(section.buffers.front(oldest));
            push(section.buffers.intake, || self.give());
            self.item = Some(evicted);
        }
        Step::Done(Sent::Spare)
    }

    /// Looks after a posted offer. `None` if there is none, or it was voided: the send starts over.
    fn follow_offer<B: Backend>(&mut self, section: &mut Section<Ends<T>>) -> Option<Step<Sent>> {
        let (number, offer) = self.offered?;
        let offers = &mut section.annex.offers;
        let step = match (offers.standing(number), offer) {
            (Standing::Taken, _) => return Some(Step::Done(Sent::Accepted)),
            (Standing::Open, Offer::Immediate) => return Some(Step::Wait(Role::Offerer, None)),
            (Standing::Open, Offer::Standing) => match self.deadline.timeout::<B>() {
                Ok(timeout) => return Some(Step::Wait(Role::Offerer, timeout)),
                Err(Expired) => {
                    section.counts.withdraw_offer();
                    Some(Step::Done(Sent::Spare))
                }
            },
            (Standing::Void, _) => None,
        };
        (self.item, self.offered) = (Some(offers.withdraw(number)), None);
        step
    }
}
