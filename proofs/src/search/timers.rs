//! The timers' heap and its sleeper, under every order of adding, repeating, ending and sweeping.

use std::time::Duration;

use wakeproof::pure::{TimerHeap, TimerKey};

use super::{Machine, ensure, search};

/// The clock, and each due time, is from 0 to this.
const LATEST: u64 = 2;

/// Gives the number of states, with up to `most` timers.
pub fn search_timers(most: usize) -> Result<usize, String> {
    search([Timers {
        heap: TimerHeap::default(),
        timers: Vec::new(),
        most,
        now: 0,
        sleeps_until: None,
    }])
}

#[derive(Clone, Debug)]
struct Timers {
    heap: TimerHeap<u64>,
    /// What has become of each, by its id.
    timers: Vec<Timer>,
    most: usize,
    now: u64,
    /// `None` while the timer thread is awake.
    sleeps_until: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Timer {
    Armed { due: u64 },
    Fired,
    Ended,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Add {
        due: u64,
    },
    Repeat {
        id: u64,
        due: u64,
    },
    End {
        id: u64,
    },
    Sweep,
    Tick,
    /// The timer thread looks, for whatever reason.
    Look,
}

impl Machine for Timers {
    type Event = Event;

    fn events(&self) -> Vec<Event> {
        let mut events = vec![Event::Look, Event::Sweep];
        events.extend((self.now < LATEST).then_some(Event::Tick));
        if self.timers.len() < self.most {
            events.extend((0..=LATEST).map(|due| Event::Add { due }));
        }
        for (id, &timer) in (0..).zip(&self.timers) {
            events.extend((timer != Timer::Ended).then_some(Event::End { id }));
            if timer == Timer::Fired {
                events.extend((0..=LATEST).map(|due| Event::Repeat { id, due }));
            }
        }
        events
    }

    fn apply(&mut self, event: Event) -> Result<(), &'static str> {
        match event {
            Event::Add { due } => {
                let id = self.timers.len() as u64;
                self.timers.push(Timer::Fired);
                self.heap.insert(id, id);
                self.arm(id, due);
            }
            Event::Repeat { id, due } => self.arm(id, due),
            Event::End { id } => {
                self.timers[id as usize] = Timer::Ended;
                ensure(
                    self.heap.remove(id) == Some(id),
                    "a timer is kept until it ends",
                )?;
            }
            Event::Sweep => self.heap.sweep(),
            Event::Tick => self.now += 1,
            Event::Look => self.look()?,
        }
        let is_late = |(due, _)| self.sleeps_until.is_some_and(|until| due < until);
        ensure(
            !self.first_armed().is_some_and(is_late),
            "no armed timer is slept through",
        )?;
        let is_listed = |id: u64| self.heap.first_from(id) == Some((id, &id));
        let mut timers = (0..).zip(&self.timers);
        let is_right = timers.all(|(id, &timer)| is_listed(id) == (timer != Timer::Ended));
        ensure(is_right, "a shutdown finds each timer that has not ended")
    }
}

impl Timers {
    fn arm(&mut self, id: u64, due: u64) {
        self.timers[id as usize] = Timer::Armed { due };
        let due = Duration::from_secs(due);
        if self.heap.arm(TimerKey { due, id }) {
            self.sleeps_until = None;
        }
    }

    /// Its due time and its id.
    fn first_armed(&self) -> Option<(u64, u64)> {
        let key = |(id, timer): (u64, &Timer)| match *timer {
            Timer::Armed { due } => Some((due, id)),
            _ => None,
        };
        (0..).zip(&self.timers).filter_map(key).min()
    }

    fn look(&mut self) -> Result<(), &'static str> {
        let next_due = self.heap.next_due().map_or(u64::MAX, |due| due.as_secs());
        self.sleeps_until = (next_due > self.now).then_some(next_due);
        if self.sleeps_until.is_some() {
            return Ok(());
        }
        let before = format!("{:?}", self.heap);
        if let Some(&id) = self.heap.pop() {
            let is_next = |(due, first)| first == id && due <= self.now;
            ensure(
                self.first_armed().is_some_and(is_next),
                "timers fire once, in order, when due",
            )?;
            self.timers[id as usize] = Timer::Fired;
        }
        ensure(
            format!("{:?}", self.heap) != before,
            "the timer thread does not spin",
        )
    }
}
