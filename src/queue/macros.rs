//! The syntax of `select!`. What it does is in `select.rs`.

/// Waits until one of several receivers is ready, receives from it, and runs its arm.
///
/// | Arm | Runs when |
/// |---|---|
/// | `recv(rx) -> result => ..` | `rx` gave an item, or is closed and empty. `result` is what [`recv`](crate::generic::Receiver::recv) would return. |
/// | `default => ..` | No receiver is ready now. |
/// | `default(timeout) => ..` | No receiver became ready in that time. |
///
/// If several are ready it picks one at random, and takes nothing from the others. A closed queue is
/// always ready: to stop listening to one, put [`never`](crate::never()) in its place. Each
/// receiver's expression is evaluated once, before the wait.
///
/// ```
/// use std::time::Duration;
/// use wakeproof::{bounded, select};
///
/// let (numbers_tx, numbers) = bounded(1);
/// let (_words_tx, words) = bounded::<String>(1);
/// std::thread::spawn(move || numbers_tx.send(7));
///
/// let line = select! {
///     recv(numbers) -> number => number.unwrap().to_string(),
///     recv(words) -> word => word.unwrap(),
///     default(Duration::from_secs(60)) => "nothing came".to_owned(),
/// };
/// assert_eq!(line, "7");
/// ```
///
/// There is no `send` arm, and the compile error for one says what to write instead.
///
/// ```compile_fail
/// let (tx, _rx) = wakeproof::bounded(1);
/// wakeproof::select! {
///     send(tx, 7) -> _ => {}
/// }
/// ```
#[macro_export]
macro_rules! select {
    ($($arms:tt)*) => {
        $crate::__select!(@parse (Random $crate::Std) [] [] $($arms)*)
    };
}

/// [`select!`], but if several receivers are ready it picks the first.
///
/// ```
/// let (urgent_tx, urgent) = wakeproof::bounded(1);
/// let (routine_tx, routine) = wakeproof::bounded(1);
/// routine_tx.send("routine").unwrap();
/// urgent_tx.send("urgent").unwrap();
///
/// let first = wakeproof::select_biased! {
///     recv(urgent) -> item => item,
///     recv(routine) -> item => item,
/// };
/// assert_eq!(first, Ok("urgent"));
/// ```
#[macro_export]
macro_rules! select_biased {
    ($($arms:tt)*) => {
        $crate::__select!(@parse (AsWritten $crate::Std) [] [] $($arms)*)
    };
}

/// Moves the arms one at a time into two lists, of `recv` arms and of `default` arms, and then
/// expands those. The backend that it is given serves only if there is no receiver to name one.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (@parse $how:tt $recvs:tt $defaults:tt recv($rx:expr $(,)?) -> $result:pat => $($rest:tt)+) => {
        $crate::__select!(@body $how $recvs $defaults (recv $rx, $result) $($rest)+)
    };
    (@parse $how:tt $recvs:tt $defaults:tt default $(())? => $($rest:tt)+) => {
        $crate::__select!(@body $how $recvs $defaults (default ::core::time::Duration::ZERO) $($rest)+)
    };
    (@parse $how:tt $recvs:tt $defaults:tt default($timeout:expr $(,)?) => $($rest:tt)+) => {
        $crate::__select!(@body $how $recvs $defaults (default $timeout) $($rest)+)
    };
    (@parse $how:tt $recvs:tt $defaults:tt send $($rest:tt)*) => {
        ::core::compile_error!(
            "wakeproof's `select!` has no `send` arm. In place of a `send` arm with `default`, call \
             `try_send` or `send_timeout`. To stop a blocked `send`, call `close` on its queue. To \
             wait for a send and a receive at once, race `send_async` and `recv_async`."
        )
    };
    (@parse $how:tt [] []) => {
        ::core::compile_error!("`select!` needs at least one arm")
    };
    (@parse ($order:ident $backend:ty) [] [($timeout:expr, $default:expr)]) => {{
        $crate::__select::select::<$backend>(&mut [], $crate::__select::Order::$order, ::core::option::Option::Some($timeout));
        $default
    }};
    (@parse $how:tt $recvs:tt []) => {
        $crate::__select!(@run $how $recvs ::core::option::Option::None, ::core::unreachable!())
    };
    (@parse $how:tt $recvs:tt [($timeout:expr, $default:expr)]) => {
        $crate::__select!(@run $how $recvs ::core::option::Option::Some($timeout), $default)
    };
    (@parse $how:tt $recvs:tt $defaults:tt) => {
        ::core::compile_error!("`select!` can have only one `default` arm")
    };
    (@parse $how:tt $recvs:tt $defaults:tt $first:tt $($rest:tt)*) => {
        ::core::compile_error!(::core::concat!(
            "the arm of `select!` that begins with `", ::core::stringify!($first), "` is none of \
             `recv(rx) -> result => ..`, `default => ..` and `default(timeout) => ..`"
        ))
    };

    // A body ends at a comma, unless it is the last or a block. Each expansion's `arm` is a new name.
    (@body $how:tt [$($recvs:tt)*] $defaults:tt (recv $rx:expr, $result:pat) $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@parse $how [$($recvs)* (arm, $rx, $result, $body)] $defaults $($($rest)*)?)
    };
    (@body $how:tt $recvs:tt [$($defaults:tt)*] (default $timeout:expr) $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@parse $how $recvs [$($defaults)* ($timeout, $body)] $($($rest)*)?)
    };
    (@body $how:tt $recvs:tt $defaults:tt $head:tt { $($body:tt)* } $($rest:tt)*) => {
        $crate::__select!(@body $how $recvs $defaults $head { $($body)* }, $($rest)*)
    };
    (@body $($rest:tt)*) => {
        ::core::compile_error!("an arm of `select!` whose body is not a block must end with a comma")
    };

    // The `match` keeps temporary receivers alive. No body is inside a loop or a closure, so
    // `break`, `continue`, `return` and `?` mean there what they mean outside.
    (@run ($order:ident $backend:ty) [$(($arm:ident, $rx:expr, $result:pat, $body:expr))+] $timeout:expr, $default:expr) => {
        match ($(&$rx,)+) {
            ($($arm,)+) => {
                $(let mut $arm = $crate::__select::RecvArm::new($arm);)+
                $crate::__select::select(&mut [$(&mut $arm),+], $crate::__select::Order::$order, $timeout);
                $(if let ::core::option::Option::Some(received) = $arm.received {
                    let $result = received;
                    $body
                } else)+ {
                    $default
                }
            }
        }
    };
}
