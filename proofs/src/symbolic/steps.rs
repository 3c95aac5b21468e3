//! Every step that a thread can take, with its arguments left unknown.

use std::fmt;

use wakeproof::invariant::{Claim, ROLES, World, require};
use wakeproof::protocol::{Count, Growth, Limits, Offer, Origin, Place, Role};

use super::LARGEST;
use super::fork::{self, Symbol};
use super::summary::{Ending, Field};
use super::term::Term;
use crate::machine::{self, Call, Frame, Outcome, Patience, PoolCall, QueueCall, Step, only_if};

/// What a proof is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Queue,
    Pool,
}

impl Subject {
    /// The claims that say something about it.
    pub fn claims(self) -> impl Iterator<Item = Claim> {
        use Claim::*;
        let of_both = [
            ReceiversWoken,
            SendersWoken,
            NoDeadlock,
            CapacityBound,
            FullExact,
            EmptyExact,
            Conservation,
            StoreMatches,
            Lifecycle,
            NoOverflow,
        ];
        let own: &[Claim] = match self {
            Subject::Queue => &[OfferersWoken, OfferMatched],
            Subject::Pool => &[
                IdleWoken,
                DoneWoken,
                PriorityOrder,
                TaskHasWorker,
                GrowthRule,
                ThreadLimits,
                TerminationFinal,
            ],
        };
        of_both.into_iter().chain(own.iter().copied())
    }

    pub(super) fn describes<C: Count>(self, world: &World<C>) -> bool {
        world.is_pool() == (self == Subject::Pool)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The first stage of a step.
pub struct Case<C> {
    pub name: &'static str,
    pub shape: Shape,
    choose: Box<dyn Fn() -> Action<C>>,
}

/// A case with its arguments chosen.
#[derive(Clone, Copy)]
pub enum Action<C> {
    Start(Subject),
    Rest,
    Step(Step<C>),
}

impl<C> Case<C> {
    /// Chooses the arguments.
    pub fn action(&self) -> Action<C> {
        (self.choose)()
    }
}

impl<C: Argument> Action<C> {
    pub fn run(self, frame: &mut Frame<C>) -> Ending {
        match self {
            Action::Start(subject) => start(subject, frame),
            Action::Rest => machine::check_at_rest(&frame.world).map(|()| Outcome::Done),
            Action::Step(step) => frame.act(step),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// The base of the induction, which assumes nothing.
    Start,
    Single,
    /// It is followed by `settle`.
    Section,
}

/// An argument that is one of a few values.
struct Choice<T: 'static>(&'static str, &'static [T]);

const PATIENCE: Choice<Patience> = Choice(
    "input.patience",
    &[Patience::Expired, Patience::Pause, Patience::Sleep],
);
const PLACE: Choice<Place> = Choice(
    "input.place",
    &[Place::Urgent, Place::Intake, Place::Deferred],
);
const VICTIM: Choice<Place> = Choice(
    "input.victim",
    &[Place::Urgent, Place::Outlet, Place::Intake, Place::Deferred],
);
const GROWTH: Choice<Growth> = Choice("input.growth", &[Growth::ThreadsFirst, Growth::QueueFirst]);
const OFFER: Choice<Offer> = Choice("input.offer", &[Offer::Standing, Offer::Immediate]);
const ORIGIN: Choice<Origin> = Choice("input.origin", &[Origin::Outside, Origin::Worker]);
const ROLE: Choice<Role> = Choice("input.role", &ROLES);
const STARTED: Choice<bool> = Choice("input.started", &[false, true]);

/// An argument that is any `u64`.
const COUNT: &str = "input.count";
const ROUNDS: &str = "input.rounds";
const CAPACITY: &str = "input.capacity";
const CORE: &str = "input.core";
const MAX: &str = "input.max";

/// A count that can stand for a step's arguments.
pub trait Argument: Count + 'static {
    fn any(name: &str) -> Self;
    fn one_of<T: Copy>(name: &str, options: &[T]) -> T;
}

impl Argument for Symbol {
    fn any(name: &str) -> Symbol {
        Symbol(Term::variable(name))
    }

    fn one_of<T: Copy>(name: &str, options: &[T]) -> T {
        fork::pick(Term::variable(name), options)
    }
}

impl<T: Copy + fmt::Debug> Choice<T> {
    fn any<C: Argument>(&self) -> T {
        C::one_of(self.0, self.1)
    }

    fn field(&self) -> Field {
        Field::new(self.0.to_owned(), self.1)
    }
}

/// The size of a batch that is put, which counts among the fewer than 2^60 items.
fn batch<C: Argument>() -> C {
    C::any(COUNT).at_most(C::of(LARGEST))
}

/// Every argument, for counterexamples.
pub fn inputs() -> impl Iterator<Item = Field> {
    let numbers =
        [COUNT, ROUNDS, CAPACITY, CORE, MAX].map(|name| Field::new::<()>(name.to_owned(), &[]));
    numbers.into_iter().chain([
        PATIENCE.field(),
        PLACE.field(),
        VICTIM.field(),
        GROWTH.field(),
        OFFER.field(),
        ORIGIN.field(),
        ROLE.field(),
        STARTED.field(),
    ])
}

pub fn cases<C: Argument>(subject: Subject) -> Vec<Case<C>> {
    let mut cases = vec![
        case("start", Shape::Start, move || Action::Start(subject)),
        case("rest", Shape::Single, || Action::Rest),
        single("fast put", || Step::FastPut(batch())),
        single("fast take", || Step::FastTake(C::any(COUNT))),
        single("notify", || Step::Notify(ROLE.any::<C>())),
        single("timeout or spurious wakeup", || Step::Wake(ROLE.any::<C>())),
    ];
    cases.extend(match subject {
        Subject::Queue => queue_sections(),
        Subject::Pool => pool_sections(),
    });
    cases
}

fn queue_sections<C: Argument>() -> Vec<Case<C>> {
    use QueueCall::*;
    let send = || Send(batch(), OFFER.any::<C>());
    let await_offer = || AwaitOffer(C::any(COUNT), OFFER.any::<C>());
    let receive_many = || ReceiveMany(C::any(COUNT), C::any(ROUNDS));
    let [receiver, sender, offerer] = [Role::Receiver, Role::Sender, Role::Offerer].map(Some);
    let waiting = |name, resumed, call: fn() -> QueueCall<C>| {
        section(name, resumed, move || {
            (Call::Queue(call()), PATIENCE.any::<C>())
        })
    };
    let prompt = |name, resumed, call: fn() -> QueueCall<C>| {
        section(name, resumed, move || {
            (Call::Queue(call()), Patience::Expired)
        })
    };
    vec![
        waiting("send", None, send),
        waiting("send after a wait", sender, send),
        waiting("send after an offer has ended", offerer, send),
        waiting("force send", None, || ForceSend),
        waiting("force send after a void offer", offerer, || ForceSend),
        waiting("await an offer", offerer, await_offer),
        prompt("find an offer ended", offerer, || Look),
        waiting("receive", None, || Receive),
        waiting("receive after a wait", receiver, || Receive),
        prompt("set capacity", None, || SetCapacity(C::any(CAPACITY))),
        prompt("close", None, || Close),
        prompt("abort", None, || Abort),
        prompt("look", None, || Look),
        waiting("receive many", None, receive_many),
        waiting("receive many after a wait", receiver, receive_many),
    ]
}

fn pool_sections<C: Argument>() -> Vec<Case<C>> {
    use PoolCall::*;
    let submit = || Submit(ORIGIN.any::<C>(), PLACE.any::<C>());
    let displace = || Displace(ORIGIN.any::<C>(), PLACE.any::<C>());
    let end_and_submit = || {
        EndSpawn(
            STARTED.any::<C>(),
            Some((ORIGIN.any::<C>(), PLACE.any::<C>())),
        )
    };
    let wait_idle = || WaitIdle(C::any(COUNT));
    let [receiver, sender, _, idle, done] = ROLES.map(Some);
    let waiting = |name, resumed, call: fn() -> PoolCall<C>| {
        section(name, resumed, move || {
            (Call::Pool(call()), PATIENCE.any::<C>())
        })
    };
    let prompt = |name, call: fn() -> PoolCall<C>| {
        section(name, None, move || (Call::Pool(call()), Patience::Expired))
    };
    vec![
        waiting("submit", None, submit),
        waiting("submit after a wait", sender, submit),
        prompt("discard oldest", displace),
        prompt("cancel", || Remove(VICTIM.any::<C>())),
        prompt("grow", || Grow(ORIGIN.any::<C>(), PLACE.any::<C>())),
        prompt("begin spawn", || BeginSpawn),
        prompt("top up", || TopUp),
        prompt("end spawn", || EndSpawn(STARTED.any::<C>(), None)),
        prompt("end spawn and submit", end_and_submit),
        prompt("begin helper", || BeginHelper),
        prompt("end helper", || EndHelper),
        waiting("worker arrives", None, || Arrive),
        waiting("worker finishes", None, || Finish),
        waiting("worker after a wait", receiver, || Seek),
        prompt("resize", || Resize(C::any(CORE), C::any(MAX))),
        prompt("set capacity", || SetCapacity(C::any(CAPACITY))),
        prompt("shut down", || ShutDown),
        prompt("abort", || Abort),
        waiting("wait idle", None, wait_idle),
        waiting("wait idle after a wait", idle, wait_idle),
        waiting("join", None, || Join),
        waiting("join after a wait", done, || Join),
        prompt("look", || Look),
    ]
}

fn start<C: Argument>(subject: Subject, frame: &mut Frame<C>) -> Ending {
    let limits = Limits {
        capacity: C::any(CAPACITY),
        core: C::any(CORE),
        max: C::any(MAX),
        growth: GROWTH.any::<C>(),
    };
    *frame = Frame::new(World::new(limits));
    let says = "a new monitor has the limits that it was given";
    require(
        Claim::CapacityBound,
        says,
        frame.world.state.limits == limits,
    )?;
    require(
        Claim::Lifecycle,
        "a new monitor is open",
        frame.world.is_open(),
    )?;
    only_if(subject.describes(&frame.world) && limits.core <= limits.max)?;
    Ok(Outcome::Done)
}

fn case<C: Argument>(
    name: &'static str,
    shape: Shape,
    choose: impl Fn() -> Action<C> + 'static,
) -> Case<C> {
    let choose = Box::new(choose);
    Case {
        name,
        shape,
        choose,
    }
}

fn single<C: Argument>(name: &'static str, step: fn() -> Step<C>) -> Case<C> {
    case(name, Shape::Single, move || Action::Step(step()))
}

fn section<C: Argument>(
    name: &'static str,
    resumed: Option<Role>,
    arguments: impl Fn() -> (Call<C>, Patience) + 'static,
) -> Case<C> {
    case(name, Shape::Section, move || {
        let (call, patience) = arguments();
        Action::Step(Step::Section {
            resumed,
            call,
            patience,
        })
    })
}
