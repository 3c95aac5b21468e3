//! What a scenario is, and the macro that lists them.

use std::sync::Arc;

use crate::Engine;

/// The names that a scenario can be listed under: the proof's claims, and those that only
/// scenarios check. Each scenario is the smallest case of one, and checks others on the way.
pub(crate) mod claims {
    pub use wakeproof::invariant::Claim::*;

    pub use self::Unproved::*;

    #[derive(Debug)]
    pub enum Unproved {
        /// A handle's waiters and wakers hear that it has resolved.
        HandleWoken,
        /// The timer thread hears of an earlier deadline and of shutdown, and `drain` of the last timer.
        TimerWoken,
        /// Each submission runs once, or is handed back, or is dropped by a policy or a cancel.
        OneFate,
        /// The textbook monitor is correct, and the checkers catch its `notify_one` variant.
        Baseline,
    }
}

/// One execution of a scenario, on one backend.
pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

/// A small concurrent program with assertions, at one choice of its parameters.
#[derive(Clone)]
pub struct Scenario {
    /// The function's name, then `/parameter=value` for each parameter.
    pub name: String,
    /// The name of the promise that it is about.
    pub claim: String,
    /// Whether it holds a known bug, so that a checker passes only by reporting a deadlock.
    pub must_deadlock: bool,
    pub(crate) bodies: Vec<(Engine, Body)>,
}

impl Scenario {
    /// The engines that can run it.
    pub fn engines(&self) -> impl Iterator<Item = Engine> {
        self.bodies.iter().map(|(engine, _)| *engine)
    }
}

/// Lists scenarios, one line to a function: `Claim: mode function(parameter in values, ...);`.
/// A line stands for every combination of its parameters. The modes are:
///
/// - `small`: at most five threads in all, on every engine;
/// - `patient`: the same on [`Patient`](crate::backends::Patient) backends;
/// - `large`: too many threads for loom;
/// - `timed`: needs a clock that moves, so only on the model backend;
/// - `buggy`: small, and both plain checkers must find its deadlock.
macro_rules! scenarios {
    ($($claim:ident: $mode:ident $function:ident($($parameter:ident in $values:expr),*);)*) => {{
        let mut list = Vec::new();
        $(scenarios!(@each [$($parameter in $values),*] {
            let name = [
                stringify!($function).to_owned(),
                $(format!("/{}={:?}", stringify!($parameter), $parameter).replace(' ', ""),)*
                if stringify!($mode) == "patient" { "/patient" } else { "" }.to_owned(),
            ];
            list.push($crate::Scenario {
                name: name.concat(),
                claim: format!("{:?}", $crate::scenario::claims::$claim),
                must_deadlock: stringify!($mode) == "buggy",
                bodies: scenarios!(@$mode $function($($parameter),*)),
            });
        });)*
        list
    }};

    (@each [] $block:block) => { $block };
    (@each [$parameter:ident in $values:expr $(, $rest:ident in $more:expr)*] $block:block) => {
        for $parameter in $values {
            scenarios!(@each [$($rest in $more),*] $block)
        }
    };

    (@small $($call:tt)*) => { scenarios!(@on [Loom, Shuttle, Model] Itself $($call)*) };
    (@patient $($call:tt)*) => { scenarios!(@on [Loom, Shuttle, Model] Patient $($call)*) };
    (@large $($call:tt)*) => { scenarios!(@on [Shuttle, Model] Itself $($call)*) };
    (@timed $($call:tt)*) => { scenarios!(@on [Model] Itself $($call)*) };
    (@buggy $($call:tt)*) => { scenarios!(@on [Loom, Shuttle] Itself $($call)*) };

    (@on [$($engine:ident),*] $wrapper:ident $function:ident $arguments:tt) => {
        vec![$((
            $crate::Engine::$engine,
            std::sync::Arc::new(move || {
                $function::<$crate::backends::$wrapper<$crate::backends::$engine>> $arguments
            }) as $crate::scenario::Body,
        )),*]
    };
}

pub(crate) use scenarios;
