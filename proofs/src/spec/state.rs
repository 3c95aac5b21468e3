//! All that the proof knows between two steps.

use wakeproof::invariant::World;
use wakeproof::kernel::{Counts, Growth, Known, Limits, Outlet, Phase, Queued, Role, Waiters};

use super::Subject;
use super::store::Item;
use super::wait_list::Watched;
use crate::symbolic::Symbol;

#[derive(Clone, Copy, Default)]
pub struct State {
    pub world: World<Symbol>,
    /// One arbitrary waiter.
    pub watched: Watched,
    /// Two arbitrary items of priority 0. The first was put first.
    pub items: [Item; 2],
    /// At most so many workers sleep with no deadline.
    pub untimed: Symbol,
}

/// One field of a [`State`].
pub enum Slot<'a> {
    Count(&'a mut Symbol),
    Known(&'a mut Known),
    Phase(&'a mut Phase),
    Growth(&'a mut Growth),
}

/// A field's group and name, and the only subject in which it is ever other than 0, if there is one.
pub type Label = (&'static str, &'static str, Option<Subject>);

impl State {
    /// Shows `visit` every field. The patterns have no `..`, so none can be left out.
    #[rustfmt::skip]
    pub fn visit(&mut self, visit: &mut dyn FnMut(Label, Slot)) {
        let (both, queue, pool) = (None, Some(Subject::Queue), Some(Subject::Pool));
        let State { world, watched, items, untimed } = self;
        let World {
            counts, outlet, stored, stored_offers, waiters: real_waiters, finished, running,
            arriving, spawning,
        } = world;
        let Counts {
            allowance, accepted, known, phase, queued, offers, calls, waiters, threads, busy,
            limits, drained, removed, starting,
        } = counts;
        let Limits { capacity, max, core, growth } = limits;
        visit(("counts", "phase", both), Slot::Phase(phase));
        visit(("counts", "known", queue), Slot::Known(known));
        visit(("limits", "growth", pool), Slot::Growth(growth));

        macro_rules! counts {
            ($group:expr, $only:expr; $($field:ident)*) => {
                $(visit(($group, stringify!($field), $only), Slot::Count($field));)*
            };
        }
        counts!("limits", both; capacity);
        counts!("limits", pool; max core);
        counts!("counts", both; allowance accepted calls drained removed);
        counts!("counts", queue; offers);
        counts!("counts", pool; threads busy starting);
        let Outlet { len, allowance } = outlet;
        counts!("outlet", both; len allowance);
        for (group, places) in [("counts.queued", queued), ("stored", stored)] {
            let Queued { intake, outlet, urgent, deferred } = places;
            counts!(group, both; intake outlet);
            counts!(group, pool; urgent deferred);
        }
        let groups = [
            ["counts.receivers", "counts.receiver_futures", "counts.senders", "counts.sender_futures"],
            ["receivers", "receiver_futures", "senders", "sender_futures"],
        ];
        for (groups, waiters) in groups.into_iter().zip([waiters, real_waiters]) {
            for ((group, role), waiters) in groups.into_iter().zip(Role::COUNTED).zip(waiters) {
                let Waiters { asleep, awake } = waiters;
                counts!(group, if role == Role::ReceiverFuture { queue } else { both }; asleep awake);
            }
        }
        counts!("real", both; finished);
        counts!("real", queue; stored_offers);
        counts!("real", pool; running arriving spawning untimed);
        let Watched { role, id, is_listed, has_offer, mark, has_seen_idle } = watched;
        counts!("watched", both; role id is_listed);
        counts!("watched", queue; has_offer);
        counts!("watched", pool; mark has_seen_idle);
        for (group, Item { at, index }) in ["first_item", "second_item"].into_iter().zip(items) {
            counts!(group, both; at index);
        }
    }
}
