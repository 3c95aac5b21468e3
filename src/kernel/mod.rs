//! The kernel: all that decides who may put, take, wait, wake, start or stop.
//!
//! Two types matter. [`Counts`] says how many items, waiters and workers there are, and every
//! decision is a function of it. `Monitor` keeps it, and the items, behind two locks. Senders push
//! to the *intake* and receivers pop from the *outlet*. A queue is a pool with no threads.
//!
//! Whenever a lock is released:
//!
//! - **ReceiversWoken.** A receiver or an idle worker sleeps only if a woken one is on its way to
//!   each item, and it is not closed.
//! - **SendersWoken.** A sender sleeps only if a woken one is on its way to each free place, and it
//!   is open.
//! - **OfferersWoken, IdleWoken, DoneWoken.** Nobody else sleeps once what it waits for is so.
//! - **CapacityBound.** Only a task marked [`WhenFull::Exceed`], such as a subtask or a due timer,
//!   takes a pool past its limit.
//! - **TaskHasWorker.** While a task is queued, a worker is alive.
//!
//! There are three ways to change the counts. A [`round`] holds both locks, runs the *section* of
//! one [`Call`], and wakes whoever could now go on. A fast put and a fast take hold one lock each,
//! and only spend an allowance that the last round left them, so they never have anyone to wake.
//!
//! The kernel imports nothing from the rest of the crate. It is public so that the proofs can run
//! this very code, and is not a stable interface. Read the modules in this order.

#![forbid(unsafe_code)]
#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod protocol;

mod monitor;

mod wait_list;

mod worker;

mod parker;

mod backend;
mod deadline;
mod flag;
mod local;
mod lock;
mod mutex;
mod pacing;
mod unwind;

pub(crate) use worker::Worker;
pub use {backend::*, local::Local, mutex::*, protocol::*};
pub(crate) use {deadline::*, flag::*, local::*, monitor::*, pacing::*, parker::*, unwind::*};
use {lock::*, wait_list::*};
