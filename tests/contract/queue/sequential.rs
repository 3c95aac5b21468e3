//! The queue as a plain `VecDeque`, and random calls compared with that.

use crate::support::watchdog;
use fastrand::Rng;
use pollster::block_on;
use std::collections::VecDeque;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use wakeproof::{Receiver, RecvError, SendError, Sender, after, bounded, never, select};

#[derive(Clone, Debug)]
pub enum Call {
    Send(u32),
    TrySend(u32),
    SendTimeout(u32),
    SendDeadline(u32),
    SendAsync(u32),
    /// A future that is polled once, and dropped.
    PollSend(u32),
    ForceSend(u32),
    SendMany(Vec<u32>),
    Recv,
    TryRecv,
    RecvTimeout,
    RecvDeadline,
    RecvMany(usize),
    RecvManyTimeout(usize),
    RecvAsync,
    PollRecv,
    Select,
    SelectDefault,
    SelectTimer,
    Len,
    IsFull,
    Capacity,
    IsClosed,
    SetCapacity(usize),
    Close,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Done,
    /// Items received or evicted.
    Items(Vec<u32>),
    /// Full, empty or timed out, with the items that came back.
    NotNow(Vec<u32>),
    Closed(Vec<u32>),
    Number(Option<usize>),
    Truth(bool),
}

/// What the documentation says, for a caller who meets no blocked partner.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Model {
    items: VecDeque<u32>,
    capacity: usize,
    closed: bool,
}

impl Model {
    pub fn new(capacity: usize) -> Self {
        Model {
            items: VecDeque::new(),
            capacity,
            closed: false,
        }
    }

    /// The reply to `call`, or `None`, with nothing changed, if it would block.
    pub fn apply(&mut self, call: &Call) -> Option<Reply> {
        let unless_waiting = |reply| (!matches!(reply, Reply::NotNow(_))).then_some(reply);
        Some(match *call {
            Call::Send(item) | Call::SendAsync(item) => unless_waiting(self.put(&[item]))?,
            Call::TrySend(item)
            | Call::SendTimeout(item)
            | Call::SendDeadline(item)
            | Call::PollSend(item) => self.put(&[item]),
            Call::ForceSend(item) => match self.put(&[item]) {
                Reply::NotNow(_) => {
                    self.items.push_back(item);
                    self.take(1)
                }
                reply => reply,
            },
            Call::SendMany(ref items) => unless_waiting(self.put(items))?,
            Call::Recv | Call::RecvAsync | Call::Select => unless_waiting(self.take(1))?,
            Call::TryRecv
            | Call::RecvTimeout
            | Call::RecvDeadline
            | Call::PollRecv
            | Call::SelectDefault
            | Call::SelectTimer => self.take(1),
            Call::RecvManyTimeout(limit) => self.take(limit),
            Call::RecvMany(limit) => unless_waiting(self.take(limit))?,
            Call::Len => Reply::Number(Some(self.items.len())),
            Call::IsFull => Reply::Truth(self.items.len() >= self.capacity),
            Call::Capacity => Reply::Number(Some(self.capacity).filter(|&n| n != usize::MAX)),
            Call::IsClosed => Reply::Truth(self.closed),
            Call::SetCapacity(capacity) => {
                self.capacity = capacity;
                Reply::Done
            }
            Call::Close => Reply::Truth(!std::mem::replace(&mut self.closed, true)),
        })
    }

    fn put(&mut self, items: &[u32]) -> Reply {
        if items.is_empty() {
            Reply::Done
        } else if self.closed {
            Reply::Closed(items.to_vec())
        } else if self.items.len() + items.len() > self.capacity {
            Reply::NotNow(items.to_vec())
        } else {
            self.items.extend(items);
            Reply::Done
        }
    }

    fn take(&mut self, limit: usize) -> Reply {
        if limit == 0 || !self.items.is_empty() {
            Reply::Items(self.items.drain(..limit.min(self.items.len())).collect())
        } else if self.closed {
            Reply::Closed(vec![])
        } else {
            Reply::NotNow(vec![])
        }
    }
}

impl Call {
    /// Any call. The items that it sends are the next of `items`.
    pub fn random(rng: &mut Rng, items: &mut impl Iterator<Item = u32>) -> Self {
        let item = items.next().unwrap();
        match rng.u32(..300) {
            0..25 => Call::Send(item),
            25..50 => Call::TrySend(item),
            50..60 => Call::SendTimeout(item),
            60..80 => Call::ForceSend(item),
            80..90 => Call::SendMany(items.take(rng.usize(..5)).collect()),
            90..115 => Call::Recv,
            115..140 => Call::TryRecv,
            140..150 => Call::RecvTimeout,
            150..165 => Call::RecvMany(rng.choice([0, 1, 2, 3, usize::MAX]).unwrap()),
            165..175 => Call::Len,
            175..183 => Call::IsFull,
            183..186 => Call::Capacity,
            186..189 => Call::IsClosed,
            189..199 => Call::SetCapacity(random_capacity(rng)),
            199..209 => Call::SendDeadline(item),
            209..229 => Call::SendAsync(item),
            229..244 => Call::PollSend(item),
            244..249 => Call::RecvDeadline,
            249..254 => Call::RecvManyTimeout(rng.usize(..4)),
            254..266 => Call::RecvAsync,
            266..276 => Call::PollRecv,
            276..286 => Call::Select,
            286..293 => Call::SelectDefault,
            293..299 => Call::SelectTimer,
            _ => Call::Close,
        }
    }

    /// Makes the call on a real queue.
    pub fn make(&self, tx: &Sender<u32>, rx: &Receiver<u32>, timeout: Duration) -> Reply {
        let refused = |closed, items| match closed {
            true => Reply::Closed(items),
            false => Reply::NotNow(items),
        };
        let (done, got) = (|()| Reply::Done, |item| Reply::Items(vec![item]));
        let sent =
            |sent: Result<(), SendError<u32>>| sent.map_or_else(|e| refused(true, vec![e.0]), done);
        let received =
            |received: Result<u32, RecvError>| received.map_or(refused(true, vec![]), got);
        let context = &mut Context::from_waker(Waker::noop());
        match *self {
            Call::Send(item) => sent(tx.send(item)),
            Call::SendAsync(item) => sent(block_on(tx.send_async(item))),
            Call::PollSend(item) => match pin!(tx.send_async(item)).poll(context) {
                Poll::Ready(result) => sent(result),
                Poll::Pending => refused(false, vec![item]),
            },
            Call::SendDeadline(item) => (tx.send_deadline(item, Instant::now() + timeout))
                .map_or_else(|e| refused(e.is_disconnected(), vec![e.into_inner()]), done),
            Call::TrySend(item) => (tx.try_send(item))
                .map_or_else(|e| refused(e.is_disconnected(), vec![e.into_inner()]), done),
            Call::SendTimeout(item) => (tx.send_timeout(item, timeout))
                .map_or_else(|e| refused(e.is_disconnected(), vec![e.into_inner()]), done),
            Call::ForceSend(item) => match tx.force_send(item) {
                Ok(evicted) => evicted.map_or(Reply::Done, got),
                Err(error) => refused(true, vec![error.0]),
            },
            Call::SendMany(ref items) => {
                let mut items = items.clone();
                let sent = tx.send_many(&mut items);
                assert_eq!(sent.is_ok(), items.is_empty());
                sent.map_or(refused(true, items), done)
            }
            Call::Recv => received(rx.recv()),
            Call::RecvAsync => received(block_on(rx.recv_async())),
            Call::PollRecv => match pin!(rx.recv_async()).poll(context) {
                Poll::Ready(result) => received(result),
                Poll::Pending => refused(false, vec![]),
            },
            Call::Select => select! {
                recv(rx) -> result => received(result),
                recv(rx) -> result => received(result),
            },
            Call::SelectDefault => select! {
                recv(rx) -> result => received(result),
                recv(never::<()>()) -> _ => unreachable!(),
                default(timeout) => refused(false, vec![]),
            },
            // Biased, since a timer that is due may otherwise be chosen over an item.
            Call::SelectTimer => wakeproof::select_biased! {
                recv(rx) -> result => received(result),
                recv(after(timeout)) -> _ => refused(false, vec![]),
            },
            Call::RecvDeadline => (rx.recv_deadline(Instant::now() + timeout))
                .map_or_else(|e| refused(e.is_disconnected(), vec![]), got),
            Call::RecvManyTimeout(limit) => {
                let mut items = Vec::new();
                match rx.recv_many_timeout(&mut items, limit, timeout) {
                    Ok(_) => Reply::Items(items),
                    Err(error) => refused(error.is_disconnected(), items),
                }
            }
            Call::TryRecv => {
                (rx.try_recv()).map_or_else(|e| refused(e.is_disconnected(), vec![]), got)
            }
            Call::RecvTimeout => (rx.recv_timeout(timeout))
                .map_or_else(|e| refused(e.is_disconnected(), vec![]), got),
            Call::RecvMany(limit) => {
                let mut items = Vec::new();
                match rx.recv_many(&mut items, limit) {
                    Ok(count) => {
                        assert_eq!(count, items.len());
                        Reply::Items(items)
                    }
                    Err(_) => refused(true, items),
                }
            }
            Call::Len => Reply::Number(Some(rx.len())),
            Call::IsFull => Reply::Truth(tx.is_full()),
            Call::Capacity => Reply::Number(tx.capacity()),
            Call::IsClosed => Reply::Truth(rx.is_closed()),
            Call::SetCapacity(capacity) => {
                rx.set_capacity(capacity);
                Reply::Done
            }
            Call::Close => Reply::Truth(tx.close()),
        }
    }
}

fn random_capacity(rng: &mut Rng) -> usize {
    rng.choice([0, 1, 2, 3, 8, usize::MAX]).unwrap()
}

#[test]
fn random_calls_agree_with_a_vecdeque() {
    watchdog(|| {
        for seed in 0..500 {
            let (mut rng, mut items) = (Rng::with_seed(seed), 0..);
            let capacity = random_capacity(&mut rng);
            let ((tx, rx), mut model) = (bounded(capacity), Model::new(capacity));
            for step in 0..200 {
                let call = Call::random(&mut rng, &mut items);
                if let Some(expected) = model.apply(&call) {
                    let reply = call.make(&tx, &rx, Duration::ZERO);
                    assert_eq!(reply, expected, "seed {seed}, step {step}: {call:?}");
                }
            }
            assert_eq!(
                model.items,
                rx.try_iter().collect::<Vec<_>>(),
                "seed {seed}"
            );
        }
    });
}
