//! Stands in for `std::hint`.

/// Says that the caller is spinning. To the checker it is [`yield_now`](crate::thread::yield_now).
///
/// ```
/// wakeproof::model::check(|| wakeproof::model::hint::spin_loop());
/// ```
#[track_caller]
pub fn spin_loop() {
    crate::thread::yield_now();
}
